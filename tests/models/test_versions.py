"""A model file is safe to grow: old ones migrate whole, and nothing that matters is skipped."""

import json
from functools import reduce
from operator import getitem

import pytest
from msgspec import inspect

import plainfit
from plainfit import PlainfitError
from plainfit.models import file
from plainfit.table.schema import Schema
from tests.command import run
from tests.models.damage import altered
from tests.promises.specimens import ROWS, answers, specimen
from tests.shared import EXAMPLES, ROOT

PENGUINS = EXAMPLES / "penguins.csv"
OLD_FILES = sorted((ROOT / "tests/promises").glob("v[12]/*.model.json"))


def saved(name):
    return file.encode(specimen(name)._fitted)


@pytest.mark.parametrize("path", OLD_FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_an_old_file_is_saved_again_whole_in_the_current_version(path, tmp_path):
    old, model = json.loads(path.read_bytes()), plainfit.load(path)
    model.save(tmp_path / "m.json")
    new = json.loads((tmp_path / "m.json").read_bytes())
    assert (new["version"], new.keys()) == (file.VERSION, {"format", "version", "model", "digest"})
    for name, value in old.get("records", {}).items():
        assert holds(reduce(getitem, name.split("."), new["model"]), value)
    assert holds(new["model"]["predictor"], old["model"]["predictor"])
    assert str(plainfit.load(tmp_path / "m.json")) == str(model)


def holds(new, old):
    """Whether all of `old` is in `new`, which may have more keys."""
    if isinstance(old, dict):
        return all(holds(new.get(key), value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("learner", "forest"),
        ("predictor.type", "forest"),
        ("predictor.tilt", 1),
        ("schema.locale", "de"),
        ("schema.target.scale", "root"),
        ("schema.columns.0.kind", "place"),
        ("schema.columns.0.scale", 2),
    ],
)
def test_an_unknown_thing_that_could_change_an_answer_asks_for_an_upgrade(place, value, tmp_path):
    keys = ["model", *(int(key) if key.isdigit() else key for key in place.split("."))]
    (tmp_path / "m.json").write_bytes(altered(saved("cart"), keys, value))
    with pytest.raises(PlainfitError, match=r"does not know .* Upgrade plainfit\.$"):
        plainfit.load(tmp_path / "m.json")


@pytest.mark.parametrize("place", ["signed_by", "score.luck", "score.metric", "sizing.unit"])
def test_an_unknown_thing_in_an_optional_record_is_skipped(place, tmp_path):
    (tmp_path / "m.json").write_bytes(altered(saved("tree"), ["model", *place.split(".")], "new"))
    assert answers(plainfit.load(tmp_path / "m.json"), ROWS) == answers(specimen("tree"), ROWS)


def test_no_part_of_a_predictor_or_schema_passes_over_an_unknown_field():
    seen, pending = set(), [inspect.type_info(kind) for kind in (Schema, *file._KINDS)]
    while pending:
        info = pending.pop()
        if isinstance(info, inspect.StructType):
            if info.cls not in seen:
                seen.add(info.cls)
                pending += [field.type for field in info.fields]
        else:
            pending += [*getattr(info, "types", ()), *getattr(info, "item_types", ())]
            pending += [
                getattr(info, n) for n in ("type", "item_type", "value_type") if hasattr(info, n)
            ]
    assert len(seen) > 15
    assert [kind for kind in seen if not kind.__struct_config__.forbid_unknown_fields] == []


def test_the_file_does_not_depend_on_what_was_displayed(tmp_path):
    def written(*flags):
        assert run("fit", PENGUINS, "--cv", 2, "-o", tmp_path / "m.json", *flags).out
        return (tmp_path / "m.json").read_bytes()

    assert written() == written("--report", tmp_path / "r.html") == written("--steps", "--all")
