"""Grids whose columns come and go with the model."""

from collections.abc import Iterable, Sequence

from plainfit.render.document import Cell, Grid


def filled_grid(header: Sequence[str], rows: Iterable[Sequence[Cell]], align: str) -> Grid:
    """The grid without the columns that hold nothing."""
    rows = list(rows)
    kept = [place for place in range(len(align)) if any(row[place] for row in rows)]
    return Grid(
        tuple(header[place] for place in kept),
        tuple(tuple(row[place] for place in kept) for row in rows),
        "".join(align[place] for place in kept),
    )
