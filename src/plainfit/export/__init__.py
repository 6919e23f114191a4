"""A fitted model as code, a workbook, a table or a picture, and the check against `predict`.

Each kind of model is translated once, into a Plan; the formats that run are written from that.
A format's module is imported when it is used, since some bring heavy libraries.
"""

from contextlib import ExitStack
from functools import partial
from typing import Unpack

import numpy as np

from plainfit.errors import PlainfitError, either
from plainfit.export.options import RUNNABLE, ExportOptions, validated
from plainfit.models.fitted import Fitted
from plainfit.models.plan import Plan
from plainfit.models.reasons import check_count
from plainfit.models.unseen import worst_plan
from plainfit.views.kind import view_of


def export(fitted: Fitted, to: str, /, **given: Unpack[ExportOptions]) -> str | bytes:
    """Return the model in another format: bytes for onnx, xlsx, png and pdf, and otherwise text."""
    options = validated(to, given)
    if to in ("svg", "png", "pdf"):
        from plainfit.views.pictures.formats import converted

        if (svg := view_of(fitted).picture("model", None)) is None:
            raise PlainfitError("This kind of model has no picture. Export dot or mermaid.")
        return svg if to == "svg" else converted(svg, "png" if to == "png" else "pdf")
    if to == "csv":
        from plainfit.export.csv_text import csv_chunks
        from plainfit.views.tables import as_columns, model_records

        columns = as_columns(model_records(fitted)).items()
        return b"".join(csv_chunks({n: np.array(cells, object) for n, cells in columns})).decode()
    if to == "outline":
        from plainfit.views.outlines import outline

        return outline(fitted)
    if to in ("dot", "mermaid"):
        from plainfit.export import diagrams

        return diagrams.dot(fitted) if to == "dot" else diagrams.mermaid(fitted)

    unseen, plan = options.get("unseen", "answer"), _plan(fitted, to, options)
    if to == "sql":
        from plainfit.export.sql.query import query

        return query(plan, options)
    if to == "python":
        from plainfit.export.python import module

        return module(plan, unseen)
    if to == "pmml":
        from plainfit.export.pmml.document import document

        return document(plan, unseen, options.get("reasons"))
    if to == "xlsx":
        from plainfit.export.workbook.document import workbook

        return workbook(fitted, plan, unseen, options.get("reasons", 0))

    from plainfit.export.onnx_model import onnx_model

    return onnx_model(plan, unseen)


def check(fitted: Fitted, to: str, data: object, /, **given: Unpack[ExportOptions]) -> str:
    """Run the export on the data and on made-up rows, and say that it matches `predict`.

    Raises PlainfitError, with a row on which they differ, if it does not.
    """
    from plainfit.export.checking.comparison import compare, compare_as_loaded
    from plainfit.export.checking.engines import engine_for, libreoffice, onnx_reference
    from plainfit.table.conform import conform, with_model_names
    from plainfit.table.reading import open_source

    options = validated(to, given)
    if to not in RUNNABLE:
        raise PlainfitError(
            f"The format {to} cannot be run on rows. "
            f"Leave out --check, or export {either(RUNNABLE)}."
        )
    raw = open_source(data, {}, fitted.schema)
    table = conform(raw, fitted.schema, fitted.predictor.used_columns, {})
    exported, unseen = export(fitted, to, **options), options.get("unseen", "answer")
    with ExitStack() as stack:
        if to == "xlsx":
            from plainfit.export.workbook.document import workbook

            plan, reasons = _plan(fitted, to, options), options.get("reasons", 0)
            with_rows = partial(workbook, fitted, plan, unseen, reasons)
            engine = stack.enter_context(libreoffice(with_rows))
        else:
            engine = engine_for(to, options)
        said = compare(fitted, exported, engine, table, unseen)
        named = with_model_names(raw, fitted.schema)
        compare_as_loaded(fitted, exported, engine, table, named, unseen)
    if to == "onnx":
        compare(fitted, exported, second := onnx_reference(), table, unseen)
        return f"{said} It also matches on {second.title}."
    return f"{said} The rows also match as a database would load them." if to == "sql" else said


def _plan(fitted: Fitted, to: str, options: ExportOptions) -> Plan:
    """Return the plan to export, with reason codes if the export gives any."""
    plan = fitted.plan()
    if to == "pmml" and "reasons" in options and plan.points is None:
        raise PlainfitError(
            "PMML has reason codes only for a scorecard. Leave out --reasons, or export sql."
        )
    if "reasons" in options and plan.mixes:
        raise PlainfitError(
            "This model shares a row among several leaves or hypotheses, so an export cannot give "
            "its reasons exactly. Use predict --reasons, or fit another model."
        )
    if "reasons" in options or (to == "pmml" and plan.points is not None):
        check_count(options.get("reasons", 1))
        plan = view_of(fitted).plan_with_reasons()
    return worst_plan(fitted, plan) if options.get("unseen") == "worst" else plan
