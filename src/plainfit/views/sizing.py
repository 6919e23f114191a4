"""Why a model has its size, which columns matter, and how much of it recurs on resamples."""

from collections.abc import Sequence
from math import inf

from plainfit.errors import listing
from plainfit.models.fitted import Fitted
from plainfit.models.records import Sizing, Trial
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.views.document import Bar, Block, Branching, Cell, Grid, Heading, Paragraph, not_shown
from plainfit.views.kind import view_of
from plainfit.views.scores import MEASURE_NAMES
from plainfit.views.words import condition_text, percent, share_text

_METRICS = MEASURE_NAMES | {"brier": "Brier score", "mse": "RMSE", "deviance": "deviance"}
_EACH_SIDE = 3
_READABLE = {
    "leaves": (40, "--max-leaves"),
    "rules": (30, "--max-rules"),
    "terms": (40, "--max-terms"),
    "ranges": (60, "--max-terms"),
    "items": (20, "--max-terms"),
}
"""The most that a person will read, and the option that asks for less."""
_SMALL = 16
_NOTICED = 0.01
"""A reader wonders at this gap between two shares, or at five times it as a share of a loss."""
_MOST_ROWS = 20


def sizing_blocks(fitted: Fitted, *, whole: bool = False) -> list[Block]:
    return [*_size_blocks(fitted, whole), *_proof_blocks(fitted)]


def _size_blocks(fitted: Fitted, whole: bool) -> list[Block]:
    sizing = fitted.sizing
    if sizing is None:
        view = view_of(fitted)
        return [Paragraph(f"{view.size_text}.")] if view.states_size else []
    why = Paragraph(f"{_size(fitted, sizing.unit)}: {sizing.reason.removesuffix('.')}.")
    if len(sizing.trials) < 2:
        return [why]
    every = whole or sizing.unit == "degree"  # few, and the lesson is in the gap between the two
    table = _every_trial(sizing) if every else [_neighbours(sizing)]
    remarks = (_beside_headline(fitted, sizing), _smaller_model(sizing))
    return [why, *table, *(Paragraph(remark) for remark in remarks if remark)]


def _proof_blocks(fitted: Fitted) -> list[Block]:
    """Return what the exact search showed, and no more."""
    if (proof := fitted.proof) is None:
        return []
    unit = "squared error" if not fitted.schema.target.classes else "errors"
    unit = unit if fitted.costs is None else "cost"
    unit = f"weighted {unit}" if "weight" in fitted.options else unit
    less = "fewer" if unit.endswith("errors") else "less"
    limits = f"at most {counted(proof.leaves, 'leaf', 'leaves')} and depth {proof.depth}"
    loss, least = rounded(proof.loss, 6), rounded(proof.loss - proof.open_gap, 6)
    if proof.open_gap:
        text = (
            f"Not proven best: the search ran out of steps (--budget). The training {unit} of this "
            f"tree: {loss}. No tree of {limits} has {less} than {least}"
        )
    else:
        verdict = "Proven best in part" if proof.limited else "Proven best"
        text = f"{verdict}: no tree of {limits} has {less} training {unit} than this one's {loss}"
    if proof.limited:
        text += (
            f", of those that divide the many levels of {listing(proof.limited)} only in order of "
            "their overall rates or means"
        )
    return [Paragraph(f"{text}.")]


def importance_blocks(fitted: Fitted, *, whole: bool = False) -> list[Block]:
    shares = fitted.predictor.importance()
    if len(shares) < 2:
        return []
    if whole:
        return [_shares(("column", "importance"), list(shares.items()))]
    each = (f"{name} {share_text(share)}" for name, share in shares.items())
    return [Paragraph(f"Importance: {listing(each, 5)}.")]


def stability_blocks(fitted: Fitted, *, whole: bool = False) -> list[Block]:
    if (stability := fitted.stability) is None:
        return []
    smallest, median, largest = stability.sizes
    spread = f"Sizes ran from {smallest:,} to {largest:,}, with a median of {median:,}."
    splits = [
        (condition_text(split.condition, fitted.schema, most=4), split.share)
        for split in stability.splits
    ]
    blocks: list[Block] = [
        Heading(f"Stability over {counted(stability.resamples, 'resample')}"),
        Paragraph(f"The size was {median:,} every time." if smallest == largest else spread),
    ]
    columns = list(stability.columns.items())
    for titles, rows in ((("split", "recurs in"), splits), (("column", "used in"), columns)):
        if rows:
            blocks.append(_shares(titles, rows if whole else rows[:_MOST_ROWS]))
        if not whole:
            blocks += not_shown(len(rows) - _MOST_ROWS, f"more {titles[0]}")
    return blocks


def _beside_headline(fitted: Fitted, sizing: Sizing) -> str:
    """Say which of two held-out scores to believe, if the page gives this measure twice."""
    score, own = fitted.score, _chosen(sizing).held_out
    if fitted.options.get("target_scale") == "log":
        return f"These errors are in the logarithm of {fitted.schema.target.name}."
    if score is None:
        return ""
    shown: dict[str, float | None] = {
        score.metric: score.value,
        "cost": score.cost,
        "auc": score.auc,
        "mae": score.mae,
    }
    shown |= {"mse": score.rmse and score.rmse**2, "log_loss": score.log_loss, "brier": score.brier}
    other = shown.get(sizing.metric)
    is_share = sizing.metric in ("accuracy", "auc")
    if other is None or abs(other - own) <= (_NOTICED if is_share else 5 * _NOTICED * own):
        return ""
    if sizing.reason.startswith("as asked"):  # the rows chose nothing
        return ""
    return (
        f"The rows behind {_score(own, sizing)} also chose the size. "
        f"On rows that had no say in it, the score is {_score(other, sizing)}: quote that."
    )


def _smaller_model(sizing: Sizing) -> str:
    most, option = _READABLE.get(sizing.unit, (inf, ""))
    small = [trial for trial in sizing.trials if 1 < trial.size <= _SMALL]
    if sizing.chosen <= most or not small:
        return ""
    size = rounded(small[-1].size)
    scores = (_score(trial.held_out, sizing) for trial in (small[-1], _chosen(sizing)))
    return (
        f"That is a lot to read. With {size} {sizing.unit} it would score about "
        f"{' instead of '.join(scores)} ({option} {size})."
    )


def _chosen(sizing: Sizing) -> Trial:
    return next(trial for trial in sizing.trials if trial.size == sizing.chosen)


def _size(fitted: Fitted, unit: str) -> str:
    view = view_of(fitted)
    assert fitted.sizing
    chosen = fitted.sizing.chosen
    if unit != view.unit[1]:
        return f"{unit.capitalize()} {rounded(chosen, 3)}"
    if unit == "leaves" and "monotone" in fitted.options and chosen != fitted.predictor.size:
        return f"{view.size_text}, from {chosen:,.0f} before pooling"
    return view.size_text


def _neighbours(sizing: Sizing) -> Grid:
    smaller = [trial for trial in sizing.trials if trial.size < sizing.chosen]
    larger = [trial for trial in sizing.trials if trial.size > sizing.chosen]
    smallest, between = smaller[:_EACH_SIDE], smaller[_EACH_SIDE:]
    if len(between) > 2:
        between = [between[len(between) // 3], between[-1]]
    trials = [*smallest, *between, _chosen(sizing), *_outward(larger)[: _EACH_SIDE - bool(between)]]
    sizes = (_marked(trial, sizing) for trial in trials)
    scores = (_score(trial.held_out, sizing) for trial in trials)
    rows: tuple[tuple[Cell, ...], ...] = (
        (Branching("  ", sizing.unit), *sizes, ""),
        (Branching("  ", _METRICS[sizing.metric]), *scores, "held out"),
    )
    return Grid((), rows, "<" + ">" * len(trials) + "<")


def _outward(trials: Sequence[Trial]) -> list[Trial]:
    """The nearest, the farthest, and one between them."""
    if len(trials) <= _EACH_SIDE:
        return list(trials)
    return [trials[0], trials[max(1, len(trials) // 3)], trials[-1]]


def _every_trial(sizing: Sizing) -> list[Block]:
    rows = tuple(
        (_marked(trial, sizing), _score(trial.training, sizing), _score(trial.held_out, sizing))
        for trial in sizing.trials
    )
    metric = _METRICS[sizing.metric]
    return [
        Grid((sizing.unit, f"{metric} in training", "held out"), rows, ">>>"),
        Paragraph(f"Sizes were compared by {sizing.method}."),
    ]


def _marked(trial: Trial, sizing: Sizing) -> str:
    size = rounded(trial.size, 3)
    return f"[{size}]" if trial.size == sizing.chosen else size


def _score(value: float, sizing: Sizing) -> str:
    if sizing.metric == "accuracy":
        return percent(value, 1)
    if sizing.metric in ("mse", "mae"):
        return rounded(max(value, 0) ** (0.5 if sizing.metric == "mse" else 1))
    if sizing.metric == "deviance":  # little of it can be explained, so sizes differ late
        return rounded(value, 5)
    return f"{value:.3f}" if sizing.metric == "auc" else f"{value:#.3g}"


def _shares(titles: tuple[str, str], shares: list[tuple[str, float]]) -> Grid:
    rows = tuple((name, share_text(share), Bar(share)) for name, share in shares)
    return Grid((*titles, ""), rows, "<><")
