"""Plans written by hand, whose outputs can be worked out on paper."""

from math import e
from typing import get_args

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from plainfit.export.checking.databases import translated
from plainfit.export.onnx_model import onnx_model
from plainfit.export.options import DialectName
from plainfit.export.pmml.document import document
from plainfit.export.python import module
from plainfit.export.sql.query import query
from plainfit.models.conditions import Blank, Interval
from plainfit.models.plan import Cell, Exp, Plan, Product, ReasonCode, Segment, Sum, When
from plainfit.table.schema import ColumnSpec, Schema, Target
from tests.export.running import DATABASES, ENGINES, run

X = Cell("x", 0.0)
every_engine = pytest.mark.parametrize("engine", ENGINES)


class Planned:
    """Stands for a model whose plan is given."""

    def __init__(self, classes, *segments, names="x", **more):
        target = Target("y", "classification" if classes else "regression", tuple(classes))
        columns = tuple(ColumnSpec(name, "number") for name in names)
        self.classes = classes
        self.plan = Plan(Schema(target, columns), segments, columns, **more)

    def export(self, to, **options):
        if to == "sql":
            return query(self.plan, options)
        return {"python": module, "onnx": onnx_model, "pmml": document}[to](self.plan)


@every_engine
def test_scores_become_probabilities_however_large(engine):
    model = Planned("abc", Segment((), 1, scores=(0.0, X, Product((-2.0, X)))))
    results = run(model, {"x": [1.0, None, 5000.0, -5000.0]}, engine)
    assert results["prediction"] == list("babc")
    first = np.array([1, e, e**-2]) / (1 + e + e**-2)
    expected = [first, [1 / 3] * 3, [0, 1, 0], [0, 0, 1]]
    np.testing.assert_allclose(results["probabilities"], expected, rtol=0, atol=1e-14)


@every_engine
def test_points_are_an_output(engine):
    ranges = {20.0: Interval("x", high=1.0), -5.0: Interval("x", 1.0), 0.0: Blank("x")}
    points = Sum((600.0, *(Product((amount, When(each))) for amount, each in ranges.items())))
    model = Planned("ab", Segment((), 1, scores=(0.0, X)), points=points)
    assert run(model, {"x": [1.0, 2.0, None]}, engine)["points"] == [620, 595, 600]


@every_engine
def test_an_exponential(engine):
    model = Planned((), Segment((), 1, formula=Product((3.0, Exp(Sum((X, 1.0)))))))
    assert run(model, {"x": [1.0, None]}, engine)["prediction"] == pytest.approx([3 * e**2, 3 * e])


@pytest.mark.parametrize("dialect", get_args(DialectName))
def test_reasons_fall_by_amount_and_then_in_the_order_of_columns(dialect):
    codes = tuple(ReasonCode((name,), Cell(name, 0.0), name) for name in "wxyz")
    model = Planned("ab", Segment((), 1, scores=(0.0, X), reasons=codes), names="wxyz")
    row = {"w": [1.0], "x": [2.0], "y": [-3.0], "z": [2.0]}
    if dialect in DATABASES:
        results = run(model, row, dialect, reasons=5)
    else:
        with duckdb.connect() as database:
            database.from_arrow(pa.table(row)).create("data")
            sql = translated(model.export("sql", dialect=dialect, reasons=5), dialect, database)
            results = database.sql(sql).to_arrow_table().to_pydict()
    assert [results[f"reason_{rank}"][0] for rank in range(1, 6)] == [*"xzw", None, None]
