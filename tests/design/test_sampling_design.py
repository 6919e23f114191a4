import numpy as np
import pytest
import statsmodels.api as sm

from plainfit.table.design import SamplingDesign, scaled_weights

RANDOM = np.random.default_rng(0)
VALUES, WEIGHTS = RANDOM.normal(size=60), RANDOM.uniform(1, 5, 60)
GROUPS = np.arange(60) // 5


def test_plain_rows_have_the_textbook_error():
    found = SamplingDesign(np.ones(60)).mean(VALUES)
    assert found.variance == pytest.approx(VALUES.var(ddof=1) / 60)
    assert (found.freedom, found.effective_rows) == pytest.approx((59, 60))


def test_equal_groups_have_the_error_of_their_means():
    found = SamplingDesign(np.ones(60), groups=GROUPS).mean(VALUES)
    assert found.variance == pytest.approx(VALUES.reshape(12, 5).mean(axis=1).var(ddof=1) / 12)
    assert found.freedom == pytest.approx(11)


def test_copies_within_a_group_add_nothing():
    design = SamplingDesign(np.ones(60), groups=GROUPS)
    assert design.mean(VALUES[GROUPS]).effective_rows == pytest.approx(12)
    assert design.mean(np.full(60, 0.1)).effective_rows == pytest.approx(12)


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_counts_are_the_expanded_rows(groups):
    counts = np.arange(60) % 4 + 1
    rows = np.repeat(np.arange(60), counts)
    packed = SamplingDesign(WEIGHTS * counts, counts * 1.0, groups)
    expanded = SamplingDesign(WEIGHTS, None, groups).take(rows)
    assert vars(packed.mean(VALUES)) == pytest.approx(vars(expanded.mean(VALUES[rows])))
    assert packed.n_rows == expanded.n_rows
    assert packed.effective_clusters == pytest.approx(expanded.effective_clusters)
    scores = VALUES[:, None]
    assert packed.covariance(scores) == pytest.approx(expanded.covariance(scores[rows]))


def test_each_cell_is_as_its_own_subset():
    design, cells = SamplingDesign(WEIGHTS, groups=GROUPS), np.arange(60) % 3
    found = vars(design.means(VALUES, cells, 4))
    own = design.take(cells == 1).mean(VALUES[cells == 1])
    assert {name: each[1] for name, each in found.items()} == pytest.approx(vars(own))
    assert [each[3] for each in found.values()] == [0, 0, 0, 0]


def test_the_sandwich_is_that_of_statsmodels():
    x = sm.add_constant(np.sin(np.arange(60)))
    settings = {"groups": GROUPS, "use_correction": False}
    peer = sm.WLS(VALUES, x, WEIGHTS).fit(cov_type="cluster", cov_kwds=settings)
    bread = np.linalg.inv(x.T * WEIGHTS @ x)
    middle = SamplingDesign(WEIGHTS, groups=GROUPS).covariance(x * peer.resid[:, None])
    assert bread @ middle @ bread == pytest.approx(peer.cov_params())


@pytest.mark.parametrize("unit", [1e-3, 1 / 60, 1e3])
def test_scaled_weights_have_the_same_bits_in_any_unit(unit):
    found = [scaled_weights(w, w.max(), w.mean()) for w in (WEIGHTS, WEIGHTS * unit)]
    assert np.array_equal(*found)
    assert found[0].mean() == pytest.approx(1, rel=1e-10)
