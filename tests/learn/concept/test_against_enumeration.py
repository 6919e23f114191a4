"""Every answer of the learners, against a list of all hypotheses."""

from itertools import combinations, combinations_with_replacement, product

import numpy as np
import pytest

from plainfit.learn.concept import version_space
from plainfit.work import Work
from tests.learn.concept import brute

KINDS = ["ccc", "cfc", "cn", "nn", "c", "fn"]


def tables(seed, count, noise):
    rng = np.random.default_rng(seed)
    for case in range(count):
        yield brute.random_table(rng, KINDS[case % len(KINDS)], noise)


def within(limit, *table):
    return lambda hypothesis: brute.wrong(hypothesis, *table) <= limit


def assert_is_space(concept, data, fits, domains, value_sets):
    expected = finer = list(filter(fits, brute.every_hypothesis(domains, value_sets)))
    if expected and (between := brute.with_values_between(domains)) != domains:
        finer = list(filter(fits, brute.every_hypothesis(between, value_sets)))

    def listed(hypotheses):
        found = [brute.plain(h, domains) for h in hypotheses]
        assert len(set(found)) == len(found)
        return set(found)

    space = concept.space
    concept.check(data.schema)
    assert space.count == len(expected)
    assert listed(space.members()) == set(expected)
    assert listed(space.specific()) == brute.most_specific(expected)
    assert brute.on_values_seen(space.general(), domains) == brute.most_general(expected)
    assert (concept.collapsed, concept.converged) == (not expected, len(expected) == 1)
    if expected:
        rows = brute.probes(domains)
        table = brute.table_of(rows, data)
        votes = np.array([sum(brute.covers(h, row) for h in expected) for row in rows])
        assert concept.votes(table).tolist() == votes.tolist()
        verdicts = [
            all(brute.covers(h, row) for h in finer) - all(not brute.covers(h, row) for h in finer)
            for row in rows
        ]
        assert concept.verdicts(table).tolist() == verdicts
        assert (
            (concept.classify(table, None, np.arange(2)) == concept.positive)
            == (2 * votes > len(expected))
        ).all()


@pytest.mark.parametrize("value_sets", [False, True])
@pytest.mark.parametrize("order", ["as drawn", "negatives first", "no positive"])
def test_the_space_is_the_consistent_hypotheses(order, value_sets):
    for rows, labels in tables(len(order) + value_sets, 48, noise=0.05):
        if order == "negatives first":
            places = np.argsort(labels, kind="stable")
            rows, labels = [rows[i] for i in places], sorted(labels)
        if order == "no positive":
            labels = [False] * len(rows)
        domains = brute.domains_in(rows)
        every = brute.every_hypothesis(domains, value_sets)
        concept, data = brute.fit(rows, labels, value_sets=value_sets)
        assert_is_space(concept, data, within(0, rows, labels), domains, value_sets)
        assert concept.hypotheses == (None if any(map(brute.is_interval, domains)) else len(every))


@pytest.mark.parametrize("value_sets", [False, True])
@pytest.mark.parametrize("tolerate", [1, 2, 4, "fewest"])
def test_with_noise_it_is_the_hypotheses_within_the_tolerance(tolerate, value_sets):
    rng = np.random.default_rng(5)
    for rows, labels in tables(len(str(tolerate)) + value_sets, 30, noise=0.3):
        weights = rng.choice([0.5, 1, 2], len(rows)).tolist() if rng.random() < 0.3 else None
        options = {"value_sets": value_sets, "tolerate": tolerate}
        options |= {"count": weights} if weights else {}
        domains = brute.domains_in(rows)
        every = brute.every_hypothesis(domains, value_sets)
        errors = {h: brute.wrong(h, rows, labels, weights) for h in every}
        fewest = min(errors.values())
        limit = fewest if tolerate == "fewest" else tolerate
        concept, data = brute.fit(rows, labels, **options)
        assert_is_space(concept, data, within(limit, rows, labels, weights), domains, value_sets)
        if fewest <= limit:
            best = brute.plain(concept.hypothesis, domains)
            mistaken = [i + 1 for i, row in enumerate(rows) if brute.covers(best, row) != labels[i]]
            assert errors[best] == concept.noise.wrong == fewest
            assert concept.noise.given_up == tuple(mistaken)
            assert concept.noise.proven and concept.noise.complete
            assert brute.fit_find_s(rows, labels, **options)[0].hypothesis == concept.hypothesis


@pytest.mark.parametrize("value_sets", [False, True])
def test_find_s_is_the_least_hypothesis_over_the_positives(value_sets):
    for rows, labels in tables(7, 60, noise=0.2):
        domains = brute.domains_in(rows)
        positives = [row for row, label in zip(rows, labels, strict=True) if label]
        every = brute.every_hypothesis(domains, value_sets)
        over = [h for h in every if all(brute.covers(h, row) for row in positives)]
        concept, _ = brute.fit_find_s(rows, labels, value_sets=value_sets)
        assert {brute.plain(concept.hypothesis, domains)} == brute.most_specific(over)


@pytest.mark.parametrize("value_sets", [False, True])
def test_a_collapse_names_its_first_row_and_just_the_rows_that_force_it(value_sets):
    collapses = 0
    for rows, labels in tables(11, 90, noise=0.35):
        collapse = brute.fit(rows, labels, value_sets=value_sets)[0].collapse
        if collapse is None:
            continue
        collapses += 1
        every = brute.every_hypothesis(brute.domains_in(rows), value_sets)
        right = [
            {i + 1 for i, row in enumerate(rows) if brute.covers(h, row) == labels[i]}
            for h in every
        ]
        named = {*collapse.forced_by, collapse.row}
        assert max(named) == collapse.row
        assert not any(named <= fitted for fitted in right)
        for others in [range(1, collapse.row), *combinations(named, len(named) - 1)]:
            assert any(set(others) <= fitted for fitted in right)
    assert collapses > 20


def test_the_order_of_rows_has_no_say_even_when_the_budget_runs_out():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(60, 5)).round(1), rng.random(60) < 0.5
    fits = [
        brute.fit(rows[order].tolist(), labels[order], tolerate="fewest", budget=50)[0]
        for order in (np.arange(60), rng.permutation(60))
    ]
    assert not fits[0].noise.proven
    assert fits[0].hypothesis == fits[1].hypothesis
    assert fits[0].space.count == fits[1].space.count


@pytest.mark.parametrize("options", [{}, {"value_sets": True}, {"tolerate": "fewest"}])
def test_rows_of_weight_zero_have_no_effect(options):
    for rows, labels in tables(13, 30, noise=0.1):
        half = (len(rows) + 1) // 2
        domains = brute.domains_in(rows[:half])
        if not all(domains):
            continue
        data = brute.dataset(rows, labels).only(np.arange(half))
        concept = version_space.learn(data, options, Work(1)).predictor
        alone = brute.fit(rows[:half], labels[:half], **options)[0]
        assert list(concept.space.members()) == list(alone.space.members())


def test_g_covers_exactly_the_rows_that_are_not_surely_no():
    rng = np.random.default_rng(0)
    probes = list(product(np.arange(-1, 7, 0.5).tolist(), repeat=2))
    for _ in range(30):
        rows = [(2, 3), (3, 2), *map(tuple, rng.integers(0, 6, (5, 2)).tolist())]
        first = int(rng.integers(3))  # so some tables have no positive row
        labels = [first > 0 and 2 <= x <= 1 + first and 2 <= y <= 3 for x, y in rows]
        concept, data = brute.fit(rows, labels)
        table = brute.table_of(probes, data)
        by_g = np.any([member.covers(table) for member in concept.space.general()], axis=0)
        assert (by_g == (concept.verdicts(table) >= 0)).all()


@pytest.mark.parametrize("tolerate", [0, 1])
def test_declared_numbers_are_the_only_ends_and_their_whole_range_is_any(tolerate):
    domain = [0, 1, 2.5, 4, 7]
    entries = [None if e == (0, 7) else e for e in combinations_with_replacement(domain, 2)]
    every, probes = [None, *product(entries, entries)], brute.probes([domain, domain])
    rng, options = np.random.default_rng(tolerate), {"domains": {"c0": domain, "c1": domain}}
    for _ in range(25):
        rows, labels = brute.random_table(rng, "nn", noise=0.1)
        concept, data = brute.fit(rows, labels, tolerate=tolerate, **options)
        concept.check(data.schema)
        expected = list(filter(within(tolerate, rows, labels), every))
        assert (concept.space.count, concept.hypotheses) == (len(expected), len(every))
        general = {brute.plain(h, [domain, domain]) for h in concept.space.general()}
        assert general == brute.most_general(expected)
        if expected:
            votes = [sum(brute.covers(h, row) for h in expected) for row in probes]
            assert concept.votes(brute.table_of(probes, data)).tolist() == votes
