"""A table made ready for learning, and all that is worked out from it.

Everything in `api` reaches training rows through `training_on`, and new rows through `Model`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from msgspec import structs

from plainfit.cluster.dispatch import is_partitioned
from plainfit.errors import PlainfitError
from plainfit.learn.catalog import DEFAULT, LEARNERS
from plainfit.learn.learner import Learned
from plainfit.learn.sources import InMemory, RowSource, is_large
from plainfit.models.cutoffs import Cutoff
from plainfit.models.fitted import Fitted
from plainfit.models.records import BASELINE
from plainfit.models.steps import ColumnSplit
from plainfit.notes import Note
from plainfit.options import ABOUT, LearnerName, Options, fold_count
from plainfit.selection.scoring import Scorer, TargetExtent, gathered_target_stats
from plainfit.selection.sizing import TOO_FEW_ROWS
from plainfit.selection.stability import stability
from plainfit.selection.validation import Procedure, Validation, plan, validate
from plainfit.table.dataset import Dataset
from plainfit.table.declaring import with_found
from plainfit.table.fingerprint import checksum, fingerprint, names_in
from plainfit.table.prepare import prepare
from plainfit.table.reading import open_source
from plainfit.table.roles import BESIDE, not_for_derived
from plainfit.table.schema import ColumnSpec
from plainfit.training.checking import check_task
from plainfit.training.family import with_family
from plainfit.training.totals import Amounts, amounts_to_total
from plainfit.work import Progress, Work, thread_limit

if TYPE_CHECKING:
    from plainfit.learn.auto import FoldFits, Race

_SMALL = Note("Cluster", "the table is small, so one worker fitted it as in memory")


@dataclass(frozen=True)
class Training:
    table: RowSource
    notes: tuple[Note, ...]
    options: Options
    work: Work
    amounts: Amounts | None = field(default=None, kw_only=True)
    """Of the column that `total` names."""
    chooses_structure: ClassVar[bool] = True

    def fit(self, learner: LearnerName) -> tuple[Fitted, object]:
        """Return the model without a score, and the learner's steps if they were asked for."""
        self.work.report("Fitting", 0.0)
        learned = self.learn(learner)
        if choice := learned.choice:
            learner = DEFAULT if choice.chosen == BASELINE else choice.chosen
        prunes = self.options.get("prune", LEARNERS[learner].prunes)
        schema = self.table.schema
        fitted = Fitted(
            learner=learner,
            schema=schema.with_found(learned.found) if learned.found else schema,
            predictor=learned.predictor,
            rows=self.rows,
            source=self.source,
            options=_saved(self.options),
            costs=self.table.costs,
            target_stats=self.scorer.target_stats,
            notes=(*self.notes, *self._nothing_to_learn(learner), *learned.notes),
            sizing=learned.sizing,
            fingerprint=self.fingerprint,
            unpruned=not prunes or TOO_FEW_ROWS in learned.notes,
            choice=choice,
            proof=learned.proof,
            annotations=learned.annotations,
        )
        return fitted, learned.steps

    def learn(self, learner: LearnerName) -> Learned:
        spec, options = LEARNERS[learner], _without_row_values(self.options)
        if is_large(self.table):
            from plainfit.learn import partitioned

            return partitioned.learn(self.table, spec, options)
        if spec.candidates:
            race = self._race(options)
            learned = self.table.collect(lambda data, work: race(data).learn(work))
        else:
            learned = self.table.collect(lambda data, work: spec.learn(data, options, work))
        return replace(learned, notes=(_SMALL,) * (self.at_hand is None) + learned.notes)

    def with_columns_of(self, fitted: Fitted) -> Self:
        """Return the training with the ratios that a model found among its columns."""
        if not (found := fitted.schema.found):
            return self
        schema = self.table.schema.with_found(found)
        wider = replace(self, table=self.table.changed(partial(with_found, found=found), schema))
        wider._fold_fits.update(self._fold_fits)
        return wider

    def with_stability(self, fitted: Fitted, resamples: int) -> Fitted:
        if is_large(self.table):
            return fitted.noted(Note("Stability", "not worked out for a table of this size"))
        refit, seed = self.procedure(fitted.learner), self.options.get("seed", 0)
        try:
            found = self.table.collect(
                lambda data, work: stability(refit, fitted.predictor, data, resamples, seed, work)
            )
        except PlainfitError as refusal:
            return fitted.noted(Note("Stability", f"a resample gave no model. {refusal}"))
        return structs.replace(fitted, stability=found)

    def validate(
        self,
        learner: LearnerName,
        task: str = "Scoring on held-out rows",
        most_folds: int | None = None,
    ) -> Validation:
        count, seed, scorer = fold_count(self.options), self.options.get("seed", 0), self.scorer
        if is_large(self.table):
            from plainfit.learn import partitioned

            self.work.report(task, 0.0)
            spec, options = LEARNERS[learner], self.options_for(learner)
            return partitioned.validate(self.table, spec, options, count, scorer)
        procedure = self.procedure(learner)
        race = self._race(self.options_for(learner)) if LEARNERS[learner].candidates else None

        def in_memory(data: Dataset, work: Work) -> Validation:
            dealt = plan(data, count or None, seed)
            used = replace(dealt, folds=dealt.folds[:most_folds])
            fit = race(data).procedure if race else procedure
            return validate(fit, data, used, scorer, work, task)

        return self.table.collect(in_memory)

    def _race(self, options: Options) -> "Callable[[Dataset], Race]":
        from plainfit.learn.auto import Race

        return partial(Race, options=options, fits=self._fold_fits)

    @cached_property
    def _fold_fits(self) -> "FoldFits":
        """What `auto` fitted to choose a learner, which also serves its held-out score."""
        return {}

    def gains(self) -> tuple[ColumnSplit, ...]:
        from plainfit.learn.tree.gains import column_gains

        midpoint = self.options.get("cuts") == "midpoint"
        if is_large(self.table):
            from plainfit.learn.partitioned import grower

            return grower.column_gains(self.table, midpoint)
        return self.table.collect(lambda data, work: column_gains(data, work, midpoint))

    @property
    def source(self) -> str:
        return self.table.name

    @property
    def rows(self) -> int:
        return self.table.expanded_rows

    @property
    def at_hand(self) -> Dataset | None:
        """The rows, unless they are on a cluster."""
        return self.table.at_hand

    @property
    def data(self) -> Dataset:
        """The rows, for a caller that has already refused partitions."""
        assert self.at_hand is not None
        return self.at_hand

    @cached_property
    def scorer(self) -> Scorer:
        table, options = self.table, self.options
        stats = gathered_target_stats(table.gather, table.n_classes, self._survey[0])
        cutoff = Cutoff.parsed(options["cutoff"]) if "cutoff" in options else None
        return Scorer(table.schema, stats, table.costs, options.get("metric"), cutoff)

    @property
    def fingerprint(self) -> str:
        """A code for the rows that count, which is the same however they are partitioned."""
        return fingerprint(*self._survey[1:])

    @cached_property
    def _survey(self) -> tuple[TargetExtent, Any, tuple[object, ...]]:
        """The target's extent, the checksum and the names, from one pass."""
        rows = self.table.n_rows

        def measure(data: Dataset) -> tuple[TargetExtent, Any, tuple[object, ...]]:
            counted = data if data.weights.all() else data.take(data.rows)
            return TargetExtent.of(data), checksum(counted, rows), names_in(data)

        return self.table.gather(measure, lambda a, b: (a[0].merged(b[0]), a[1] + b[1], a[2]))

    def _nothing_to_learn(self, learner: LearnerName) -> list[Note]:
        schema, stats = self.scorer.schema, self.scorer.target_stats
        if LEARNERS[learner].learns_concept:
            return []
        if self.rows == 1:
            cause = "the table has only one row"
        elif schema.target.classes and sum(map(bool, stats)) == 1:
            cause = f"the target {schema.target.name} has only one class"
        elif not schema.target.classes and not stats[1]:
            cause = f"the target {schema.target.name} is the same in every row"
        elif not any(map(_varies, schema.columns)):
            cause = "there is no usable column"
        else:
            return []
        return [Note("Nothing to learn", f"{cause}, so every row gets one answer", warning=True)]

    def options_for(self, name: LearnerName) -> Options:
        """Return the options for a fit on a fold: none of other learners', and no steps."""
        own = LEARNERS[name].own(self.options)
        return _without_row_values({k: v for k, v in own.items() if k != "steps"})

    def procedure(self, name: LearnerName) -> Procedure:
        learn, options = LEARNERS[name].learn, self.options_for(name)
        return lambda data, work: learn(data, options, work).standalone


def training_on(
    source: object,
    target: object,
    learner: LearnerName | None,
    options: Options,
    progress: Progress | None = None,
    *,
    may_guess: bool = False,
) -> Training:
    """Return the source read and encoded once: for one learner, or with None for any.

    Without a learner, `may_guess` says whether the target's values may choose its family.
    """
    work = Work.given(options.get("threads"), progress)
    work.report("Reading", 0.0)
    reading, spec = options, LEARNERS[learner] if learner else None
    if spec and spec.tasks == ("regression",):
        reading = {"task": "regression", **options}  # however few values the target has
    finds_codes = not (spec and spec.learns_concept)  # a hypothesis has no condition for one
    table: RowSource
    amounts = None
    if "total" in options:
        if is_partitioned(source, options):
            raise PlainfitError(
                "--total needs a table in memory. Give it to evaluate, on one file."
            )
        if options["total"] in options.get("derive", {}):
            raise not_for_derived("total", options["total"])
        source = open_source(source, options)
        amounts = amounts_to_total(source, options["total"])
    if is_partitioned(source, options):
        from plainfit.cluster.preparing import partition

        with thread_limit(work.threads):
            table, notes = partition(source, target, reading, work, None if finds_codes else {})
    else:
        contiguous = not (spec and spec.reads_in_place)
        data, notes = prepare(
            source, target, reading, contiguous=contiguous, finds_codes=finds_codes
        )
        table = InMemory(data, work)
    if spec:
        may_guess = "family" in spec.options
    table, guessed = with_family(
        table, options, may_guess=may_guess, is_needed=bool(spec and spec.needs_family)
    )
    notes += guessed
    check_task(table.schema, learner, options)
    if spec and spec.learns_concept:
        from plainfit.learn.concept.examples import for_concepts

        named = _without_row_values(options)
        header, more = for_concepts(table.gather(_header, lambda first, _: first), named)
        table = table.changed(lambda data: for_concepts(data, named)[0], header.schema)
        notes += more
    return Training(table, notes, options, work, amounts=amounts)


def _header(data: Dataset) -> Dataset:
    """Return the dataset without its rows."""
    return data.take(data.rows[:0])


def _varies(column: ColumnSpec) -> bool:
    values = len(column.levels) or len({column.low, column.high} - {None})
    return not column.set_aside and values + bool(column.missing) + len(column.special) > 1


def _without_row_values(options: Mapping[str, Any]) -> Options:
    """Return the options without values given for each row, which the rows carry themselves."""
    kept = {k: v for k, v in options.items() if k not in BESIDE or isinstance(v, str)}
    return cast(Options, kept)


def _saved(options: Options) -> dict[str, Any]:
    saved = {k: v for k, v in _without_row_values(options).items() if ABOUT[k].saved}
    if "costs" in options:
        saved["costs"] = _with_text_keys(options["costs"])
    return saved


def _with_text_keys(value: object) -> object:
    if isinstance(value, dict):
        return {str(key): _with_text_keys(item) for key, item in value.items()}
    return value
