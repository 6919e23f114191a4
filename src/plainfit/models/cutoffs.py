"""A cut-off as a probability, a share of rows or a total of points, and from each to the others."""

from contextlib import suppress
from math import ceil, floor, log
from typing import Literal, NamedTuple, Self

import numpy as np
from msgspec import Struct

from plainfit.arrays import Floats, totals
from plainfit.errors import PlainfitError
from plainfit.models.decisions import TIE
from plainfit.models.families import BINOMIAL
from plainfit.models.predictors import Predictor
from plainfit.models.scorecard import Scorecard
from plainfit.models.validity import check_shares, require
from plainfit.table.schema import Target


class PointCutoffs(NamedTuple):
    """Converts a card's cut-offs. One in points parts the totals below it from the others."""

    offset: float
    factor: float
    """The total is `offset` + `factor` × the log-odds of the positive class."""

    @classmethod
    def of(cls, predictor: Predictor, positive: int | None) -> Self | None:
        if not isinstance(predictor, Scorecard):
            return None
        scale = predictor.scale
        return cls(scale.offset, -scale.factor if predictor.positive == positive else scale.factor)

    @property
    def flags_low_totals(self) -> bool:
        return self.factor < 0

    def chance(self, points: float) -> float:
        """Return the positive class's chance halfway between that total and the one below."""
        return float(BINOMIAL.mean(np.array((ceil(points) - 0.5 - self.offset) / self.factor)))

    def points(self, chance: float) -> int | None:
        """Return the total that answers as this cut-off does, unless that is 0 or 1."""
        if not 0 < chance < 1:
            return None
        total = self.offset + self.factor * log(chance / (1 - chance))
        # A row right at the cut-off is not flagged.
        return ceil(total - 1e-6) if self.flags_low_totals else floor(total + 1e-6) + 1


class Cutoff(NamedTuple):
    value: float
    unit: Literal["chance", "share", "points"] = "chance"

    @classmethod
    def parsed(cls, given: float | str) -> Self:
        """Return the cut-off that 0.3, "0.3", "10%" or "520pt" stands for."""
        text = str(given).strip()
        with suppress(ValueError):
            if (total := text.lower().removesuffix("s")).endswith("pt"):
                if abs(value := float(total[:-2])) < 1e12:
                    return cls(value, "points")
            elif text.endswith("%"):
                if 0 <= (value := float(text[:-1]) / 100) <= 1:
                    return cls(value, "share")
            elif 0 <= (value := float(text)) <= 1:
                return cls(value)
        raise PlainfitError(
            "--cutoff takes a probability from 0 to 1, such as 0.3; a share of rows, such as 10%; "
            f"or a scorecard's total, such as 520pt. It cannot be {text!r:.40}."
        )

    def without_points(self, card: PointCutoffs | None) -> "Cutoff":
        """Return a total of points as a probability, and any other cut-off as it is."""
        if self.unit != "points":
            return self
        if card is None:
            raise PlainfitError(
                "Only a scorecard or a risk score has points. Give --cutoff as a probability or "
                "a share of rows, or use --model scorecard."
            )
        return Cutoff(card.chance(self.value))


class FlagCurve(Struct, frozen=True):
    """Falling cut-offs, and the share of some rows that each flags."""

    cutoffs: tuple[float, ...]
    shares: tuple[float, ...]

    @classmethod
    def of(cls, chances: Floats, weights: Floats, wanted: Floats) -> Self:
        """Return the round cut-offs that flag nearest the `wanted` shares of these rows."""
        distinct, runs = np.unique(chances, return_inverse=True)
        above = np.cumsum(np.append(0, totals(runs, weights, len(distinct))[::-1]))
        # A cut-off lies in a gap between chances. The highest flags none, the lowest all.
        edges = np.concatenate([[1 + 16 * TIE], distinct[::-1], [0.0]])
        gaps = np.flatnonzero(edges[:-1] - edges[1:] > 8 * TIE)
        shares = above[gaps] / above[-1]
        kept = _nearest(shares, wanted)
        cutoffs = (_roundest(*edges[[gap + 1, gap]].tolist()) for gap in gaps[kept])
        return cls(tuple(cutoffs), tuple(shares[kept].tolist()))

    def steps(self, wanted: Floats) -> list[tuple[float, float]]:
        """Return the cut-offs nearest these shares, each with its own share."""
        return [(self.cutoffs[i], self.shares[i]) for i in _nearest(np.array(self.shares), wanted)]

    def cutoff_for(self, share: float) -> float:
        return self.steps(np.array([share]))[0][0]

    def check(self) -> None:
        require(len(self.cutoffs) == len(self.shares) > 0, "the cut-offs are incomplete")
        check_shares(*self.cutoffs, *self.shares)


def check_two_classes(target: Target) -> None:
    if len(target.classes) != 2:
        has = f"has {len(target.classes):,}" if target.classes else "is a number"
        raise PlainfitError(
            f'--cutoff is for two classes, and "{target.name}" {has}. Leave it out.'
        )


def _nearest(shares: Floats, wanted: Floats) -> list[int]:
    """Return the distinct indices of the rising shares that are nearest those wanted."""
    return [*np.unique(np.searchsorted((shares[1:] + shares[:-1]) / 2, wanted)).tolist()]


def _roundest(low: float, high: float) -> float:
    """Return a short decimal near the middle of a gap, and clear of its ends."""
    for digits in range(1, 10):
        if low + 3 * TIE < (cutoff := round((low + high) / 2, digits)) < high - 3 * TIE:
            break
    return min(cutoff, 1.0)
