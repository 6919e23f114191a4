"""Whether a table goes to Dask, and answers for one that does. Only then is Dask imported."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainfit.errors import missing_extra
from plainfit.models.fitted import Fitted
from plainfit.options import Options
from plainfit.table.columns import Table
from plainfit.table.conform import conform
from plainfit.views.summary import warn


def is_partitioned(data: object, options: Mapping[str, Any]) -> bool:
    """Return whether the data is a Dask DataFrame or a folder, or a scheduler is named."""
    is_folder = isinstance(data, str | os.PathLike) and os.path.isdir(os.path.expanduser(data))  # noqa: PTH111, PTH112
    found = is_folder or "scheduler" in options or is_dask(data)
    if found and not (find_spec("dask") and find_spec("distributed")):
        raise missing_extra("dask", "Reading a folder, or using a cluster,")
    return found


def is_dask(data: object) -> bool:
    return type(data).__module__.startswith("dask.dataframe")


def connected(options: Mapping[str, Any]) -> AbstractContextManager[None]:
    """Return a context in which Dask computes on the scheduler that the options name, if any."""
    if not is_partitioned(None, options):
        return nullcontext()
    from plainfit.cluster.passes import connection

    return connection(options["scheduler"], options.get("threads"))


def for_partitions(
    fitted: Fitted, data: Any, options: Options, job: Callable[[Table], NDArray[Any]]
) -> Any:
    """Return the job's answers: lazily for a Dask DataFrame, and as an array for files."""
    from plainfit.cluster.applying import applied, lazy_answers

    def answer(frame: Any) -> NDArray[Any]:
        table = conform(frame, fitted.schema, fitted.predictor.used_columns, options)
        warn(table.notes)
        return job(table)

    if is_dask(data):
        return lazy_answers(answer, data, fitted.schema.target.classes)
    with connected(options):
        results = applied(fitted, data, options, lambda _, table: job(table))
        answers, notes = zip(*results, strict=True)
    warn(note for some in notes for note in some)
    return np.concatenate(answers)
