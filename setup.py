"""Compiles the kernels: every .pyx file under src is one extension module."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("PLAINFIT_BOUNDS_CHECKS") == "1"
CORES = os.cpu_count() or 1

# Cython's support for array views is most of the C in a small kernel, so it is compiled only once.
SHARED = "plainfit._cython_support"

# A fused multiply-add rounds differently, so results would depend on the processor.
FLAGS = [] if sys.platform == "win32" else ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]

sources = {
    ".".join(path.with_suffix("").parts[1:]): path.as_posix()
    for path in sorted(Path("src").rglob("*.pyx"))
} | {SHARED: "src/plainfit/_cython_support.c"}

if __name__ == "__main__":  # Cython's worker processes may import this file
    setup(
        ext_modules=cythonize(
            [Extension(name, [path], extra_compile_args=FLAGS) for name, path in sources.items()],
            include_path=["src"],
            shared_utility_qualified_name=SHARED,
            nthreads=CORES,
            force=CHECKED,
            compiler_directives={
                "language_level": 3,
                "boundscheck": CHECKED,
                "initializedcheck": CHECKED,
                "wraparound": False,
                "cdivision": True,
            },
        ),
        options={"build_ext": {"parallel": CORES}},
    )
