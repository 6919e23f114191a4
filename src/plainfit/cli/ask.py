"""The dialogue of `plainfit ask`."""

import csv
import io
import sys
from pathlib import Path

import numpy as np

from plainfit.api.concept import Inquiry
from plainfit.api.predictions import spelt
from plainfit.api.results import View
from plainfit.cli import terminal
from plainfit.cli.terminal import check_outputs
from plainfit.errors import PlainfitError
from plainfit.export.csv_text import inert
from plainfit.models.concept.predictor import Concept
from plainfit.options import Options
from plainfit.output import write_whole
from plainfit.table.columns import BLANK
from plainfit.table.names import counted
from plainfit.views.characters import safe
from plainfit.views.document import Block, Branching, Grid, Paragraph
from plainfit.views.kind import view_of
from plainfit.views.kinds.concept_steps import concept_of, count_text
from plainfit.views.summary import note_blocks
from plainfit.views.words import share_text

_REPLIES = ("yes", "no", "skip", "undo", "quit")


def ask(data: str, target: str | None, options: Options, output: str | None = None) -> None:
    """Ask about rows until no more can be learnt or the user stops, then show what is known."""
    if "-" in (data, output):
        raise PlainfitError("ask holds its dialogue on standard input and output. Name a file.")
    check_outputs([output], [data])
    dialogue = _Dialogue(Inquiry(data, target, options), output)
    try:
        dialogue.hold()
    finally:  # also after Ctrl-C or a full disk
        dialogue.show_answers()


class _Dialogue:
    def __init__(self, inquiry: Inquiry, output: str | None) -> None:
        self._inquiry, self._output = inquiry, output
        self._cells = {name: spelt(inquiry.raw, name).tolist() for name in inquiry.raw.columns}
        self._answers = self._cells[inquiry.target.name]
        self._asked: list[int] = []
        self._skipped: set[int] = set()
        self._is_saved = output is not None
        yes = inquiry.target.positive or 0
        self._classes = {"yes": yes, "no": 1 - yes}
        if output and Path(output).is_file():
            self._resume(Path(output))

    def hold(self) -> None:
        fitted = self._inquiry.fitted()
        blank = int((self._inquiry.y == BLANK).sum())
        about = f"{counted(fitted.rows, 'row')} with an answer, {blank:,} without."
        if blank and not self._output:
            about += " Answers are listed at the end; -o FILE saves each as you give it."
        terminal.show(View([Paragraph(about), *note_blocks(fitted.notes)]))
        while not (ending := self._turn(concept_of(fitted))):
            fitted = self._inquiry.fitted()
        _show([Paragraph(ending), *view_of(fitted).describe()])

    def show_answers(self) -> None:
        if not self._asked:
            return
        where = "not saved"
        if self._is_saved:
            where = f"saved with the table in {self._output}"
        rows = tuple((Branching("  ", f"row {r + 1}"), self._answers[r]) for r in self._asked)
        _show([Paragraph(f"Your answers ({where}):"), Grid((), rows, "<<")])

    def _turn(self, concept: Concept) -> str | None:
        """Ask one question. Returns why the dialogue is over, if it is."""
        if concept.collapsed or concept.converged:
            return "The answers conflict." if concept.collapsed else "One hypothesis is left."
        row = self._inquiry.question(concept, frozenset(self._skipped))
        if row is None and (self._inquiry.y != BLANK).all():
            return "Every row has an answer. Leave the target blank in rows to ask about."
        if row is None:
            but = ", but for those skipped" * bool(self._skipped)
            return f"No row can tell more: the hypotheses left agree on all that remain{but}."
        self._present(row, concept)
        reply = self._reply()
        if reply == "skip":
            self._skipped.add(row)
        elif reply == "undo" and self._asked:
            self._record(self._asked.pop(), BLANK)
            self._save()
        elif reply in self._classes:
            self._asked.append(row)
            self._record(row, self._classes[reply])
            self._save()
        return "Stopped." if reply == "quit" else None

    def _present(self, row: int, concept: Concept) -> None:
        table = self._inquiry.table
        share = concept.estimate(table.take(np.array([row])))[0, concept.positive]
        about = f"{count_text(concept)} hypotheses are left, and {share_text(share)} say yes to"
        cells = tuple(
            (Branching("  ", name), texts[row] or "(blank)")
            for name, texts in self._cells.items()
            if name != self._inquiry.target.name
        )
        _show([Paragraph(f"{about[0].upper()}{about[1:]} row {row + 1}:"), Grid((), cells, "<<")])

    def _reply(self) -> str:
        target = self._inquiry.target
        names = {reply: target.class_names[code] for reply, code in self._classes.items()}
        meanings = {name.casefold(): reply for reply, name in names.items()}
        meanings |= {word: reply for reply in _REPLIES for word in (reply, reply[0])}
        question = f"Is {target.name} {names['yes']}? [y]es, [n]o, [s]kip, [u]ndo, [q]uit: "
        while True:
            terminal.write(safe(question))
            line = sys.stdin.readline()
            if not (line and sys.stdin.isatty()):  # nothing has echoed the reply
                terminal.write(safe(line.strip()) + "\n")
            if reply := meanings.get(line.strip().casefold()) if line else "quit":
                return reply

    def _record(self, row: int, code: int) -> None:
        self._inquiry.y[row] = code
        self._answers[row] = "" if code == BLANK else self._inquiry.target.class_names[code]

    def _rows(self) -> list[list[str]]:
        columns = ([name, *texts] for name, texts in self._cells.items())
        return [list(map(inert, row)) for row in zip(*columns, strict=True)]

    def _save(self) -> None:
        if self._output:
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(self._rows())
            self._is_saved = False
            write_whole(self._output, text.getvalue().encode())
            self._is_saved = True

    def _resume(self, path: Path) -> None:
        """Take up the answers of an earlier dialogue, and never write over anything else."""
        names = self._inquiry.target.class_names
        codes = {inert(name): code for code, name in enumerate(names)}
        column = list(self._cells).index(self._inquiry.target.name)
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                saved = list(csv.reader(file))
        except (OSError, UnicodeError, csv.Error):
            saved = []
        for row, cells in enumerate(saved[1 : len(self._answers) + 1]):
            if self._inquiry.y[row] == BLANK and len(cells) > column and cells[column] in codes:
                self._record(row, codes[cells[column]])
        if saved != self._rows():
            raise PlainfitError(
                f"{path} exists, and is not this table with more answers. "
                "Choose another name, so that nothing in it is lost."
            )


def _show(blocks: list[Block]) -> None:
    terminal.write("\n")
    terminal.show(View(blocks))
