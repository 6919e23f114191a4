"""Joining or starting a Dask cluster, and map-reduce passes over its partitions."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import dask
from dask.bag import Bag
from dask.base import get_scheduler
from distributed import Client, KilledWorker, LocalCluster

from plainfit.errors import PlainfitError
from plainfit.work import Work, thread_limit

Measure = TypeVar("Measure")

_MERGED_AT_ONCE = 4


@dataclass(frozen=True)
class Parts:
    """What some jobs, one after another, make of each partition. Nothing is computed yet.

    The jobs run as one task. Between tasks Dask would pile whole partitions up in a worker's
    memory, and send them to other workers.
    """

    inputs: tuple[Bag, ...]
    """The first job's arguments. Each bag has one item in each partition."""
    jobs: tuple[Callable[..., Any], ...] = ()

    def __len__(self) -> int:
        return int(self.inputs[0].npartitions)

    def map(self, job: Callable[[Any], Any]) -> "Parts":
        return Parts(self.inputs, (*self.jobs, job))

    def kept(self) -> "Parts":
        """Return the results, worked out once and held by the workers."""
        return Parts(_on_scheduler(dask.persist, self.bag()))

    def bag(self) -> Bag:
        """Return the results as Dask's own collection. The jobs are sent only once."""
        first, *others = self.inputs
        return first.map(_run, dask.delayed([*self.jobs], traverse=False), *others)


def gathered(measures: Parts, merge: Callable[[Measure, Measure], Measure]) -> Measure:
    """Return the measures merged on the workers, in the partitions' order, skipping any None."""
    merged = partial(_merged, merge)
    total: Measure = computed(measures.bag().reduction(merged, merged, _MERGED_AT_ONCE))[0]
    return total


def computed(*jobs: Any) -> tuple[Any, ...]:
    """Compute the jobs on the current cluster, or else in this process's threads."""
    return _on_scheduler(dask.compute, *jobs)


def _on_scheduler(run: Callable[..., Any], *jobs: Any) -> tuple[Any, ...]:
    settings = {
        "distributed.admin.large-graph-warning-threshold": "1TB",
        "num_workers": Work().threads,
    }
    try:
        with dask.config.set(settings):
            return tuple(run(*jobs, scheduler=get_scheduler() or "threads"))
    except KilledWorker:
        raise PlainfitError(
            "Workers died again and again on the same partition, most likely for lack of memory. "
            "Use smaller partitions or files, or give each worker more memory."
        ) from None


def _run(part: Any, jobs: list[Callable[..., Any]], *beside: Any) -> Any:
    with thread_limit(1):  # Dask already runs a partition on each core
        for job in jobs:
            part, beside = job(part, *beside), ()
    return part


def _merged(merge: Callable[[Any, Any], Any], measures: Iterable[Any]) -> Any:
    found = [measure for measure in measures if measure is not None]
    return reduce(merge, found) if found else None


_SECONDS_TO_CONNECT = 10


@contextmanager
def connection(scheduler: str, threads: int | None) -> Iterator[None]:
    """Have Dask compute on the scheduler at an address, or on a new `local` one."""
    with ExitStack() as stack:
        if scheduler == "local":
            local = LocalCluster(
                n_workers=threads,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            scheduler = stack.enter_context(local).scheduler_address
        try:
            # A client that fails to connect would stay the default for every later fit.
            Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False).close()
            stack.enter_context(Client(scheduler, timeout=_SECONDS_TO_CONNECT))
        except (OSError, ValueError) as error:
            raise PlainfitError(
                f'No Dask scheduler answers at "{scheduler}" ({error}). Give its address, as in '
                "tcp://HOST:8786, or use --scheduler local."
            ) from None
        yield
