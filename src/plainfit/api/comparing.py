"""Every suitable learner on the same folds."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from msgspec import structs, to_builtins

from plainfit.api.fitting import with_folds
from plainfit.api.results import Tabular
from plainfit.cluster.dispatch import connected
from plainfit.errors import PlainfitError, listing, not_found
from plainfit.learn.catalog import LEARNERS
from plainfit.models.records import BASELINE, Contender, FrontierPoint
from plainfit.options import LearnerName, Options
from plainfit.output import Destination, write_whole
from plainfit.selection.sizing import baseline, best_and_simplest, contender
from plainfit.selection.validation import NotScored
from plainfit.training.checking import (
    check_task,
    checked,
    declared,
    learner_named,
    options_of,
)
from plainfit.training.run import Training, training_on
from plainfit.views.commands import fit_command
from plainfit.views.document import Block
from plainfit.views.kind import unit_of
from plainfit.views.standings import Standings
from plainfit.views.summary import opening, warn
from plainfit.views.tables import Record
from plainfit.work import Progress

if TYPE_CHECKING:
    from plainfit.api.pictures import Picture

_CONSTRAINTS = ("monotone", "first")
"""A learner that cannot meet one of these is left out, unless it is named."""
_ABOUT_ONE_MODEL = ("steps", "stability")
_SMALL_SIZES = (4, 8, 16, 32)


@dataclass(frozen=True, repr=False)
class Comparison(Tabular):
    """The learners and the baseline, the best first. Look one up by its name."""

    target: str
    task: str
    rows: int
    models: tuple[Contender, ...]
    best: str
    recommended: str
    """The learner of the model with fewest parts within a standard error of the best."""
    recommended_options: dict[str, Any]
    """What holds that model below its learner's own size, such as `max_terms`."""
    command: str | None
    """The command or call that fits it."""
    notes: tuple[str, ...]
    _opening: tuple[Block, ...]
    _standings: Standings

    def __iter__(self) -> Iterator[Contender]:
        return iter(self.models)

    def __getitem__(self, name: str) -> Contender:
        by_name = {each.model: each for each in self.models}
        if name not in by_name:
            raise not_found("compared model", name, by_name)
        return by_name[name]

    def to_dict(self) -> dict[str, Any]:
        """What `plainfit compare --json` prints."""
        return {name: to_builtins(value) for name, value in vars(self).items() if name[0] != "_"}

    def picture(self) -> "Picture":
        """Score against size, for every learner and for some at smaller sizes."""
        from plainfit.api.pictures import Picture

        return Picture(self._standings.svg())

    def report(self, path: Destination) -> None:
        """Write the comparison and its picture as one HTML page."""
        write_whole(path, self._page().encode(errors="replace"))

    def _page(self) -> str:
        from plainfit.views.html import page

        return page(f"Models of {self.target}", *self._standings.on_page(self._opening))

    def _repr_html_(self) -> str:
        return super()._repr_html_() + self.picture().svg

    def _records(self) -> Iterable[Record]:
        return [*self.to_dict()["models"]]

    def _blocks(self) -> Sequence[Block]:
        return [*self._opening, *self._standings.blocks()]


def compare(
    data: object,
    target: object = None,
    *,
    models: Sequence[LearnerName] | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Score the learners that suit the table, or those in `models`, and recommend one.

    A learner's option, such as `max_leaves`, goes to those that take it.
    """
    named = [] if models is None else _named(models)
    allowed = [name for name in declared() if name not in _ABOUT_ONE_MODEL]
    given = with_folds(checked(options, allowed, "compare"))
    with connected(given):
        may_guess = all("family" in options_of(each) for each in named)
        training = training_on(data, target, None, given, progress, may_guess=may_guess)
        learners = named or _suitable(training)
        for learner in learners:
            check_task(training.scorer.schema, learner, given)
        checked(given, {name for each in learners for name in options_of(each)}, listing(learners))
        tried, units = zip(*(_tried(training, learner) for learner in learners), strict=True)
        scorer, notes = training.scorer, training.notes
        command = partial(_command, data, target, options)
        tried = tuple(structs.replace(each, command=command(each.model, {})) for each in tried)
        contenders = _ranked(tried, scorer.measure)
        entries = [entry for each in contenders for entry in _entries(training, each, command)]
    best = best_and_simplest(contenders, scorer.measure)[0]
    listed = {each.point.name: each for each in entries}
    leader, pick = (
        listed[name]
        for name in best_and_simplest(
            [structs.replace(each.scored, model=name) for name, each in listed.items()],
            scorer.measure,
        )
    )
    points = tuple(each.point for each in entries)
    standings = Standings(
        scorer,
        contenders,
        dict(zip(learners, units, strict=True)),
        points,
        leader.point,
        pick.point,
    )
    warn(notes)
    return Comparison(
        target=scorer.schema.target.name,
        task=scorer.schema.target.task,
        rows=training.rows,
        models=contenders,
        best=best,
        recommended=pick.point.model,
        recommended_options=pick.limits,
        command=pick.point.command or None,
        notes=tuple(map(str, notes)),
        _opening=tuple(opening(training.source, training.rows, scorer, notes)),
        _standings=standings,
    )


def _named(models: object) -> list[LearnerName]:
    names = models if isinstance(models, list | tuple) and models else [models]
    return list(dict.fromkeys(map(learner_named, names)))


def _suitable(training: Training) -> list[LearnerName]:
    """Concept learning suits a yes-or-no target with only categories, and no costs."""
    schema = training.scorer.schema
    kinds = {column.kind for column in schema.columns if not column.set_aside}
    concept = len(schema.target.classes) == 2 and kinds == {"category"}
    concept &= schema.target.positive is not None
    concept &= training.scorer.costs is None
    return [
        name
        for name, learner in LEARNERS.items()
        if learner.suits(schema.target)
        and (concept or not learner.learns_concept)
        and not learner.candidates
        and all(each in learner.options for each in _CONSTRAINTS if each in training.options)
    ]


def _tried(training: Training, learner: LearnerName) -> tuple[Contender, tuple[str, str]]:
    """Return a learner's result, and what its size counts."""
    try:
        validation = training.validate(learner, f"Scoring {learner}")
    except NotScored as reason:
        return Contender(learner, refusal=str(reason)), ("", "")
    return contender(learner, validation), unit_of(validation.predictors[0].kind)


class _Entry(NamedTuple):
    """A learner at its own size, or held to a smaller one."""

    point: FrontierPoint
    scored: Contender
    limits: dict[str, Any]


def _entries(
    training: Training, full: Contender, command: Callable[[Any, Mapping[str, Any]], str]
) -> Iterator[_Entry]:
    """Yield a learner's result, and those of up to two smaller sizes, on the same folds."""

    def entry(scored: Contender, limits: dict[str, Any], words: str = "") -> _Entry:
        assert scored.score
        value = scored.score.standing(training.scorer.measure).value
        fits = "" if full.model == BASELINE else command(full.model, limits)
        point = FrontierPoint(full.model, fits, scored.parts or 0, value, words)
        return _Entry(point, scored, limits)

    if full.score is None:
        return
    yield entry(full, {})
    spec = LEARNERS.get(full.model)
    if not (spec and spec.size_option) or {spec.size_option, "prune"} & {*training.options}:
        return
    # An unpruned tree has just so many leaves. Unpruned rules would grow longer instead.
    unpruned = {"prune": False} if spec.size_option == "max_leaves" else {}
    for size in [size for size in _SMALL_SIZES if 1.5 * size <= (full.size or 0)][-2:]:
        limits = {spec.size_option: size, **unpruned}
        options: Any = {**training.options, **limits}
        small, unit = _tried(replace(training, options=options), full.model)
        if small.score:
            yield entry(small, limits, f"at most {size} {unit[1]}")


def _command(
    data: object,
    target: object,
    options: Mapping[str, Any],
    learner: LearnerName,
    limits: Mapping[str, Any],
) -> str:
    """Return the fit of one learner, with those of the given options that it takes."""
    source = os.fspath(data) if isinstance(data, str | os.PathLike) else ""
    own = {"model": learner, **limits, **LEARNERS[learner].own(options)}
    if target is None or isinstance(target, str):
        return fit_command(source, target, own)
    return fit_command(source, None, {"target": ..., **own})


def _ranked(tried: Sequence[Contender], measure: str) -> tuple[Contender, ...]:
    """Return them by score, with the baseline among them and those without a score last."""
    if not (scores := [each.score for each in tried if each.score]):
        raise PlainfitError(f"There is nothing to compare: {tried[0].refusal}.")
    everyone = [*tried, baseline(scores[0])]
    return tuple(sorted(everyone, key=lambda c: c.score.standing(measure).loss if c.score else inf))
