"""Coefficients against certified values and exact arithmetic."""

import json
import os
import re
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

from plainfit.cli import main
from plainfit.learn.glm import least_squares, source
from tests.learn.linear.fits import column, estimates, exact_least_squares, fit, mixed_table, note
from tests.shared import shared

NIST = {
    "Norris": [],
    "Pontius": ["--degree", "2"],
    "NoInt1": ["--no-intercept"],
    "NoInt2": ["--no-intercept"],
    "Filip": ["--degree", "10"],
    "Longley": [],
    **{f"Wampler{n}": ["--degree", "5"] for n in range(1, 6)},
}


@pytest.mark.parametrize("name", NIST)
def test_certified_digits_through_the_command(name, tmp_path, capsys):
    lines = shared(f"data/nist/{name}.dat").read_text().splitlines()
    certified = np.array([s.split()[1:] for s in lines[:60] if re.match(r"\s+B\d+\s", s)], float)
    rows = [line.split() for line in lines[60:] if line.strip()]
    header = ["y", *(f"x{i}" for i in range(1, len(rows[0])))]
    path = tmp_path / "data.csv"
    path.write_text("\n".join(map(",".join, [header, *rows])))

    assert (
        main(["fit", str(path), "--target", "y", "--model", "linear", "--json", *NIST[name]]) == 0
    )

    found = json.loads(capsys.readouterr().out)["coefficients"]
    np.testing.assert_allclose([c["estimate"] for c in found], certified[:, 0], rtol=1e-13)
    np.testing.assert_allclose([c["std_error"] for c in found], certified[:, 1], rtol=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_polynomials_are_right_to_the_last_bit(seed):
    rng = np.random.default_rng(seed)
    degree, offset = int(rng.integers(2, 9)), rng.choice([0, 7, 2020, -1e5])
    x, y = offset + rng.uniform(0, 10, 30), rng.normal(size=30) * 10.0 ** rng.integers(-9, 9)
    weights = rng.permutation([0.5, 0.5, 2] * 10).tolist()  # scaling to a mean of 1 keeps these
    powers = [[Fraction(value) ** k for k in range(degree + 1)] for value in x]

    model = fit({"x": x, "y": y}, degree=degree, weight=weights)

    exact = exact_least_squares(powers, y, weights)
    np.testing.assert_allclose(column(model, "estimate"), exact, rtol=3e-16)


@pytest.mark.parametrize("likeness", [1, 1e-2, 1e-5, 1e-9])
def test_a_large_table_is_refined_only_where_its_columns_need_it(likeness, monkeypatch):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(300, 3))
    x[:, 1] = x[:, 0] + likeness * x[:, 1]
    y = x @ [1, 2, 3] + 4 + rng.normal(size=300)
    passes, gradient = [], least_squares._gradient
    monkeypatch.setattr(least_squares, "SMALL", 0)
    monkeypatch.setattr(source, "_BLOCK_CELLS", 1)
    monkeypatch.setattr(
        least_squares, "_gradient", lambda *given: passes.append(1) or gradient(*given)
    )

    model = fit(x, y)

    exact = exact_least_squares(np.column_stack([np.ones(300), x]), y)
    np.testing.assert_allclose(column(model, "estimate"), exact, rtol=1e-13)
    assert bool(passes) == (likeness < 1)


def test_housing_on_all_columns():
    model = fit(shared("data/textbook/housing.csv"), "MEDV")
    facts = model.to_dict()
    found = {c["term"]: (c["estimate"], c["std_error"]) for c in facts["coefficients"]}
    assert found["intercept"] == pytest.approx((36.459488, 5.103459), abs=5e-7)
    assert found["RM"] == pytest.approx((3.809865, 0.417925), abs=5e-7)
    assert found["LSTAT"] == pytest.approx((-0.524758, 0.050715), abs=5e-7)
    assert facts["fit"]["r2"] == pytest.approx(0.740643, abs=5e-7)
    assert facts["fit"]["residual_error"] == pytest.approx(4.745298, abs=5e-7)


@pytest.mark.parametrize(
    ("degree", "training", "held_out", "leverage"),
    [
        (1, 38.4830, 38.8901, 0.027),
        (2, 30.3305, 30.7362, 0.111),
        (5, 26.8716, 27.6522, 0.568),
        (6, 26.7879, 27.6131, 0.688),
        (10, 26.4446, 33.7604, 0.948),
        (12, 26.2351, 52.1628, 0.996),
    ],
)
def test_housing_on_powers_of_lstat(degree, training, held_out, leverage):
    path = shared("data/textbook/housing.csv")
    model = fit(path, "MEDV", columns=["LSTAT"], degree=degree)
    found = model.to_dict()["fit"]
    sizing = fit(path, "MEDV", columns=["LSTAT"], degree="auto").sizing
    trial = sizing.trials[degree - 1]
    expected = pytest.approx((training, held_out), abs=5e-5)
    assert (found["training_mse"], found["leave_one_out_mse"]) == expected
    assert (trial.training, trial.held_out) == expected
    assert found["highest_leverage"] == pytest.approx(leverage, abs=5e-4)
    assert bool(note(model, "Influence")) == (degree >= 5)
    assert bool(note(model, "Overfitted")) == (degree >= 10)
    assert sizing.chosen == 6


def test_timestamps_give_an_exact_fit():
    model = fit({"t": 1_700_000_000 + np.array([0, 60, 120, 180]), "y": [5, 8, 11, 14]})
    assert estimates(model) == {"intercept": -84_999_995, "t": 0.05}
    assert column(model, "std_error") == [0, 0]
    assert "The fit is exact" in str(model)


def test_powers_of_large_integers_do_not_overflow():
    x = np.array([1, 20, 300, 4_000, 25_000, 50_000, 70_000], dtype=np.int32)
    y = [float(v) ** 4 / 2**40 for v in x]
    model = fit({"x": x, "y": y}, degree=4)
    exact = exact_least_squares([[int(v) ** k for k in range(5)] for v in x], y)
    assert estimates(model)["x^4"] == exact[4] == pytest.approx(2.0**-40, rel=1e-12)
    assert model.predict({"x": x[-1:]}) == pytest.approx(y[-1:], rel=1e-12)


@pytest.mark.parametrize("options", [{"degree": "auto"}, {"ridge": "auto"}, {"robust": True}])
def test_threads_and_row_order_do_not_change_a_bit(options, monkeypatch):
    monkeypatch.setattr(source, "_BLOCK_CELLS", 1)
    table = mixed_table(600)
    order = np.random.default_rng(3).permutation(600)
    shuffled = {name: np.array(cells)[order] for name, cells in table.items()}
    first, second = fit(table, threads=1, **options), fit(shuffled, threads=3, **options)
    assert first.to_dict()["coefficients"] == second.to_dict()["coefficients"]


def test_a_blas_that_is_loaded_during_a_fit_gets_one_thread_too():
    script = """
from threadpoolctl import threadpool_info
import numpy
from plainfit.learn.glm.source import single_threaded_blas
def threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}
before = threads()
with single_threaded_blas():
    import scipy.linalg.lapack
    with single_threaded_blas():
        assert threads() <= {1}
assert threads() == before
"""
    settings = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], env=settings, check=True)
