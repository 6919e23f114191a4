"""A score as a few lines beside its baseline, and in detail."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from plainfit.errors import listing
from plainfit.models.decisions import decide
from plainfit.models.fitted import Fitted
from plainfit.models.score import Score, SegmentScore, Standing, is_rare, positive_class
from plainfit.selection.scoring import Scorer
from plainfit.table.floats import exact
from plainfit.views.characters import width
from plainfit.views.document import Bar, Block, Grid, Paragraph, filled_grid
from plainfit.views.words import count, counted, rounded, share_text

Trained: TypeAlias = Fitted | Scorer
"""Either knows the target as it was in training, which is all that a score is read against."""
Line: TypeAlias = tuple[str, str]

NEW_ROWS = "new rows"
"""The method of a score that a finished model got on rows that it was given."""
MEASURE_NAMES = {
    "accuracy": "accuracy",
    "auc": "AUC",
    "log_loss": "log loss",
    "cost": "cost per row",
    "r2": "R²",
    "mae": "MAE",
}

_FEWEST_RANKED = 20
"""Tenths of fewer rows would be single rows, or parts of one."""
_MOST_CONFUSED = 8
"""Past this many classes, the confusion matrix gives way to each class's commonest mistake."""
_ROOM_FOR_CLASSES = 50
"""Classes whose names need more of a line than this are numbered in the confusion matrix."""


def headline(trained: Trained, score: Score) -> list[Block]:
    return [Grid((), tuple(_lines(trained, score)), "<<")]


def model_headline(fitted: Fitted, *, whole: bool = False) -> list[Block]:
    """Return the held-out score, and the training score where it has something to say."""
    score, training = fitted.score, fitted.training
    lines = list(_lines(fitted, score, _never_answered(fitted))) if score else []
    fails = score and "worse" in score.standing(fitted.measure).verdict
    if training and (whole or fitted.unpruned or fails):
        text = standing_text(training.standing(fitted.measure)._replace(interval=None))
        lines.insert(min(len(lines), 1), ("In training", f"{text}, on {training.method}"))
    if training and not score:
        lines += _cutoff_lines(fitted, training, "training rows")
        lines += _missed_lines(fitted, training, _never_answered(fitted), "in training ")
    return [Grid((), tuple(lines), "<<")] if lines else []


def details(trained: Trained, score: Score) -> list[Block]:
    """Return what the headline leaves out. For a numeric target that is nothing."""
    if not score.confusion:
        return []
    return [_per_class(trained, score), measures(score), *gains_table(trained, score)]


def measures(score: Score) -> Paragraph:
    """Return the measures of ranking and of the probabilities."""
    sentences = []
    if score.auc is not None:
        more = {"Gini": score.gini, "KS": score.ks, "average precision": score.average_precision}
        given = [f"{name} {value:z.3f}" for name, value in more.items() if value is not None]
        sentences.append(", ".join([standing_text(score.standing("auc")), *given]) + ".")
    if score.log_loss is not None and score.baseline_log_loss is not None:
        own, constant = f"Log loss {score.log_loss:.3f}", f"{score.baseline_log_loss:.3f}"
        if score.brier is not None and len(score.confusion) == 2:
            own += f" and Brier score {score.brier:.3f}"
            constant += f" and {score.baseline_brier or 0:.3f}"
        sentences.append(f"{own}, against {constant} for always giving the overall shares.")
    return Paragraph(" ".join(sentences))


def gains_table(trained: Trained, score: Score) -> list[Block]:
    if not score.gains or score.rows < _FEWEST_RANKED:
        return []
    name = _positive_name(trained)
    rows = tuple(
        (
            str(place),
            count(tenth.rows),
            share_text(tenth.rate, 1),
            f"{tenth.lift:.2f}",
            share_text(tenth.captured),
            Bar(tenth.captured),
        )
        for place, tenth in enumerate(score.gains, 1)
    )
    header = ("tenth", _rows_or_weight(score), f"share {name}", "lift", "captured so far", "")
    return [
        Paragraph(f"The rows in tenths, those likeliest to be {name} first:"),
        Grid(header, rows, ">>>>><"),
    ]


def segments_table(trained: Trained, column: str, scores: Sequence[SegmentScore]) -> Grid:
    """Return each segment's score, and its share of the positive class or its mean error."""
    measure, positive = trained.measure, _positive(trained)
    rows = []
    for score in scores:
        own, figures = score.standing(measure), ("n/a", "", "")
        if own.measure == measure and own.interval:
            value, baseline = (measure_text(measure, each) for each in (own.value, own.baseline))
            figures = (value, interval_text(measure, own.interval), baseline)
        more = ("", "")
        if score.bias is not None:
            more = (rounded(score.mae or 0) * (measure != "mae"), rounded(score.bias))
        elif positive is not None:
            true, answered = (np.sum(score.confusion, axis) for axis in (1, 0))
            more = (
                share_text(true[positive] / true.sum(), 1),
                share_text(answered[positive] / true.sum(), 1),
            )
        rows.append((score.level, f"{score.rows:,}", *figures, *more))
    last = ("MAE", "too high by")
    if trained.schema.target.classes:
        last = (f"true {_positive_name(trained)}", "answered")
    header = (column, "rows", MEASURE_NAMES[measure], "95% range", "baseline", *last)
    return filled_grid(header, tuple(rows), "<>>>>>>")


def measure_text(measure: str, value: float) -> str:
    """Return a value of a measure, without its name."""
    if measure == "accuracy":
        return share_text(value, 1)
    if measure in ("cost", "mae"):
        return rounded(value, 3 if measure == "cost" else 4)
    return f"{value:z.3f}" if abs(value) < 1000 else rounded(value)


def interval_text(measure: str, interval: tuple[float, float]) -> str:
    low, high = (
        f"{100 * end:z.1f}" if measure == "accuracy" else measure_text(measure, end)
        for end in interval
    )
    return f"{low}{' to ' if '-' in low + high else '-'}{high}"


def standing_text(standing: Standing) -> str:
    """Return a value with its name and interval, such as "accuracy 85.5% (82.7-87.9)"."""
    measure, value, interval, *_ = standing
    text = f"{MEASURE_NAMES[measure]} {measure_text(measure, value)}"
    return f"{text} ({interval_text(measure, interval)})" if interval else text


def lead_text(standing: Standing) -> str:
    """Return how the model compares with the baseline on the same rows, as a clause."""
    measure, verdict, ends = standing.measure, standing.verdict, standing.lead_interval
    if not (ends or standing.interval):  # an older file, which cannot say how sure that is
        return f"the model's is {'no ' * (standing.lead <= 0)}lower"
    if not ends or ends[0] == ends[1] or verdict == "far worse":
        return f"the model is {verdict}"
    if verdict == "better" and (
        measure == "auc" or (measure == "r2" and abs(standing.baseline) < 5e-4)
    ):
        return "the model is clearly better"  # its own interval is that of the lead
    lead = standing.lead
    if verdict == "worse":
        lead, ends = -lead, (-ends[1], -ends[0])
    amount = f"{100 * lead:z.1f} points" if measure == "accuracy" else measure_text(measure, lead)
    amount += f" ({interval_text(measure, ends)})"
    if verdict in ("better", "worse"):
        return f"the model is {verdict} by {amount}"
    return f"the model is {verdict}: it {'saves' if measure == 'cost' else 'leads by'} {amount}"


def baseline_name(trained: Trained, measure: str = "") -> str:
    """Return the one answer that the model is set against."""
    if not trained.schema.target.classes:
        return "Always the mean"
    if measure == "log_loss":
        return "Always the shares"
    shares = np.array([trained.target_stats]) / (sum(trained.target_stats) or 1)
    answer = decide(shares, trained.costs if measure == "cost" else None)[0]
    return f'Always "{trained.schema.target.class_names[int(answer)]}"'


def _lines(trained: Trained, score: Score, never: set[int] | None = None) -> Iterator[Line]:
    main = score.standing(trained.measure)
    if score.method == NEW_ROWS:
        yield "On these rows", standing_text(main)
    else:
        yield "On unseen rows", f"{standing_text(main)}, {score.method}"
    constant = standing_text(main._replace(value=main.baseline, interval=None))
    yield baseline_name(trained, main.measure), f"{constant}; {lead_text(main)}"
    if not score.confusion:
        yield "Typical error", _errors(score)
        return
    if main.measure != "accuracy":
        yield "Accuracy", _accuracy(trained, score)
    if main.measure != "cost" and score.cost is not None:
        cost = score.standing("cost")
        against = f"{rounded(cost.baseline, 3)} for a{baseline_name(trained, 'cost')[1:]}"
        yield "Cost per row", f"{rounded(cost.value, 3)}, against {against}"
    if score.gains and (main.measure == "auc" or is_rare(trained.target_stats)):
        top, name = score.gains[0], _positive_name(trained)
        found = f"holds {share_text(top.captured)} of the {name} rows"
        yield "Top tenth", f"{found}, at {top.lift:.1f} times their overall rate"
    yield from _cutoff_lines(trained, score, "rows")
    yield from _missed_lines(trained, score, never)


def _errors(score: Score) -> str:
    own, constant = (
        [rounded(error or 0) for error in errors]
        for errors in ((score.rmse, score.mae), (score.baseline_rmse, score.baseline_mae))
    )
    text = f"RMSE {own[0]} and MAE {own[1]}, against {constant[0]} and {constant[1]} for the mean"
    return text if score.r2 is None else f"{text}; R² {measure_text('r2', score.r2)}"


def _accuracy(trained: Trained, score: Score) -> str:
    totals = np.sum(score.confusion, axis=1)
    constant = float(totals[np.argmax(trained.target_stats)] / (totals.sum() or 1))
    text = share_text(score.accuracy, 1)
    if score.metric == "accuracy":
        text += f" ({interval_text('accuracy', score.interval)})"
    return f"{text}, against {share_text(constant, 1)} for a{baseline_name(trained)[1:]}"


def _cutoff_lines(trained: Trained, score: Score, rows: str) -> Iterator[Line]:
    if (at := score.flagging) is None:
        return
    text = f"answers {_positive_name(trained)} for {share_text(at.flagged, 1)} of {rows}"
    if at.captured is not None:
        text += f", which catches {share_text(at.captured)} of the true ones"
    if at.rate is not None:
        text += f"; {share_text(at.rate)} of those flagged are true"
    if trained.cutoff is None:
        yield f"Cut-off {rounded(at.cutoff, 3)}", f"implied by the costs; {text}"
    else:
        ties = counted(at.tied, "row ties", "rows tie") if at.tied else "no rows tie"
        ties += " at it" if at.asked is None else f" at the {100 * at.asked:g}% that was asked for"
        yield f"Cut-off {exact(at.cutoff)}", f"{text}; {ties}"


def _never_answered(fitted: Fitted) -> set[int] | None:
    """Return the classes that the model gives no training row, and no leaf or rule gives."""
    if not (fitted.training and fitted.training.confusion):
        return None
    never = {place for place, share in enumerate(fitted.training.precision) if share is None}
    if never and (values := [each.value for each in fitted.predictor.regions(fitted.schema)]):
        never -= set(fitted.decide(np.array(values)).tolist())
    return never


def _missed_lines(
    trained: Trained, score: Score, never: set[int] | None, where: str = ""
) -> Iterator[Line]:
    """Yield the classes that are never answered, or mostly missed. `never` is known of a model."""
    names = [f'"{name}"' for name in trained.schema.target.class_names]
    recall = {k: r for k, r in enumerate(score.recall[: len(names)]) if r is not None}
    unanswered = {k for k in recall if score.precision[k] is None} if never is None else never
    clauses = []
    if absent := [names[k] for k in recall if k in unanswered]:
        clauses.append(f"never answers {listing(absent, 4)}" + " on these rows" * (never is None))
    told = {_positive(trained)} if score.flagging else set()
    weak = sorted(
        (k for k in recall.keys() - unanswered - told if recall[k] < 0.5), key=recall.__getitem__
    )
    if weak:
        found = [f"{share_text(recall[k]) if recall[k] else 'none'} of {names[k]}" for k in weak]
        clauses.append(f"{where}finds {'only ' * bool(recall[weak[0]])}{listing(found, 4)}")
    if clauses:
        lower = len(names) == 2 and _positive(trained) in {*weak, *unanswered} - told
        yield "Misses", "; ".join(clauses) + " (a lower --cutoff finds more)" * lower


def _positive(trained: Trained) -> int | None:
    return positive_class(trained.schema.target, trained.target_stats)


def _positive_name(trained: Trained) -> str:
    return f'"{trained.schema.target.class_names[_positive(trained) or 0]}"'


def _rows_or_weight(score: Score) -> str:
    return "rows" if np.isclose(np.sum(score.confusion), score.rows) else "weight"


def _per_class(fitted: Trained, score: Score) -> Grid:
    target = fitted.schema.target
    names, few = target.class_names, len(target.classes) <= _MOST_CONFUSED
    answered = [f"→ {name}" for name in names] if few else ["most taken for"]
    if few and width("  ".join([*answered, max(names, key=width)])) > _ROOM_FOR_CLASSES:
        answered = [f"→ {number}" for number in range(1, len(names) + 1)]
        names = tuple(f"{number}. {name}" for number, name in enumerate(names, 1))
    rows = tuple(
        (
            names[true],
            count(sum(answers)),
            *(map(count, answers) if few else [_commonest_mistake(answers, true, names)]),
            _optional_share(score.recall[true]),
            _optional_share(score.precision[true]),
        )
        for true, answers in enumerate(score.confusion)
    )
    header = (f"true {target.name}", _rows_or_weight(score), *answered, "recall", "precision")
    return Grid(header, rows, "<>" + (">" * len(names) if few else "<") + ">>")


def _commonest_mistake(answers: tuple[float, ...], true: int, names: tuple[str, ...]) -> str:
    wrong = max((place for place in range(len(names)) if place != true), key=answers.__getitem__)
    return f"{names[wrong]} ({count(answers[wrong])})" if answers[wrong] else ""


def _optional_share(share: float | None) -> str:
    return "n/a" if share is None else share_text(share, 1)
