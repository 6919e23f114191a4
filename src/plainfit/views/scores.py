"""A score as a few lines beside its baseline, and in detail."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from plainfit.errors import listing
from plainfit.models.decisions import decide
from plainfit.models.fitted import Fitted
from plainfit.models.score import (
    Score,
    SegmentScore,
    Standing,
    is_rare,
    positive_class,
    unwanted_class,
)
from plainfit.selection.scoring import Scorer
from plainfit.table.floats import exact, rounded
from plainfit.table.names import counted
from plainfit.views.characters import width
from plainfit.views.document import Bar, Block, Grid, Paragraph, filled_grid
from plainfit.views.words import count, figure, share_text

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
    "d2": "D²",
    "mae": "MAE",
}

_OF_EARLIER_FITS = (
    "for how fits on earlier rows did in these periods. The model that is kept has seen more rows "
    "than any of them, and later periods may differ"
)
_FEWEST_RANKED = 20
"""Tenths of fewer rows would be single rows, or parts of one."""
_MOST_CONFUSED = 8
"""Past this many classes, the confusion matrix gives way to each class's commonest mistake."""
_ROOM_FOR_CLASSES = 50
"""Classes whose names need more of a line than this are numbered in the confusion matrix."""


def headline(trained: Trained, score: Score) -> list[Block]:
    return [Grid((), tuple(headline_lines(trained, score)), "<<")]


def model_headline(fitted: Fitted, *, whole: bool = False) -> list[Block]:
    """Return the held-out score, and the training score where it has something to say."""
    score, training = fitted.score, fitted.training
    lines = list(headline_lines(fitted, score, _never_answered(fitted))) if score else []
    fails = score and "worse" in score.standing(fitted.measure).verdict
    if training and (whole or fitted.unpruned or fails):
        text = standing_text(training.standing(fitted.measure)._replace(interval=None))
        lines.insert(
            bool(score) + bool(score and score.later),
            ("In training", f"{text}, on {training.method}"),
        )
    if training and not score:
        lines += _cutoff_lines(fitted, training, "training rows")
        lines += _missed_lines(fitted, training, _never_answered(fitted), "in training ")
    return [Grid((), tuple(lines), "<<")] if lines else []


def details(trained: Trained, score: Score) -> list[Block]:
    """Return what the headline leaves out. For a number with no family that is nothing."""
    if not score.confusion:
        return [*_dispersion(score), *gains_table(trained, score)]
    calibration = [] if score.method == NEW_ROWS else list(_calibration_lines(trained, score))
    return [
        _per_class(trained, score),
        measures(score),
        *(Paragraph(f"{topic}: {text}.") for topic, text in calibration),
        *gains_table(trained, score),
    ]


def range_meaning(score: Score) -> Paragraph:
    """Return what the ranges of a held-out score are ranges for."""
    if _is_by_time(score):
        return Paragraph(f"Each 95% range is {_OF_EARLIER_FITS}.")
    return Paragraph(
        "Each 95% range is for this model's score on all rows like these. It allows for which "
        "rows were scored, and for their being scored by other fits than this one."
    )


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
    """Return the tenths of the rows or the exposure, with what the model expected of each."""
    if not score.gains or score.rows < _FEWEST_RANKED:
        return []
    target, size = trained.schema.target, _rows_or_weight(trained, score)
    if target.classes:
        name, rate_text = _positive_name(trained), partial(share_text, places=1)
        opening, rate = f"The rows in tenths, those likeliest to be {name} first:", f"share {name}"
    else:
        rate_text, rate = partial(figure, spread=score.gains[0].rate), "actual"
        whole, order = ("exposure", "rates") if size == "exposure" else ("rows", "answers")
        opening = f"The {whole} in tenths, the highest {order} first:"
    rows = (
        (
            str(number),
            count(tenth.rows),
            rate_text(tenth.rate),
            "" if tenth.expected is None else rate_text(tenth.expected),
            f"{tenth.lift:.2f}",
            share_text(tenth.captured),
            Bar(tenth.captured),
        )
        for number, tenth in enumerate(score.gains, 1)
    )
    header = ("tenth", size, rate, "expected", "lift", "captured so far", "")
    return [Paragraph(opening), filled_grid(header, rows, ">>>>>><")]


def cutoffs_table(fitted: Fitted, score: Score) -> list[Block]:
    """Return the cut-offs that the model can take, with a mark at the one in force."""
    # An older file lists the cut-offs of the folds' models, and has no `unflagged_rate`.
    if all(at.unflagged_rate is None for at in score.trade_off):
        return []
    target, name = fitted.schema.target, _positive_name(fitted)
    in_force = score.flagging.cutoff if score.flagging else 0.5 if fitted.costs is None else None
    own = next((at for at in score.trade_off if at.cutoff == in_force), None)
    unwanted = unwanted_class(target, fitted.target_stats)
    flags_unwanted, bad = unwanted == _positive(fitted), f'"{target.class_names[unwanted or 0]}"'
    rows = []
    for at in score.trade_off:
        passed, rate = (1 - at.flagged, at.unflagged_rate)
        if not flags_unwanted:
            passed, rate = at.flagged, None if at.rate is None else 1 - at.rate
        shares = at.flagged, at.captured, at.rate, passed, rate
        cutoff = (
            rounded(at.cutoff, 6 if at.points is None else 3) if at is own else exact(at.cutoff)
        )
        points = "" if at.points is None else f"{at.points}pt"
        rows.append(("►" * (at is own), points, cutoff, *map(_optional_share, shares)))
    has_points = any(at.points is not None for at in score.trade_off)
    last = "approved" if has_points or target.unwanted is not None else "others", f"{bad} of those"
    header = ("", "points", "cut-off", "flagged", "caught", "true if flagged", *last)
    text = f"Cut-offs that this model can take. A row is flagged if its chance of {name} is above"
    text += " the cut-off"
    if has_points:
        side = "is under" if _flags_low_totals(fitted) else "reaches"
        text += f", which is when its total {side} the points"
    text += ". The share flagged is of its training rows; the rates are estimates for unseen ones."
    return [Paragraph(text), filled_grid(header, rows, ">" * len(header))]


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
        if score.expected is not None and not score.confusion:
            more = (count(score.observed or 0), count(score.expected))
        elif score.bias is not None:
            more = (rounded(score.mae or 0) * (measure != "mae"), rounded(score.bias))
        elif positive is not None:
            true, answered = (np.sum(score.confusion, axis) for axis in (1, 0))
            more = (
                share_text(true[positive] / true.sum(), 1),
                share_text(answered[positive] / true.sum(), 1),
            )
        rows.append((score.level, f"{score.rows:,}", *figures, *more))
    last = ("actual", "expected") if scores[0].expected is not None else ("MAE", "too high by")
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
        measure == "auc" or (measure in ("r2", "d2") and abs(standing.baseline) < 5e-4)
    ):
        return "the model is clearly better"  # its own interval is that of the lead
    lead = standing.lead
    if verdict == "worse":
        lead, ends = -lead, (-ends[1], -ends[0])
    amount = f"{100 * lead:z.1f} points" if measure == "accuracy" else measure_text(measure, lead)
    amount += f" ({interval_text(measure, ends)})"
    if verdict in ("better", "worse"):
        return f"the model is {verdict} by {amount}"
    said = ("it saves", "its saving is") if measure == "cost" else ("it leads by", "its lead is")
    return f"the model is {verdict}: {said[lead < -1e-12]} {amount}"


def baseline_name(trained: Trained, measure: str = "") -> str:
    """Return the one answer that the model is set against."""
    if not trained.schema.target.classes:
        return "Always the mean"
    if measure == "log_loss":
        return "Always the shares"
    shares = np.array([trained.target_stats]) / (sum(trained.target_stats) or 1)
    answer = decide(shares, trained.costs if measure == "cost" else None)[0]
    return f'Always "{trained.schema.target.class_names[int(answer)]}"'


def headline_lines(trained: Trained, score: Score, never: set[int] | None = None) -> Iterator[Line]:
    main = score.standing(trained.measure)
    if score.method == NEW_ROWS:
        yield "On these rows", standing_text(main)
    else:
        yield "On unseen rows", f"{standing_text(main)}, {score.method}"
    if later := score.later:
        own = later.standing(trained.measure)
        text = (
            f"{standing_text(own)}, each period of {later.column} scored by a fit on earlier ones"
        )
        yield "On later rows", text
    constant = standing_text(main._replace(value=main.baseline, interval=None))
    yield baseline_name(trained, main.measure), f"{constant}; {lead_text(main)}"
    if _is_by_time(score):
        yield "Ranges", _OF_EARLIER_FITS
    if not score.confusion:
        yield from _number_lines(trained, score)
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
    if score.method == NEW_ROWS:
        yield from _calibration_lines(trained, score)


def _is_by_time(score: Score) -> bool:
    return "by time" in score.method or "later rows" in score.method


def _number_lines(trained: Trained, score: Score) -> Iterator[Line]:
    if score.observed is None or score.metric == "mae":
        yield "Typical error", _errors(score)
    yield from _calibration_lines(trained, score)
    if score.gini and score.rows >= _FEWEST_RANKED:
        text = f"the top tenth has {score.gains[0].lift:.2f} times the overall mean"
        if _rows_or_weight(trained, score) == "exposure":
            text = f"the top tenth of exposure has {score.gains[0].lift:.2f} times the overall rate"
        yield "Ranking", f"Gini {score.gini:z.3f}; {text}"


def _calibration_lines(trained: Trained, score: Score) -> Iterator[Line]:
    if text := calibration_text(trained, score):
        yield "Calibration", text


def calibration_text(trained: Trained, score: Score) -> str:
    """Return observed against expected and the slope, with a verdict on either if it is clear."""
    if (observed := score.observed) is None or (expected := score.expected) is None:
        return ""
    if score.confusion:
        shares = share_text(observed, 1), share_text(expected, 1)
        text, answers = f"{shares[0]} are {_positive_name(trained)}, against {shares[1]}", "chances"
    elif _rows_or_weight(trained, score) == "exposure" or not score.gains:
        text, answers = f"an actual total of {count(observed)}, against {count(expected)}", "rates"
    else:
        means = [rounded(each / score.gains[0].rows / 10) for each in (observed, expected)]
        text, answers = f"an actual mean of {means[0]}, against {means[1]}", "answers"
    text += " expected"
    if ends := score.ratio_interval:
        text += f", a ratio of {ratio_with_interval(observed / expected, ends)}"
    if (ends := score.slope_interval) and score.calibration_slope is not None:
        text += f"; slope {ratio_with_interval(score.calibration_slope, ends)}"
    if score.method == NEW_ROWS and (faults := calibration_faults(score)):
        text += f". The {answers} are {faults}"
    return text


def calibration_faults(score: Score) -> str:
    """Return what is clearly wrong with the answers, such as "too low", or nothing."""
    ratio, slope = score.ratio_interval or (1, 1), score.slope_interval or (1, 1)
    faults = {"too low": ratio[0] > 1, "too high": ratio[1] < 1}
    faults |= {"too far apart": slope[1] < 1, "too close together": slope[0] > 1}
    return " and ".join(name for name, is_clear in faults.items() if is_clear)


def ratio_with_interval(value: float, ends: tuple[float, float]) -> str:
    places = 3 if ends[1] - ends[0] < 0.04 else 2
    value_text, low, high = (f"{each:z,.{places}f}" for each in (value, *ends))
    return f"{value_text} ({low}{' to ' if '-' in low + high else '-'}{high})"


def _dispersion(score: Score) -> list[Block]:
    if score.dispersion is None:
        return []
    text = (
        f"Pearson's dispersion is {rounded(score.dispersion, 3)}. The ranges come from the errors "
        "themselves, so they hold at any dispersion."
    )
    return [Paragraph(text)]


def _errors(score: Score) -> str:
    own, constant = (
        [rounded(error or 0) for error in errors]
        for errors in ((score.rmse, score.mae), (score.baseline_rmse, score.baseline_mae))
    )
    text = f"RMSE {own[0]} and MAE {own[1]}, against {constant[0]} and {constant[1]} for the mean"
    shares = {"r2": score.r2, "d2": score.d2}.items()
    given = (
        f"{MEASURE_NAMES[k]} {measure_text(k, each)}" for k, each in shares if each is not None
    )
    return "; ".join([text, *given])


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
    text = f"answers {_positive_name(trained)}"
    if at.points is not None:
        side = "under" if _flags_low_totals(trained) else "from"
        text += f" {side} {counted(at.points, 'point')},"
    text += f" for {share_text(at.flagged, 1)} of {rows}"
    if at.captured is not None:
        text += f", which catches {share_text(at.captured)} of the true ones"
    if at.rate is not None:
        text += f"; {share_text(at.rate)} of those flagged are true"
    if trained.cutoff is None:
        yield f"Cut-off {rounded(at.cutoff, 3)}", f"implied by the costs; {text}"
        return
    ties = counted(at.tied, "row ties", "rows tie") if at.tied else "no rows tie"
    if at.asked is not None:
        text += f"; {ties} at the {100 * at.asked:g}% that was asked for"
    elif at.points is None:
        text += f"; {ties} at it"
    cutoff = exact(at.cutoff) if at.points is None else rounded(at.cutoff, 3)
    yield f"Cut-off {cutoff}", text


def _flags_low_totals(trained: Trained) -> bool:
    card = (Scorer.of(trained) if isinstance(trained, Fitted) else trained).card
    return bool(card and card.flags_low_totals)


def _never_answered(fitted: Fitted) -> set[int] | None:
    """Return the classes that the model gives no training row, and no leaf or rule gives."""
    if not (fitted.training and fitted.training.confusion):
        return None
    never = {index for index, share in enumerate(fitted.training.precision) if share is None}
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


def _rows_or_weight(trained: Trained, score: Score) -> str:
    if trained.schema.target.exposure:
        return "exposure"
    weight = np.sum(score.confusion) if score.confusion else sum(t.rows for t in score.gains)
    return "rows" if np.isclose(weight, score.rows) else "weight"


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
    header = (
        f"true {target.name}",
        _rows_or_weight(fitted, score),
        *answered,
        "recall",
        "precision",
    )
    return Grid(header, rows, "<>" + (">" * len(names) if few else "<") + ">>")


def _commonest_mistake(answers: tuple[float, ...], true: int, names: tuple[str, ...]) -> str:
    wrong = max((k for k in range(len(names)) if k != true), key=answers.__getitem__)
    return f"{names[wrong]} ({count(answers[wrong])})" if answers[wrong] else ""


def _optional_share(share: float | None) -> str:
    return "n/a" if share is None else share_text(share, 1)
