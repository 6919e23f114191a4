"""Concept learning by listing every hypothesis, and small random tables to compare on.

A hypothesis here is None for ∅, or a tuple with, per column, None for `?`, a frozenset of values
or a (low, high) pair.
"""

from itertools import combinations, product
from math import inf

import numpy as np

from plainfit.learn.concept import find_s, version_space
from plainfit.learn.concept.examples import for_concepts
from plainfit.models.concept.language import ends
from plainfit.models.conditions import Among
from plainfit.table.conform import conform
from plainfit.table.prepare import prepare
from plainfit.work import Work


def dataset(rows, labels, **options):
    columns = {f"c{j}": list(cells) for j, cells in enumerate(zip(*rows, strict=True))}
    target = ["yes" if label else "no" for label in labels]
    options = {"keep": list(columns), **options}
    return for_concepts(prepare(columns, target, options)[0], options)[0]


def fit(rows, labels, learner=version_space, **options):
    data = dataset(rows, labels, **options)
    return learner.learn(data, options, Work(1)).predictor, data


def fit_find_s(rows, labels, **options):
    return fit(rows, labels, find_s, **options)


def table_of(rows, data):
    columns = {f"c{j}": list(cells) for j, cells in enumerate(zip(*rows, strict=True))}
    return conform(columns, data.schema, data.features.names, {})


def domains_in(rows):
    return [sorted(set(cells) - {None}) for cells in zip(*rows, strict=True)]


def entries(domain, value_sets):
    if is_interval(domain):
        ends = product([-inf, *domain], [*domain, inf])
        return [None, *(pair for pair in ends if pair[0] <= pair[1] and pair != (-inf, inf))]
    sets = value_sets and isinstance(domain[0], str)
    sizes = range(1, len(domain)) if sets else [1]
    return [None, *(frozenset(some) for size in sizes for some in combinations(domain, size))]


def is_interval(domain):
    return not isinstance(domain[0], str) and not set(domain) <= {0, 1}


def every_hypothesis(domains, value_sets=False):
    return [None, *product(*(entries(domain, value_sets) for domain in domains))]


def covers(hypothesis, row):
    return hypothesis is not None and all(map(_admits, hypothesis, row))


def _admits(entry, cell):
    if entry is None or cell is None:
        return entry is None
    return cell in entry if isinstance(entry, frozenset) else entry[0] <= cell <= entry[1]


def wrong(hypothesis, rows, labels, weights=None):
    weights = weights or [1] * len(rows)
    cases = zip(rows, labels, weights, strict=True)
    return sum(weight for row, label, weight in cases if covers(hypothesis, row) != label)


def includes(wide, narrow):
    if wide is None or narrow is None:
        return narrow is None
    return all(map(_holds, wide, narrow))


def _holds(wide, narrow):
    if wide is None or narrow is None:
        return wide is None
    if isinstance(wide, frozenset):
        return wide >= narrow
    return wide[0] <= narrow[0] and narrow[1] <= wide[1]


def most_general(space):
    return {h for h in space if not any(g != h and includes(g, h) for g in space)}


def most_specific(space):
    return {h for h in space if not any(s != h and includes(h, s) for s in space)}


def plain(conjunction, domains):
    """One of plainfit's hypotheses in the form used here."""
    if conjunction.empty:
        return None
    conditions = conjunction.by_column
    return tuple(_entry(conditions.get(f"c{j}"), domain) for j, domain in enumerate(domains))


def _entry(condition, domain):
    if condition is None:
        return None
    if isinstance(condition, Among):
        return frozenset(condition.levels)
    if not is_interval(domain):
        return frozenset([condition.low, condition.high])
    return ends(condition)


def on_values_seen(general, domains):
    """G with each open end drawn in to the next value seen, less the members then empty."""

    def drawn_in(entry, domain):
        if not isinstance(entry, tuple):
            return entry
        inside = [value for value in domain if entry[0] <= value <= entry[1]]
        return inside and (
            entry[0] if entry[0] == -inf else inside[0],
            entry[1] if entry[1] == inf else inside[-1],
        )

    members = [h and tuple(map(drawn_in, h, domains)) for h in (plain(g, domains) for g in general)]
    return {h for h in members if h is None or [] not in h} or ({None} if members else set())


def with_values_between(domains):
    """The domains with a number for every gap that `probes` looks into."""
    return [sorted({*d, -1, 1.5}) if is_interval(d) else d for d in domains]


def random_table(rng, kinds, noise=0.0):
    """Rows of (c)ategories, (f)lags and (n)umbers, labelled by some hypothesis, with blanks."""
    pools = {"c": list("abc"), "f": [0, 1], "n": [0, 1, 2.5, 4]}
    pool = [pools[kind][: rng.integers(len(pools[kind]) - 2, 5) or 1] for kind in kinds]
    blanks = rng.choice([0, 0.15])
    rows = [
        tuple(
            None if i and rng.random() < blanks else values[rng.integers(len(values))]
            for values in pool
        )
        for i in range(rng.integers(1, 9))
    ]
    choices = [entries(domain, True) for domain in domains_in(rows)]
    concept = tuple(
        each[rng.integers(len(each))] if rng.random() < 0.5 else None for each in choices
    )
    order = rng.permutation(len(rows))
    rows = [rows[i] for i in order]
    return rows, [bool(covers(concept, row) != (rng.random() < noise)) for row in rows]


def probes(domains):
    """Every row over the domains, with blanks, unseen values and numbers between those seen."""
    extra = [["zz"] if isinstance(domain[0], str) else [-1, 1.5] for domain in domains]
    return list(product(*([*d, *more, None] for d, more in zip(domains, extra, strict=True))))


def haussler(columns):
    """One positive of all ones, and for each pair of columns a negative that is 0 there."""
    rows = np.ones((columns // 2 + 1, columns), dtype=int)
    for pair in range(columns // 2):
        rows[pair + 1, 2 * pair : 2 * pair + 2] = 0
    return [tuple(row) for row in rows.tolist()], [True] + [False] * (columns // 2)
