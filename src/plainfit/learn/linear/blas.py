"""Keeps BLAS to one thread, since its rounding depends on how many it has."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_lock = Lock()
_limit = ExitStack()
_users = 0


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is the whole process's, so of fits that overlap only the last one lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
