"""Runs every benchmark, each in a process of its own: `python -m benchmarks`."""

import subprocess
import sys

PARTS = (
    "speed",
    "default_job",
    "trees",
    "optimal",
    "monotone",
    "rules",
    "model_tree",
    "additive",
    "claims",
    "auto",
    "ratios",
    "least_squares",
    "logistic",
    "error_rates",
    "validation_page",
    "glm",
    "concepts",
    "reading",
    "workbench",
    "drift_rates",
    "cluster",
)

for part in PARTS:
    print(f"\n{part}\n{'=' * len(part)}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)
