"""Whether a table goes to Dask. Only then is Dask imported, by `api.cluster`."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from typing import Any

from plainfit.errors import missing_extra


def is_partitioned(data: object, options: Mapping[str, Any]) -> bool:
    """A Dask DataFrame or a folder; and anything, if a scheduler is named."""
    is_folder = isinstance(data, str | os.PathLike) and os.path.isdir(os.path.expanduser(data))  # noqa: PTH111, PTH112
    found = is_folder or "scheduler" in options or is_dask(data)
    if found and not (find_spec("dask") and find_spec("distributed")):
        raise missing_extra("dask", "Reading a folder, or using a cluster,")
    return found


def is_dask(data: object) -> bool:
    return type(data).__module__.startswith("dask.dataframe")


def connected(options: Mapping[str, Any]) -> AbstractContextManager[None]:
    """Inside this, partitions are computed on the scheduler that the options name, if any."""
    if not is_partitioned(None, options):
        return nullcontext()
    from plainfit.cluster.connecting import connection

    return connection(options["scheduler"], options.get("threads"))
