import msgspec
import numpy as np
import pytest

from plainfit.learn.tree import c45
from plainfit.learn.tree import c45 as grower
from plainfit.learn.tree.c45 import nodes
from plainfit.learn.tree.c45._pruning import estimated_errors
from plainfit.models.conditions import Among
from plainfit.models.decisions import decide
from plainfit.table.prepare import prepare
from plainfit.work import Work
from tests.learn.tree.c45.naive import Naive
from tests.shared import EXAMPLES


def dataset(columns, **options):
    return prepare(columns, None, {"task": "classification", **options})[0]


def fit(data, threads=1, **options):
    tree = c45.learn(data, options, Work(threads)).predictor
    tree.check(data.schema)
    return tree


def saved(tree):
    return msgspec.json.encode(tree, enc_hook=np.ndarray.tolist)


def messy_columns(seed, rows):
    """Numbers with and without ties, categories, blanks and noisy classes."""
    rng = np.random.default_rng(seed)
    fine, coarse = rng.integers(0, 400, rows), rng.integers(0, 6, rows)
    few, many = rng.integers(0, 3, rows), rng.integers(0, 9, rows)
    y = (fine > 150) * 1 + (coarse > 2) * (few > 0) + (many % 3 == 0)
    y = np.where(rng.random(rows) < 0.3, rng.integers(0, 4, rows), y) % (2 + seed % 3)
    columns = {
        "fine": fine.tolist(),
        "few": [f"f{v}" for v in few],
        "coarse": coarse.tolist(),
        "many": [f"m{v}" for v in many],
    }
    for name, cells in columns.items():
        blank = rng.random(rows) < rng.choice([0, 0.2])
        columns[name] = [None if gone else cell for cell, gone in zip(cells, blank, strict=True)]
    return {**columns, "y": [f"c{v}" for v in y]}


def naive_for(data, m):
    cells = [
        [None if v < 0 else v for v in c.codes.tolist()]
        if c.kind == "category"
        else [None if v != v else v for v in c.values.tolist()]
        for c in data.features
    ]
    rows = zip(zip(*cells, strict=True), data.y.tolist(), data.weights.tolist(), strict=True)
    n_levels = [len(c.levels) if c.kind == "category" else None for c in data.features]
    return Naive([row for row in rows if row[2]], n_levels, data.n_classes, m)


def test_trees_match_a_naive_implementation():
    raised = 0
    for seed in range(60):
        rows, m, prune = (25, 80, 140)[seed // 3 % 3], (2, 1, 2, 4)[seed % 4], seed % 5 > 0
        data = dataset(messy_columns(seed, rows))
        if seed % 2:
            data = data.reweighted(np.random.default_rng(seed).choice([0, 0.3, 1, 2.5], rows))
        tree, naive = fit(data, min_leaf=m, prune=prune), naive_for(data, m)
        expected = [naive.fit(prune)]
        for place, node in enumerate(expected):
            assert tree.stats[place] == pytest.approx(naive.classes(node.rows)), seed
            assert tree.n_branches[place] == len(node.children), seed
            if node.children:
                assert tree.names[tree.column[place]] == data.features.names[node.column], seed
                assert tree.cut[place] == (node.cut or 0), seed
            expected.extend(node.children)
        raised += naive.raised
    assert raised > 5


def test_playtennis_and_its_steps():
    data = dataset(EXAMPLES / "playtennis.csv")
    learned = c45.learn(data, {"steps": True}, Work())
    tree, root = learned.predictor, learned.steps.nodes[0]
    assert (tree.size, set(tree.names)) == (5, {"Outlook", "Humidity", "Wind"})
    assert (root.winner, root.weight, root.impurity) == ("Outlook", 14, pytest.approx(0.940286))
    offers = {candidate.column: candidate for candidate in root.candidates}
    assert offers["Outlook"].gain == pytest.approx(0.246750, abs=1e-6)
    assert offers["Outlook"].ratio == pytest.approx(0.246750 / 1.577406, abs=1e-6)
    assert [b.stats for b in offers["Outlook"].branches] == [(0, 4), (2, 3), (3, 2)]
    assert offers["Wind"].remark == "gain below the average"
    assert "0.1190" in root.remark
    assert learned.steps.nodes[1].path == (Among("Outlook", ("Overcast",)),)
    assert learned.steps.nodes[1].remark == "All rows are of one class."
    assert c45.learn(data, {}, Work()).steps is None


@pytest.mark.parametrize(
    ("rows", "errors", "rate"), [(6, 0, 0.206), (9, 0, 0.143), (1, 0, 0.750), (2, 1.6, 1.0)]
)
def test_estimated_error_rates(rows, errors, rate):
    """The first three are the worked example of Quinlan's book."""
    assert estimated_errors(rows, errors) / rows == pytest.approx(rate, abs=5e-4)


def test_steps_change_nothing_and_account_for_every_leaf_pruned():
    kinds = set()
    for seed in range(8):
        data = dataset(messy_columns(seed, 90))
        learned = c45.learn(data, {"steps": True}, Work())
        assert saved(learned.predictor) == saved(fit(data))
        assert not learned.steps.nodes_left_out
        grown = sum(node.winner is None for node in learned.steps.nodes)
        removed = sum(step.leaves_before - step.leaves_after for step in learned.steps.pruning)
        assert grown - removed == learned.predictor.size
        kinds |= {step.reason.split()[0] for step in learned.steps.pruning}
    assert kinds == {"Collapsed:", "Made", "Replaced"}


def test_a_tie_goes_to_the_first_column_and_is_named():
    data = dataset({"metres": [1, 2, 3, 4], "cm": [100, 200, 300, 400], "y": list("nnyy")})
    root = c45.learn(data, {"steps": True}, Work()).steps.nodes[0]
    assert (root.winner, root.ties) == ("metres", ("cm",))


def test_a_blank_is_shared_between_the_branches():
    data = dataset({"x": [1] * 6 + [2] * 3 + [None], "y": list("aaaaaabbbb")})
    tree = fit(data)
    assert tree.stats[1:] == pytest.approx(np.array([[6, 2 / 3], [0, 3 + 1 / 3]]))
    assert tree.estimate(data.features)[-1] == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize(
    "pair", [(0, 3e-9), (0.3, 0.1 + 0.2), (1.2e308, 1.7976931348623157e308), (-5e-324, 0)]
)
def test_any_two_values_can_be_told_apart(pair):
    data = dataset({"x": np.repeat(pair, 3), "y": list("aaabbb")})
    assert fit(data).cut[0] == pair[0]


def test_the_model_ignores_row_order_threads_batches_and_rows_of_no_weight(monkeypatch):
    columns, rng = messy_columns(2, 3000), np.random.default_rng(0)
    weights = rng.random(3000) * (rng.random(3000) < 0.8)
    expected = saved(fit(dataset(columns).reweighted(weights)))
    order = rng.permutation(np.flatnonzero(weights))
    shuffled = dataset({name: [cells[i] for i in order] for name, cells in columns.items()})
    monkeypatch.setattr(grower, "_CELLS_PER_TASK", 100)
    monkeypatch.setattr(grower, "_PARTS_PER_BATCH", 500)
    monkeypatch.setattr(nodes, "_PARTS_BETWEEN_REPORTS", 50)
    assert saved(fit(shuffled.reweighted(weights[order]), threads=3)) == expected


def test_a_tree_deeper_than_the_recursion_limit():
    data = dataset({"x": np.arange(1100), "y": np.arange(1100) % 2})
    data = data.reweighted(np.full(1100, 10_000.0))
    tree = fit(data)
    assert len(tree.layers) > 1000
    assert np.mean(decide(tree.estimate(data.features)) == data.y) > 0.95


def test_limits_on_depth_and_leaves():
    data = dataset(messy_columns(1, 600))
    assert len(fit(data).layers) > 3
    assert [len(fit(data, max_depth=depth).layers) for depth in (0, 2)] == [1, 3]
    assert fit(data).size > 12
    assert fit(data, max_leaves=1).size == 1
    assert 6 < fit(data, max_leaves=12).size <= 12


def test_costs_keep_a_split_that_changes_only_the_cheapest_answer():
    columns = {"group": ["A"] * 40 + ["B"] * 20, "y": ["good"] * 52 + ["bad"] * 8}
    assert fit(dataset(columns)).size == 1
    data = dataset(columns, costs={"bad": 4})
    tree = fit(data)
    assert tree.value[1:, 0] == pytest.approx([0, 0.4])
    assert decide(tree.value[1:], data.costs).tolist() == [1, 0]


def test_equal_costs_change_nothing():
    columns = messy_columns(3, 400)
    assert saved(fit(dataset(columns, costs={"c0": 7, "c1": 7}))) == saved(fit(dataset(columns)))


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1], "y": ["a"]},
        {"x": [1, 2, 3, 4, 5], "y": list("aaaaa")},
        {"x": [None] * 6, "y": list("aaabbb")},
    ],
)
def test_nothing_to_learn_gives_one_leaf(columns):
    learned = c45.learn(dataset(columns), {"steps": True}, Work())
    assert learned.predictor.size == len(learned.steps.nodes) == 1


@pytest.mark.parametrize("stage", ["Growing the tree", "Pruning the tree"])
def test_a_fit_reports_progress_and_can_be_stopped(stage, monkeypatch):
    monkeypatch.setattr(nodes, "_PARTS_BETWEEN_REPORTS", 50)
    shares = []

    def stop_part_way(task, share):
        if task == stage:
            shares.append(share)
            work.stop[0] = share > 0

    work = Work(progress=stop_part_way)
    with pytest.raises(KeyboardInterrupt):
        c45.learn(dataset(messy_columns(1, 600)), {}, work)
    assert 0 < shares[-1] < 1
