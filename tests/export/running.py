"""Runs an export as a user would, on a dict of raw columns. It shares no code with --check."""

import os
import shutil
import sqlite3
import warnings
from contextlib import closing
from datetime import date, datetime, timedelta
from functools import cache

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest

import plainfit

_ON_REQUEST = [name for name in ("mysql", "spark") if f"PLAINFIT_TEST_{name.upper()}" in os.environ]
DATABASES = ("duckdb", "sqlite", "postgres", *_ON_REQUEST)
ENGINES = (*DATABASES, "python", "onnx", "pmml")

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="needs Java")

_TYPES = {
    bool: "BOOLEAN",
    int: "INTEGER",
    float: "DOUBLE PRECISION",
    str: "TEXT",
    date: "DATE",
    datetime: "TIMESTAMP",
}


def quietly(function, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", plainfit.PlainfitWarning)
        return function(*arguments, **options)


def fit(columns, /, model="cart", **options):
    """The last column is the target. CART is unpruned."""
    whole = {"prune": False, "min_leaf": 1} if model == "cart" else {}
    return quietly(plainfit.fit, columns, model=model, **(whole | options))


def predictions(model, columns, engine, **how):
    return run(model, columns, engine, everything=False, **how)["prediction"]


def run(model, columns, engine, everything=True, types=None, setting=None, **options):
    """prediction; with `everything` also leaf and, for classes, probabilities."""
    if engine not in DATABASES:
        return {"python": _python, "onnx": _onnx, "pmml": _pmml}[engine](model, columns, **options)
    options |= {"leaf": True, "proba": bool(model.classes)} if everything else {}
    sql = model.export("sql", dialect=engine, **options)
    results = query(sql, columns, engine, types=types, setting=setting)
    shares = [values for name, values in results.items() if name.startswith("p_")]
    return results | {"probabilities": np.array(shares).T}


def assert_matches(model, columns, engine):
    expected, results = quietly(model.predict, columns).tolist(), run(model, columns, engine)
    if model.classes:
        assert results["prediction"] == expected
        chances = quietly(model.predict_proba, columns)
        np.testing.assert_allclose(results["probabilities"], chances, rtol=0, atol=1e-12)
    else:
        np.testing.assert_allclose(results["prediction"], expected, rtol=1e-11, atol=1e-11)


def query(sql, columns, engine, table="data", types=None, setting=None):
    """The query's columns, run on a table that also has each row's number as n.

    `types` declares columns otherwise than by their cells. `setting` is a statement to run first.
    """
    columns = {"n": list(range(len(next(iter(columns.values()))))), **columns}
    kinds = [next((type(c) for c in cells if c is not None), str) for cells in columns.values()]
    if engine == "spark":
        header, found = _on_spark(sql, columns, kinds, table, types or {})
    else:
        with closing(_connect(engine)) as database:
            cursor = database if engine == "duckdb" else database.cursor()
            if setting:
                cursor.execute(setting)
            _fill(cursor, table, columns, kinds, engine, types or {})
            cursor.execute(sql)
            header, found = (
                [description[0] for description in cursor.description],
                cursor.fetchall(),
            )
    found = sorted(found, key=lambda row: row[header.index("n")])
    # Of two columns with one name, a reader finds the first.
    return {name: [row[header.index(name)] for row in found] for name in header}


def _fill(cursor, table, columns, kinds, engine, given):
    quote = "`" if engine == "mysql" else '"'
    types = _TYPES | ({datetime: "DATETIME(6)"} if engine == "mysql" else {})
    names = [quote + name.replace(quote, 2 * quote) + quote for name in columns]
    kinds = [given.get(name) or types[kind] for name, kind in zip(columns, kinds, strict=True)]
    declared = [f"{name} {kind}" for name, kind in zip(names, kinds, strict=True)]
    cursor.execute(f"CREATE TEMPORARY TABLE {table} ({', '.join(declared)})")
    rows = list(zip(*columns.values(), strict=True))
    if engine == "duckdb":
        cursor.from_arrow(pa.table(columns)).insert_into(table)
    elif engine == "postgres":
        with cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    else:
        marks = ", ".join(["%s" if engine == "mysql" else "?"] * len(columns))
        texts = [[c.isoformat() if isinstance(c, date) else c for c in row] for row in rows]
        cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", texts)


def _connect(engine):
    if engine == "duckdb":
        return duckdb.connect(config={"threads": 1})
    if engine == "sqlite":
        return sqlite3.connect(":memory:")
    if not (server := os.environ.get(f"PLAINFIT_TEST_{engine.upper()}")):
        pytest.skip(f"needs a server in PLAINFIT_TEST_{engine.upper()}")
    if engine == "mysql":
        import pymysql

        return pymysql.connect(read_default_file=server)
    import psycopg

    return psycopg.connect(server, options="-c jit=off")


def _on_spark(sql, columns, kinds, table, given):
    from pyspark.sql import SparkSession

    settings = {"ui.enabled": False, "driver.host": "127.0.0.1", "sql.session.timeZone": "UTC"}
    builder = SparkSession.builder.config(map={f"spark.{k}": v for k, v in settings.items()})
    spark = builder.master("local[1]").getOrCreate()
    types = [{float: "DOUBLE", str: "STRING"}.get(kind, _TYPES[kind]) for kind in kinds]
    schema = ", ".join(f"c{place} {kind}" for place, kind in enumerate(types))
    frame = spark.createDataFrame(list(zip(*columns.values(), strict=True)), schema)
    for place, name in enumerate(columns):
        if name in given:
            frame = frame.withColumn(f"c{place}", frame[place].cast(given[name]))
    frame.toDF(*columns).createOrReplaceTempView(table)
    result = spark.sql(sql)
    return result.columns, result.collect()


def module_of(model, **options):
    module = {}
    exec(model.export("python", **options), module)
    return module


def _python(model, columns, **options):
    module = module_of(model, **options)
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    nothing = dict.fromkeys(model.classes)
    chances = [[*(module["predict_proba"](row) or nothing).values()] for row in rows if nothing]
    return {
        "prediction": [*map(module["predict"], rows)],
        "leaf": [*map(module["leaf"], rows)],
        "probabilities": np.array(chances),
        "points": [module["points"](row) for row in rows if "points" in module],
    }


def _onnx(model, columns, **options):
    session = onnxruntime.InferenceSession(model.export("onnx", **options), _one_thread())
    feed = {
        each.name: np.array(["" if c is None else str(c) for c in columns[each.name]], dtype=object)
        if each.type == "tensor(string)"
        else np.array([*map(_double, columns[each.name])])
        for each in session.get_inputs()
    }
    names = [output.name for output in session.get_outputs()]
    return {name: got.tolist() for name, got in zip(names, session.run(None, feed), strict=True)}


@cache
def _java():
    """JPMML in a process of its own, which ends with this one."""
    if not shutil.which("java"):
        pytest.skip("needs Java")
    from jpmml_evaluator import _classpath
    from jpmml_evaluator.py4j import Py4JBackend
    from py4j.java_gateway import JavaGateway

    jars = os.pathsep.join(_classpath([]))
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    return Py4JBackend(JavaGateway.launch_gateway(classpath=jars, javaopts=quick, die_on_exit=True))


def _pmml(model, columns, **options):
    from jpmml_evaluator import make_evaluator

    evaluator = make_evaluator(model.export("pmml", **options), _java())
    given = pd.DataFrame(
        {
            name: [c.isoformat() if isinstance(c, date) else c for c in cells]
            for name, cells in columns.items()
        },
        dtype=object,
    )
    found, errors = evaluator.evaluateAll(given, error_col=None, parallelism=1)
    if errors is not None:
        raise ValueError(errors.dropna().iloc[0])
    results = {
        name: found[name].astype(object).where(found[name].notna(), None).tolist() for name in found
    }
    results |= {
        name: [n and int(n) for n in cells] for name, cells in results.items() if name == "leaf"
    }
    shares = [values for name, values in results.items() if name.startswith("p_")]
    return results | {"probabilities": np.array(shares).T}


def _one_thread():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return options


def _double(cell):
    if isinstance(cell, timedelta):
        return cell / timedelta(1)
    if isinstance(cell, date):
        return (datetime.fromisoformat(cell.isoformat()) - datetime(1970, 1, 1)) / timedelta(1)
    return np.nan if cell is None else float(cell)
