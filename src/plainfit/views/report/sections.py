"""The report's sections: exhibits, the model's score and cautions, and the record of the fit."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from math import inf

import numpy as np

from plainfit.errors import listing
from plainfit.models.decisions import implied_cutoff
from plainfit.models.fitted import Fitted
from plainfit.models.score import LOSSES, Score, positive_class
from plainfit.notes import Note
from plainfit.table.columns import CategoryColumn
from plainfit.table.dataset import Dataset
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.table.schema import ColumnSpec, Schema
from plainfit.version import __version__
from plainfit.views.document import Block, Grid, Paragraph
from plainfit.views.findings import ReportSegment
from plainfit.views.kind import view_of
from plainfit.views.pictures.catalog import PictureName, picture
from plainfit.views.pictures.charts import sampling_remark
from plainfit.views.pictures.flow import Flow, FlowSheet
from plainfit.views.pictures.outcomes import Measure
from plainfit.views.pictures.svg import shortened
from plainfit.views.scores import (
    MEASURE_NAMES,
    baseline_name,
    cutoffs_table,
    details,
    gains_table,
    measure_text,
    measures,
    range_meaning,
    standing_text,
)
from plainfit.views.sizing import importance_blocks, sizing_blocks, stability_blocks
from plainfit.views.standings import choice_blocks, choice_svg
from plainfit.views.words import codes_text, count, level_texts, range_text, row_noun, share_text

_MOST_COLUMNS = 100
_OF_THE_MODEL = (
    "Monotone",
    "Constraint",
    "Outline",
    "First",
    "Fixed",
    "Refitted",
    "Weights",
    "Log scale",
)
"""The topics of notes that a reader needs before the model itself."""
_FEW_TRIALS = 12
_MOST_COSTS = 6
_MOST_PRINTED = 120
"""Of more leaves or rules, only the top of the picture is printed."""
_FEWEST_STEPS = 5
"""Lines through fewer cut-offs would suggest others between them."""
_MOST_LINES = 600
"""In the sheets after the first. Each line adds about 2 kB to the page."""
_EVEN = 0.5
"""The cut-off of a model that was given none, and no costs."""
_FEW_ROWS = 10
_MOST_OPTIMISM = 0.05
"""How far the training score may lie above the held-out range before that is a warning."""


def is_caution(note: Note) -> bool:
    """Return whether a note bears on trust, even if only as a question to check."""
    return note.warning or note.topic in ("Check", "Skewed", "Few rows")


def constraints(fitted: Fitted) -> list[Note]:
    """Return what the model was held to, or is to be read with."""
    return [note for note in fitted.notes if note.topic in _OF_THE_MODEL and not note.warning]


def cutoff_of(fitted: Fitted) -> float | None:
    """Return the chance above which the positive one of two classes is answered, if one is set."""
    positive = positive_class(fitted.schema.target, fitted.target_stats)
    if fitted.cutoff is not None or fitted.costs is None or positive is None:
        return fitted.cutoff
    return implied_cutoff(fitted.costs, positive) if len(fitted.costs) == 2 else None


def costs_text(fitted: Fitted) -> str:
    """Return what each mistake costs, and what that does to the answers."""
    if (costs := fitted.costs) is None:
        return ""
    names = [f'"{name}"' for name in fitted.schema.target.class_names]
    clauses = []
    for true in np.argsort(-costs.max(axis=1), kind="stable").tolist():
        wrong = {answer: cost for answer, cost in enumerate(costs[true].tolist()) if answer != true}
        if len(names) > 2 and len(set(wrong.values())) == 1:
            clauses.append(f"missing a {names[true]} costs {rounded(max(wrong.values()))}")
        else:
            taken = f"taking a {names[true]} for"
            clauses += [f"{taken} {names[k]} costs {rounded(cost)}" for k, cost in wrong.items()]
    more = f"; and {len(clauses) - _MOST_COSTS} more" * (len(clauses) > _MOST_COSTS)
    text = "; ".join(clauses[:_MOST_COSTS]) + more
    how = "So each row gets the answer of least expected cost."
    if (cutoff := cutoff_of(fitted)) is not None:
        name = names[positive_class(fitted.schema.target, fitted.target_stats) or 0]
        how = "So" if fitted.cutoff is None else "By the cut-off that was given,"
        how += f" the answer is {name} when its chance is above {share_text(cutoff, 1)}."
    return f"{text[0].upper()}{text[1:]}. {how}"


def guesses(fitted: Fitted) -> list[Note]:
    """Return the notes that stand nowhere else on the page."""
    elsewhere = (*_OF_THE_MODEL, "Not scored")
    return [note for note in fitted.notes if not (is_caution(note) or note.topic in elsewhere)]


def columns_read(fitted: Fitted) -> list[Block]:
    """Those that the model uses come first. Those set aside for one reason share a line."""
    schema, used = fitted.schema, set(fitted.predictor.used_columns)
    kept = sorted((c for c in schema.columns if not c.set_aside), key=lambda c: c.name not in used)
    rows = [
        (
            column.name,
            "used" if column.name in used else "not used",
            _values(column, schema) + f" ({column.missing:,} blank)" * bool(column.missing),
        )
        for column in kept[:_MOST_COLUMNS]
    ]
    if more := kept[_MOST_COLUMNS:]:
        rows.append((counted(len(more), "more column"), "", ""))
    by_reason = defaultdict(list)
    for column in schema.columns:
        if column.set_aside:
            by_reason[column.set_aside].append(column.name)
    rows += [(listing(names, 20), "set aside", reason) for reason, names in by_reason.items()]
    return [Grid((), tuple(rows), "<<<")]


def provenance(fitted: Fitted, data: Dataset | None) -> dict[str, str]:
    return {
        "Learner": fitted.learner + ", chosen by auto" * bool(fitted.choice),
        "Version": f"plainfit {__version__}",
        "Seed": str(fitted.options.get("seed", 0)),
        "Data hash": "none: the table was not given"
        if data is None
        else f"sha256:{data_hash(data)}",
    }


def data_hash(data: Dataset) -> str:
    """Of the cells that the learner saw, so that it is the same from any format of file."""
    target = data.schema.target
    digest = sha256(json.dumps([target.name, target.class_names, len(data)]).encode())
    for numbers in (data.y, data.weights):
        digest.update(numbers.astype("<f8").tobytes())
    for column in data.features:
        if isinstance(column, CategoryColumn):
            levels, cells = column.levels, column.codes.astype("<i4")
        else:  # NaN and zero each have several spellings in bytes
            levels, cells = (), np.where(column.blank, np.inf, column.values + 0.0).astype("<f8")
        digest.update(json.dumps([column.name, column.kind, levels]).encode())
        digest.update(cells.tobytes())
    return digest.hexdigest()


def _values(column: ColumnSpec, schema: Schema) -> str:
    if column.ordered:
        texts = level_texts(shortened(column.levels, 260))
        return " < ".join(texts if len(texts) <= 12 else [*texts[:6], "…", *texts[-5:]])
    if column.kind == "category":
        shown = shortened(column.levels[:7], 260)
        return listing([*level_texts(shown), *column.levels[7:]], 6)
    if column.low is None or column.high is None:
        return ""
    return f"{column.clock or column.kind}s from {range_text(column, schema)}{codes_text(column)}"


@dataclass(frozen=True)
class CaptionedPicture:
    svg: str
    caption: str
    phone_svg: str | None = None
    """The same, laid out for a narrow screen."""


@dataclass(frozen=True)
class Exhibits:
    fitted: Fitted
    data: Dataset | None
    whole: bool = False
    """Whether nothing is left out, however long."""

    @cached_property
    def sheets(self) -> list[FlowSheet]:
        """The picture of a tree or rule list, and then each of its folds opened."""
        flow = self._flow
        return [] if flow is None else list(flow.sheets(inf if self.whole else _MOST_LINES))

    @cached_property
    def paper(self) -> list[FlowSheet]:
        """The sheets to print, if those of the screen are too large or too many."""
        is_long = not self.whole and self.fitted.predictor.size > _MOST_PRINTED
        if self._flow is None or (not is_long and all(sheet.fits_page for sheet in self.sheets)):
            return []
        return list(self._flow.sheets(0 if is_long else inf, for_paper=True))

    @cached_property
    def _flow(self) -> Flow | None:
        return view_of(self.fitted).flow()

    @cached_property
    def model(self) -> CaptionedPicture | None:
        caption = view_of(self.fitted).caption(self.data)
        if self.sheets:
            return CaptionedPicture(self.sheets[0].svg, caption, self.sheets[0].phone_svg)
        return self._picture("model", caption, is_wide=True)

    @cached_property
    def description(self) -> list[Block]:
        view = view_of(self.fitted)
        return view.describe(whole=True) if self.whole else view.on_page()

    @cached_property
    def errors(self) -> CaptionedPicture | None:
        if self.fitted.schema.target.classes:
            return self._picture(
                "calibration",
                "Unseen rows, grouped by the chance they were given. On the dashed line, "
                "a chance can be taken at its word. Larger dots hold more rows.",
            )
        if self.fitted.schema.target.power:
            caption = "The training rows. Where the line leaves the dots' ranges, the model misses."
            return self._picture("rates", caption, is_wide=True)
        caption = "The training rows. A bend or a funnel is a pattern that the model misses."
        return self._picture("residuals", caption + sampling_remark(self.data))

    @cached_property
    def choice(self) -> list[Block]:
        return choice_blocks(self.fitted, commands=True)

    @cached_property
    def frontier(self) -> CaptionedPicture | None:
        caption = "Each learner's score against how much there is to read, averaged over the folds."
        return CaptionedPicture(svg, caption) if (svg := choice_svg(self.fitted.choice)) else None

    @cached_property
    def why_size(self) -> list[Block]:
        """The reason, and the sizes that were tried unless they are many."""
        return [block for block in self._sizing if block not in self.many_sizes]

    @cached_property
    def many_sizes(self) -> list[Block]:
        return [b for b in self._sizing if isinstance(b, Grid) and len(b.rows) > _FEW_TRIALS]

    @cached_property
    def _sizing(self) -> list[Block]:
        return sizing_blocks(self.fitted, whole=True) if self.fitted.sizing else []

    @cached_property
    def overfitting(self) -> CaptionedPicture | None:
        return self._picture(
            "overfitting",
            "Where the two lines part, the model is learning its training rows by heart. "
            "The band is one standard error.",
        )

    @cached_property
    def degrees(self) -> CaptionedPicture | None:
        return self._picture("degrees", "The same rows under other degrees.", is_wide=True)

    @cached_property
    def importance(self) -> list[Block]:
        return importance_blocks(self.fitted, whole=True)

    @cached_property
    def stability(self) -> list[Block]:
        return stability_blocks(self.fitted, whole=True)

    def _picture(
        self, name: PictureName, caption: str, *, is_wide: bool = False
    ) -> CaptionedPicture | None:
        if (svg := picture(self.fitted, name, self.data)) is None:
            return None
        narrow = picture(self.fitted, name, self.data, phone=True) if is_wide else None
        return CaptionedPicture(svg, caption, narrow)


@dataclass(frozen=True)
class RankingSection:
    measures: list[Block]
    tenths: list[Block]
    gains: CaptionedPicture | None
    cutoffs: Sequence[Block] = ()
    trade_off: CaptionedPicture | None = None


def ranks(fitted: Fitted) -> bool:
    """Return whether enough unseen rows were ranked, by a model that uses a column."""
    return bool(
        fitted.score and gains_table(fitted, fitted.score) and fitted.predictor.used_columns
    )


def ranking(fitted: Fitted) -> RankingSection | None:
    score = fitted.score
    if score is None or not ranks(fitted):
        return None
    from plainfit.views.pictures.performance import gains_svg, trade_off_svg

    measure, own = Measure(fitted), score.flagging
    if not measure.is_rate:
        return RankingSection([], gains_table(fitted, score), None)
    name = f'"{fitted.schema.target.class_names[measure.positive or 0]}"'
    gains = CaptionedPicture(
        gains_svg(score.gains, own, name),
        "Unseen rows, the likeliest first. The higher the curve, the better the ranking.",
    )
    if not score.trade_off:
        return RankingSection([measures(score)], gains_table(fitted, score), gains)
    caption = f"An unseen row is flagged if its chance of {name} is above the cut-off."
    trade_off = None
    if len(score.trade_off) >= _FEWEST_STEPS:
        svg = trade_off_svg(score.trade_off, own.cutoff if own else _EVEN, name)
        trade_off = CaptionedPicture(svg, caption)
    tenths, cutoffs = gains_table(fitted, score), cutoffs_table(fitted, score)
    return RankingSection([measures(score)], tenths, gains, cutoffs, trade_off)


@dataclass(frozen=True)
class ScoreBars:
    """The held-out score beside the baseline. Lengths are shares of a bar."""

    figure: str
    meaning: str
    bars: tuple[tuple[str, str, float], ...]
    """The name, figure and length of the model's bar, and of the baseline's."""
    interval: tuple[float, float] | None
    caption: str = ""


def score_bars(fitted: Fitted) -> ScoreBars | None:
    if (score := fitted.score) is None:
        return None
    measure, value, interval, baseline, _ = score.standing(fitted.measure)
    figure, unseen = measure_text(measure, value), "on rows it had not seen"
    names = "This model", baseline_name(fitted, measure)
    if measure == "d2":  # errors in the target's units hardly tell models of rare events apart
        deviances = max(1 - value, 0), 1 - baseline
        bars = _bars(names, [f"{each:.3f}" for each in deviances], deviances, max(deviances))
        caption = "Bars are the share of the deviance that is left. Less is better."
        return ScoreBars(f"D² {figure}", unseen, bars, None, caption)
    if measure == "r2":  # it has no zero to draw a bar from
        errors = score.rmse or 0, score.baseline_rmse or 0
        bars = _bars(names, [f"±{rounded(each)}" for each in errors], errors, max(errors))
        return ScoreBars(f"R² {figure}", unseen, bars, None, "Bars are the typical error (RMSE).")
    is_loss = measure in LOSSES
    full = (max(value, baseline, *(interval or ())) or 1.0) if is_loss else 1.0
    bars = _bars(names, [figure, measure_text(measure, baseline)], (value, baseline), full)
    meaning = f"{'right' if measure == 'accuracy' else MEASURE_NAMES[measure]} {unseen}"
    ends = interval and (max(interval[0], 0) / full, interval[1] / full)
    return ScoreBars(figure, meaning, bars, ends, "Less is better." * is_loss)


def warnings(fitted: Fitted, segments: Sequence[ReportSegment]) -> Iterator[Note]:
    yield from filter(is_caution, fitted.notes)
    if fitted.score is None:
        why = "".join(f": {note.text}" for note in fitted.notes if note.topic == "Not scored")
        yield Note("No held-out score", f"It was not tried on unseen rows{why.rstrip('.')}.")
    else:
        yield from _against_baseline(fitted, fitted.score)
        if segments and fitted.training:
            yield from _against_training(fitted, fitted.score, fitted.training)
    ranges = Measure(fitted).ranges
    if small := sum(ranges.effective_rows(s.node, s.outcome.weight) < _FEW_ROWS for s in segments):
        rests = "segments rests" if small == 1 else "segments rest"
        text = f"{small:,} of the {len(segments):,} {rests} on fewer than {_FEW_ROWS} rows."
        yield Note("Small segments", f"{text} Go by the range, not the figure.")


def errors(fitted: Fitted) -> list[Block]:
    if (score := fitted.score) is None:
        return []
    return [*_errors(fitted, score), range_meaning(score)]


def _errors(fitted: Fitted, score: Score) -> list[Block]:
    if score.confusion:
        by_class, of_chances, *_ = details(fitted, score)
        blocks = [Paragraph(_mistakes(fitted, score)), by_class]
        return blocks if ranks(fitted) else [*blocks, of_chances]
    if fitted.schema.target.power:
        return [
            block for block in details(fitted, score) if block not in gains_table(fitted, score)
        ]
    rmse, mae, base_rmse, base_mae = (
        rounded(error or 0)
        for error in (score.rmse, score.mae, score.baseline_rmse, score.baseline_mae)
    )
    rows = (
        ("mean absolute error (MAE)", mae, base_mae),
        ("typical error (RMSE)", rmse, base_rmse),
    )
    name = fitted.schema.target.name
    return [
        Paragraph(f"On unseen rows it missed {name} by {mae} on average."),
        Grid(("", "this model", baseline_name(fitted).lower()), rows, "<>>"),
    ]


def _bars(
    names: Sequence[str], figures: Sequence[str], values: Sequence[float], full: float
) -> tuple[tuple[str, str, float], ...]:
    return tuple(zip(names, figures, (value / (full or 1) for value in values), strict=True))


def _against_baseline(fitted: Fitted, score: Score) -> Iterator[Note]:
    standing = score.standing(fitted.measure)
    if (verdict := standing.verdict) == "better":
        return
    baseline = baseline_name(fitted, standing.measure).removeprefix("Always ")
    text = f"On unseen rows it was {verdict} than always answering {baseline}."
    if standing.measure != "auc" and score.auc and score.standing("auc").verdict == "better":
        auc = standing_text(score.standing("auc"))
        text += f" It still ranks rows: {auc}, against 0.5 by chance."
    yield Note("Worse than no model" if "worse" in verdict else "No clear gain", text)


def _against_training(fitted: Fitted, score: Score, training: Score) -> Iterator[Note]:
    unseen, seen = (each.standing(fitted.measure) for each in (score, training))
    if unseen.measure != seen.measure or not unseen.interval:
        return
    best = min(unseen._replace(value=end).loss for end in unseen.interval)
    scale = unseen.baseline if unseen.measure in LOSSES else 1.0
    if seen.loss < best - _MOST_OPTIMISM * scale:
        own, other = (measure_text(each.measure, each.value) for each in (seen, unseen))
        text = f"Its {MEASURE_NAMES[seen.measure]} is {own} on its training rows, but {other} on "
        yield Note("Overfitted", f"{text}unseen ones. The segments' figures promise too much.")


def _mistakes(fitted: Fitted, score: Score) -> str:
    target, confusion = fitted.schema.target, np.array(score.confusion)
    wrong = confusion * (1 - np.eye(len(confusion)))
    rows = counted(confusion.sum(), f"unseen {row_noun(fitted)}")
    text = f"It got {count(wrong.sum())} of {rows} wrong."
    if (positive := positive_class(target, fitted.target_stats)) is not None:
        found, had = confusion[positive, positive], confusion[positive].sum()
        alarms = counted(wrong[:, positive].sum(), "false alarm")
        name = target.class_names[positive]
        return f'{text} It found {count(found)} of the {count(had)} "{name}", with {alarms}.'
    if not wrong.any():
        return text
    true, given = (target.class_names[index] for index in divmod(int(wrong.argmax()), len(wrong)))
    return f'{text} Its commonest mistake was to take "{true}" for "{given}".'
