"""The columns of the scoring sheet: a plan's outputs, and the working that leads to them."""

from collections.abc import Sequence

from plainfit.export.columns import free_names, output_names, reason_names
from plainfit.export.workbook.formulas import (
    PASTED,
    Computed,
    FormulaWriter,
    Sheet,
    SheetColumn,
    number,
    span,
)
from plainfit.models.decisions import TIE
from plainfit.models.plan import SHARED, Formula, Plan, Product, ReasonCode
from plainfit.models.reasons import NOTHING, tie_order
from plainfit.models.unseen import unseen_conditions
from plainfit.options import Label
from plainfit.table.schema import ColumnSpec


class ScoringSheet:
    """`outputs` are the sheet's first columns, and `sheet.working` follows them."""

    def __init__(self, plan: Plan, unseen: str, reasons: int) -> None:
        self._plan, self._names = plan, output_names(plan.schema)
        names, exposure = self._names, plan.schema.target.exposure
        expected, note = free_names(["expected", "note"], plan.schema.names)
        ranks = reason_names(plan.schema, reasons)
        titles = [
            names.prediction,
            *[expected] * bool(exposure),
            *names.probabilities,
            *[names.points] * (plan.points is not None),
            *[names.leaf] * (len(plan.segments) > 1 and plan.voters == 1),
            *[names.leaf_name] * bool(plan.leaf_names),
            *ranks,
            note,
        ]
        self.sheet = sheet = Sheet(len(titles))
        self._write = FormulaWriter(plan.schema, sheet)
        sheet.guard = ""
        sheet.guard = in_use = sheet.value("has cells", f"COUNTA({PASTED})>0")
        faults, warnings = self._remarks(refuses=unseen in ("blank", "error"))
        amount = self._write.read(ColumnSpec(exposure, "number")) if exposure else ""
        sheet.guard = ""
        sheet.guard = scored = sheet.value("is scored", f'AND({in_use},{faults}="")')

        self._segment = self._first_met() if len(plan.segments) > 1 and not plan.mixes else ""
        values = self._answers() | dict(zip(ranks, self._reasons(reasons), strict=True))
        if exposure:
            product = f"{values[names.prediction]}*{amount}"
            values[expected] = f'IF(ISNUMBER({amount}),{product},"")'
        otherwise = f'IF({in_use},NA(),"")' if unseen == "error" else '""'
        values = {name: f"IF({scored},{value},{otherwise})" for name, value in values.items()}
        values[note] = f'TRIM(IF({faults}="",{warnings},{faults}))'
        self.outputs = [
            SheetColumn(
                name, Computed(values[name]), "share" if name in names.probabilities else "general"
            )
            for name in titles
        ]

    def _remarks(self, refuses: bool) -> tuple[str, str]:
        """Read the cells. Return what stops a row from being scored, and what is only unusual."""
        sheet, faults, unseen = self.sheet, [], []
        for spec in self._plan.inputs:
            cell, position = self._write.read(spec), self._write.position(spec.name)
            form = "a time" if spec.clock else "a date" if spec.kind == "date" else "a plain number"
            unreadable = f'IF(ISERROR({cell}),{sheet.text(f"{spec.name} is not {form}. ")},"")'
            lacking = sheet.text(f"There is no column {spec.name}. ")
            otherwise = '""' if spec.kind == "category" else unreadable
            faults.append(f"IF(ISERROR({position}),{lacking},{otherwise})")
        for spec in self._plan.derived:
            self._write.derive(spec)
        for condition in unseen_conditions(self._plan.columns):
            said = sheet.text(f"This {condition.column} was never seen in training. ")
            unseen.append(f'IF({self._write.all_of([condition])},{said},"")')
        fault = sheet.value("faults", sheet.joined("faults", "&", faults or ['""']))
        warning = sheet.joined("never seen", "&", unseen or ['""'])
        warning = sheet.value("never seen", f'IF({fault}="",{warning},{fault})')
        return warning if refuses else fault, warning

    def _first_met(self) -> str:
        tests = ((f"meets {s.leaf}", self._write.all_of(s.conditions)) for s in self._plan.segments)
        return self.sheet.value("first met", f"MATCH(TRUE,{span(self.sheet.run(tests))},0)")

    def _constant(self, title: str, values: Sequence[Label]) -> str:
        """Return the value of the row's segment."""
        return f"INDEX({self.sheet.listed(title, values)},{self._segment or 1})"

    def _chosen(self, title: str, texts: Sequence[str]) -> str:
        """Return the formula of the row's segment."""
        if len(set(texts)) == 1:
            return texts[0]
        pairs = zip(self._plan.segments, texts, strict=True)
        cells = self.sheet.run((f"{title} in {segment.leaf}", text) for segment, text in pairs)
        return f"INDEX({span(cells)},{self._segment})"

    def _number(self, title: str, formulas: Sequence[Formula]) -> str:
        constants = [each for each in formulas if isinstance(each, float)]
        if len(constants) == len(formulas) > 1:
            return self._constant(title, constants)
        if len(formulas) == 1:
            self._write.by_column(title, formulas[0])
        return self._chosen(title, [*map(self._write.formula, formulas)])

    def _answers(self) -> dict[str, str]:
        plan, names, sheet = self._plan, self._names, self.sheet
        leaves, values = [segment.leaf for segment in plan.segments], {}
        if plan.points is not None:
            values[names.points] = self._number(names.points, [plan.points])
        if self._segment:
            values[names.leaf] = self._constant(names.leaf, leaves)
        if plan.leaf_names:
            named = [segment.name or "-" for segment in plan.segments]
            values[names.leaf_name] = self._constant(names.leaf_name, named)
        if not plan.classes:
            formulas = [segment.formula for segment in plan.segments]
            return values | {names.prediction: self._number(names.prediction, formulas)}
        if plan.has_scores:
            chances = self._softmax()
        elif plan.mixes:
            chances, values[names.leaf] = self._mixture(leaves)
        else:
            by_class = zip(names.probabilities, plan.probabilities.T.tolist(), strict=True)
            values |= {name: self._constant(name, own) for name, own in by_class}
            return values | {names.prediction: self._constant(names.prediction, plan.answers)}
        chances = sheet.run(
            (f"chance of {name}", chance)
            for name, chance in zip(plan.schema.target.class_names, chances, strict=True)
        )
        values |= zip(names.probabilities, chances, strict=True)
        return values | {names.prediction: self._decision(chances)}

    def _softmax(self) -> list[str]:
        by_class = zip(*(segment.scores for segment in self._plan.segments), strict=True)
        pairs = zip(self._names.scores, by_class, strict=True)
        scores = self.sheet.run((name, self._number(name, own)) for name, own in pairs)
        top = f"MAX({span(scores)})"
        total = self.sheet.value("total odds", f"SUMPRODUCT(EXP({span(scores)}-{top}))")
        return [f"EXP({score}-{top})/{total}" for score in scores]

    def _mixture(self, leaves: Sequence[int]) -> tuple[list[str], str]:
        """Return each class's probability, and the leaf, where several segments share a row."""
        plan, sheet, write = self._plan, self.sheet, self._write
        titled = (
            (
                f"share of {each.leaf}",
                f"IF({write.all_of(each.conditions)},"
                f"{write.formula(Product(each.share_factors or (1.0,)))},0)",
            )
            for each in plan.segments
        )
        shares = span(sheet.run(titled))

        def weighted(weights: str, title: str, values: Sequence[float]) -> str:
            return f"SUMPRODUCT(MMULT({weights},{sheet.listed(title, values)}))"

        by_class = zip(self._names.probabilities, plan.probabilities.T.tolist(), strict=True)
        chances = [f"{weighted(shares, *each)}/{plan.voters}" for each in by_class]
        own = weighted(f"--({shares}>0)", self._names.leaf, leaves)
        return chances, f'IF(COUNTIF({shares},">0")=1,{own},{SHARED})'

    def _decision(self, chances: Sequence[str]) -> str:
        """Return the first class, in the order of preference, that is worth as much as any."""
        plan, sheet = self._plan, self.sheet

        def worth(index: int) -> tuple[str, str]:
            title = f"worth of answering {plan.schema.target.class_names[index]}"
            pairs = zip(plan.worth[:, index].tolist(), chances, strict=True)
            terms = [f"{number(gain)}*{chance}" for gain, chance in pairs if gain]
            return title, sheet.joined(title, "+", terms or ["0"])

        is_plain = plan.costs is None and not plan.last_wins_ties
        worths = span(chances if is_plain else sheet.run(map(worth, plan.preferred)))
        best = Computed(f"MATCH(TRUE,{worths}>=MAX({worths})-{number(TIE)},0)", is_array=True)
        labels = sheet.listed("classes", [plan.classes[index] for index in plan.preferred])
        return f"INDEX({labels},{sheet.add(SheetColumn('best class', best))})"

    def _reasons(self, count: int) -> list[str]:
        """Return so many reasons, as models/reasons.py ranks them."""
        plan, sheet, order = self._plan, self.sheet, tie_order(self._plan)
        if not order:
            return ['""'] * count
        codes = [{code.columns: code for code in segment.reasons} for segment in plan.segments]
        found = {" and ".join(key): [own.get(key) for own in codes] for key in order}
        amounts = sheet.run(
            (title := f"against: {name}", self._amount(title, own)) for name, own in found.items()
        )
        texts = sheet.run(
            (title := f"words: {name}", self._words(title, own)) for name, own in found.items()
        )

        def rank(index: int, amount: str) -> str:
            ahead = f"SUMPRODUCT(--({span(amounts)}>{amount}))"
            tied = f"SUMPRODUCT(--({span(amounts[: index + 1])}={amount}))"
            return f"IF({amount}>{number(NOTHING)},{ahead}+{tied},0)"

        ranks = sheet.run((f"rank: {name}", rank(i, amounts[i])) for i, name in enumerate(found))
        return [
            f'IFERROR(INDEX({span(texts)},MATCH({wanted},{span(ranks)},0)),"")'
            for wanted in range(1, count + 1)
        ]

    def _amount(self, title: str, codes: Sequence[ReasonCode | None]) -> str:
        formulas = [code.amount if code else 0.0 for code in codes]
        return self._number(title, formulas) if self._segment else self._write.formula(formulas[0])

    def _words(self, title: str, codes: Sequence[ReasonCode | None]) -> str:
        if self._segment and not any(code and code.cases for code in codes):
            return self._constant(title, [code.text if code else "" for code in codes]) + '&""'
        return self._chosen(title, [self._worded(title, code) if code else '""' for code in codes])

    def _worded(self, title: str, code: ReasonCode) -> str:
        """Return the text of the first case that the row meets. Excel nests at most 64 IFs."""
        text = self.sheet.text(code.text)
        for depth, (condition, words) in enumerate(reversed(code.cases), 1):
            text = f"IF({self._write.all_of([condition])},{self.sheet.text(words)},{text})"
            text = text if depth % 16 else self.sheet.value(f"{title}, part", text)
        return text
