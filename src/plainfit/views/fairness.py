"""The gaps between groups, as tables with a few sentences."""

from collections.abc import Iterator

from plainfit.errors import listing
from plainfit.selection.fairness import Fairness, LevelScore
from plainfit.selection.intervals import Interval
from plainfit.views.document import Block, Grid, Heading, Paragraph
from plainfit.views.words import share_text

_CUSTOMARY = 0.8
_STANDS_IN = 0.2
"""The association from which a column is named."""


def fairness_blocks(found: Fairness) -> list[Block]:
    bad, column = f'"{found.unwanted}"', found.column
    answers = tuple(
        (
            each.level,
            f"{each.rows:,}",
            _share(each.selection_rate, each.selection_interval),
            _ratio(each),
        )
        for each in found.levels
    )
    errors = tuple(
        (
            each.level,
            _share(each.wrongly_refused, each.wrongly_refused_interval),
            _share(each.wrongly_favoured, each.wrongly_favoured_interval),
            _share(each.observed, each.observed_interval),
            share_text(each.expected, int(each.expected < 0.1)),
        )
        for each in found.levels
    )
    header = (column, "wrongly refused", "wrongly favoured", f"true {bad}", "expected")
    return [
        Heading(f"Gaps by {column}"),
        Paragraph(" ".join([f"To be answered {bad} is to be refused.", *gap_sentences(found)])),
        Grid((column, "rows", "favoured", "ratio to the most"), answers, "<>>>"),
        Grid(header, errors, "<>>>>"),
        Paragraph(
            f"Wrongly favoured is a share of the true {bad} rows, and wrongly refused of the "
            f"others. Ranges are 95%. {_proxies(found)}"
        ),
        Paragraph("These are gaps in the answers. Whether one is fair or lawful is not judged."),
    ]


def gap_sentences(found: Fairness) -> Iterator[str]:
    ranges = {f'"{each.level}"': ends for each in found.levels if (ends := each.ratio_interval)}
    if not ranges:
        yield "Every row is refused."
    elif not (behind := [name for name, ends in ranges.items() if ends[1] < 1]):
        yield "No level is clearly favoured less often than another."
    else:
        yield f"Clearly favoured less often than the most favoured: {listing(behind)}."
    if below := [name for name, ends in ranges.items() if ends[1] < _CUSTOMARY]:
        yield f"Clearly under the customary ratio of {_CUSTOMARY}: {listing(below)}."
    unsure = (each for each in found.levels if each.ratio is not None and each.ratio < _CUSTOMARY)
    if names := [name for each in unsure if (name := f'"{each.level}"') not in below]:
        yield f"Under {_CUSTOMARY} in these rows, with a range that reaches it: {listing(names)}."


def _proxies(found: Fairness) -> str:
    others = [each for each in found.proxies if each.column != found.column]
    is_used = len(others) < len(found.proxies)
    text = f"The model {'uses' if is_used else 'does not use'} {found.column} itself."
    named = [f"{p.column} ({p.association:.2f})" for p in others if p.association >= _STANDS_IN]
    if named:
        return f"{text} Its columns that stand in for it, by Cramér's V: {listing(named)}."
    weak = f" No {'other ' * is_used}column of it has a Cramér's V with it of {_STANDS_IN} or more."
    return text + weak * bool(others)


def _share(share: float | None, ends: Interval | None) -> str:
    if share is None or ends is None:
        return "n/a"
    places = int(ends[1] - ends[0] < 0.03 or ends[1] < 0.1)
    return f"{share_text(share, places)} ({100 * ends[0]:.{places}f}-{100 * ends[1]:.{places}f})"


def _ratio(level: LevelScore) -> str:
    if level.ratio is None or level.ratio_interval is None:
        return "n/a"
    return "{:.2f} ({:.2f}-{:.2f})".format(level.ratio, *level.ratio_interval)
