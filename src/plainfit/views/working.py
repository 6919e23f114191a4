"""Class counts, entropy and gain, written out as a textbook works them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import e

from plainfit.errors import listing
from plainfit.models.conditions import Among, Condition, Interval
from plainfit.models.steps import Branch
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.table.schema import Schema, Target
from plainfit.views.formulas import verbatim
from plainfit.views.words import answer_text, count

MOST_TERMS = 6
"""Of a sum, or classes in a list of counts, before the rest are left out."""


@dataclass(frozen=True)
class Unit:
    """What information is measured in."""

    base: float = 2

    @property
    def name(self) -> str:
        return {2: "bits", e: "nats"}.get(self.base, f"in base {self.base:g}")

    @property
    def log(self) -> str:
        subscript = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
        return "ln" if self.base == e else "log" + f"{self.base:g}".translate(subscript)

    def entropy_sum(self, counts: Sequence[float], most: int = MOST_TERMS) -> str:
        """Return such as "−9/14 log₂(9/14) − 5/14 log₂(5/14)"."""
        shares = [fraction(part, sum(counts)) for part in counts if part]
        return "−" + " − ".join(abridged([f"{p} {self.log}({p})" for p in shares], most))

    def result(self, value: float) -> str:
        return decimals(value) + verbatim(f" {self.name}")


def class_order(target: Target) -> list[int]:
    """Return the indices of the classes as counts are written: of two, the positive one first."""
    if has_signs(target):
        assert target.positive is not None
        return [target.positive, 1 - target.positive]
    return list(range(len(target.classes)))


def has_signs(target: Target) -> bool:
    return len(target.classes) == 2 and target.positive is not None


def sign_key(target: Target) -> str:
    """Return the sentence that says what + and − count, unless the classes are so named."""
    names = [target.class_names[index] for index in class_order(target)]
    if not has_signs(target) or names == ["+", "-"]:
        return ""
    return f'+ counts "{names[0]}" and − counts "{names[1]}".'


def counts_text(stats: Sequence[float], target: Target) -> str:
    """Return such as "98+, 112−", "Adelie: 3, Gentoo: 40", or for a number its mean."""
    if not target.classes:
        return f"mean {rounded(stats[0], 6)}"
    if has_signs(target):
        return "{}+, {}−".format(*(count(stats[index]) for index in class_order(target)))
    named = zip(target.class_names, stats, strict=True)
    return listing((f"{name}: {count(w)}" for name, w in named if w), MOST_TERMS) or "no rows"


def split_text(branches: Sequence[Branch], schema: Schema) -> str:
    """Return a split in a few words: its cut, its first side's levels, or how many values."""
    if not branches:
        return "none"
    first = branches[0].condition
    if isinstance(first, Among) and all(len(_levels(b.condition)) <= 1 for b in branches):
        return counted(len(branches), "value")
    text = answer_text(first, schema, most=2)
    if isinstance(first, Interval) and len(branches) > 2:
        return f"{text}, {'codes' if schema[first.column].special else 'blanks'} apart"
    return text


def weighted_sum(weights: Sequence[float], amounts: Sequence[float], most: int = MOST_TERMS) -> str:
    """Return such as "4/14 × 0 + 10/14 × 0.9710"."""
    pairs = zip(weights, amounts, strict=True)
    terms = [f"{fraction(w, sum(weights))} × {decimals(amount)}" for w, amount in pairs if w]
    return " + ".join(abridged(terms, most))


def fraction(part: float, whole: float) -> str:
    above, below = count(part), count(whole)
    return f"({above})/({below})" if "e" in above + below else f"{above}/{below}"


def abridged(terms: list[str], most: int = MOST_TERMS) -> list[str]:
    return terms if len(terms) <= most else [*terms[: most - 2], "…", terms[-1]]


def decimals(value: float) -> str:
    """Return a figure to four places, as homework has it, unless that would lose it."""
    return f"{value:.4f}" if 1e-4 <= abs(value) < 100 else rounded(value, 6 if value > 1 else 4)


def _levels(condition: Condition) -> tuple[str, ...]:
    return condition.levels if isinstance(condition, Among) else ()
