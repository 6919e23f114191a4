"""A kind of model and its learner, defined here, work everywhere once they are registered."""

import sqlite3
import sys

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.learn.catalog import LEARNERS, LearnerSpec
from plainfit.learn.learner import Learned
from plainfit.models.conditions import Interval
from plainfit.models.plan import Plan, Segment
from plainfit.models.predictors import Predictor
from plainfit.models.validity import require
from plainfit.views.cases import Clause, Grounds
from plainfit.views.document import Paragraph
from plainfit.views.kind import KINDS, KindView
from tests.command import run


class Halves(Predictor, tag="halves"):
    """The mean target on each side of one column's median."""

    column: str
    cut: float
    means: tuple[float, float]

    @property
    def size(self):
        return 2

    @property
    def used_columns(self):
        return (self.column,)

    def estimate(self, table):
        return np.take(self.means, table.numbers(self.column) > self.cut)[:, None]

    def check(self, schema):
        require(schema[self.column].kind == "number", "the column holds no numbers")

    def plan(self, schema):
        low = Segment((Interval(self.column, high=self.cut, blank=True),), 1, formula=self.means[0])
        high = Segment((Interval(self.column, low=self.cut),), 2, formula=self.means[1])
        return Plan(schema, (low, high))


class HalvesView(KindView):
    unit = ("half", "halves")

    def describe(self, *, whole=False):
        return [Paragraph(f"Parted at {self.model.column} = {self.model.cut:g}.")]

    def grounds(self, cases):
        for row, answer in enumerate(cases.answers):
            clause = Clause(self.model.column, f"the cut is at {self.model.cut:g}")
            yield Grounds(f"Its half has the mean {answer:g}.", cases.factors(row, [clause]))


def learn(data, options, work):
    name = data.features.names[0]
    x, y = data.features.numbers(name)[data.rows], data.y[data.rows]
    cut = float(np.median(x))
    return Learned(Halves(name, cut, (float(y[x <= cut].mean()), float(y[x > cut].mean()))))


@pytest.fixture
def table(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "toy", sys.modules[__name__])
    monkeypatch.setitem(LEARNERS, "halves", LearnerSpec("toy:learn", ("regression",)))
    monkeypatch.setitem(KINDS, "halves", "toy:HalvesView")
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"x": np.arange(40) / 2, "y": [1.5] * 20 + [7.5] * 20})
    frame.to_csv("t.csv", index=False)
    return frame


def test_it_is_scored_printed_saved_explained_reported_and_exported(table, tmp_path):
    printed = run("fit", "t.csv", "--model", "halves", "-o", "m.json", "--report", "r.html").out
    assert "Parted at x = 9.75." in printed
    assert "Parted at x = 9.75." in (tmp_path / "r.html").read_text(encoding="utf-8")
    model = plainfit.load("m.json")
    assert model.score.value > 0.5
    assert model.predict(table).tolist() == table.y.tolist()
    assert "Its half has the mean 7.5." in str(model.explain(table)[-1])
    assert "2 halves" in str(plainfit.compare(table, models=["halves", "linear"]))
    database = sqlite3.connect(":memory:")
    table[["x"]].to_sql("t", database, index=False)
    answered = pd.read_sql(model.export("sql", dialect="sqlite", table="t"), database)
    database.close()
    assert answered.prediction.tolist() == table.y.tolist()


def test_a_release_without_it_asks_for_an_upgrade(table, monkeypatch):
    plainfit.fit(table, model="halves").save("m.json")
    monkeypatch.delitem(LEARNERS, "halves")
    with pytest.raises(plainfit.PlainfitError, match=r"learner 'halves'.*Upgrade plainfit"):
        plainfit.load("m.json")
