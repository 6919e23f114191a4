"""What `compare` and `auto` say of the models that they tried."""

import shlex

import numpy as np
import pandas as pd
import pytest

import plainfit
from tests.command import run
from tests.export.running import quietly
from tests.views.report.pages import report_of


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("a table") / "it's.csv"
    x, z = random.normal(size=(2, 300))
    y = np.where((x > 0) ^ (random.random(300) < 0.1), "bad", "good")
    pd.DataFrame({"y": y, "x": x, "z": z, "a, b": z}).to_csv(path, index=False)
    return path


def test_a_smaller_size_that_is_listed_can_be_recommended():
    random = np.random.default_rng(1)
    x = random.normal(size=(6, 500))
    rows = {f"x{n}": cells for n, cells in enumerate(x)} | {"y": 3.0 * (x[0] > 0)}
    rows["y"] += 0.25 * x[1:].sum(axis=0) + 0.2 * random.normal(size=500)
    compared = quietly(plainfit.compare, rows, models=["tree"], cv=2)
    limit = compared.recommended_options["max_leaves"]
    assert limit < compared["tree"].size
    assert eval(compared.command, {"plainfit": plainfit, "data": rows}).size == limit
    assert compared.command in str(compared)


def test_each_rows_command_runs_and_keeps_the_options_that_its_learner_takes(table):
    given = ["--target", "y", "--costs", "bad=5", "--ignore", '"a, b"', "--cv", "2"]
    found = run("compare", table, *given, "--max-rules", "1", "--models", "rules,c45", "--json")
    for each in found.json["models"]:
        if each["model"] != "baseline":
            program, *arguments = shlex.split(each["command"])
            assert (program, "--max-rules" in arguments) == ("plainfit", each["model"] == "rules")
            assert run(*arguments, "--json").json["score"]["cost"] == each["score"]["cost"]


def test_autos_sizes_are_marked_as_means_and_its_commands_keep_the_options(table, tmp_path):
    model = quietly(plainfit.fit, table, "y", model="auto", max_rules=2, costs={"bad": 2})
    choice = report_of(model, tmp_path)["choice"]
    assert f"Sizes are means over the folds; on all rows it has {model.size} " in choice
    assert choice.count("costs={'bad': 2") >= 4
    assert choice.count("max_rules=2") == 1
