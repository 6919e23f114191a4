"""On a real cluster of worker processes."""

import os
from operator import add

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.cluster.passes import gathered
from plainfit.cluster.sources import source_of
from tests.cluster.tables import assert_same, fitted, partitioned, saved, table, write_files

CART = {"model": "cart", "prune": False, "max_depth": 3}


@pytest.mark.parametrize(("count", "classes"), [(1, 3), (3, 3), (3, 0), (17, 3)])
def test_a_tree_is_the_same_for_any_partitions(client, count, classes):
    assert assert_same(table(900, classes), count, **CART).size > 4


def test_a_worker_killed_in_mid_fit_changes_nothing(client, tmp_path):
    frame, killed = table(900), tmp_path / "killed"
    before = set(client.run(os.getpid).values())

    def die_once(dask_worker):
        """The worker's nanny starts another, and Dask works out again what it held."""
        if dask_worker.name == 0:
            dask_worker.loop.call_later(0.05, os._exit, 1)

    def progress(task, share):
        if task.startswith("Growing") and not killed.exists():
            killed.touch()
            client.run(die_once)

    model = fitted(partitioned(frame, 5), progress=progress, **CART)
    client.wait_for_workers(2)
    assert killed.exists() and set(client.run(os.getpid).values()) != before
    assert saved(model) == saved(fitted(frame, **CART))


def test_predictions_are_lazy_and_equal_those_in_memory(client):
    frame = table(600)
    model, parts = fitted(frame, **CART), partitioned(frame, 3)
    lazy = model.predict(parts)
    assert not isinstance(lazy, pd.Series)
    assert lazy.compute().tolist() == model.predict(frame).tolist()
    assert np.array_equal(model.predict_proba(parts).compute(), model.predict_proba(frame))


def test_a_frame_is_read_inside_its_tasks_unless_it_is_persisted_or_shuffled(client):
    frame = table(300)
    parts = partitioned(frame, 3)
    for given in (parts, parts.persist(), parts.shuffle(frame.columns[0], shuffle_method="tasks")):
        source = source_of(given, {})
        assert callable(source.pieces.take(1)[0]) == (given is parts)
        assert gathered(source.map(lambda raw: raw.rows), add) == 300


def test_a_folder_of_files_is_fitted_on_a_scheduler(workers, tmp_path):
    frame = table(900)
    write_files(frame, tmp_path, rows=300)
    model = fitted(tmp_path, scheduler=workers.scheduler_address, **CART)
    assert "fitted exactly" in " ".join(model.notes)
    assert model.predict(frame).tolist() == fitted(frame, **CART).predict(frame).tolist()
    with pytest.raises(plainfit.PlainfitError, match="No Dask scheduler"):
        fitted(tmp_path, scheduler="nonsense://", **CART)
    assert fitted(tmp_path, **CART).size == model.size
