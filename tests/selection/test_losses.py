"""The losses by which sizes are chosen, against scikit-learn's metrics."""

import numpy as np
import pytest
from sklearn import metrics

from plainfit.selection.losses import CellModels, loss_sums, row_losses, sizing_metric
from plainfit.table.prepare import prepare


def dataset(y, **options):
    return prepare({"x": np.arange(len(y)) % 7}, y, options)[0]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_mean_loss_is_the_metric_with_weights_and_ties(classes):
    random = np.random.default_rng(0)
    weights, y = random.uniform(0.1, 3, 200), random.integers(classes, size=200)
    data = dataset(y, task="classification", weight=weights)
    chances = random.dirichlet([4] * classes, 6)[random.integers(6, size=200)]
    given, kept = chances[:, 1] if classes == 2 else chances, {"sample_weight": weights}
    for metric, expected in {
        "auc": 1 - metrics.roc_auc_score(y, given, multi_class="ovr", **kept),
        "log_loss": metrics.log_loss(y, given, **kept),
        "brier": metrics.brier_score_loss(y, given, **kept),
        "accuracy": metrics.zero_one_loss(y, chances.argmax(axis=1), **kept),
    }.items():
        losses = row_losses(metric, data, data.rows, chances)
        assert np.average(losses, weights=weights) == pytest.approx(expected)


def test_a_rare_class_or_a_cutoff_calls_for_ranking_unless_a_metric_is_named():
    rare, even = dataset(np.arange(100) < 5), dataset(np.arange(100) < 40)
    assert sizing_metric(rare, {}) == sizing_metric(even, {"cutoff": 0.3}) == "auc"
    assert sizing_metric(rare, {"metric": "accuracy"}) == sizing_metric(even, {}) == "accuracy"


@pytest.mark.parametrize("metric", ["auc", "log_loss", "brier", "accuracy"])
def test_the_sums_of_cells_are_those_of_their_rows(metric):
    random = np.random.default_rng(0)
    weights, y = random.uniform(0.1, 3, 200), random.integers(2, size=200)
    data, estimates = (
        dataset(y > 0, weight=weights),
        random.dirichlet([4, 4], 5)[[0, 1, 2, 2, 3, 4]],
    )
    # Two candidates: one of the cells 0 to 3, and one that shares cell 0 and has 4 and 5.
    first = random.integers(4, size=200)
    second = np.where(first == 0, 0, random.integers(4, 6, 200))
    tallies = np.zeros((6, 2))
    np.add.at(tallies, (first, y), weights)
    np.add.at(tallies, (second, y), weights * (second > 0))
    cells = CellModels(
        estimates, tallies, np.repeat([0, 1], [4, 3]), np.array([0, 1, 2, 3, 0, 4, 5])
    )
    for sums, cell in zip(loss_sums(metric, cells, None), (first, second), strict=True):
        losses = row_losses(metric, data, data.rows, estimates[cell])
        assert sums == pytest.approx([weights @ losses, weights @ losses**2])
