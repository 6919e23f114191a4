"""A program written against a release keeps working: no line of interface.txt is ever removed."""

from pathlib import Path

from tests.promises.interface import interface


def test_all_that_was_promised_is_there_and_all_that_is_there_is_promised(monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    promised = set(Path(__file__).with_name("interface.txt").read_text("utf-8").splitlines())
    present = interface()
    assert promised - present == set(), "this would break users' programs"
    assert present - promised == set(), "make it private, or run: python -m tests.promises.write"
