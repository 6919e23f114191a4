"""`--optimal`: against enumeration of every tree, and against ConTree."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.learn.tree.exact import ExactSearch, _rank_maps
from plainfit.learn.tree.greedy import grow
from plainfit.learn.tree.pruning import error_costs
from plainfit.work import Work
from tests.learn.tree.naive import allowed_splits, impurity, random_dataset, rows_of

pytestmark = pytest.mark.filterwarnings("ignore::plainfit.PlainfitWarning")

COSTS = {"c0": {"c1": 3, "c2": 0.5}, "c2": {"c0": 2, "c1": 7}}


def leaf_loss(data, rows):
    if not data.n_classes:
        return impurity(data, rows, "squared_error")
    return (data.weights[rows] @ error_costs(data)[data.y[rows]]).min()


def enumerated(data, depth):
    """The least loss of any tree with at most 1, 2, 3, ... leaves."""

    @cache
    def least(rows, depth):
        best = [leaf_loss(data, np.array(rows))] * 2**depth
        for sides in allowed_splits(data, np.array(rows)) if depth and best[0] else ():
            left, right = (least(tuple(side.tolist()), depth - 1) for side in sides)
            for i, j in np.ndindex(len(left), len(right)):
                best[i + j + 1] = min(best[i + j + 1], left[i] + right[j])
        return best

    return least(tuple(data.rows.tolist()), depth)


def from_one_leaf(data, depth, sizes, budget=10**9, threads=1):
    leaf = grow(data, Work(1), max_depth=0)
    search = ExactSearch(data, depth, False, Work(threads))
    return [*search.improved(dict.fromkeys(sizes, leaf), budget)]


@pytest.mark.parametrize(("depth", "rows"), [(1, 30), (2, 15), (3, 9), (4, 7)])
@pytest.mark.parametrize(("classes", "costs"), [(0, None), (2, None), (4, None), (3, COSTS)])
def test_no_tree_of_any_size_loses_less(depth, rows, classes, costs):
    data = random_dataset(depth + classes, classes, rows, **({"costs": costs} if costs else {}))
    sizes = range(1, 2**depth + 1)
    together = from_one_leaf(data, depth, sizes)
    for size, least, (tree, proof) in zip(sizes, enumerated(data, depth), together, strict=True):
        leaves = np.flatnonzero(tree.n_branches == 0)
        loss = sum(leaf_loss(data, rows_of(tree, leaf, data)) for leaf in leaves)
        tree.check(data.schema)
        assert tree.size <= size and len(tree.layers) <= depth + 1 and not proof.gap
        assert loss == pytest.approx(least, abs=1e-8) == proof.loss
        assert from_one_leaf(data, depth, [size])[0][1].loss == pytest.approx(least, abs=1e-8)


@pytest.mark.parametrize("classes", [0, 3])
def test_columns_of_few_values_are_pooled_to_the_same_result(classes, monkeypatch):
    data = random_dataset(1, classes, 250)
    pooled = from_one_leaf(data, 2, [2, 3, 4])
    monkeypatch.setattr("plainfit.learn.tree.exact._ROWS_PER_POOLED_SUM", 10**6)
    for (_, one), (_, other) in zip(pooled, from_one_leaf(data, 2, [2, 3, 4]), strict=True):
        assert one.loss == pytest.approx(other.loss)


@pytest.mark.parametrize("levels", range(2, 11))
def test_the_orderings_of_a_category_cut_off_every_subset(levels):
    sides = {tuple(ranks <= cut) for ranks in _rank_maps(levels) for cut in range(levels - 1)}
    assert (
        len({side if side[0] else tuple(~np.array(side)) for side in sides})
        == 2 ** (levels - 1) - 1
    )


def curved(rows=300, classes=3):
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(rows, 4)).round(2), columns=[*"abcd"])
    signal = x.a * x.b + x.c / 2 + random.normal(size=rows) / 3
    return x.assign(y=pd.qcut(signal, classes, labels=False).map("k{}".format))


def errors(model, table):
    return (model.predict(table) != table.y).sum()


@pytest.mark.parametrize(("depth", "classes"), [(2, 2), (3, 2), (3, 4)])
def test_it_makes_as_many_errors_as_contree(depth, classes):
    peer, table = pytest.importorskip("pycontree").ConTree(max_depth=depth), curved(300, classes)
    x, y = table.iloc[:, :-1].to_numpy(), table.y.factorize()[0]
    peer.fit(x, y)
    model = plainfit.fit(table, optimal=True, max_depth=depth, prune=False)
    assert errors(model, table) == (peer.predict(x) != y).sum()
    assert (model.to_dict()["proven"], model.to_dict()["gap"]) == (True, 0)
    assert f"fewer training errors than this one's {errors(model, table)}." in " ".join(
        str(model).split()
    )


def test_a_search_that_runs_out_brackets_the_best_alike_on_any_threads():
    table, gaps = curved(), []
    least = errors(plainfit.fit(table, optimal=True, prune=False), table)
    for budget in (1, 100_000, 500_000):
        one, two = (
            plainfit.fit(table, optimal=True, prune=False, budget=budget, threads=n) for n in (1, 2)
        )
        gaps.append(one.to_dict()["gap"])
        assert errors(one, table) - gaps[-1] <= least <= errors(one, table)
        assert str(one) == str(two) and "Not proven" in str(one) and not one.to_dict()["proven"]
    assert gaps[0] > gaps[-1] > 0


def test_held_out_rows_choose_the_size_and_the_proof_is_of_that_size(tmp_path):
    table = curved(classes=2)
    table["y"] = (table.a > 0) ^ (table.b > 0) ^ (np.arange(len(table)) % 10 == 0)
    plainfit.fit(table, optimal=True).save(tmp_path / "model.json")
    model = plainfit.load(tmp_path / "model.json")
    assert model.size == 4 and "Proven best: no tree of at most 4 leaves and depth 3" in str(model)
    assert "proven" not in model.refit(table.iloc[:200]).to_dict()


def test_a_category_of_many_levels_is_named_as_the_limit_of_the_proof():
    table = curved().assign(a=[f"level {row % 15}" for row in range(300)])
    model = plainfit.fit(table, optimal=True, max_depth=2, prune=False)
    assert not model.to_dict()["proven"] and "many levels of a only" in " ".join(str(model).split())


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"min_leaf": 5}, "--min-leaf"),
        ({"monotone": {"a": "up"}}, "--monotone"),
        ({"max_depth": 7}, "--max-depth"),
        ({"optimal": False, "budget": 10}, "--budget"),
    ],
)
def test_what_the_proof_cannot_allow_for_is_refused_by_name(options, named):
    with pytest.raises(plainfit.PlainfitError, match=named):
        plainfit.fit(curved(classes=2), **{"optimal": True, **options})


@pytest.mark.parametrize(
    "table",
    [
        {"x": [1, 1, 1], "y": [*"aba"]},
        {"x": [1, 2, 3], "y": [*"aaa"]},
        {"x": [1, 2], "y": [0.5, 0.5]},
    ],
)
@pytest.mark.parametrize("depth", [0, 3])
def test_a_table_with_nothing_to_split_gets_one_proven_leaf(table, depth):
    model = plainfit.fit(table, optimal=True, max_depth=depth)
    assert model.size == 1 and model.to_dict()["proven"]
