"""The terms from which every leaf picks its own few."""

from collections.abc import Iterator

import numpy as np

from plainfit.arrays import Floats
from plainfit.learn.linear.expansion import is_in_range, out_of_range
from plainfit.learn.linear.source import LocalSource
from plainfit.learn.linear.survey import Numbers, surveyed
from plainfit.models.conditions import Among, Blank
from plainfit.models.equation import Factor, Power, Term, design_matrix, term_of
from plainfit.table.dataset import Dataset
from plainfit.work import Work

MOST_TERMS = 60
_ROUNDS = 4
_FEWEST_ROWS_OF_LEVEL = 5


def candidate_terms(data: Dataset, work: Work) -> list[Term]:
    """Each number, each common level and each column's blanks, in the table's order."""
    terms = [term_of(factor) for factor in _factors(data, work)]
    return terms if len(terms) <= MOST_TERMS else _screened(terms, data, work)


def _factors(data: Dataset, work: Work) -> Iterator[Factor]:
    survey = surveyed(LocalSource(data, work))
    if not is_in_range(survey.target, 1):
        raise out_of_range(data.schema.target.name)
    for name, column in survey.columns.items():
        if isinstance(column, Numbers):
            if column.span and is_in_range(column, 1):
                yield Power(name, column.fill)
            if column.has_blanks:
                yield Blank(name)
            continue
        category = data.features.category(name)
        counts = np.bincount(category.codes[data.rows] + 1)
        common = np.argsort(-counts, kind="stable")[:MOST_TERMS]
        common = np.sort(common[counts[common] >= min(_FEWEST_ROWS_OF_LEVEL, survey.rows / 4)])
        for slot in common[-1:] if len(column.present) == 2 else common:
            yield Among(name, (category.levels[slot - 1],)) if slot else Blank(name)


def _screened(terms: list[Term], data: Dataset, work: Work) -> list[Term]:
    """Round by round, take the terms that best follow what those taken so far leave unexplained."""
    table, weights = data.features.take(data.rows), data.weights[data.rows]

    def standardised(values: Floats) -> Floats:
        centred = (values - np.average(values, weights=weights)) * np.sqrt(weights)
        return centred / (float(np.linalg.norm(centred)) or 1)

    left = target = standardised(np.asarray(data.y[data.rows], dtype=np.float64))
    taken: list[int] = []
    for _ in range(_ROUNDS):
        work.check()
        likeness = np.array([abs(standardised(term.values(table)) @ left) for term in terms])
        likeness[taken] = -1
        taken += np.argsort(-likeness.round(9), kind="stable")[: MOST_TERMS // _ROUNDS].tolist()
        design = np.apply_along_axis(
            standardised, 0, design_matrix([terms[i] for i in taken], table)
        )
        left = target - design @ np.linalg.lstsq(design.T @ design, design.T @ target)[0]
    return [terms[i] for i in sorted(taken)]
