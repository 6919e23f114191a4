"""The workbench: a page on this machine for growing and editing a model by hand."""

from __future__ import annotations

import os
from html import escape
from typing import TYPE_CHECKING, Unpack

from plainfit.errors import PlainfitError

if TYPE_CHECKING:
    from plainfit.api.kinds import AnyModel
    from plainfit.api.model import Model
    from plainfit.options import LearnerName, Options
    from plainfit.work import Progress
    from plainfit.workbench.server import Server


class Workbench:
    """A running workbench. Display it in a notebook, or open its `url`."""

    def __init__(self, server: Server) -> None:
        self._server = server

    @property
    def url(self) -> str:
        """The page's address. Whoever has it, on this machine, can use the page."""
        return self._server.url

    @property
    def model(self) -> AnyModel:
        """The model as it now stands on the page, counted on all the rows."""
        if (session := self._server.workspace.session) is None:
            raise PlainfitError("There is no model yet. Choose a table on the page.")
        return session.model(session.editor.work())

    def wait(self) -> None:
        """Return when the workbench is closed."""
        self._server.wait()

    def close(self) -> None:
        """Stop the server. The work is saved, and the same call resumes it."""
        self._server.close()

    def __enter__(self) -> Workbench:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<plainfit workbench at {self.url}>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe src="{escape(self.url)}" title="plainfit workbench" '
            'style="width: 100%; height: 820px; border: 0"></iframe>'
        )


def workbench(
    data: object = None,
    target: object = None,
    *,
    model: LearnerName | None = None,
    edit: Model | str | os.PathLike[str] | None = None,
    port: int = 0,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Workbench:
    """Serve a page, on this machine only, for making a tree, scorecard or rating table by hand.

    It takes the arguments of `fit`. With no `data` the page asks for a file. `edit` is a model,
    or its file, to begin from. By default the `port` is any that is free.
    """
    from plainfit.workbench.server import Server
    from plainfit.workbench.session import Workspace

    return Workbench(Server(Workspace(data, target, model, edit, options, progress), port))
