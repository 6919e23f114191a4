"""Where the tests find the shipped examples and the optional reference material."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
SHARED = Path(os.environ.get("PLAINFIT_SHARED", ROOT.parent / "shared"))


def shared(name):
    """The path of a reference file. Without it, the calling test is skipped."""
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs {name} under PLAINFIT_SHARED")
    return path
