"""The learners on more rows than one process holds: exactly, or by a sample and a recount.

A learner's entry in the catalog names its function.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import add
from pkgutil import resolve_name
from time import perf_counter
from typing import cast

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError
from plainfit.learn.catalog import DEFAULT, LEARNERS, LearnerSpec
from plainfit.learn.coding import Coding
from plainfit.learn.concept.noise import tolerates
from plainfit.learn.learner import Learned, check_positive
from plainfit.learn.outline import EMPTY
from plainfit.learn.partitioned import concepts
from plainfit.learn.partitioned.grower import grow, recounted, recounted_rules
from plainfit.learn.partitioned.search import TargetScale
from plainfit.learn.sources import Partitioned, each_added, tied_text
from plainfit.learn.tree.answers import answering, with_positive_rates
from plainfit.learn.tree.cost_complexity import chosen_pruning, needs_own_tallies
from plainfit.learn.tree.greedy import Greedy, criterion_for
from plainfit.learn.tree.id3 import with_declared_branches
from plainfit.learn.tree.pruning import HeldOutLosses, reduced_error, tallied
from plainfit.learn.tree.steering import is_steered
from plainfit.models.model_tree import ModelTree
from plainfit.models.predictors import Predictor
from plainfit.models.rules import RuleList
from plainfit.models.tree import Tree
from plainfit.models.tree_building import collapsed
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.losses import RANKING, Metric, metric_for
from plainfit.selection.scoring import Scorer, Tally, gathered_target_stats
from plainfit.selection.sizing import HeldOut
from plainfit.selection.validation import FOLDS, NotScored, Validation
from plainfit.table.dataset import Dataset
from plainfit.table.declaring import with_found

_EXACT = Note("Cluster", "fitted exactly, on all rows")
_NO_STEPS = Note("Steps", "not recorded for a table of this size")


def learn(table: Partitioned, spec: LearnerSpec, options: Options) -> Learned:
    """Return what the learner makes of the table, with a note on how it went about it."""
    is_log = options.get("target_scale") == "log"
    if is_log:
        table.gather(check_positive, lambda *_: None)
    fit = from_sample if is_log else resolve_name(spec.partitioned)
    learned: Learned = fit(table, spec, options)
    said = any(note.topic == _EXACT.topic for note in learned.notes)
    lacks_steps = bool(options.get("steps")) and learned.steps is None
    return replace(
        learned, notes=(_EXACT,) * (not said) + learned.notes + (_NO_STEPS,) * lacks_steps
    )


def validate(
    table: Partitioned, spec: LearnerSpec, options: Options, count: int, scorer: Scorer
) -> Validation:
    """Return the score on `count` folds, or with 0 on one holdout."""
    predictors, tallies, start = [], [], perf_counter()
    folds = table.folds(count or FOLDS)[: count or 1]
    if not folds:
        raise NotScored("no rows can be held out, as there are too few groups or times")
    for training, held_out in folds:
        try:
            predictors.append(learn(training, spec, options).standalone)
            tallies.append(_tally(held_out, predictors[-1], scorer))
        except PlainfitError as refusal:
            raise NotScored(f"a fold gave no model to score. {str(refusal).rstrip('.')}") from None
    crossing = "validation" if "time" in table.tied_by else "cross-validation"
    method = f"{len(folds)}-fold {crossing}" if count else f"holdout of {tallies[0].rows:,} rows"
    method += tied_text(table)
    seconds = (perf_counter() - start) / len(predictors)
    found = tuple(filter(None, tallies))
    return Validation(scorer, method, tuple(predictors), seconds, found)


def _tally(table: Partitioned, predictor: Predictor, scorer: Scorer) -> Tally:
    tally: Tally = table.gather(lambda data: scorer.tally(predictor, data, data.rows), add)
    return tally


def find_s(table: Partitioned, spec: LearnerSpec, options: Options) -> Learned:
    if tolerates(options):
        return from_sample(table, spec, options)
    return concepts.find_s(table, options)


def version_space(table: Partitioned, spec: LearnerSpec, options: Options) -> Learned:
    if tolerates(options):
        return from_sample(table, spec, options)
    return concepts.version_space(table, {**options, "steps": False})


def cart(table: Partitioned, spec: LearnerSpec, options: Options) -> Learned:
    if is_steered(options):
        return from_sample(table, spec, options)
    return _coded(_cart, table, Coding(table.schema), options)


def id3(table: Partitioned, spec: LearnerSpec, options: Options) -> Learned:
    if is_steered(options):
        return from_sample(table, spec, options)
    return _coded(_id3, table, Coding(table.schema, ranks=False), options)


def _coded(
    fit: Callable[[Partitioned, Options], Learned],
    table: Partitioned,
    coding: Coding,
    options: Options,
) -> Learned:
    coded = table.changed(coding.coded, coding.coded_schema) if coding else table
    return coding.decoded(fit(coded, options))


def _cart(table: Partitioned, options: Options) -> Learned:
    greedy = Greedy.from_options(options, criterion_for(table, options))
    if options.get("prune", True):
        greedy = replace(greedy, row_weight=_total_weight(table) / _effective_rows(table))
    grown = _grown(table, greedy)
    if not options.get("prune", True) or grown.size == 1:
        return Learned(grown)
    return _cost_complexity(grown, table, greedy, options)


def _grown(table: Partitioned, greedy: Greedy) -> Tree:
    return _with_positive_rates(grow(table, greedy), table)


def _with_positive_rates(tree: Tree, table: Partitioned) -> Tree:
    has_rates = table.schema.target.power
    return with_positive_rates(tree, table, _effective_rows(table)) if has_rates else tree


def _cost_complexity(grown: Tree, table: Partitioned, greedy: Greedy, options: Options) -> Learned:
    metric, (training, held) = metric_for(table, grown.stats[0], options), table.holdout(FOLDS)
    trial, weight = _grown(training, greedy), _total_weight(held)
    method = f"a holdout of {held.n_counted:,} rows{tied_text(table)}"
    held_out = HeldOut([], method, _effective_rows(held), weight)
    if power := table.schema.target.power:
        mean, squares = grown.stats[0]
        held_out = replace(held_out, dispersion=squares / grown.weight[0] / mean**power)
    own = _tallied(grown, table, metric) if needs_own_tallies(table, metric) else None
    trials = [(trial, _tallied(trial, held, metric))]
    pruning = chosen_pruning(grown, table, metric, held_out, trials, own)
    note = Note(_EXACT.topic, "grown exactly on all rows, and sized on a holdout (--seed)")
    return Learned(
        _with_positive_rates(collapsed(grown, pruning.splits), table), (note,), pruning.sizing
    )


def _id3(table: Partitioned, options: Options) -> Learned:
    greedy = Greedy.from_options(options, "entropy", multiway=True)
    if not options.get("prune"):
        return Learned(with_declared_branches(grow(table, greedy), table.schema, options))
    class_weights = np.array(gathered_target_stats(table.gather, table.n_classes))
    if (metric := metric_for(table, class_weights, options)) in RANKING:
        return _cost_complexity(grow(table, greedy), table, greedy, options)
    training, held = table.holdout(3)
    grown = grow(training, greedy)
    losses = HeldOutLosses.of(grown, _tallied(grown, held, metric), metric, table.costs)
    splits = reduced_error(grown, losses)[0]
    text = (
        f"grown exactly on {training.n_counted:,} rows, pruned on a holdout of {held.n_counted:,}"
    )
    note = Note(_EXACT.topic, f"{text}, then counted on all (--seed)")
    tree = cast(Tree, _recounted(table, collapsed(grown, splits)))
    return Learned(with_declared_branches(tree, table.schema, options), (note,))


def _total_weight(table: Partitioned) -> float:
    return float(table.gather(lambda data: data.weights.sum(), add))


def _effective_rows(table: Partitioned) -> float:
    def sums(data: Dataset) -> list[float]:
        design = data.design.without_exposure()
        return [float(design.weights.sum()), float(design.squared_weights.sum())]

    weight, squares = table.gather(sums, each_added)
    return float(weight / (squares / weight))


def _tallied(tree: Tree, table: Partitioned, metric: Metric) -> Floats:
    tallies: Floats = table.gather(lambda data: tallied(tree, data, data.rows, metric), add)
    return tallies


def from_sample(table: Partitioned, spec: LearnerSpec, options: Options) -> Learned:
    """Return the model of a sample, with its counts, if it has any, taken from all the rows."""
    if options.get("optimal"):
        raise PlainfitError("--optimal needs a table that one process holds. Leave it out.")
    table.work.report("Searching a sample", 0.0)
    sample = table.sample()
    if least := options.get("min_leaf"):  # it counts rows of the whole table
        options = {
            **options,
            "min_leaf": max(least * sample.n_counted / table.n_counted, min(least, 1)),
        }
    learned = sample.collect(lambda data, work: spec.learn(data, {**options, "steps": False}, work))
    if found := learned.found:
        table = table.changed(partial(with_found, found=found), table.schema.with_found(found))
    predictor = _recounted(table, learned.predictor)
    if isinstance(predictor, Tree):
        shrinks = learned.choice.chosen == DEFAULT if learned.choice else spec == LEARNERS[DEFAULT]
        predictor = answering(predictor, table, _effective_rows(table), options, shrinks)
    text = f"searched on a sample of {sample.n_counted:,} rows"
    if predictor is not learned.predictor:
        text += ", then counted on all"
    note = Note(_EXACT.topic, f"{text} (--seed)")
    # A branch that is empty in the sample may well have rows.
    notes = (each for each in learned.notes if each.topic != EMPTY)
    return replace(learned, predictor=predictor, notes=(note, *notes))


def _recounted(table: Partitioned, predictor: Predictor) -> Predictor:
    if not isinstance(predictor, Tree | ModelTree | RuleList):
        return predictor
    scale = TargetScale.of(table, Greedy(criterion_for(table, {})))
    if isinstance(predictor, RuleList):
        return recounted_rules(table, predictor, scale)
    if isinstance(predictor, ModelTree):
        return structs.replace(predictor, tree=recounted(table, [predictor.tree], scale)[0])
    return recounted(table, [predictor], scale)[0]
