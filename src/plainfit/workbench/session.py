"""What the workbench remembers: the table in use and every version of its outline, kept on disk."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Struct

import plainfit
from plainfit.api.editing import nodes
from plainfit.api.editing.draft import Draft
from plainfit.api.editing.editor import Editor
from plainfit.errors import PlainfitError
from plainfit.models.score import Score, Standing
from plainfit.options import READING
from plainfit.output import write_whole
from plainfit.table.columns import Table
from plainfit.work import Progress, Work

if TYPE_CHECKING:
    from plainfit.api.kinds import AnyModel

Saved = TypeVar("Saved")

MOST_UPLOADED = 500 * 10**6
"""Bytes. A larger table can be named on the command line."""
_EXTENSIONS = {
    "python": "py",
    "outline": "txt",
    "mermaid": "mmd",
    "model": "json",
    "report": "html",
}


_Change: TypeAlias = Literal[
    "take", "prune", "grow", "name", "reason", "cut", "send", "divide", "merge"
]


class Action(Struct, frozen=True, forbid_unknown_fields=True):
    """A request to change something, from a page that showed this `revision`."""

    do: Literal["undo", "redo", "unseal", "begin", "leave"] | _Change
    revision: int
    at: nodes.Path = ()
    index: int = 0
    value: str = ""
    model: str = ""


class Version(Struct, frozen=True):
    outline: str
    at: nodes.Path
    """Where it was changed."""
    size: int
    training: float | None
    held_out: float | None


class Unsealing(Struct, frozen=True):
    seal: str
    size: int
    standing: Standing


class History(Struct):
    versions: list[Version]
    position: int = 0
    revision: int = msgspec.field(default_factory=lambda: secrets.randbits(40))
    """Counts the changes, from a start that no other table's page will hold."""
    unsealing: Unsealing | None = None
    rivals: dict[int, tuple[int, float]] = {}
    """For each size, that of the learner's own model, and its held-out score."""


class Stale(PlainfitError):
    """The page that asked is behind the saved work."""


class Session:
    """One table's versions. A change is on disk before it is shown."""

    def __init__(self, editor: Editor, work: Work, source: str | None = None) -> None:
        self.editor, self._source = editor, source
        self._file = state_folder() / f"{editor.key}.json"
        self._model: tuple[str, AnyModel] | None = None
        if saved := self._saved():
            self._resume(saved, work)
        else:
            self.draft: Draft = editor.draft(editor.beginning(work), work)
            self.history: History = History([self._version(self.draft, ())])
            self._commit(self.history, self.draft)

    @property
    def version(self) -> Version:
        return self.history.versions[self.history.position]

    @property
    def measure(self) -> str:
        """A card is made to rank, so that is what it is judged by unless another was asked for."""
        fitted = self.draft.fitted
        ranks = fitted.learner == "scorecard" and not fitted.metric and fitted.costs is None
        return "auc" if ranks else fitted.measure

    @property
    def is_unsealed_as_is(self) -> bool:
        """Whether the final score was taken of this very outline."""
        unsealing = self.history.unsealing
        return bool(unsealing and unsealing.seal == self.editor.seal(self.draft))

    @property
    def start(self) -> str:
        """The outline for a fit, with the seal if that is true of it."""
        is_true = self.editor.is_fresh and self.is_unsealed_as_is
        return f"\n{self.draft.outline.lstrip()}" + f"{self.editor.seal(self.draft)}\n" * is_true

    @property
    def command(self) -> str:
        return self.editor.command(self.start, self._source)

    def apply(self, action: Action, work: Work) -> nodes.Path:
        """Make a change, and return the node to show. One that fails changes nothing."""
        if (saved := self._saved()) and saved.revision != self.history.revision:
            self._resume(saved, work)  # another workbench has the same table open
        history, editor = self.history, self.editor
        if action.revision != history.revision or action.at not in self.draft.root:
            raise Stale(
                "The model was changed in another tab, so this was not done. It is now up to date."
            )
        after = msgspec.structs.replace(history, revision=history.revision + 1)
        draft, at = self.draft, action.at
        if action.do == "unseal":
            if not history.unsealing:
                standing = editor.sealed_score(draft, work).standing(self.measure)
                after.unsealing = Unsealing(editor.seal(draft), self.version.size, standing)
        elif action.do in ("undo", "redo"):
            after.position += 1 if action.do == "redo" else -1
            if not 0 <= after.position < len(history.versions):
                raise PlainfitError(f"There is nothing to {action.do}.")
            draft = editor.draft(editor.read(history.versions[after.position].outline), work)
            at = history.versions[max(history.position, after.position)].at
        else:
            draft = editor.draft(self._changed(action, work), work)
            if editor.is_card:
                at = (len(draft.root.children) - 1,) if action.do == "take" else at[:1]
            if draft.outline == self.draft.outline:
                if action.do in ("name", "reason", "cut", "take"):
                    return at
                raise PlainfitError("That changes nothing: a range of too few rows joins another.")
            after.position += 1
            after.versions = [*history.versions[: after.position], self._version(draft, at)]
        work.check()
        self._commit(after, draft)
        return at

    def rival(self, work: Work) -> None:
        """Work out the learner's own score at the present size, unless that is known."""
        size, measure = self.version.size, self.measure
        if size and size not in self.history.rivals:
            own, score = self.editor.rival(size, work)
            if score:
                self.history.rivals[size] = own, score.standing(measure).value

    def model(self, work: Work) -> "AnyModel":
        start, known = self.start, self._model
        if known is None or known[0] != start:
            known = self._model = start, self.editor.model(start, work)
        return known[1]

    def download(self, what: str, work: Work) -> tuple[str, bytes]:
        """Return the name and content of the model's file, its report or an export."""
        model, (to, _, dialect) = self.model(work), what.partition(" ")
        content: str | bytes
        if to == "model":
            model.save(file := BytesIO())
            content = file.getvalue()
        elif to == "report":
            work.report("Drawing the report", 0.0)
            content = self.editor.report(model, self.command)
        else:
            content = model.export(to, dialect=dialect) if dialect else model.export(to)
        stem = Path(self.draft.fitted.source or "model").stem
        name = f"{stem}-{self.editor.learner}.{_EXTENSIONS.get(to, to)}"
        return name, content if isinstance(content, bytes) else content.encode(errors="replace")

    def _saved(self) -> History | None:
        saved = _read(self._file, History)
        return saved if saved and 0 <= saved.position < len(saved.versions) else None

    def _resume(self, saved: History, work: Work) -> None:
        root = self.editor.read(saved.versions[saved.position].outline)
        self.draft = self.editor.draft(root, work)
        self.history = saved

    def _changed(self, action: Action, work: Work) -> nodes.OutlineNode:
        editor, draft, at, index = self.editor, self.draft, action.at, action.index
        match action.do:
            case "take":
                return editor.take(draft, at, action.value, work)
            case "prune":
                return editor.prune(draft, at)
            case "grow":
                return editor.grow(draft, at, work)
            case "name" | "reason":
                return editor.mark(draft, at, action.do, action.value)
            case "cut":
                return editor.move_cut(draft, at, index, action.value)
            case "send":
                branch = int(action.value) if action.value.isdecimal() else None
                return editor.send(draft, at, index, branch)
            case "divide":
                return editor.divide(draft, at, index, work)
            case "merge":
                return editor.merge(draft, at, index)
        raise Stale("A table is already open. The page is now up to date.")

    def _version(self, draft: Draft, at: nodes.Path) -> Version:
        def value(score: Score | None) -> float | None:
            return score.standing(self.measure).value if score else None

        fitted = draft.fitted
        scores = value(fitted.training), value(draft.held_out)
        return Version(draft.outline, at, fitted.predictor.size, *scores)

    def _commit(self, history: History, draft: Draft) -> None:
        write_whole(self._file, msgspec.json.encode(history))
        self.history, self.draft = history, draft


class Upload(Struct, frozen=True):
    """The table that was last sent from the page, and what was chosen for it."""

    folder: str
    name: str
    target: str = ""
    model: str = ""

    @property
    def path(self) -> Path:
        return state_folder() / "uploads" / Path(self.folder).name / Path(self.name).name


@dataclass
class Preview:
    upload: Upload
    table: Table


class Workspace:
    """The session, or until there is one, the table that the page has sent."""

    def __init__(
        self,
        data: object,
        target: object,
        model: str | None,
        edit: Any,
        options: Mapping[str, Any],
        progress: Progress | None,
    ) -> None:
        self.target, self.model, self._edit, self._options = target, model, edit, options
        self.takes_uploads = data is None
        self.session: Session | None = None
        self.preview: Preview | None = None
        if data is not None:
            editor = Editor(data, target, model, edit, options, progress)
            self.session = Session(editor, editor.work(progress))
        elif upload := _read(self._record, Upload):
            with suppress(PlainfitError):  # the page then asks again
                self.preview = self._previewed(upload)
                if (
                    upload.target
                    and target in (None, upload.target)
                    and model in (None, upload.model)
                ):
                    self._begin(upload, progress)

    def apply(self, action: Action, work: Work) -> nodes.Path:
        if action.do == "leave" and self.takes_uploads:
            self.session = None
        elif self.session:
            return self.session.apply(action, work)
        elif action.do == "begin" and self.preview:
            chosen = {"target": action.value, "model": action.model}
            self._begin(msgspec.structs.replace(self.preview.upload, **chosen), work.report)
        else:
            raise Stale("The table was closed in another tab. The page is now up to date.")
        return ()

    def new_upload(self, name: str) -> Upload:
        """Return an empty folder of its own for a file of this name."""
        name = PureWindowsPath(name).name
        if not (name.strip(". ") and name.isprintable() and len(name.encode()) < 200):
            raise PlainfitError("That is no name for a file. Rename it, and choose it again.")
        (uploads := state_folder() / "uploads").mkdir(exist_ok=True)
        return Upload(Path(tempfile.mkdtemp(dir=uploads)).name, name)

    def receive(self, upload: Upload) -> None:
        """Read a file that has arrived, and keep it in place of the one before."""
        preview, earlier = self._previewed(upload), _read(self._record, Upload)
        write_whole(self._record, msgspec.json.encode(upload))
        self.preview, self.session = preview, None
        if earlier:
            discard(earlier)

    @property
    def _record(self) -> Path:
        return state_folder() / "upload.json"

    def _previewed(self, upload: Upload) -> Preview:
        reading: dict[str, Any] = {k: v for k, v in self._options.items() if k in READING}
        return Preview(upload, _named(upload, lambda: plainfit.read(upload.path, **reading)))

    def _begin(self, upload: Upload, progress: Progress | None) -> None:
        given = upload.target, upload.model or None, self._edit, self._options, progress
        editor = _named(upload, lambda: Editor(upload.path, *given))
        session = Session(editor, editor.work(progress), upload.name)
        write_whole(self._record, msgspec.json.encode(upload))
        self.session = session


def discard(upload: Upload) -> None:
    if upload.path.parent.parent.name == "uploads" and upload.folder.startswith("tmp"):
        shutil.rmtree(upload.path.parent, ignore_errors=True)


def state_folder() -> Path:
    home = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA")
    folder = Path(home or Path.home() / ".local" / "state") / "plainfit"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as fault:
        raise PlainfitError(
            f"The workbench cannot save its work in {folder}: {fault.strerror}. "
            "Set XDG_STATE_HOME to another folder."
        ) from None
    return folder


def _read(path: Path, kind: type[Saved]) -> Saved | None:
    """Return what was saved, if anything. A damaged file is set aside, not written over."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError:
        path.replace(path.with_suffix(".damaged"))
        return None


def _named(upload: Upload, job: Callable[[], Saved]) -> Saved:
    """Do a job on an uploaded file, whose errors name it as the user knows it."""
    try:
        return job()
    except PlainfitError as fault:
        raise PlainfitError(fault.args[0].replace(str(upload.path), upload.name)) from None
