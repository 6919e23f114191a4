"""The records of each learner's decisions, for worked steps. They are never saved."""

from typing import Literal, NamedTuple

from msgspec import Struct

from plainfit.arrays import Floats
from plainfit.models.conditions import Condition
from plainfit.models.equation import Equation, Term


class Branch(Struct, frozen=True):
    condition: Condition
    weight: float
    stats: tuple[float, ...]
    """As in Tree: each class's weight, or the mean and the squared error."""
    impurity: float


class ColumnSplit(Struct, frozen=True):
    """The best split of one column at a node."""

    column: str
    branches: tuple[Branch, ...] = ()
    """Empty if the column offers no split."""
    gain: float = 0.0
    """The impurity that it removes, per row."""
    ratio: float | None = None
    """C4.5 only: the gain less the penalty, over `split_info`, the split's own entropy."""
    remark: str = ""
    """Why it is ruled out, or how its score was adjusted."""
    penalty: float = 0.0
    """C4.5 only: what is taken from the gain of a number for the many cuts that it tried."""
    split_info: float | None = None


class NodeStep(Struct, frozen=True):
    path: tuple[Condition, ...]
    weight: float
    stats: tuple[float, ...]
    impurity: float
    candidates: tuple[ColumnSplit, ...] = ()
    winner: str | None = None
    """The column that splits the node. None at a leaf."""
    ties: tuple[str, ...] = ()
    """Later columns that scored the same as the winner."""
    remark: str = ""
    """Why growth stopped; or, at a split, anything else that decided it."""


class PruneStep(Struct, frozen=True):
    path: tuple[Condition, ...]
    leaves_before: int
    leaves_after: int
    reason: str
    """A sentence with the numbers that decided it."""


class TreeSteps(Struct, frozen=True):
    measure: Literal["entropy", "gini", "squared_error", "deviance"]
    nodes: tuple[NodeStep, ...]
    """The tree as grown, before pruning, in reading order."""
    pruning: tuple[PruneStep, ...] = ()
    nodes_left_out: int = 0
    """Nodes of a very large tree that are not recorded."""


class Proposal(Struct, frozen=True):
    """A rule, weighed at one position of a list."""

    conditions: tuple[Condition, ...]
    position: int
    stats: tuple[float, ...]
    """The weight of each class among the rows that it takes there."""
    saving: float
    """How much less the list loses with it."""
    penalty: float


class RuleChange(Struct, frozen=True):
    """A rule is added, dropped, or replaced by a new version."""

    old: Proposal | None
    new: Proposal | None
    rivals: tuple[Proposal, ...]
    """The next best rules that could have been added."""
    emptied: int
    """How many other rules were left with no rows, and so dropped."""
    cost: float
    """Of the whole list afterwards: its loss and its penalties."""


class RuleSteps(Struct, frozen=True):
    first_cost: float
    changes: tuple[RuleChange, ...]
    kept: tuple[Proposal, ...]
    """The rules of the final list."""
    refused: tuple[Proposal, ...]
    """The best rules that could still be added."""
    ranks: bool = False
    """Whether a row lost only by its chance, and nothing for a wrong answer."""
    was_cut_short: bool = False
    """Whether held-out rows, or the lack of any signal, allowed no more rules."""


class LinearSteps(Struct, frozen=True, eq=False):
    """(XᵀWX + diag(penalty)) θ = XᵀWY, where θ is the coefficients of the model's equation."""

    x: Floats
    y: Floats
    weights: Floats
    """These three hold the first rows of a long table. The sums are over every row."""
    is_weighted: bool
    xtx: Floats
    """Of very many terms, only the first rows."""
    xty: Floats
    penalty: Floats


class SplitOption(Struct, frozen=True):
    """The best split of one column at a node."""

    sides: tuple[Condition, Condition]
    share: float
    """Of the node's squared error, that it saves net of the penalties on its terms and search."""


class SplitStep(Struct, frozen=True):
    """One split. A model tree's steps are a tuple of these, in the order they were made."""

    path: tuple[Condition, ...]
    weight: float
    equation: Equation
    """The node's own, which the split replaces with two."""
    error: float
    """The residual standard error that one equation leaves there."""
    options: tuple[SplitOption, ...]
    """Best first."""


class Stage(Struct, frozen=True):
    """What changed when the search was allowed a larger size."""

    size: int
    added: tuple[Term, ...]
    dropped: tuple[Term, ...]
    loss: float
    """Per row of the search: the log loss, or the squared error."""


class AdditiveSteps(Struct, frozen=True):
    stages: tuple[Stage, ...]
    """The first has no terms."""
    rows: int
    """How many rows the search saw."""


class ColumnGain(Struct, frozen=True):
    name: str
    gain: float
    """The entropy that its best split removes; for a numeric target, the variance."""
    conditional_entropy: float | None
    gain_ratio: float | None
    """Both are None for a numeric target."""
    share: float
    """The gain as a share of the target's entropy or variance."""
    split: str
    information_value: float | None = None
    """Of the same split, where there are two classes."""


class Cuts(NamedTuple):
    """The thresholds that a numeric column offers, from low to high."""

    between: Floats
    """A row per cut: the two neighbouring values."""
    cuts: Floats
    below: Floats
    above: Floats
    """A row per cut: each class's weight on that side; for a number, the weight and the mean."""
    gains: Floats
    tried: int
    """Of very many, only the best are kept."""
    passed_over: int
    """Gaps inside a run of one class, which cannot hold the best cut."""
