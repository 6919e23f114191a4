"""In Python a message names keywords, and in the command flags."""

import pytest

import plainfit
from plainfit.keywords import for_caller
from tests.command import run
from tests.shared import EXAMPLES

pytestmark = pytest.mark.keywords


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("too few rows (--max-leaves)", "too few rows (max_leaves=)"),
        ("Use --max-leaves 8, or --no-prune.", "Use max_leaves=8, or prune=False."),
        ("a number (--task classification)", 'a number (task="classification")'),
        ("--positive names a class", "positive= names a class"),
        ("a lower --cutoff finds more", "a lower cutoff= finds more"),
        ("Try --cutoff 10%.", 'Try cutoff="10%".'),
        ("an ID (--keep id)", 'an ID (keep=["id"])'),
        ("use --ignore 'it'\"'\"'s so' to drop it", 'use ignore=["it\'s so"] to drop it'),
        ("use --group Patient to score it", 'use group="Patient" to score it'),
        ("Use --positive=-.", 'Use positive="-".'),
        ("a code (--special income=-999|-998)", 'a code (special={"income": [-999, -998]})'),
        ("--model tree --max-leaves 8 --no-prune", 'model="tree" max_leaves=8 prune=False'),
        ("--unseen worst is for two classes", 'unseen="worst" is for two classes'),
        ("Leave --weight out.", "Leave weight= out."),
        ("Run `plainfit fit --cv 5`, or add --json.", "Run `plainfit fit --cv 5`, or add --json."),
        ("the level a--all", "the level a--all"),
    ],
)
def test_rewording(flags, keywords):
    assert for_caller(flags) == keywords


def test_errors_warnings_and_notes_follow_the_caller():
    table = EXAMPLES / "penguins.csv"
    with pytest.raises(plainfit.PlainfitError, match="max_leaves= must be"):
        plainfit.fit(table, max_leaves=0)
    assert "--max-leaves must be" in run("fit", table, "--max-leaves", 0).refusal
    model = plainfit.fit({"x": [1, 2, 3, 4], "y": [0.5, 1.5, 2.5, 3.5]})
    for said in (str(model), " ".join(model.notes), model.markdown(), model._repr_html_()):
        assert "task=" in said
        assert "--task" not in said
