"""The hypotheses that get at most so many rows wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from math import inf

import numpy as np

from plainfit.arrays import Codes
from plainfit.learn.concept.domains import language_of, whole_reach
from plainfit.learn.concept.examples import Examples
from plainfit.learn.concept.search import Found, Search
from plainfit.models.concept.conjunction import NOTHING, Conjunction
from plainfit.models.concept.language import Domain
from plainfit.models.concept.part import Part, part_excluding
from plainfit.models.concept.predictor import Noise
from plainfit.models.concept.space import Space
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.work import Work

MOST_LABELLINGS = 256
"""Ways of choosing the wrong rows that a space keeps, unless a budget is given."""

_STEPS = (200, 5_000)
_CELLS_TO_VISIT = 2_000_000_000


@dataclass(frozen=True)
class Tolerant:
    """The search's answer. If nothing is within the tolerance, there is no hypothesis."""

    hypothesis: Conjunction | None
    noise: Noise
    space: Space


def tolerates(options: Options) -> bool:
    return options.get("tolerate", 0) != 0


def tolerant(
    examples: Examples, domains: Sequence[Domain], options: Options, work: Work, whole_space: bool
) -> Tolerant:
    language = language_of(domains, options.get("value_sets", False), NOTHING)
    reach = whole_reach(language, examples.table)
    search = _search_over(reach, examples, language.last_notches, options, work)
    tolerate = options["tolerate"]
    limit = inf if isinstance(tolerate, str) else float(tolerate)
    best = search.best(min(limit, search.positive_weight))
    proven = not search.exhausted
    if limit == inf:
        limit = best[0].wrong if best else search.positive_weight
    holds_nothing = search.positive_weight <= limit + search.rounding
    if not best and not holds_nothing:
        return Tolerant(None, Noise(limit, 0.0, (), proven, proven), Space(language, ()))

    hypothesis = language.conjunction(_notches(best[0])) if best else NOTHING
    wrong = hypothesis.covers(examples.table) != examples.is_positive
    fewest = best[0].wrong if best else search.positive_weight
    parts: list[Part] = []
    complete = proven
    if whole_space:
        more = search.every(limit) if limit > fewest + search.rounding else ()
        found = sorted({each.notches: each for each in chain(more, best)}.values())
        most = options.get("budget", MOST_LABELLINGS)
        complete = not search.exhausted and len(found) <= most
        parts = _parts(search, found[:most], holds_nothing)
    given_up = tuple(examples.row_numbers[wrong].tolist())
    noise = Noise(limit, fewest, given_up, proven, complete)
    return Tolerant(hypothesis, noise, Space(language, tuple(parts), holds_nothing))


def budget_notes(noise: Noise | None) -> tuple[Note, ...]:
    if noise is None or noise.complete:
        return ()
    what = (
        "more hypotheses may be within the tolerance" if noise.proven else "a better one may exist"
    )
    text = f"the search for hypotheses stopped at its budget, so {what} (--budget raises it)"
    return (Note("Budget", text, warning=True),)


def _search_over(
    reach: Codes, examples: Examples, last_notches: Codes, options: Options, work: Work
) -> Search:
    """Equal rows become one, so that a weight of 2 and a repeated row are the same."""
    keyed = np.column_stack([reach, examples.is_positive]).astype(">i4")
    keys = np.ascontiguousarray(keyed).view(f"V{keyed.shape[1] * 4}").ravel()
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    by_weight = np.argsort(examples.weights)
    weights = np.bincount(groups[by_weight], examples.weights[by_weight]).astype(np.float64)
    distinct = reach[firsts]
    steps = options.get("budget", int(np.clip(_CELLS_TO_VISIT // (distinct.size + 1), *_STEPS)))
    return Search(distinct, examples.is_positive[firsts], weights, last_notches, steps, work)


def _parts(search: Search, found: list[Found], holds_nothing: bool) -> list[Part]:
    tightest = [_notches(each) for each in found]
    if holds_nothing and not search.covered(search.last_notches).any():
        tightest.append(search.last_notches)  # the hypotheses that cover no training row
    return [part_excluding(each, search.reach[~search.covered(each)]) for each in tightest]


def _notches(found: Found) -> Codes:
    return np.array(found.notches, dtype=np.int32)
