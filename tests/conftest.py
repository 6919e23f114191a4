import gc


def pytest_collection_finish():
    """The peers' imports make a million objects, which the collector need not visit again."""
    gc.freeze()
    gc.set_threshold(50_000)
