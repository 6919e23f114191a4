"""Conditions as a person types them, such as `tenure <= 15, or blank`: read and written exactly.

They are worded as a printed model words them. What could be misread is in JSON's double quotes.
"""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import partial
from math import inf, isfinite, nextafter
from typing import NamedTuple

from plainfit.errors import PlainfitError, either, not_found
from plainfit.models.conditions import (
    Among,
    Blank,
    Condition,
    Interval,
    codes_meeting,
    level_run,
    signed_ends,
)
from plainfit.table.dates import clock_days, date_text, to_days
from plainfit.table.floats import exact
from plainfit.table.names import find
from plainfit.table.schema import ColumnSpec, Schema

_KEYWORDS = frozenset(
    {"blank", "not", "or", "and", "to", "is", "if", "else", "then", "nothing", "[frozen]"}
)
_PLAIN_NAME = re.compile(r"[^\W\d][\w./%-]*( [\w./%-]+)*")
_PLAIN_LEVEL = re.compile(r'[^\s,"“()#][^\s,"()]*')
_QUOTED = r'"(?:[^"\\]|\\.)*"|“[^”]*”'
_SIGN = r"<=|>=|==|[<>=≤≥]"
_SPELT = {"≤": "<=", "≥": ">=", "==": "="}
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?"
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?)?"
_CLOCK = r"(-?)(?:([0-9]{1,8}) days )?([0-9]{1,8}):([0-9]{2})(?::([0-9]{2}(?:\.[0-9]+)?))?"
_VALUE = rf"{_DATE}|{_CLOCK}|{_NUMBER}(?: days)?"
_WORD_ENDS = r"(?![^\s,)])"
_OR = r",\s*or\s|,|or\s"
_END = r"(?=\s*(?:$|[,)]|(?<=\s)(?:or|and|to|then)\s))"
_COMMENT = re.compile(rf"{_QUOTED}|((?:^|(?<=\s\s))#|(?<=\s)#(?!\S))")
_MARK = rf"\s\[(?:frozen|(name|reason):\s*({_QUOTED}|[^\]]*?)\s*)\]"
_QUOTED_OR_MARK = re.compile(rf"{_QUOTED}|{_MARK}")
_PLAIN_MARK = re.compile(r'[^\s\[\]"“#]+( [^\s\[\]"“#]+)*')
MOST_MARK_LENGTH = 200


class Marks(NamedTuple):
    """What follows a line's conditions in square brackets."""

    name: str = ""
    reason: str = ""
    frozen: bool = False


def read_marks(line: str) -> tuple[str, Marks]:
    """Return a line without the marks at its end, and those marks."""
    marks = Marks()
    for found in reversed([*_QUOTED_OR_MARK.finditer(line)]):
        if found.end() < len(line) or not found[0][0].isspace():
            break
        line = line[: found.start()].rstrip()
        if not (key := found[1]):
            marks = marks._replace(frozen=True)
            continue
        text = _unquoted(found[2]) if re.fullmatch(_QUOTED, found[2]) else found[2]
        if not (0 < len(text) <= MOST_MARK_LENGTH and text.isprintable()):
            raise PlainfitError(f"a {key} is 1 to {MOST_MARK_LENGTH} printable characters")
        marks = marks._replace(name=text) if key == "name" else marks._replace(reason=text)
    return line, marks


def write_marks(marks: Marks) -> str:
    """Return what `read_marks` turns back into these marks, with a space before each."""
    texts = (
        f" [{key}: {text if _PLAIN_MARK.fullmatch(text) else _quoted(text)}]"
        for key, text in (("name", marks.name), ("reason", marks.reason))
        if text
    )
    return "".join(texts) + " [frozen]" * marks.frozen


def read_column(text: str, schema: Schema) -> ColumnSpec:
    """Return the column that the text names, in quotes or not."""
    return _usable(
        find(_unquoted(text) if re.fullmatch(_QUOTED, text) else text, schema.names), schema
    )


def read_cut(text: str, spec: ColumnSpec) -> float:
    """Return the number or date that the whole of a text stands for."""
    if not re.fullmatch(_VALUE, text := text.strip(), re.IGNORECASE):
        example = "13:40" if spec.clock else "2024-03-01" if spec.kind == "date" else "1234.5"
        raise PlainfitError(f'"{text[:40]}" is no cut of {spec.name}. Write one such as {example}')
    return _value(text, spec)


def without_comment(line: str) -> str:
    """Return a line up to a # that starts it, follows two spaces, or stands alone."""
    start = next((found.start() for found in _COMMENT.finditer(line) if found[1]), len(line))
    return line[:start].rstrip()


def read_conditions(text: str, schema: Schema) -> tuple[Condition, ...]:
    """Return the conditions that "and" joins in the text."""
    reader = _Reader(text.strip(), schema)
    conditions = [reader.condition()]
    while reader.take(r"and(?=[\s(])"):
        conditions.append(reader.condition())
    if reader.take(r"then\b"):
        raise PlainfitError(
            'answers are counted from the rows, so none is written. Put a # before "then"'
        )
    if reader.rest:
        raise reader.expected("the end of the condition")
    return tuple(conditions)


def write_conditions(conditions: Sequence[Condition], schema: Schema) -> str:
    """Return the text that `read_conditions` turns back into these conditions."""
    texts = [write_condition(condition, schema) for condition in conditions]
    return " and ".join(f"({t})" if " or " in t and len(texts) > 1 else t for t in texts)


def write_condition(condition: Condition, schema: Schema) -> str:
    spec = schema[condition.column]
    is_plain = _PLAIN_NAME.fullmatch(spec.name) and _KEYWORDS.isdisjoint(spec.name.lower().split())
    name = spec.name if is_plain else _quoted(spec.name)
    if isinstance(condition, Blank) and not spec.special:
        return f"{name} is {'not ' * condition.negated}blank"
    or_blank = ", or blank" * condition.blank
    if isinstance(condition, Among):
        levels = (run := level_run(condition, schema)) or condition.levels
        if not all(_is_plain_level(level, spec) for level in levels):
            levels = tuple(map(_quoted, levels))
        values = " to ".join(levels) if run else either(levels) or "nothing"
        return f"{name} is {'not ' * condition.negated}{values}{or_blank}"
    codes = codes_meeting(condition, schema)
    if isinstance(condition, Blank):
        has_amounts, ends = condition.negated, []
    else:
        has_amounts, ends = condition.has_amounts, _ends(condition, spec)
    if not has_amounts:
        listed = [*map(exact, codes), *["blank"] * condition.blank]
        return f"{name} is {either(listed) or 'nothing'}"
    if not ends:
        others = [exact(code) for code in spec.special if code not in codes]
        return f"{name} is not {either(others + ['blank'] * (not condition.blank)) or 'nothing'}"
    before = [f"{value} {sign.replace('>', '<')}" for sign, value in ends[:-1]]
    or_codes = "".join(f", or {exact(code)}" for code in codes)
    return " ".join([*before, name, *ends[-1]]) + or_codes + or_blank


def _ends(interval: Interval, spec: ColumnSpec) -> list[tuple[str, str]]:
    text = partial(write_cut, spec=spec)
    return [(sign, text(end)) for sign, end in signed_ends(interval, text)]


def write_cut(value: float, spec: ColumnSpec) -> str:
    if spec.kind != "date":
        return exact(value)
    text = date_text(value, spec.clock)
    return text if _value(text, spec) == value else f"{exact(value)} days"


def _is_plain_level(level: str, spec: ColumnSpec) -> bool:
    if not (_PLAIN_LEVEL.fullmatch(level) and level.isprintable()) or level.lower() in _KEYWORDS:
        return False
    # Beside a level "a or b", a bare a could be read as the start of it.
    starts = tuple(level + joint for joint in (" or", ",", " and", " to", ")"))
    return not any(other.startswith(starts) for other in spec.levels)


def _quoted(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in escaped)


def _unquoted(quoted: str) -> str:
    try:
        return str(json.loads(quoted)) if quoted.startswith('"') else quoted[1:-1]
    except ValueError:
        raise PlainfitError(f"in {quoted}, write each backslash twice") from None


def _usable(name: str, schema: Schema) -> ColumnSpec:
    if name == schema.target.name:
        raise PlainfitError(f'"{name}" is the target, which no condition can ask about')
    if reason := schema[name].set_aside:
        raise PlainfitError(f'the column "{name}" is set aside ({reason}). Use it with --keep')
    return schema[name]


class _Reader:
    """Takes conditions off the front of a text."""

    def __init__(self, text: str, schema: Schema) -> None:
        self.rest, self._schema = text, schema

    def take(self, pattern: str) -> str:
        """Remove and return what matches at the front, or return nothing."""
        found = re.match(pattern, self.rest, re.IGNORECASE)
        if not found:
            return ""
        self.rest = self.rest[found.end() :].lstrip()
        return found[0]

    def expected(self, what: str) -> PlainfitError:
        found = f'"{self.rest[:40]}"' if self.rest else "nothing more"
        return PlainfitError(f"expected {what}, but found {found}")

    def condition(self) -> Condition:
        is_bracketed = not self._known_name() and self.take(r"\(")
        condition = self._unbracketed()
        if is_bracketed and not self.take(r"\)"):
            raise self.expected("a closing bracket")
        return condition

    def _unbracketed(self) -> Condition:
        low = "" if self._known_name() else self.take(rf"(?:{_VALUE})(?=\s*[<≤])")
        low_sign = self._sign().replace("<", ">") if low else ""
        spec = self._column()
        if not low and self.take(rf"is{_WORD_ENDS}" + "|==?" * (spec.kind == "category")):
            negated = not self._known_level(spec) and bool(self.take(rf"not{_WORD_ENDS}"))
            return (
                self._levels(spec, negated)
                if spec.kind == "category"
                else self._values(spec, negated)
            )
        if spec.kind == "category":
            example = f"{spec.name} is {' or '.join(spec.levels[:2])}"
            raise PlainfitError(f'"{spec.name}" is a category, so write its levels: {example}')
        ends = [(low_sign, _value(low, spec))] if low else []
        if sign := self._sign():
            ends.append((sign, self._value(spec)))
        if not ends or (len(ends) == 2 and sign[0] != "<"):
            raise PlainfitError(f'write a cut of "{spec.name}" as in x <= 5, x > 5 or 1 < x <= 5')
        if sign == "=" and ends[0][1] in spec.special:
            return self._with_extras(spec, 0.0, 0.0, [ends[0][1]])
        return self._range(spec, ends)

    def _sign(self) -> str:
        sign = self.take(_SIGN)
        return _SPELT.get(sign, sign)

    def _known_name(self) -> str:
        return _longest_at_front(
            self.rest, (s.name for s in self._schema.columns), rf"\s*(?:{_SIGN})|\s+is\s"
        )

    def _column(self) -> ColumnSpec:
        names = self._schema.names
        if name := self._text():
            name = find(name, names)
        elif name := self._known_name():
            self.take(re.escape(name))
        elif name := self.take(rf".+?(?=\s*(?:{_SIGN})|\s+is\s|\s*$)"):
            name = find(name, names)
        else:
            raise self.expected("a condition")
        return _usable(name, self._schema)

    def _text(self) -> str:
        """Take a text in quotes, if one is next."""
        return _unquoted(self.take(_QUOTED))

    def _value(self, spec: ColumnSpec) -> float:
        if re.match(r"[-+]?[0-9]+,[0-9]", self.rest):
            raise PlainfitError("write a number with a decimal point and no commas, as in 1234.5")
        if not (text := self.take(rf"(?:{_VALUE}){_WORD_ENDS}")):
            raise self.expected("a date such as 2024-03-01" if spec.kind == "date" else "a number")
        return _value(text, spec)

    def _range(self, spec: ColumnSpec, ends: list[tuple[str, float]]) -> Condition:
        low = high = None
        includes_low = False
        for sign, value in ends:
            if sign[0] != "<":
                low, includes_low = value, sign != ">"
            if sign[0] != ">":
                high = nextafter(value, -inf) if sign == "<" else value
        if not Interval(spec.name, low, high, includes_low=includes_low).has_amounts:
            raise PlainfitError("no value lies in that range")
        return self._with_extras(spec, low, high, [], includes_low)

    def _with_extras(
        self,
        spec: ColumnSpec,
        low: float | None,
        high: float | None,
        codes: list[float],
        includes_low: bool = False,
    ) -> Interval:
        """Return a range with the codes and the blank that follow it, each after an "or"."""
        blank = False
        while self.take(_OR):
            if self.take(rf"blank{_WORD_ENDS}"):
                blank = True
            elif not spec.special:
                raise self.expected('"blank" after "or"')
            else:
                codes.append(self._code(spec))
        return _interval(spec, low, high, blank, codes, includes_low)

    def _code(self, spec: ColumnSpec) -> float:
        if (code := self._value(spec)) not in spec.special:
            raise PlainfitError(f'{exact(code)} is not among the --special codes of "{spec.name}"')
        return code

    def _values(self, spec: ColumnSpec, negated: bool) -> Condition:
        """Read what follows "is" for a number: blank, special codes, a flag's side or one value."""
        codes, blank = [], False
        if self.take(rf"blank{_WORD_ENDS}"):
            blank = True
        elif not self.take(rf"nothing{_WORD_ENDS}"):
            value = self._value(spec)
            if value in spec.special:
                codes.append(value)
            elif negated:
                raise PlainfitError(
                    f'write a range of "{spec.name}" with <= or >, not with "is not"'
                )
            else:
                is_side = self.take(r"\(or (?:less|above 0)\)") or (spec.flag and value in (0, 1))
                end = (">" if value else "<=", 0.0) if is_side else ("=", value)
                return self._range(spec, [end])
        before, listed = self.rest, self._with_extras(spec, 0.0, 0.0, codes)
        adds_blank = negated and re.search(r",\s*or\s+blank", before.removesuffix(self.rest))
        codes, blank = (
            codes_meeting(listed, self._schema),
            blank or (listed.blank and not adds_blank),
        )
        if blank and len(codes) == len(spec.special):
            return Blank(spec.name, negated)
        if negated:
            return _interval(spec, None, None, not blank, set(spec.special) - set(codes))
        return _interval(spec, 0.0, 0.0, blank, codes)

    def _known_level(self, spec: ColumnSpec) -> str:
        """Return the level of several words, if any, that is next without its quotes."""
        several = (level for level in spec.levels if " " in level and level[0] not in '"“')
        found = _longest_at_front(self.rest, several, _END)
        return "" if found.removeprefix("not ") in {"blank", *spec.levels} - {found} else found

    def _levels(self, spec: ColumnSpec, negated: bool) -> Condition:
        levels: list[str] = []
        lists_blank = adds_blank = False
        joint = ""
        while True:
            if not self._known_level(spec) and self.take(rf"blank{_WORD_ENDS}"):
                # "not a, or blank" takes a blank, and "not a or blank" does not.
                adds_blank, lists_blank = ("," in joint), ("," not in joint)
            elif joint or not self.take(rf"nothing{_WORD_ENDS}"):
                levels += self._run_of_levels(spec)
            if not (joint := self.take(_OR)):
                break
        if lists_blank and not levels:
            return Blank(spec.name, negated)
        blank = adds_blank or (lists_blank and not negated)
        return Among(spec.name, tuple(dict.fromkeys(levels)), blank, negated)

    def _run_of_levels(self, spec: ColumnSpec) -> Sequence[str]:
        first = self._level(spec)
        if not self.take(r"to\s"):
            return [first]
        if not spec.ordered:
            raise PlainfitError(f'"to" needs the levels of "{spec.name}" in an order. Give --order')
        low, high = sorted(map(spec.levels.index, (first, self._level(spec))))
        return spec.levels[low : high + 1]

    def _level(self, spec: ColumnSpec) -> str:
        if known := self._known_level(spec):
            self.take(re.escape(known))
        level = known or self._text() or self.take(r'[^\s,"()]+')
        if not level:
            raise self.expected(f'a level of "{spec.name}"')
        if level not in spec.levels:
            raise not_found("level", level, spec.levels)
        return level


def _interval(
    spec: ColumnSpec,
    low: float | None,
    high: float | None,
    blank: bool,
    codes: Iterable[float],
    includes_low: bool = False,
) -> Interval:
    meeting = set(codes)
    apart = tuple(index for index, code in enumerate(spec.special) if (code in meeting) != blank)
    return Interval(spec.name, low, high, blank, includes_low, apart)


def _value(text: str, spec: ColumnSpec) -> float:
    clock, is_date = re.fullmatch(_CLOCK, text), re.fullmatch(_DATE, text)
    found = "date" if is_date else "time" if clock else "number"
    needed = "time" if spec.clock else spec.kind
    if found != needed and not (spec.kind == "date" and text.endswith(" days")):
        example = {"date": "2024-03-01", "time": "13:40", "number": "12.5"}[needed]
        raise PlainfitError(f'"{spec.name}" is a {needed}, so write a value such as {example}')
    try:
        if clock:
            days, hours, minutes, seconds = (float(part or 0) for part in clock.groups()[1:])
            span = timedelta(days, hours=hours, minutes=minutes, seconds=seconds)
            value = clock_days(-span if clock[1] else span)
        elif is_date:
            value = to_days(datetime.fromisoformat(text))
        else:
            value = float(text.removesuffix(" days"))
    except ValueError:
        value = inf
    if not isfinite(value):
        raise PlainfitError(f"{text} is no possible {spec.kind}")
    return value + 0.0


def _longest_at_front(text: str, choices: Iterable[str], followed_by: str) -> str:
    ending = re.compile(followed_by)
    fitting = (each for each in choices if text.startswith(each) and ending.match(text, len(each)))
    return "" if text.startswith('"') else max(fitting, key=len, default="")
