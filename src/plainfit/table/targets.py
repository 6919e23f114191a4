"""The target: its task, its classes, and which are positive and adverse."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
from msgspec import ValidationError, convert, structs

from plainfit.arrays import Codes, Floats, Mask
from plainfit.errors import PlainfitError, either
from plainfit.notes import Note
from plainfit.options import Label, Options, Task
from plainfit.table import limits, raw
from plainfit.table.categories import is_padded
from plainfit.table.codes import Tails, is_conventional, may_have_sentinels, value_range
from plainfit.table.columns import BLANK, CategoryColumn, NumberColumn
from plainfit.table.facts import few_whole_values
from plainfit.table.meaning import Interpreter, Reading
from plainfit.table.names import Remark, counted, flag, quoted
from plainfit.table.numerals import PLAIN, is_numeral
from plainfit.table.raw import Cells, RawColumn, as_cells, is_number, text_of
from plainfit.table.schema import Target

MOST_GUESSED_CLASSES = 12
_YES = {"yes", "y", "true", "t", "1", "+", "positive", "pos", "p", "on", "예", "네", "ja", "oui"}
_NO = {"no", "n", "false", "f", "0", "-1", "-", "negative", "neg", "off", "아니오", "아니요"}
_NO |= {"nein", "non"}
_GOOD = re.compile(
    "good|goed|gut|bon|bueno|ok|approv(ed?|al)|accept(ed|ance|able)?|grant(ed)?|admit(ted)?|hired?"
    "|(re)?paid|current|(credit)?worthy|eligible|qualified|pass(ed)?|success(ful)?|won|win"
    "|surviv(ed?|al)|alive|live[ds]?|healthy|well|benign|cured|recovered|edible|safe|legit(imate)?"
    "|genuine|retained|renew(ed|al)?|stay(ed)?|loyal|convert(ed)?|subscribed?|respon(se|ded)"
    "|satisfied|승인|합격|정상|우량|생존"
)
_BAD = re.compile(
    "bad|slecht|schlecht|mauvais|malo|default(ed|er)?|delinquen(t|cy)|arrears|overdue|late|unpaid"
    "|charged?off|bankrupt(cy)?|fraud(ulent)?|spam|reject(ed)?|refus(ed|al)|den(y|ied)|declined?"
    "|ineligible|fail(ed|ure)?|lost|defect(ive)?|fault(y)?|churn(ed)?|attrition|laps(ed?)|exited"
    "|cancell?(ed)?|dead|death|die[ds]?|deceased|mortality|disease|ill|sick|malignant|relapsed?"
    "|readmitted|poisonous|toxic|unsafe|risky|거절|불합격|불량|연체|부도|이탈|사망"
)
_NEGATIONS = {"no", "not", "non", "never", "without", "free"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")


@dataclass(frozen=True)
class TargetColumn:
    target: Target
    y: Floats | Codes
    """For every row of the source, with NaN or BLANK where there is none."""
    notes: tuple[Note, ...] = ()
    remarks: tuple[Remark, ...] = ()
    """Of how it was read, to be said together with those of the other columns."""
    unexposed: Floats | None = None
    """The values that were made blank for want of an exposure."""

    @property
    def known(self) -> Mask:
        return np.isfinite(self.y) if self.target.task == "regression" else self.y != BLANK


def read_target(
    name: str,
    column: RawColumn,
    interpreter: Interpreter,
    options: Options,
    from_text: bool,
    domain: Any = (),
    beside: bool = False,
    codes: tuple[float, ...] | None = (),
) -> TargetColumn:
    """Return the target's values and classes.

    `beside` says that it is no column of the table. With `codes` None, its values are to tell.
    """
    task = options.get("task") or _implied_task(options)
    if task is None and len(domain):
        task = "classification"
    notes: list[Note] = []
    if task != "classification":
        if task and isinstance(column, Cells):
            column = replace(column, declared=False)
        reading = interpreter.guess_target(name, column)
        if task is None:
            task, notes = _guess(reading)
        if task == "regression":
            y, remarks = _numbers(reading), reading.remarks
            if codes is None and may_have_sentinels(*value_range(y)):
                codes, doubts = target_codes(name, Tails.of(y))
                remarks += doubts
            target = Target(name, task, special=codes or ())
            return TargetColumn(target, without_codes(y, target), tuple(notes), remarks)
    if codes:
        raise PlainfitError(
            f'--special is for codes among amounts, but the target "{name}" holds classes. '
            "Leave it out, or add --task regression."
        )
    cells = as_cells(column)
    reading = interpreter.classes(name, cells, domain, beside)
    target, classes = _classes(reading, cells, domain, from_text)
    target = with_positive(target, options.get("positive"))
    said = reading.remarks if all(isinstance(label, str) for label in target.classes) else ()
    return TargetColumn(target, classes, tuple(notes), said)


def target_codes(name: str, tails: Tails) -> tuple[tuple[float, ...], tuple[Remark, ...]]:
    """Return a numeric target's codes, and a remark on values that only may be codes.

    Rows are lost with a code, and -100 may be a stake, so it has to be spelt as codes are.
    """
    codes = tails.sentinels()
    if all(map(is_conventional, codes)):
        return codes, ()
    texts = [*map(text_of, codes)]
    option = flag("special", f"{name}={'|'.join(texts)}")
    return (), (Remark("Codes", f"{either(texts)} may be a code, not an amount ({option})"),)


def without_codes(y: Floats, target: Target) -> Floats:
    return np.where(np.isin(y, target.special), np.nan, y) if target.special else y


def guess_task(distinct: Floats | None, rows: int) -> tuple[Task, Note]:
    """Return a numeric target's task. `distinct` is None unless it is a few whole numbers."""
    if distinct is not None and _look_like_classes(distinct, rows):
        text = f"classification, as the target holds {counted(len(distinct), 'whole number')}"
        return "classification", Note("Task", f"{text} (--task regression)")
    return "regression", Note(
        "Task", "regression, as the target is a number (--task classification)"
    )


def with_positive(target: Target, named: Label | None) -> Target:
    """Return the target with its positive and adverse class: the one named, or as words tell."""
    words = [text_of(label).casefold() for label in target.classes]
    if named is None:
        yes = _YES.intersection(words)
        guessed = len(words) <= 2 and len(yes) == 1 and _NO.issuperset(set(words) - yes)
        target = structs.replace(target, positive=words.index(yes.pop()) if guessed else None)
        return structs.replace(target, unwanted=_unwanted(target))
    if words.count(word := text_of(named).casefold()) == 1:
        index = words.index(word)
    elif len(words) == 1 and named not in target.classes:  # every row so far is a negative one
        index, target = 1, structs.replace(target, classes=(*target.classes, _like(target, named)))
    else:
        index = target.class_index(named)
    return structs.replace(target, positive=index, unwanted=index)


def _unwanted(target: Target) -> int | None:
    """Return the worse of two classes by their words or, for a yes and a no, by the target's."""
    if len(target.classes) != 2:
        return None
    if target.positive is not None:
        return {-1: target.positive, 1: 1 - target.positive}.get(_valence(target.name))
    first, second = map(_valence, target.class_names)
    return None if first == second else int(second < first)


def _valence(text: str) -> int:
    """Return 1 for a name such as "paid", -1 for "not_paid" or "isFraud", and 0 if unclear."""
    words = [word.casefold() for word in _WORD.findall(text)]
    stems = {*words, "".join(words), *(word.removeprefix("non") for word in words)}
    good, bad = (any(map(pattern.fullmatch, stems)) for pattern in (_GOOD, _BAD))
    is_negated = any(word in _NEGATIONS or word.startswith("non") for word in words)
    return (bad - good) if is_negated else (good - bad)


def _like(target: Target, label: Label) -> Label:
    """Return a label from the command line as the type of the target's own."""
    try:
        return convert(label, type(target.classes[0]), strict=False)
    except ValidationError:
        return label


def _implied_task(options: Options) -> Task | None:
    if "criterion" in options:
        return "regression" if options["criterion"] == "squared_error" else "classification"
    if options.keys() & {"family", "exposure", "tweedie_power"}:
        return "regression"
    return "classification" if "positive" in options or options.get("costs") else None


def _look_like_classes(distinct: Floats, rows: int) -> bool:
    if set(distinct) <= {0, 1} or set(distinct) == {-1, 1}:
        return True
    numbered = -1 <= distinct[0] <= 1 and distinct[-1] <= 10
    return rows >= 2 * len(distinct) if numbered else len(distinct) <= 5 <= rows / len(distinct)


def _guess(reading: Reading) -> tuple[Task, list[Note]]:
    column = reading.column
    if isinstance(column, CategoryColumn):
        return "classification", []
    if column.kind == "date":
        raise _dates_as_target(column.name)
    values = column.values[np.isfinite(column.values)]
    distinct = few_whole_values(values, MOST_GUESSED_CLASSES)
    task, note = guess_task(distinct, len(values))
    return task, [note]


def _dates_as_target(name: str) -> PlainfitError:
    return PlainfitError(
        f'The target "{name}" holds dates. Name another column with --target, or make each date '
        "a class with --task classification."
    )


def _numbers(reading: Reading) -> Floats:
    column = reading.column
    if isinstance(column, NumberColumn):
        if column.kind == "date":
            raise _dates_as_target(column.name)
        return np.ascontiguousarray(column.values)
    words = [level for level in column.levels if not is_numeral(level)] or column.levels
    other = "predict classes, without --family or --exposure (--model logistic gives an equation)"
    if len(words) < len(column.levels):
        other = f"read that as a blank ({flag('blank', words[0])}), or {other}"
    raise PlainfitError(
        f'Regression needs a numeric target, but "{column.name}" holds {quoted(words)}. Name '
        f"another with --target, or {other}."
    )


def _classes(reading: Reading, cells: Cells, domain: Any, from_text: bool) -> tuple[Target, Codes]:
    column = reading.column
    assert isinstance(column, CategoryColumn)
    if len(column.levels) > limits.CLASSES:
        raise PlainfitError(
            f'The target "{column.name}" has {len(column.levels):,} different values, and the '
            f"limit is {limits.CLASSES:,} classes. Name another column with --target, or use "
            "--task regression for a number."
        )
    if from_text:
        labels = _labels_from_text(column.levels)
    else:
        values = dict(zip(map(text_of, domain), domain, strict=True))
        # Of two spellings of one level, the same is chosen in any row order.
        values |= sorted(
            zip(cells.texts, cells.values, strict=True), key=lambda pair: repr(pair[1])
        )
        labels = _labels_from_values([values[level] for level in column.levels])
    classes = tuple(dict.fromkeys(label for label in labels if label is not None))
    indices = [BLANK if label is None else classes.index(label) for label in labels]
    y = Cells(column.codes, labels).spread(indices, BLANK, np.int32)
    return Target(column.name, "classification", classes), y


def _labels_from_text(levels: tuple[str, ...]) -> list[Label | None]:
    """Return numbers if the file wrote nothing else, with 1 and 1.0 one class and NA a blank."""
    filled = [level for level in levels if not raw.among_numbers(level)]
    if len(filled) < min(2, len(levels)) or not all(map(_is_plain_number, filled)):
        return list(levels)
    whole = all(float(level).is_integer() for level in filled)
    numbers = {level: int(Decimal(level)) if whole else float(level) for level in filled}
    return [numbers.get(level) for level in levels]


def _is_plain_number(text: str) -> bool:
    return bool(PLAIN["."].fullmatch(text)) and not is_padded(text) and abs(float(text)) < 2**63


def _labels_from_values(values: list[Any]) -> list[Label | None]:
    """Return the values in their own type where they share one, and otherwise their text."""
    if all(isinstance(value, bool | np.bool_) for value in values):
        return [bool(value) for value in values]
    if all(is_number(value) for value in values):
        if all(isinstance(value, int | np.integer) for value in values):
            return [int(value) for value in values]
        return [float(value) if np.isfinite(float(value)) else None for value in values]
    return [str(value) if isinstance(value, str) else text_of(value) for value in values]
