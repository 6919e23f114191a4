import shutil

import pytest

import plainfit
from tests.shared import EXAMPLES


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """The example tables, with a tree for PlayTennis and one for the penguins' mass."""
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("saved") / "files")
    plainfit.fit(folder / "playtennis.csv", model="id3").save(folder / "tennis.json")
    mass = plainfit.fit(folder / "penguins.csv", "body_mass_g", model="cart", max_depth=2)
    mass.save(folder / "mass.json")
    return folder


@pytest.fixture(autouse=True)
def folder(saved, tmp_path, monkeypatch):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
