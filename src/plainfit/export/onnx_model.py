"""A plan as an ONNX graph over raw text and double columns.

ONNX's own tree operators take one numeric matrix and cannot mix branches. This graph instead tests
every segment at once, a column at a time, on arrays of [rows, segments].
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial, reduce
from itertools import groupby
from math import inf, nextafter
from operator import itemgetter
from typing import Any

import numpy as np

from plainfit.errors import PlainfitError, missing_extra
from plainfit.export import columns
from plainfit.export.columns import output_names, signature
from plainfit.models.conditions import Blank, Condition, Interval
from plainfit.models.decisions import TIE
from plainfit.models.plan import (
    SHARED,
    Cell,
    Clip,
    Exp,
    Formula,
    Max,
    Plan,
    Product,
    Raised,
    Sum,
    When,
)
from plainfit.table.columns import BLANK, CategoryColumn, table_of
from plainfit.table.expressions import Expression, Result, Value, compiled, operands_of
from plainfit.table.schema import ColumnSpec

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError:
    raise missing_extra("onnx", "Export to ONNX") from None

_OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "ln": "Log", "if": "Where"}
_OPSET = 20
_IR_VERSION = 9
_PADDING = "[\\t\\n\\r \u00a0\u3000]*"
_SPECIAL = re.compile(r"[\x00-\x1f$()*+.?\[\\\]^{|}]")
_LONGEST_PATTERN = 20_000
"""In bytes, well within the memory that RE2 allows a pattern."""


def onnx_model(plan: Plan, unseen: str = "answer") -> bytes:
    # A graph learns the number of rows from its inputs, so even a constant model needs one.
    inputs = plan.inputs or plan.schema.columns[:1] or (ColumnSpec("rows", "number"),)
    graph = _Graph(inputs)
    _Scoring(plan, graph, unseen).add_outputs()
    return graph.serialized(signature(plan))


class _Graph:
    """A value is a name. Arrays given instead of a name become constants."""

    def __init__(self, inputs: Sequence[ColumnSpec]) -> None:
        self.inputs = inputs
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._outputs: list[Any] = []
        self._prefix = "_"
        while any(spec.name.startswith(self._prefix) for spec in inputs):
            self._prefix += "_"

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = f"{self._prefix}{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def output(self, name: str, value: str, dtype: Any, *widths: int) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_declared(name, dtype, *widths))

    def serialized(self, about: str) -> bytes:
        inputs = [_declared(s.name, object if s.kind == "category" else float) for s in self.inputs]
        model = helper.make_model(
            helper.make_graph(self._nodes, "plainfit", inputs, self._outputs, self._constants),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="plainfit",
            doc_string=about,
        )
        return bytes(model.SerializeToString())

    def _constant(self, values: Any) -> str:
        name = f"{self._prefix}constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name


def _declared(name: str, dtype: Any, *widths: int) -> Any:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, ["rows", *widths])


class _Scoring:
    def __init__(self, plan: Plan, graph: _Graph, unseen: str) -> None:
        self._plan, self._op, self._unseen = plan, graph, unseen
        self._numbers, self._codes = cache(self._read_numbers), cache(self._read_codes)
        self._formula, self._is_unseen = cache(self._add_formula), cache(self._find_unseen)
        self._zeros = graph(
            "ConstantOfShape",
            graph("Shape", graph.inputs[0].name),
            value=numpy_helper.from_array(np.zeros(1)),
        )

    def add_outputs(self) -> None:
        plan, op, names = self._plan, self._op, output_names(self._plan.schema)
        met = self._met([segment.conditions for segment in plan.segments])
        first = self._first(met)
        leaf = op("Gather", [segment.leaf for segment in plan.segments], first)
        if plan.classes:
            probabilities = self._probabilities(met, first)
            labels = _labels(plan.classes)[plan.preferred]
            answers = op("Gather", labels, self._decision(probabilities))
            self._output(names.prediction, answers, labels.dtype)
            self._output(names.all_probabilities, probabilities, float, len(labels))
        else:
            numbers = self._chosen([segment.formula for segment in plan.segments], first)
            self._output(names.prediction, op("Squeeze", numbers, [1]), float)
        if plan.mixes:
            count = op("ReduceSum", op("Cast", met, to=TensorProto.INT64), [1], keepdims=0)
            leaf = op("Where", op("Equal", count, 1), leaf, SHARED)
        self._output(names.leaf, leaf, np.int64)
        if plan.points is not None:
            self._output(names.points, op("Squeeze", self._per_row(plan.points), [1]), float)

    def _output(self, name: str, value: str, dtype: Any, *widths: int) -> None:
        """Add an output. For a row that gets no answer it is empty text, NaN, or the leaf -1."""
        op = self._op
        if new := self._is_unseen():
            new = op("Unsqueeze", new, [1]) if widths else new
            blank = np.array("", dtype=object) if np.dtype(dtype) == object else np.array(np.nan)
            if name == output_names(self._plan.schema).leaf:
                blank = np.array(-1)
            elif blank.dtype != dtype:  # a whole number or a boolean has no blank
                value, dtype = op("Cast", value, to=TensorProto.DOUBLE), float
            value = op("Where", new, blank, value)
        op.output(name, value, dtype, *widths)

    def _find_unseen(self) -> str:
        """[rows]: whether a row has an unseen cell, if that is asked."""
        op = self._op
        if not (conditions := columns.unseen_tests(self._plan, self._unseen)):
            return ""
        if self._unseen == "error":
            raise PlainfitError(
                "An ONNX graph cannot raise an error of its own. Use --unseen blank, and look for "
                "the leaf -1."
            )
        tests = (self._meets(each.column, [each]) for each in conditions)
        return op("Squeeze", reduce(partial(op, "Or"), tests), [1])

    def _first(self, marks: str) -> str:
        return self._op("ArgMax", self._op("Cast", marks, to=TensorProto.INT32), axis=1, keepdims=0)

    def _probabilities(self, met: str, first: str) -> str:
        plan, op = self._plan, self._op
        if plan.has_scores:
            by_class = zip(*(segment.scores for segment in plan.segments), strict=True)
            scores = op("Concat", *(self._chosen(each, first) for each in by_class), axis=1)
            return op("Softmax", scores, axis=1)
        if not plan.mixes:
            return op("Gather", plan.probabilities, first)
        totals = op("MatMul", self._shares(met), plan.probabilities)
        return op("Div", totals, np.full(len(plan.classes), float(plan.voters)))

    def _decision(self, probabilities: str) -> str:
        op = self._op
        worth = op("MatMul", probabilities, self._plan.worth[:, self._plan.preferred])
        return self._first(op("GreaterOrEqual", worth, op("Sub", op("ReduceMax", worth, [1]), TIE)))

    def _chosen(self, formulas: Sequence[Formula], first: str) -> str:
        """[rows, 1]: of a formula for each segment, the value of that of the row's segment."""
        op = self._op
        indices = op("Unsqueeze", first, [1])
        if all(isinstance(formula, float) for formula in formulas):
            return op("Gather", formulas, indices)
        values = op("Concat", *map(self._per_row, formulas), axis=1)
        return op("GatherElements", values, indices, axis=1)

    def _per_row(self, formula: Formula) -> str:
        """[rows, 1], even of a constant."""
        return self._op("Add", self._formula(formula), self._op("Unsqueeze", self._zeros, [1]))

    def _shares(self, met: str) -> str:
        op, segments = self._op, self._plan.segments
        shares = op("Cast", met, to=TensorProto.DOUBLE)
        for name in dict.fromkeys(name for segment in segments for name in segment.blank_shares):
            if_blank = [segment.blank_shares.get(name, 1.0) for segment in segments]
            shares = op("Mul", shares, op("Where", self._meets(name, [Blank(name)]), if_blank, 1.0))
        return shares

    def _add_formula(self, formula: Formula) -> str:
        """[rows, 1], or a constant."""
        op = self._op
        match formula:
            case Cell(name, fill):
                return op(
                    "Where", op("IsNaN", self._numbers(name)), float(fill), self._numbers(name)
                )
            case When(condition, then, otherwise):
                met = self._meets(condition.column, [condition])
                return op("Where", met, float(then), float(otherwise))
            case Exp(inner):
                return op("Exp", self._formula(inner))
            case Sum(parts):
                return reduce(partial(op, "Add"), map(self._formula, parts))
            case Product(parts):
                return reduce(partial(op, "Mul"), map(self._formula, parts))
            case Max(parts):
                return op("Max", *map(self._formula, parts))
            case Raised(base, power):
                return self._formula(Product((base,) * power))
            case Clip(inner, low, high):
                raised = op("Max", self._formula(inner), -inf if low is None else float(low))
                return op("Min", raised, inf if high is None else float(high))
        return op("Identity", float(formula))

    def _met(self, conjunctions: Sequence[Sequence[Condition]]) -> str:
        """[rows, conjunctions]: whether each row meets all the conditions of each."""
        op = self._op
        by_column: dict[str, list[Condition | None]] = {}
        for index, conditions in enumerate(conjunctions):
            for condition in conditions:
                by_column.setdefault(condition.column, [None] * len(conjunctions))[index] = (
                    condition
                )
        tests = [self._meets(name, conditions) for name, conditions in by_column.items()]
        if not tests:
            return op("Equal", op("Unsqueeze", self._zeros, [1]), np.zeros(len(conjunctions)))
        return reduce(partial(op, "And"), tests)

    def _meets(self, name: str, conditions: Sequence[Condition | None]) -> str:
        """[rows, conditions], for conditions on one column. Every row meets None."""
        op, spec = self._op, self._plan.schema[name]
        if spec.kind == "category":
            return op("Gather", _by_level(spec, conditions), self._codes(name))
        numbers = self._numbers(name)
        lows, highs = np.array([_closed_range(condition) for condition in conditions]).T
        inside = op("And", op("GreaterOrEqual", numbers, lows), op("LessOrEqual", numbers, highs))
        blanks = [condition is None or condition.blank for condition in conditions]
        met = op("Or", inside, op("And", op("IsNaN", numbers), blanks))
        for index, code in enumerate(spec.special):
            apart = [isinstance(each, Interval) and index in each.apart for each in conditions]
            is_code = op("Equal", op("Unsqueeze", name, [1]), code)
            met = op("Xor", met, op("And", is_code, apart))
        return met

    def _read_numbers(self, name: str) -> str:
        op, spec = self._op, self._plan.schema[name]
        if spec.expression is not None:
            return self._derived(spec.expression)
        numbers = op("Unsqueeze", name, [1])
        for marker in (*columns.blank_numbers(spec, self._plan.schema), *spec.special):
            numbers = op("Where", op("Equal", numbers, marker), np.nan, numbers)
        return numbers

    def _derived(self, expression: Expression) -> str:
        op = self._op
        known: dict[Value, str] = {name: self._numbers(name) for name in operands_of(expression)}
        for index, (operation, operands) in enumerate(compiled(expression)):
            values = [known.get(each, each) for each in operands]
            if operation == "if":
                values[:2] = [op("LessOrEqual", *values[:2])]
            known[Result(index)] = last = op(_OPERATORS.get(operation, operation.title()), *values)
        return last

    def _read_codes(self, name: str) -> str:
        """The levels' indices, then one for any other text, then one for a blank."""
        op, spec = self._op, self._plan.schema[name]
        indices = {level: index for index, level in enumerate(spec.levels)}
        codes = dict.fromkeys(columns.blank_texts(self._plan.schema), len(indices) + 1)
        codes |= {text: indices[level] for text, level in columns.spellings(spec).items()}
        # ONNX has no trimming that its runtimes agree on. So patterns, which allow for padding,
        # each give one bit of the code, flipped so that text which meets none is another level.
        other, code = len(indices), op("Cast", self._zeros, to=TensorProto.INT64)
        for bit in (1 << shift for shift in range((other + 1).bit_length())):
            texts = [text for text, own in codes.items() if (own ^ other) & bit]
            tests = [op("RegexFullMatch", name, pattern=each) for each in _patterns(texts)]
            if tests:
                code = op("Add", code, op("Where", reduce(partial(op, "Or"), tests), bit, 0))
        return op("BitwiseXor", code, other)


def _patterns(texts: Sequence[str]) -> Iterator[str]:
    """Yield patterns, in what RE2 and Python's `re` share, that match these texts when padded."""
    escaped = [_SPECIAL.sub(lambda found: f"\\x{ord(found[0]):02x}", text) for text in texts]
    ends = np.cumsum([len(text.encode()) + 1 for text in escaped]) // _LONGEST_PATTERN
    for _, group in groupby(zip(ends, escaped, strict=True), itemgetter(0)):
        yield f"{_PADDING}(?:{'|'.join(text for _, text in group)}){_PADDING}"


def _by_level(spec: ColumnSpec, conditions: Sequence[Condition | None]) -> Any:
    """[codes, conditions]: whether each level, an unseen one and a blank meet each condition."""
    codes = np.array([*range(len(spec.levels) + 1), BLANK], dtype=np.int32)
    column = CategoryColumn(spec.name, codes, (*spec.levels, columns.unseen_level(spec)))
    table, always = table_of(column), np.ones(len(codes), dtype=np.bool_)
    return np.column_stack([each.covers(table) if each else always for each in conditions])


def _closed_range(condition: Condition | None) -> tuple[float, float]:
    """The lowest and highest number that meet a condition."""
    if not isinstance(condition, Interval):
        return (-inf, inf) if condition is None or condition.negated else (inf, -inf)
    low = condition.open_low
    return (
        -inf if low is None else nextafter(low, inf),
        inf if condition.high is None else float(condition.high),
    )


def _labels(classes: Sequence[Any]) -> Any:
    if isinstance(classes[0], str):
        return np.array(classes, dtype=object)
    if any(isinstance(label, int) and abs(label) >= 2**63 for label in classes):
        raise PlainfitError("A class is too large for ONNX's 64-bit integers. Make it text.")
    return np.array(classes)
