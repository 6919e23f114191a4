import gc
import os
from contextlib import nullcontext

import pytest

from plainfit.keywords import for_command

APART = {
    "browser": "/test_browser.py",
    "pmml": "pmml",
    "dask": "tests/cluster/",
    "sklearn": "/test_estimators.py",
}
"""The markers that have a make target of their own, and what their tests' names hold."""
SLOW = (
    *("api/test_concept", "api/test_frames", "api/test_numbers", "api/test_threads"),
    *("cli/test_process", "derived/", "design/", "export/", "learn/additive/", "learn/steering/"),
    *("learn/concept/test_against", "learn/linear/test_design", "learn/linear/test_levels"),
    *("learn/logistic/", "learn/test_", "learn/tree/test_growing", "learn/tree/test_optimal"),
    *("learn/tree/test_sizing", "models/test_file", "promises/", "selection/test_ranges"),
    *("table/test_awkward", "table/test_round_trips", "views/report/", "views/test_lecture"),
    *("views/test_pictures", "workbench/", "test_docs", "test_every_pair", "test_notebook"),
)
"""Other files and folders that take too long for the quick tier."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        markers = [marker for marker, part in APART.items() if part in item.nodeid]
        if markers or item.nodeid.removeprefix("tests/").startswith(SLOW):
            markers.append("slow")
        for marker in markers:
            item.add_marker(marker)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With PLAINFIT_TEST_ALL set, a skip for want of a table or an engine is a failure."""
    report = yield
    if report.skipped and os.environ.get("PLAINFIT_TEST_ALL"):
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
        if reason.startswith(("Skipped: needs", "Skipped: could not import")):
            report.outcome, report.longrepr = "failed", reason
    return report


def pytest_collection_finish():
    """The peers' imports make a million objects, which the collector need not visit again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _flags(request):
    """Most tests name a message's option as the command does. Those marked read it as Python."""
    with nullcontext() if request.node.get_closest_marker("keywords") else for_command():
        yield
