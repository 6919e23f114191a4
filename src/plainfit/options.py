"""Every option, declared once. The command's flags and the Python keywords both come from here.

An option's declaration has its type, its `About` and its help. The catalog says which learners
take it. One that was not given is absent, so each learner supplies its own default.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

from msgspec import Meta

Task: TypeAlias = Literal["classification", "regression"]
Label: TypeAlias = str | bool | int | float
LearnerName: TypeAlias = str
"""A key of the catalog, such as "cart"."""

Count: TypeAlias = Annotated[int, Meta(ge=0)]
PositiveCount: TypeAlias = Annotated[int, Meta(ge=1)]
Amount: TypeAlias = Annotated[float, Meta(ge=0)]


class HelpPanel(Enum):
    """The panels of --help, in order."""

    COLUMNS = "Choosing the columns"
    SCORING = "Scoring on unseen rows"
    SIZE = "Setting the size"
    DECIDING = "Deciding"
    SAMPLING = "Weights, counts, groups and time"
    STEERING = "Putting in what you know"
    RATES = "Counts, rates and amounts"
    EQUATIONS = "Equations"
    TEXTBOOK = "The textbook's choices"
    READING = "Reading the file"
    RUNNING = "Running"


@dataclass(frozen=True)
class About:
    """How an option is offered, checked and saved."""

    panel: HelpPanel | None
    """None for an option that has no flag."""
    every_model: bool = False
    """Whether every learner takes it, as they all take the `DataOptions`."""
    task: Task | None = None
    """The only kind of target that it applies to."""
    also: tuple[Literal["evaluate", "refit"], ...] = ()
    """What takes it besides a fit."""
    metavar: str | None = None
    leading_hyphen: bool = False
    """Whether its value may start with a hyphen."""
    negatable: bool = False
    """Whether it has a --no- form, as a switch that is not off by default needs."""
    opaque: bool = False
    """Whether it may hold arrays or functions, which are checked where they are used."""
    saved: bool = True
    """Whether the model file records it."""
    most: int = 2**31 - 1


class ReadOptions(TypedDict, total=False):
    """How a file is read."""

    sheet: Annotated[str, About(HelpPanel.READING)]
    """The sheet of an Excel workbook. Default: the first that is visible and holds a table."""
    header: Annotated[bool, About(HelpPanel.READING, negatable=True)]
    """Whether the first row holds the column names. Default: guessed."""
    skip: Annotated[Count, About(HelpPanel.READING)]
    """Lines above the table to pass over. Default: guessed."""
    footer: Annotated[Count, About(HelpPanel.READING)]
    """Lines below the table to pass over. Default: guessed."""
    delimiter: Annotated[str, About(HelpPanel.READING, metavar="CHAR")]
    """The characters between cells. Default: guessed."""
    encoding: Annotated[str, About(HelpPanel.READING)]
    """The file's text encoding, such as cp1252. Default: guessed."""
    decimal: Annotated[Literal[".", ","], About(HelpPanel.READING)]
    """The decimal mark, where 1,234 could be read two ways."""
    day_first: Annotated[bool, About(HelpPanel.READING, negatable=True)]
    """Whether 01/02/2024 is 1 February, where the file does not settle it."""
    century: Annotated[int, Meta(ge=1000, le=9900), About(HelpPanel.READING)]
    """The first of the hundred years that a two-digit year may mean, as 1900. Default: guessed."""
    blank: Annotated[Sequence[str], About(HelpPanel.READING, leading_hyphen=True)]
    """More spellings of a blank cell, such as NA in a text column or -999."""


class DataOptions(ReadOptions, total=False):
    """What the columns of a table mean."""

    task: Annotated[Task, About(HelpPanel.COLUMNS)]
    """classification if the target is a class, regression if a number. Default: guessed."""
    columns: Annotated[Sequence[str], About(HelpPanel.COLUMNS)]
    """Use only these columns."""
    ignore: Annotated[Sequence[str], About(HelpPanel.COLUMNS)]
    """Leave these columns out."""
    keep: Annotated[Sequence[str], About(HelpPanel.COLUMNS)]
    """Use these columns although they were set aside, as an ID is."""
    categorical: Annotated[Sequence[str], About(HelpPanel.COLUMNS)]
    """Treat these columns as categories although they hold numbers or dates."""
    derive: Annotated[Mapping[str, str], About(HelpPanel.COLUMNS, metavar="NAME=EXPR")]
    """A column to work out from others, such as dti=debt/income. It is saved in the model."""
    weight: Annotated[
        str | Sequence[float],
        About(HelpPanel.SAMPLING, also=("evaluate", "refit"), metavar="COL", opaque=True),
    ]
    """The column of how much each row matters, as in a survey. Its unit changes nothing."""
    count: Annotated[
        str | Sequence[float],
        About(HelpPanel.SAMPLING, also=("evaluate", "refit"), metavar="COL", opaque=True),
    ]
    """The column of how many rows each stands for. The table is taken as expanded."""
    group: Annotated[
        str | Sequence[Any] | Literal[False],
        About(HelpPanel.SAMPLING, also=("evaluate", "refit"), metavar="COL", opaque=True),
    ]
    """The column, such as a customer, whose rows are held out together; or none."""
    time: Annotated[
        str | Sequence[Any], About(HelpPanel.SAMPLING, also=("refit",), metavar="COL", opaque=True)
    ]
    """The column of dates or periods. Rows are scored only by models fitted on earlier ones."""
    order: Annotated[Mapping[str, Sequence[Label]], About(HelpPanel.STEERING, leading_hyphen=True)]
    """A category's levels from low to high (size=S|M|L). It is cut only between neighbours."""
    special: Annotated[Mapping[str, Sequence[float]], About(HelpPanel.STEERING)]
    """Numbers that are codes, not amounts (income=-999|-998, or income=none). Default: guessed."""


class Options(DataOptions, total=False):
    """How a model is fitted and scored."""

    costs: Annotated[
        Mapping[Any, Amount | Mapping[Any, Amount]],
        About(HelpPanel.DECIDING, task="classification", leading_hyphen=True),
    ]
    """The cost of getting a row of each class wrong, such as ill=8. Others cost 1."""
    max_leaves: Annotated[PositiveCount, About(HelpPanel.SIZE)]
    """The most leaves that a tree may have."""
    max_depth: Annotated[Count, About(HelpPanel.SIZE)]
    """The most questions on the way to a leaf."""
    min_leaf: Annotated[Amount, About(HelpPanel.SIZE)]
    """The fewest rows (by weight) in a leaf, a rule or a range, or behind a term."""
    prune: Annotated[bool, About(HelpPanel.SIZE, negatable=True)]
    """Whether to cut the model back to the size that the data supports."""
    optimal: Annotated[bool, About(HelpPanel.SIZE)]
    """Find the tree of least training loss within --max-depth (default 3), and prove it."""
    ratios: Annotated[bool, About(HelpPanel.COLUMNS)]
    """Try the ratio or difference of two columns, and keep those that win on held-out rows."""
    criterion: Annotated[Literal["gini", "entropy", "squared_error"], About(HelpPanel.TEXTBOOK)]
    """How a split is scored: gini (the default) or entropy; for a number, squared_error."""
    cuts: Annotated[Literal["round", "midpoint"], About(HelpPanel.TEXTBOOK)]
    """Where a cut lies between two values: round (the default) or midpoint."""
    monotone: Annotated[Mapping[str, Literal["up", "down"]], About(HelpPanel.STEERING)]
    """Columns with which the chance or number may move one way only (income=down,debt=up)."""
    first: Annotated[Sequence[str], About(HelpPanel.STEERING)]
    """The column, or the columns level by level, that a tree asks about first."""
    start: Annotated[str, About(HelpPanel.STEERING, metavar="FILE")]
    """An outline to keep and grow on from, as export writes it or a person does."""
    grow: Annotated[bool, About(HelpPanel.STEERING, negatable=True)]
    """Whether to add to the outline. Without, it is only counted and scored."""
    stability: Annotated[Count, About(HelpPanel.SCORING, every_model=True, most=10_000)]
    """Refit on this many resamples, and report how often each split and column recurs."""
    max_rules: Annotated[PositiveCount, About(HelpPanel.SIZE)]
    """The most rules in a list, apart from the default."""
    max_conditions: Annotated[PositiveCount, About(HelpPanel.SIZE)]
    """The most conditions in one rule."""
    max_terms: Annotated[PositiveCount, About(HelpPanel.SIZE)]
    """The most terms in a sum, ranges in a scorecard or rating table, or items in a risk score."""
    points: Annotated[Mapping[Literal["score", "odds", "double"], float], About(HelpPanel.STEERING)]
    """A scorecard's scale. Default: score=600,odds=50,double=20."""
    family: Annotated[
        Literal["normal", "poisson", "gamma", "tweedie"], About(HelpPanel.RATES, task="regression")
    ]
    """poisson for counts, gamma for amounts, tweedie for amounts and zeros. Default: guessed."""
    exposure: Annotated[
        str | Sequence[float],
        About(
            HelpPanel.RATES,
            task="regression",
            also=("evaluate", "refit"),
            metavar="COL",
            opaque=True,
        ),
    ]
    """The column, such as years insured, that a row's count or amount is proportional to."""
    tweedie_power: Annotated[float, Meta(gt=1, lt=2), About(HelpPanel.RATES, task="regression")]
    """The power of the mean that the variance follows, between 1 and 2. Default: 1.5."""
    reference: Annotated[Mapping[str, Label], About(HelpPanel.EQUATIONS, leading_hyphen=True)]
    """The level of a column that its other levels are measured from (area=C)."""
    degree: Annotated[Count | Literal["auto"] | Mapping[str, Count], About(HelpPanel.EQUATIONS)]
    """The highest power of the numeric columns: a number, auto, or per column (age=3)."""
    interactions: Annotated[bool, About(HelpPanel.EQUATIONS)]
    """Add the product of each pair of columns."""
    basis: Annotated[
        Mapping[str, tuple[str, Callable[[Any], Any]]], About(None, opaque=True, saved=False)
    ]
    """Python only: more terms, as {name: (column, function)}."""
    intercept: Annotated[bool, About(HelpPanel.EQUATIONS, negatable=True)]
    """Whether the equation has a constant term. Default: it has."""
    ridge: Annotated[Amount | Literal["auto"], About(HelpPanel.EQUATIONS)]
    """How strongly to shrink the coefficients: a number, or auto."""
    standardize: Annotated[bool, About(HelpPanel.EQUATIONS, negatable=True)]
    """Whether ridge shrinks terms scaled to one variance (the default), or as they are."""
    robust: Annotated[bool, About(HelpPanel.EQUATIONS)]
    """Report standard errors that allow unequal variances (HC3)."""
    positive: Annotated[
        Label,
        About(
            HelpPanel.DECIDING,
            every_model=True,
            task="classification",
            metavar="CLASS",
            leading_hyphen=True,
        ),
    ]
    """The class whose rate is shown: the unwanted one, or the concept. Default: guessed."""
    domains: Annotated[
        Mapping[str, Sequence[Label]], About(HelpPanel.TEXTBOOK, leading_hyphen=True)
    ]
    """The values that each column can take (Sky=Sunny|Cloudy|Rainy). Default: those seen."""
    value_sets: Annotated[bool, About(HelpPanel.TEXTBOOK)]
    """Let a hypothesis allow several values of a column, not only one or any."""
    tolerate: Annotated[Count | Literal["fewest"], About(HelpPanel.TEXTBOOK)]
    """How many rows a hypothesis may get wrong: a number, or fewest."""
    budget: Annotated[PositiveCount, About(HelpPanel.TEXTBOOK, most=2**62)]
    """The most steps that a search for the best hypothesis or tree may take."""
    metric: Annotated[
        Literal["accuracy", "auc", "log_loss", "r2", "d2", "mae"],
        About(HelpPanel.SCORING, every_model=True, also=("evaluate",)),
    ]
    """What size is chosen for, and the headline: accuracy, auc or log_loss; r2, d2 or mae."""
    cutoff: Annotated[
        float | str,
        About(HelpPanel.DECIDING, task="classification", also=("evaluate",), metavar="P"),
    ]
    """When to answer the positive class: a chance (0.3), a share of rows (10%), points (520pt)."""
    total: Annotated[
        str, About(HelpPanel.DECIDING, every_model=True, also=("evaluate", "refit"), metavar="COL")
    ]
    """A column to add up in each leaf or range, with its share at risk. The model is the same."""
    target_scale: Annotated[Literal["linear", "log"], About(HelpPanel.RATES, task="regression")]
    """With log, fit the target's logarithm, and answer in its own units."""
    fixed: Annotated[
        Sequence[str], About(HelpPanel.DECIDING, every_model=True, task="classification")
    ]
    """Columns that a person cannot change, never offered as a way to another answer."""
    cv: Annotated[
        Count | Literal["auto"],
        About(HelpPanel.SCORING, every_model=True, also=("refit",), metavar="N"),
    ]
    """Folds of cross-validation for the held-out score; 0 for no score. Default: 5."""
    steps: Annotated[bool, About(HelpPanel.TEXTBOOK, every_model=True, saved=False)]
    """Record and show the learner's decisions, step by step."""
    seed: Annotated[
        Count, About(HelpPanel.SCORING, every_model=True, also=("refit",), most=2**64 - 1)
    ]
    """The seed of folds and resamples. Default: 0."""
    threads: Annotated[
        PositiveCount,
        About(HelpPanel.RUNNING, every_model=True, also=("refit",), saved=False, most=1_024),
    ]
    """The most threads to use. Default: one per core. The model is the same."""
    scheduler: Annotated[
        str,
        About(
            HelpPanel.RUNNING, every_model=True, also=("evaluate",), metavar="ADDRESS", saved=False
        ),
    ]
    """The address of a Dask scheduler, or local to start a cluster on this machine."""


ABOUT: dict[str, About] = {
    name: hint.__metadata__[-1] for name, hint in Options.__annotations__.items()
}
READING = tuple(ReadOptions.__annotations__)
EVALUATING = tuple(name for name, about in ABOUT.items() if "evaluate" in about.also)
REFITTING = tuple(name for name, about in ABOUT.items() if "refit" in about.also)
COMMON_OPTIONS = (
    *DataOptions.__annotations__,
    *(name for name, about in ABOUT.items() if about.every_model),
)


def fold_count(options: Options) -> int:
    """Return the number of folds that was asked for, or 0 for what suits the table's size."""
    count = options.get("cv", 0)
    return 0 if count == "auto" else count


def suits_task(name: str, task: Task) -> bool:
    return ABOUT[name].task in (None, task)
