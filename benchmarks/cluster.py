"""An exact tree from Parquet files far larger than the workers' memory, and Spark's beside it."""

import argparse
import logging
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import dask
import dask.dataframe
import pandas as pd
import psutil
from distributed import Client, LocalCluster

import plainfit
from benchmarks.common import numeric_table
from benchmarks.memory import peak_memory

COLUMNS, ROWS_PER_FILE, WORKERS = 10, 250_000, 2
NAMES = [f"x{place}" for place in range(COLUMNS)]
MB = 10**6


def frame(rows, seed):
    x, y = numeric_table(rows, COLUMNS, 0, seed)
    return pd.DataFrame(x, columns=NAMES).assign(y=(y > 1).astype("int64"))


def write_files(folder, rows):
    for part in range(rows // ROWS_PER_FILE):
        frame(ROWS_PER_FILE, part + 1).to_parquet(folder / f"{part:05}.parquet")


def user_frame(folder):
    """The files as a user might pass them: read by Dask, with a column worked out."""
    parts = dask.dataframe.read_parquet(folder, blocksize="32MB")
    return parts.assign(x9=2 * parts.x9)


def loopback_bytes():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def ours(folder, rows, depth, megabytes, as_frame):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    settings["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    workers = {"n_workers": WORKERS, "threads_per_worker": 1, "memory_limit": megabytes * MB}
    with (
        LocalCluster(**workers, **settings) as cluster,
        Client(cluster) as client,
        patch("dask.compute", wraps=dask.compute) as compute,
    ):
        sent, start = loopback_bytes(), time.perf_counter()
        options = {"model": "cart", "prune": False, "max_depth": depth}
        data = user_frame(folder) if as_frame else folder
        model = plainfit.fit(data, scheduler=cluster.scheduler_address, **options)
        seconds, sent = time.perf_counter() - start, loopback_bytes() - sent
        peak = max(client.run(peak_memory).values())
    size = 8 * (COLUMNS + 1) * rows / MB
    print(
        f"{rows:,} rows, {size:,.0f} MB: {size / WORKERS / megabytes:.1f} times the workers' limit"
    )
    print(
        f"  plainfit {seconds:.0f} s, at most {compute.call_count} passes, {sent / MB:,.0f} MB sent"
    )
    print(f"  peak per worker {peak / MB:,.0f} MB, of the client {peak_memory() / MB:,.0f} MB")
    print(f"  {model.size} leaves, {model.evaluate(frame(200_000, 0)).value:.2%} right on new rows")
    return seconds


def spark(folder, depth):
    """MLlib's tree with its default of 32 bins. Starting Spark is not timed."""
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.master(f"local[{WORKERS}]").config(map=settings).getOrCreate() as run:
        start = time.perf_counter()
        rows = VectorAssembler(inputCols=NAMES, outputCol="x").transform(
            run.read.parquet(str(folder))
        )
        DecisionTreeClassifier(featuresCol="x", labelCol="y", maxDepth=depth).fit(rows)
        return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["large", "spark"])
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--spark-rows", type=int, default=5_000_000)
    parser.add_argument("--depth", type=int, default=5)
    parser.add_argument("--megabytes", type=int, default=600, help="each worker's memory limit")
    parser.add_argument("--frame", action="store_true", help="pass a Dask frame, not the folder")
    given = parser.parse_args()
    for part, rows in (("spark", given.spark_rows), ("large", given.rows)):
        if given.only in (None, part):
            with TemporaryDirectory() as name:
                write_files(Path(name), rows)
                # Beside Spark, the workers get as much memory in all as it does.
                limit = 2_000 if part == "spark" else given.megabytes
                seconds = ours(Path(name), rows, given.depth, limit, given.frame)
                if part == "spark":
                    peer = spark(Path(name), given.depth)
                    print(f"  Spark {peer:.0f} s: plainfit is {peer / seconds:.2f} times as fast")
