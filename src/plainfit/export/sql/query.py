"""The SELECT: the model's columns first, then all of the table's own.

It is worked out in steps, so that no cell is cleaned and no sum written twice. Where the database
allows, a step's values are kept apart from the table's columns, which may have the same names.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias, TypeVar

import numpy as np

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError, listing
from plainfit.export.columns import (
    as_word,
    coded_columns,
    free_names,
    output_names,
    reason_names,
    signature,
    unseen_tests,
)
from plainfit.export.options import DEFAULT_DIALECT, DEFAULT_TABLE, ExportOptions
from plainfit.export.sql.dialects import SqlDialect
from plainfit.export.sql.expressions import (
    ALIAS,
    KEPT_BREAK,
    SqlWriter,
    Syntax,
    among,
    chain,
    choice,
    clean_level,
    clean_number,
    indented,
    table_named,
    total,
)
from plainfit.models.conditions import Among, Condition
from plainfit.models.decisions import TIE
from plainfit.models.plan import SHARED, Plan, Product, ReasonCode, Segment
from plainfit.models.reasons import NOTHING, tie_order
from plainfit.table.schema import ColumnSpec

_Value = TypeVar("_Value")
_Step: TypeAlias = dict[str, str]
"""The SQL of each value, by its name."""

_CLEANED = "c"
_MOST_MENTIONS = 1_000
_WIDEST_GAP = 500.0
"""Between two scores. PostgreSQL and MySQL stop with an error where EXP leaves a double's range."""


def query(plan: Plan, options: ExportOptions) -> str:
    """Return the SQL. For `reasons`, the plan must have its reason codes."""
    sql = Syntax(options.get("dialect", DEFAULT_DIALECT), options.get("unquoted", False))
    _refuse_misfits(plan, sql.dialect, options)
    unseen = unseen_tests(plan, options.get("unseen", "answer"))
    select = _Select(plan, sql, unseen, refuses=options.get("unseen") == "error")
    outputs = _Outputs(plan, sql, select)
    outputs.add_answers(options.get("proba", False), options.get("leaf", False))
    if "reasons" in options:
        outputs.add_reasons(options["reasons"])
    body = select.written(options.get("table", DEFAULT_TABLE))
    about = "\n-- The prediction is a rate: multiply it by the exposure."
    about = signature(plan) + about * bool(plan.schema.target.exposure)
    text = f"-- {about}\n{body}\n".replace(KEPT_BREAK, "\n")
    if (longest := sql.dialect.longest_query) and (size := len(text.encode())) > longest:
        raise PlainfitError(
            f"This query has {size:,} bytes, and {sql.dialect.title} takes at most {longest:,} "
            "(1 MB). Fit a smaller model, or export another format."
        )
    return text


def _refuse_misfits(plan: Plan, dialect: SqlDialect, options: ExportOptions) -> None:
    if options.get("proba") and not plan.classes:
        raise PlainfitError("This model predicts a number, not a class. Leave out --proba.")
    if options.get("unquoted") and not dialect.folds:
        raise PlainfitError(
            f"{dialect.title} finds a column whether its name was quoted or not. "
            "Leave out --unquoted."
        )
    counts = Counter(spec.name.lower() for spec in plan.schema.columns)
    twins = [spec.name for spec in plan.inputs if counts[spec.name.lower()] > 1]
    if twins and (options.get("unquoted") or not dialect.folds):
        raise PlainfitError(
            f"{dialect.title} cannot tell {listing(twins)} from a column whose name differs only "
            "in letter case. Rename one and fit again."
        )


class _Select:
    """Collects the steps of a query, after one that cleans the cells, and writes them out."""

    def __init__(self, plan: Plan, sql: Syntax, unseen: Sequence[Condition], refuses: bool) -> None:
        self._plan, self._sql, self._style = plan, sql, sql.dialect.steps_in
        self._conditions = [*plan.conditions, *unseen]
        # SQLite renames a subquery's column that is called true or false.
        self._taken = ["true", "false", *(spec.name for spec in plan.schema.columns)]
        keys = [(spec.name, False) for spec in plan.columns]
        keys += [(name, True) for name in coded_columns(self._conditions)]
        ends = ("_clean" * (self._style == "cte"), "_code")
        words = (as_word(name) + ends[coded] for name, coded in keys)
        names = free_names(words, self._taken if self._style == "cte" else self._taken[:2])
        self._cells = dict(zip(keys, map(sql.quoted, names), strict=True))
        self._taken += names
        self.write = SqlWriter(plan.schema, sql, self._cell)
        self._derived: list[_Step] = []
        self._step_of: dict[str, int] = {}
        """For each derived value, the number of its step, from 1."""
        for spec in plan.derived:
            self._derive(spec)
        self._is_seen = self._seen_test(unseen, refuses)
        self._steps: list[_Step] = []
        self._outputs: list[str] = []
        self._held: dict[str, str] = {}

    def add(self, outputs: _Step, step: int | None = None) -> None:
        """Add output columns to a step, by default a new one. Only the first can read cells."""
        step = len(self._steps) if step is None else step
        if self._is_seen:  # a later step knows an unseen row by the NULL that the first gave it
            test = f"{self.value(self._outputs[0])} IS NOT NULL" if step else self._is_seen
            outputs = {name: choice([(test, value)]) for name, value in outputs.items()}
        self._steps += [{}] * (step == len(self._steps))
        self._steps[step] = self._steps[step] | outputs
        self._outputs += outputs

    def keep(self, word: str, value: str) -> str:
        """Add a value that is no output to the first step, and return how to refer to it."""
        name = self._free(word)
        self._steps[0][name] = value
        return self.value(name)

    @property
    def last_step(self) -> int:
        return len(self._steps) - 1

    def value(self, name: str) -> str:
        """Return how a later step refers to a value of an earlier one."""
        if self._style != "lateral":
            return f"{ALIAS}.{self._alias(name)}"
        number = next(number for number, step in enumerate(self._steps, 1) if name in step)
        return f"s{number}.{self._alias(name)}"

    def written(self, table_name: str) -> str:
        sql, dialect = self._sql, self._sql.dialect
        table, cells = table_named(table_name, sql.name), self._cleaned()
        *earlier, last = self._steps
        derived = self._derived * (self._style != "subquery")
        if self._style == "subquery":  # without EXCLUDE, each value cleans the cells that it reads
            earlier, last, cells = *self._with_subqueries(cells), {}
        else:
            shown = (name for step in reversed(earlier) for name in step if name in self._outputs)
            last = last | {name: self.value(name) for name in shown}
        named = ({self._alias(name): v for name, v in step.items()} for step in earlier)
        steps = [cells, *derived, *named]
        outputs = {sql.quoted(name): value for name, value in last.items()}
        source, own = sql.table(table), f"{ALIAS}.*"

        if self._style == "lateral":
            lines = [_select(outputs, own), f"FROM {source} AS {ALIAS}"]
            aliases = (_CLEANED, *_numbered("d", derived), *_numbered("s", earlier))
            for alias, step in zip(aliases, steps, strict=True):
                row = _select(step)
                if dialect.materializes:
                    row += _read_once(row, aliases[: aliases.index(alias)]) + "\nOFFSET 0"
                lines += [f"{dialect.join} (\n{indented(row)}\n) AS {alias}"] * bool(step)
            return "\n".join(lines)

        ctes, hidden = [], [name for step in steps for name in step if dialect.excludes]
        titles = ["cleaned", *["derived"] * len(derived), *["scored"] * len(earlier)]
        aliases = tuple(free_names(titles, [table.name]))
        for alias, step in zip(aliases, steps, strict=True):
            if step:
                rows = indented(f"{_select(step, own)}\nFROM {source} AS {ALIAS}")
                ctes.append(f"{alias} AS {'MATERIALIZED ' * dialect.materializes}(\n{rows}\n)")
                source = alias
        own += f" {dialect.excludes} ({', '.join(hidden)})" * bool(hidden)
        start = f"WITH {', '.join(ctes)}\n" * bool(ctes)
        return f"{start}{_select(outputs, own)}\nFROM {source} AS {ALIAS}"

    def _cell(self, name: str, /, *, coded: bool = False) -> str:
        return self._qualified(self._cells[name, coded])

    def _qualified(self, alias: str) -> str:
        if self._style == "lateral" and alias in self._step_of:
            return f"d{self._step_of[alias]}.{alias}"
        return f"{ALIAS if self._style == 'cte' else _CLEANED}.{alias}"

    def _derive(self, spec: ColumnSpec) -> None:
        """Work out a derived column in the steps that follow the cleaning, which all share."""
        numbers = itertools.count(1)

        def held(value: str, alias: str = "") -> str:
            number = next(numbers)
            alias = alias or self._sql.quoted(self._free(f"{as_word(spec.name)}_{number}"))
            self._derived += [{}] * (number > len(self._derived))
            self._derived[number - 1][alias], self._step_of[alias] = value, number
            return self._qualified(alias)

        held(self.write.derived(spec, held), self._cells[spec.name, False])

    def _free(self, word: str) -> str:
        [name] = free_names([word], self._taken)
        self._taken.append(name)
        return name

    def _alias(self, name: str) -> str:
        """Return a value's name in its step. In a CTE, that of an output could be ambiguous."""
        if name not in self._held:
            is_renamed = self._style == "cte" and name in self._outputs
            self._held[name] = self._sql.quoted(self._free(f"{name}_step") if is_renamed else name)
        return self._held[name]

    def _seen_test(self, unseen: Sequence[Condition], refuses: bool) -> str:
        """Return the test that a row has no unseen cell. If it `refuses`, the test fails there."""
        sql, cases = self._sql, []
        for condition in unseen:
            # The message reads the cell, or a database might work it out, and fail, in advance.
            cell = sql.on_cell(sql.dialect.string, self._cell(condition.column))
            start = sql.text(f"Never seen in {condition.column}: ")
            message = sql.joined([start, f"COALESCE({cell}, {sql.text('a blank')})"])
            result = sql.dialect.failure.format(message) if refuses else "1"
            cases.append((self.write.all_of([condition]), result))
        return f"{choice(cases)} IS NULL" if cases else ""

    def _cleaned(self) -> _Step:
        schema, cells = self._plan.schema, {}
        asked: dict[str, set[str]] = {spec.name: set() for spec in self._plan.inputs}
        for condition in self._conditions:
            if isinstance(condition, Among):
                asked[condition.column].update(condition.levels)
        for (name, coded), alias in self._cells.items():
            if (spec := schema[name]).operands:
                continue
            if spec.kind == "category":
                wanted = dict.fromkeys(level for level in spec.levels if level in asked[name])
                cells[alias] = clean_level(spec, schema, wanted, self._sql)
            else:
                cells[alias] = clean_number(spec, schema, () if coded else spec.special, self._sql)
        return cells

    def _with_subqueries(self, cells: _Step) -> tuple[list[_Step], _Step]:
        def reading(value: str) -> str:
            steps, wanted = list[_Step](), value
            for step in reversed([cells, *self._derived]):
                own = {n: cell for n, cell in step.items() if f"{_CLEANED}.{n}" in wanted}
                steps, wanted = [own] * bool(own) + steps, " ".join([wanted, *own.values()])
            if len(steps) > 1:
                return f"(\n{indented(_chained(steps, value))}\n)"
            if not (own := next(iter(steps), {})):
                return value
            rows = f"SELECT\n{indented(value)}\nFROM (\n{indented(_select(own))}\n) AS {_CLEANED}"
            return f"(\n{indented(rows)}\n)"

        *earlier, last = {n: reading(v) for n, v in self._steps[0].items()}, *self._steps[1:]
        return earlier, last


def _chained(steps: Sequence[_Step], value: str) -> str:
    """Return a SELECT of one value. An OFFSET keeps SQLite from writing a step out at each use."""
    ctes = [_select(steps[0])]
    for number, step in enumerate(steps[1:], 1):
        source = f"FROM d{number} AS {_CLEANED} LIMIT 1 OFFSET 0"
        ctes.append(f"{_select(step, f'{_CLEANED}.*')}\n{source}")
    named = (f"d{number} AS (\n{indented(rows)}\n)" for number, rows in enumerate(ctes, 1))
    return f"WITH {', '.join(named)}\nSELECT\n{indented(value)}\nFROM d{len(ctes)} AS {_CLEANED}"


def _read_once(select: str, earlier: Sequence[str]) -> str:
    """Return a FROM that copies the earlier steps, if a lateral SELECT mentions them very often.

    PostgreSQL may cache such a SELECT with a key for each mention, and takes at most 1,664 keys.
    """
    mentions = {alias: select.count(f'{alias}."') for alias in earlier}
    if sum(mentions.values()) <= _MOST_MENTIONS:
        return ""
    copies = (f"(SELECT {alias}.* OFFSET 0) AS {alias}" for alias, n in mentions.items() if n)
    return f"\nFROM {', '.join(copies)}"


def _numbered(stem: str, steps: Sequence[_Step]) -> list[str]:
    return [f"{stem}{number}" for number in range(1, len(steps) + 1)]


def _select(step: _Step, *more: str) -> str:
    # New columns go first: where the table has one of the same name, a reader finds the first.
    columns = [*(f"{value} AS {name}" for name, value in step.items()), *more]
    return "SELECT\n" + indented(",\n".join(columns))


class _Outputs:
    """Adds a plan's answers and reasons to a query."""

    def __init__(self, plan: Plan, sql: Syntax, select: _Select) -> None:
        self._plan, self._sql, self._select, self._write = plan, sql, select, select.write
        self._names = output_names(plan.schema, sql.name)
        self._tests = [self._write.all_of(segment.conditions) for segment in plan.segments]

    def add_answers(self, probabilities: bool, leaf: bool) -> None:
        plan, names, sql, add = self._plan, self._names, self._sql, self._select.add
        extras = {} if plan.points is None else {names.points: self._write.formula(plan.points)}
        if leaf or (probabilities and not plan.decides_by_row):
            extras[names.leaf] = self._leaf()
        if leaf and plan.leaf_names:
            named = (sql.text(each.name) if each.name else "NULL" for each in plan.segments)
            extras[names.leaf_name] = self._first_met(named)
        if not plan.classes:
            numbers = (self._write.formula(segment.formula) for segment in plan.segments)
            add({names.prediction: sql.double(self._first_met(numbers)), **extras})
        elif plan.decides_by_row:
            if plan.mixes:
                add(self._mixed_probabilities() | extras)
            else:
                add((scores := self._scores()) | extras)
                add(self._softmax(scores))
            add({names.prediction: self._decision()})
        elif names.leaf not in extras:
            add({names.prediction: self._first_met(map(sql.label, plan.answers)), **extras})
        else:
            add(extras)
            answers = {names.prediction: self._by_leaf(plan.answers, sql.label)}
            for name, values in zip(names.probabilities, plan.probabilities.T, strict=True):
                if probabilities:
                    answers[name] = sql.double(self._by_leaf(values.tolist(), sql.number))
            add(answers)

    def add_reasons(self, count: int) -> None:
        """Add the reasons as models/reasons.py ranks them. A missing one is NULL."""
        plan, sql, select = self._plan, self._sql, self._select
        names, order = [*map(sql.name, reason_names(plan.schema, count))], tie_order(plan)
        codes = [{code.columns: code for code in segment.reasons} for segment in plan.segments]
        if all(isinstance(code.amount, float) for own in codes for code in own.values()):
            ranked = [_ranked([own[key] for key in order if key in own], count) for own in codes]
            by_rank = map(self._text, zip(*ranked, strict=True))
            select.add(dict(zip(names, by_rank, strict=True)), step=0)
            return
        amounts, texts = [], []
        for columns in order:
            word, found = as_word("_".join(columns))[:48], [own.get(columns) for own in codes]
            formulas = (self._write.formula(code.amount if code else 0.0) for code in found)
            amount = select.keep(f"against_{word}", sql.double(self._first_met(formulas)))
            text = select.keep(f"text_{word}", self._text(found))
            amounts.append(amount)
            texts.append(choice([(f"{amount} > {sql.number(NOTHING)}", text)]))
        reasons = {
            name: sql.dialect.nth(amounts, texts, skip) if skip < len(order) else self._text([])
            for skip, name in enumerate(names)
        }
        select.add(reasons, step=max(select.last_step, 1))

    def _text(self, codes: Sequence[ReasonCode | None]) -> str:
        """Return the words of each segment's code, if it has one."""

        def worded(code: ReasonCode) -> str:
            cases = [(self._write.all_of([c]), self._sql.text(text)) for c, text in code.cases]
            return choice(cases, self._sql.text(code.text))

        if not any(codes):  # a bare NULL would have no type
            return "NULLIF({0}, {0})".format(self._sql.text("-"))
        return self._first_met(worded(code) if code else "NULL" for code in codes)

    def _first_met(self, results: Iterable[str]) -> str:
        *others, last = results
        return choice(list(zip(self._tests[:-1], others, strict=True)), last)

    def _scores(self) -> _Step:
        """Return each class's score, unless it is always 0."""
        by_class = zip(*(segment.scores for segment in self._plan.segments), strict=True)
        pairs = list(zip(self._names.scores, by_class, strict=True))
        return {
            name: self._sql.double(self._first_met(map(self._write.formula, formulas)))
            for name, formulas in [pair for pair in pairs if any(pair[1])] or pairs[:1]
        }

    def _softmax(self, scores: _Step) -> _Step:
        values = {name: self._select.value(name) for name in scores}

        def odds(rival: str, own: str) -> str:
            terms = [sign + values[n] for sign, n in (("", rival), ("-", own)) if n in values]
            return f"EXP({self._write.clip(total(terms), -_WIDEST_GAP, _WIDEST_GAP)})"

        def probability(own: str) -> str:
            rivals = (odds(rival, own) for rival in self._names.scores if rival != own)
            return f"1 / ({total(['1', *rivals])})"

        pairs = zip(self._names.probabilities, self._names.scores, strict=True)
        return {name: probability(own) for name, own in pairs}

    def _leaf(self) -> str:
        if not self._plan.mixes:
            return self._first_met(str(segment.leaf) for segment in self._plan.segments)
        cases = [
            (self._write.all_of(segment.unshared), str(segment.leaf))
            for segment in self._plan.segments
            if segment.leaf != SHARED
        ]
        return choice(cases, str(SHARED))

    def _by_leaf(self, values: Sequence[_Value], written: Callable[[_Value], str]) -> str:
        leaves: dict[_Value, dict[str, None]] = {}
        for segment, value in zip(self._plan.segments, values, strict=True):
            leaves.setdefault(value, {})[str(segment.leaf)] = None
        *others, commonest = sorted(leaves, key=lambda value: len(leaves[value]))
        leaf = self._select.value(self._names.leaf)
        cases = [(among(leaf, [*leaves[value]]), written(value)) for value in others]
        return choice(cases, written(commonest))

    def _mixed_probabilities(self) -> _Step:
        plan, step = self._plan, {}
        for name, values in zip(self._names.probabilities, plan.probabilities.T, strict=True):
            cases = zip(plan.segments, self._tests, values.tolist(), strict=True)
            mixture = total([self._part(segment, test, v) for segment, test, v in cases if v])
            step[name] = self._sql.double(mixture) + f" / {plan.voters}" * (plan.voters > 1)
        return step

    def _part(self, segment: Segment, test: str, value: float) -> str:
        factors = (value, *segment.share_factors) if value != 1 else segment.share_factors
        amount = self._write.formula(Product(factors) if factors else value)
        return choice([(test, amount)], "0") if segment.conditions else amount

    def _decision(self) -> str:
        """Return the first class that no later one beats."""
        order = self._plan.preferred
        *others, last = (self._sql.label(self._plan.classes[index]) for index in order)
        worth, cases = self._plan.worth.T[order], []
        for index, label in enumerate(others):
            tests = [self._leads(worth[index] - rival) for rival in worth[index + 1 :]]
            cases.append((chain("AND", tests), label))
        return choice(cases, last)

    def _leads(self, weights: Floats) -> str:
        """Return whether a weighted sum of the probabilities is at least 0, give or take a tie."""
        terms = []
        for index in np.flatnonzero(weights):
            term, weight = self._select.value(self._names.probabilities[index]), weights[index]
            factor = f"{self._sql.number(abs(float(weight)))} * " if abs(weight) != 1 else ""
            terms.append(f"{'-' if weight < 0 else ''}{factor}{term}")
        return f"{total(terms)} >= {self._sql.number(-TIE)}"


def _ranked(codes: Sequence[ReasonCode], count: int) -> list[ReasonCode | None]:
    """Return the first so many of codes with constant amounts, and None for each that lacks."""
    amounts = np.array([code.amount for code in codes], dtype=np.float64)
    kept = [codes[i] for i in np.argsort(-amounts, kind="stable") if amounts[i] > NOTHING]
    return [*kept, *[None] * count][:count]
