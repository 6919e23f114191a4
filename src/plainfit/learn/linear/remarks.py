"""What a least-squares fit tells its user about the choices made and the rows it rests on."""

from collections.abc import Iterator

from plainfit.errors import listing
from plainfit.learn.linear.residuals import MOST_NAMED
from plainfit.models.linear import Influence, Linear
from plainfit.notes import Note


def remarks(model: Linear) -> Iterator[Note]:
    fit = model.summary
    if model.left_out and not fit.residual_df:
        text = (
            f"{model.size + len(model.left_out):,} terms are more than {fit.rows:,} rows can "
            f"determine, so these get none: {listing(model.left_out)}. "
            "Ridge can use them all (--ridge auto)"
        )
        yield Note("Left out", text, warning=True)
    elif model.left_out:
        why = "constant" if model.ridge else "dependent on earlier terms"
        crowded = not model.ridge and model.size + len(model.left_out) > fit.rows
        advice = ". There are more terms than rows: ridge can use them all (--ridge auto)"
        yield Note("Left out", f"{listing(model.left_out)}: {why}{advice * crowded}", warning=True)
    if not fit.residual_df:
        text = "with a term for each row the fit is exact, and its error cannot be measured"
        yield Note("No spare rows", text, warning=True)
    if model.influential:
        rows = listing(map(_described, model.influential), 3)
        if len(model.influential) == MOST_NAMED:
            rows = ", ".join(map(_described, model.influential[:3])) + " and others"
        yield Note("Influence", f"part of the fit rests on {rows}", warning=True)


def _described(row: Influence) -> str:
    distance = "" if row.cooks_distance is None else f", Cook's distance {row.cooks_distance:.3g}"
    return f"row {row.row} (leverage {row.leverage:.3f}{distance})"
