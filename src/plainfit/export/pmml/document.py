"""The document: for each shape of plan, the PMML model that scoring engines know it by."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import count, groupby
from math import nan
from typing import cast
from xml.etree.ElementTree import Element, indent, tostring
from xml.sax.saxutils import unescape

from plainfit.errors import PlainfitError
from plainfit.export.columns import output_names, reason_names, signature, unseen_tests
from plainfit.export.pmml.expressions import (
    Fields,
    PmmlWriter,
    apply,
    compound,
    constant,
    data_type,
    element,
    field,
    joined,
    typed,
)
from plainfit.models.conditions import Condition, can_hold, complement, merged, without
from plainfit.models.decisions import TIE
from plainfit.models.plan import (
    Formula,
    Plan,
    Product,
    ReasonCode,
    Segment,
    Sum,
    When,
    columns_of,
    evaluate,
)
from plainfit.models.reasons import tie_order
from plainfit.models.unseen import column_of
from plainfit.options import Label
from plainfit.table.columns import Table
from plainfit.version import __version__

_Ranges = list[tuple[Condition, float]]

_REASONS = 4
_NAMESPACE = "http://www.dmg.org/PMML-4_4"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BROKEN_TEXT = re.compile(r"(?<=>)[^<]*[&\]][^<]*(?=</)")


def document(plan: Plan, unseen: str = "answer", reasons: int | None = None) -> str:
    """Return the XML. A scorecard gives so many `reasons`, from its plan's reason codes."""
    if len(plan.classes) == 1:  # PMML's regression needs two
        plan = replace(plan, segments=(Segment((), 1, (1.0,)),), mixes=False)
    root = _Document(plan, unseen, reasons or min(_REASONS, len(tie_order(plan)))).root()
    for each in root.iter():
        for text in filter(_NOT_XML.search, (each.text or "", *each.attrib.values())):
            raise PlainfitError(
                f"PMML cannot hold the control code in {text!r:.80}. Remove it from the table and "
                "fit again, or export python."
            )
    indent(root)
    body = tostring(root, "unicode").replace("\r", "&#13;")  # a parser would read it as \n
    body = _BROKEN_TEXT.sub(_in_one_piece, body)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _in_one_piece(found: re.Match[str]) -> str:
    """Return an element's text as CDATA. Of a text with an escape in it, pypmml keeps the end."""
    text = unescape(found[0])
    return found[0] if "]]>" in text or "&#13;" in text else f"<![CDATA[{text}]]>"


class _Document:
    def __init__(self, plan: Plan, unseen: str, reasons: int) -> None:
        self._plan, self._unseen = plan, unseen
        self._reasons = reason_names(plan.schema, reasons)
        self._names = names = output_names(plan.schema)
        outputs = (names.prediction, names.leaf, names.points, *names.probabilities, *self._reasons)
        self._fields = Fields(plan, outputs, unseen)
        self._write = PmmlWriter(plan.schema, self._fields.clean)
        self._term, self._terms = cache(self._add_term), count(1)
        self._is_card = plan.points is not None
        self._function = "classification" if plan.classes and not self._is_card else "regression"
        self._kind = data_type(plan.classes[0]) if plan.classes else "double"
        self._target = self._fields.free_name("score" if self._is_card else plan.schema.target.name)

    def root(self) -> Element:
        plan, model = self._plan, self._guarded(self._whole_model())
        classes = () if self._is_card else plan.classes
        target = element(
            "DataField",
            *(element("Value", value=label) for label in classes),
            name=self._target,
            optype="categorical" if classes else "continuous",
            dataType=self._kind if classes else "double",
        )
        release = element("Application", name="plainfit", version=__version__)
        return element(
            "PMML",
            element("Header", release, description=signature(plan)),
            element("DataDictionary", *self._fields.declared, target),
            element("TransformationDictionary", *self._fields.derived),
            model,
            xmlns=_NAMESPACE,
            version="4.4",
        )

    def _whole_model(self) -> Element:
        plan, names = self._plan, self._names
        if plan.points is not None:
            return self._scorecard(plan.points)
        if plan.decides_by_row:
            return self._decided()
        answer = self._output(names.prediction, "predictedValue", self._kind)
        if plan.classes or all(isinstance(each.formula, float) for each in plan.segments):
            leaf = self._output(names.leaf, "entityId", "string")
            runs = groupby(range(len(plan.segments)), lambda index: plan.segments[index].leaf)
            nodes = (self._node([*indices]) for _, indices in runs)
            return self._tree(nodes, [answer, *self._probabilities(names.probabilities), leaf])
        return self._first_met(
            lambda segment, outputs: self._regression([self._table(segment.formula)], outputs),
            [answer],
        )

    def _guarded(self, model: Element) -> Element:
        """Return the model so that it gives nothing for a row that it must not answer."""
        tests = self._fields.readable
        if self._unseen == "blank" or tests:
            unseen = unseen_tests(self._plan, self._unseen)
            tests = tests + [self._write.all_of(complement(each)) for each in unseen]
        return (
            self._segmented("selectFirst", [(compound("and", tests), model)], [])
            if tests
            else model
        )

    def _model(
        self,
        tag: str,
        outputs: Sequence[Element],
        *content: Element,
        inputs: Iterable[str] | None = None,
        **attributes: str | float,
    ) -> Element:
        names = (spec.name for spec in self._plan.inputs) if inputs is None else inputs
        schema = element(
            "MiningSchema",
            element("MiningField", name=self._target, usageType="target"),
            *map(self._fields.mining_field, names),
        )
        output = [element("Output", *outputs)] if outputs else []
        return element(tag, schema, *output, *content, functionName=self._function, **attributes)

    def _output(
        self, name: str, feature: str, kind: str, *content: Element, **more: str
    ) -> Element:
        return element("OutputField", *content, name=name, feature=feature, **typed(kind), **more)

    def _probabilities(self, names: Iterable[str]) -> list[Element]:
        return [
            element("OutputField", name=name, feature="probability", value=label, **typed("double"))
            for name, label in zip(names, self._plan.classes, strict=True)
        ]

    def _segmented(
        self, method: str, parts: Iterable[tuple[Element, Element]], outputs: Sequence[Element]
    ) -> Element:
        segments = (element("Segment", *part, id=index) for index, part in enumerate(parts, 1))
        segmentation = element("Segmentation", *segments, multipleModelMethod=method)
        return self._model("MiningModel", outputs, segmentation)

    def _first_met(
        self, model_of: Callable[[Segment, Sequence[Element]], Element], outputs: Sequence[Element]
    ) -> Element:
        segments = self._plan.segments
        if len(segments) == 1:
            return model_of(segments[0], outputs)
        parts = (
            (self._write.all_of(each.conditions), model_of(each, outputs)) for each in segments
        )
        return self._segmented("selectFirst", parts, outputs)

    def _tree(
        self, nodes: Iterable[Element], outputs: Sequence[Element], inputs: list[str] | None = None
    ) -> Element:
        """Return a tree of one level. A row takes the first node that it meets."""
        root = element("Node", element("True"), *nodes, id=0)
        return self._model("TreeModel", outputs, root, inputs=inputs)

    def _node(self, indices: Sequence[int]) -> Element:
        """Return the node of the segments of one leaf."""
        plan, segment = self._plan, self._plan.segments[indices[0]]
        # A plan keeps no counts, and PMML requires some, so each leaf counts as one row.
        shares = (
            element("ScoreDistribution", value=label, recordCount=share, probability=share)
            for label, share in zip(plan.classes, segment.probabilities, strict=True)
        )
        score = plan.answers[indices[0]] if plan.classes else cast(float, segment.formula)
        met = compound("or", [self._write.all_of(plan.segments[i].conditions) for i in indices])
        named = [element("Extension", name="leaf_name", value=segment.name)] * bool(segment.name)
        return element("Node", *named, met, *shares, id=segment.leaf, score=score)

    def _regression(self, tables: list[Element], outputs: Sequence[Element], **how: str) -> Element:
        return self._model("RegressionModel", outputs, *tables, **how)

    def _table(self, formula: Formula, **category: Label) -> Element:
        """Return a sum as an intercept, and a coefficient for each term."""
        intercept, terms = 0.0, []
        for part in formula.parts if isinstance(formula, Sum) else (formula,):
            match part:
                case float(amount) | Product((float(amount),)):
                    intercept += amount
                case Product((float() as coefficient, *factors)):
                    terms.append((self._term(Product(tuple(factors))), coefficient))
                case _:
                    terms.append((self._term(part), 1.0))
        predictors = (element("NumericPredictor", name=n, coefficient=c) for n, c in terms)
        return element("RegressionTable", *predictors, intercept=intercept, **category)

    def _add_term(self, formula: Formula) -> str:
        return self._fields.derive(f"term_{next(self._terms)}", self._write.formula(formula))

    def _decided(self) -> Element:
        """Return a model of the probabilities, and of the class that follows from them."""
        plan, names = self._plan, self._names

        def classifier(scores: Iterable[Formula], outputs: Sequence[Element]) -> Element:
            pairs = zip(scores, plan.classes, strict=True)
            tables = [self._table(score, targetCategory=label) for score, label in pairs]
            method = "simplemax" if plan.mixes else "softmax"
            return self._regression(tables, outputs, normalizationMethod=method)

        is_chain = plan.mixes or plan.costs is not None
        own = [*names.probabilities, names.prediction]
        *chances, answer = [self._fields.free_name(f"first_{n}") for n in own] if is_chain else own
        decision = self._output(answer, "transformedValue", self._kind, self._class(chances))
        outputs = [*self._probabilities(chances), decision]
        if plan.mixes:
            first = classifier(map(self._mixture, range(len(plan.classes))), outputs)
        else:
            first = self._first_met(lambda each, inner: classifier(each.scores, inner), outputs)
        if not is_chain:
            return first
        # A regression's own answer is the likeliest class, so a second model gives the real one.
        for each in outputs:
            each.set("isFinalResult", "false")
        nodes = (
            element(
                "Node",
                element("SimplePredicate", field=answer, operator="equal", value=label),
                score=label,
            )
            for label in plan.classes
        )
        results = [
            self._output(names.prediction, "predictedValue", self._kind),
            *(
                self._output(name, "transformedValue", "double", field(chance))
                for name, chance in zip(names.probabilities, chances, strict=True)
            ),
        ]
        steps = (first, self._tree(nodes, results, [answer, *chances]))
        return self._segmented("modelChain", ((element("True"), each) for each in steps), ())

    def _mixture(self, index: int) -> Formula:
        """Return a class's part of all the segments that a row has a share in."""
        return Sum(
            tuple(
                Product((float(part), *map(When, each.conditions), *each.share_factors))
                for each in self._plan.segments
                if (part := each.probabilities[index])
            )
        )

    def _class(self, chances: Sequence[str]) -> Element:
        """Return the first class, in the order of preference, that is worth as much as any."""
        plan = self._plan

        def worth(index: int) -> Element:
            pairs = zip(chances, plan.worth[:, index].tolist(), strict=True)
            terms = [field(n) if w == 1 else apply("*", field(n), w) for n, w in pairs if w]
            return joined("sum", terms or [constant(0.0)])

        *others, last = plan.preferred
        answer = constant(plan.classes[last])
        for rank, index in reversed([*enumerate(others, 1)]):
            rivals = joined("max", [*map(worth, plan.preferred[rank:])])
            leads = apply("greaterOrEqual", worth(index), apply("-", rivals, TIE))
            answer = apply("if", leads, plan.classes[index], answer)
        return answer

    def _scorecard(self, points: Formula) -> Element:
        plan, names = self._plan, self._names
        self._write.named[points] = names.points
        scores = plan.segments[0].scores
        outputs = [self._output(names.points, "predictedValue", "double")]
        for name, own, rival in zip(names.probabilities, scores, scores[::-1], strict=True):
            odds = apply("exp", apply("-", self._write.formula(rival), self._write.formula(own)))
            chance = apply("/", 1.0, apply("+", 1.0, odds))
            outputs.append(self._output(name, "transformedValue", "double", chance))
        answer = self._class(names.probabilities)
        outputs.append(self._output(names.prediction, "transformedValue", self._kind, answer))
        for rank, name in enumerate(self._reasons, 1):
            outputs.append(self._output(name, "reasonCode", "string", rank=str(rank)))
        base, card = _characteristics(points, plan, self._write)
        return self._model(
            "Scorecard",
            outputs,
            card,
            initialScore=base,
            reasonCodeAlgorithm="pointsAbove" if plan.points_rise else "pointsBelow",
            baselineMethod="other",
        )


def _characteristics(points: Formula, plan: Plan, write: PmmlWriter) -> tuple[float, Element]:
    """Return the base points and the rest, in the order in which their reasons win a tie."""
    base, card = 0.0, {spec.name: _Ranges() for spec in plan.schema.columns}
    for part in points.parts if isinstance(points, Sum) else (points,):
        match part:
            case Product((float(amount), When(condition))):
                card[condition.column].append((condition, amount))
            case _:
                assert isinstance(part, float)
                base += part
    codes = {code.columns[0]: code for code in plan.segments[0].reasons}
    sign = -1 if plan.points_rise else 1
    used, listed = [name for name in card if card[name] or name in codes], []
    blanks = Table((column_of(spec, [nan]) for spec in plan.columns), 1)
    for index, name in enumerate(used, 1):
        ranges, code = card[name], codes.get(name)
        baseline = _baseline(ranges, code, blanks, sign)
        attributes: Iterable[Element] = (
            attribute
            for condition, own in ranges
            for attribute in _attributes(
                condition, own, code if sign * (baseline - own) > 0 else None, write
            )
        )
        if code and columns_of(code.amount) - {name}:  # a blank operand answers for what is derived
            attributes, base, baseline = _by_amount(code, sign, write), base + baseline, 0.0
        # Worse by part of a point, as evaluators differ on a gap of 0, and on a tie.
        margin = index / 10 ** len(str(len(used)))
        listed.append(_characteristic(name, baseline - sign * margin, attributes))
    everyone = element("Attribute", element("True"), partialScore=0)
    return base, element("Characteristics", *listed or [_characteristic("all", -sign, [everyone])])


def _baseline(ranges: _Ranges, code: ReasonCode | None, row: Table, sign: int) -> float:
    """Return the points from which a reason code's amount is measured. Any one row shows them."""
    if code is None:
        return sign * min(sign * points for _, points in ranges)
    own = sum(points for condition, points in ranges if condition.covers(row)[0])
    return own + sign * float(evaluate(code.amount, row)[0])


def _by_amount(code: ReasonCode, sign: int, write: PmmlWriter) -> Iterator[Element]:
    """Yield an attribute for each wording of a code, whose points are the code's amount."""
    score = element("ComplexPartialScore", write.formula(Product((-float(sign), code.amount))))
    for case, text in code.cases:
        yield element("Attribute", write.all_of([case]), score, reasonCode=text)
    yield element("Attribute", element("True"), score, reasonCode=code.text)


def _characteristic(name: str, baseline: float, attributes: Iterable[Element]) -> Element:
    return element(
        "Characteristic", *attributes, name=name, reasonCode=name, baselineScore=round(baseline, 6)
    )


def _attributes(
    condition: Condition, points: float, code: ReasonCode | None, write: PmmlWriter
) -> Iterator[Element]:
    """Yield a range, after each part of it that its reason code words in another way."""
    words = {"reasonCode": code.text} if code else {}
    for case, text in code.cases if code else ():
        if not without((condition,), (case,)):
            words = {"reasonCode": text}
            break
        if all(map(can_hold, part := merged([condition, case]))):
            yield element("Attribute", write.all_of(part), partialScore=points, reasonCode=text)
    yield element("Attribute", write.all_of([condition]), partialScore=points, **words)
