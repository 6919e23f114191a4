"""Tables of a model's leaves, ranges or bands of score: then and now, and with totals."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from plainfit.explain.segments import Partition, SegmentRate, TrainingSegment, totalled
from plainfit.models.cutoffs import PointCutoffs
from plainfit.models.fitted import Fitted
from plainfit.models.score import Totals, unwanted_class
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.views.document import Bar, Block, Paragraph, filled_grid
from plainfit.views.kind import view_of
from plainfit.views.words import (
    conjunction_text,
    count,
    figure,
    rate_name,
    share_text,
    target_spread,
)

_MOST_LISTED, _MOST_LEVELS = 40, 4


class Rates(NamedTuple):
    """A partition's segments on some new rows."""

    partition: Partition
    now: Sequence[SegmentRate | None]


def segment_text(
    fitted: Fitted, partition: Partition, segment: TrainingSegment, most: int | None = _MOST_LEVELS
) -> str:
    """Return where a segment lies: its conditions, or the ends of its band."""
    if not partition.is_bands:
        conditions = segment.conditions
        return conjunction_text(conditions, fitted.schema, most=most) if conditions else "otherwise"
    scale, sign = (100, "%") if fitted.schema.target.classes else (1, "")
    ends = [None if end is None else rounded(scale * end) + sign for end in segment.ends]
    if card := PointCutoffs.of(fitted.predictor, partition.watched):
        # A band holds the rows that its low end flags and its high end does not.
        points = [None if end is None else card.points(end) for end in segment.ends]
        low, above = points[::-1] if card.flags_low_totals else points
        if low is None:
            return "all" if above is None else f"under {counted(above, 'point')}"
        if above is None or above <= low + 1:
            return counted(low, "point") + " or more" * (above is None)
        return f"{low} to {above - 1} points"
    if None in ends:
        return f"up to {ends[1]}" if ends[1] else f"over {ends[0]}" if ends[0] else "all"
    return f"{ends[0]} to {ends[1]}"


def segment_name(fitted: Fitted, partition: Partition, index: int) -> str:
    """Return a segment as a sentence names it: "leaf 3", or its range."""
    segment = partition.segments[index]
    if segment.leaf is None:
        return segment_text(fitted, partition, segment)
    return f"{view_of(fitted).unit[0]} {segment.leaf}"


def rate_text(fitted: Fitted, rate: float | None) -> str:
    if rate is None:
        return ""
    if fitted.schema.target.classes:
        return share_text(rate, 1)
    return figure(rate, target_spread(fitted))


def rate_title(fitted: Fitted, partition: Partition) -> str:
    """Return what a segment's rate is of."""
    target = fitted.schema.target
    if not target.classes:
        return rate_name(target) if target.exposure else f"mean {target.name}"
    if partition.watched is None:
        return "share of its likeliest class"
    return f'share "{target.class_names[partition.watched]}"'


def then_and_now(fitted: Fitted, found: Sequence[Rates]) -> list[Block]:
    """Return each segment's share and rate in training and on new rows. Reversals are marked."""
    every = [
        (partition, segment, now)
        for partition, rates in found
        for segment, now in zip(partition.segments, rates, strict=True)
        if now or segment.share
    ]
    first, lines = found[0].partition, []
    sizes = [now.share + (now.reversed_with is not None) if now else 0 for *_, now in every]
    for index in _largest(sizes, None if first.column else _MOST_LISTED):
        partition, segment, now = every[index]
        figures = ("0", "0%", "", "", "")
        if now:
            ends = " to ".join(rate_text(fitted, end) for end in now.interval or ())
            ends = ends.replace("% to ", "%-")
            expected = rate_text(fitted, now.expected) * partition.is_bands
            figures = (
                count(now.rows),
                share_text(now.share),
                rate_text(fitted, now.rate),
                ends,
                expected,
            )
        lines.append(
            (
                str(segment.leaf or ""),
                segment_text(fitted, partition, segment),
                figures[0],
                share_text(segment.share),
                figures[1],
                rate_text(fitted, segment.rate),
                *figures[2:],
                "◄ reversed" * bool(now and now.reversed_with is not None),
            )
        )
    unit = view_of(fitted).unit
    about = (unit[0], "band" if first.is_bands else "where", "rows", "share then", "share now")
    header = (*about, "rate then", "rate now", "95% range", "expected", "")
    text = f'The rate is the {rate_title(fitted, first)}, and "then" is in training.'
    if len(lines) < len(every):
        text += f" These are the largest {len(lines)} of {len(every):,} {unit[1]}."
    return [filled_grid(header, lines, "><>>>>>>><"), Paragraph(text)]


def reversals(fitted: Fitted, found: Sequence[Rates]) -> list[str]:
    """Return such as "leaf 2 and leaf 5" for each pair that has changed places."""
    pairs = (
        " with ".join(segment_name(fitted, partition, k) for k in sorted([own, now.reversed_with]))
        for partition, rates in found
        for own, now in enumerate(rates)
        if now and now.reversed_with is not None
    )
    return list(dict.fromkeys(pairs))


def by_period(fitted: Fitted, periods: Mapping[str, Sequence[Rates]]) -> list[Block]:
    """Return each segment's rate in each period."""
    first, lines = next(iter(periods.values())), []
    for part, (partition, _) in enumerate(first):
        shares = [segment.share for segment in partition.segments]
        for index in _largest(shares, None if partition.column else _MOST_LISTED):
            rates = [each[part].now[index] for each in periods.values()]
            cells = (
                ""
                if now is None
                else "◄ " * (now.reversed_with is not None) + rate_text(fitted, now.rate)
                for now in rates
            )
            then = rate_text(fitted, partition.segments[index].rate)
            if any(rates):
                lines.append((segment_name(fitted, partition, index), then, *cells))
    return [filled_grid(("", "training", *periods), lines, "<>" + ">" * len(periods))]


def totals_blocks(fitted: Fitted, totals: Totals | None, *, whole: bool = False) -> list[Block]:
    """Return a column's sum in each segment, and how much of it is expected to be at risk."""
    if totals is None:
        return []
    name, records = (
        totals.column,
        list(total_records(fitted, totals, None if whole else _MOST_LEVELS)),
    )
    text = f"{name} adds up to {rounded(totals.whole)}."
    if totals.whole_at_risk is not None:
        unwanted = unwanted_class(fitted.schema.target, fitted.target_stats) or 0
        share = f" ({_share(totals.whole_at_risk, totals.whole)})" * bool(totals.whole)
        text += (
            f" Of that, {rounded(totals.whole_at_risk)}{share} is at risk: each row's {name} times "
            f'its chance of "{fitted.schema.target.class_names[unwanted]}".'
        )
    sizes, lines = [abs(each["total"]) for each in records], []
    is_cut = not whole and any("leaf" in each for each in records)
    for each in (records[index] for index in _largest(sizes, _MOST_LISTED if is_cut else None)):
        total, at_risk = each["total"], each.get("at_risk")
        risk = ("", "") if at_risk is None else (rounded(at_risk), _share(at_risk, total))
        bar = Bar(abs(total) / (max(sizes) or 1))
        if total:
            lines.append((str(each.get("leaf", "")), each["where"], rounded(total), bar, *risk))
    unit, is_bands = view_of(fitted).unit, any(each.is_bands for each in totalled(fitted))
    header = (unit[0], "band of score" if is_bands else "where", name, "", "at risk", "share")
    if is_cut and len(records) > _MOST_LISTED:
        text += f" These are the largest {_MOST_LISTED} of {len(records):,} {unit[1]}."
    return [Paragraph(text), *([filled_grid(header, lines, "><><>>")] if lines else [])]


def total_records(
    fitted: Fitted, totals: Totals, most: int | None = None
) -> Iterator[dict[str, Any]]:
    """Yield each segment's totals as plain data."""
    from plainfit.views.kinds.scorecard import CardView

    view = view_of(fitted)
    segments = ((each, segment) for each in totalled(fitted) for segment in each.segments)
    for index, ((partition, segment), total) in enumerate(zip(segments, totals.sums, strict=False)):
        named = {"leaf": segment.leaf, "column": partition.column}
        record: dict[str, Any] = {key: value for key, value in named.items() if value is not None}
        if partition.column and isinstance(view, CardView):
            record["range"] = view.range_text(segment.conditions[0], None)
        record |= {"where": segment_text(fitted, partition, segment, most), "total": total}
        yield record | ({"at_risk": totals.at_risk[index]} if totals.at_risk else {})


def _share(part: float, whole: float) -> str:
    return share_text(part / whole, 1) if whole else ""


def _largest(sizes: Sequence[float], most: int | None) -> list[int]:
    """Return the indices of the largest so many, in their own order."""
    return sorted(sorted(range(len(sizes)), key=lambda index: -sizes[index])[:most])
