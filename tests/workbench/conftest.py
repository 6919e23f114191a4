import pytest


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    """The folder of saved work, which no two tests share."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state" / "plainfit"
