"""The workbench's server: its guards, its routes, and jobs that can be watched and stopped."""

import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from urllib.parse import quote

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from plainfit.api.editing.nodes import Path
from plainfit.errors import PlainfitError
from plainfit.work import Work
from plainfit.workbench import pages
from plainfit.workbench.session import MOST_UPLOADED, Action, Session, Stale, Workspace, discard

Result = TypeVar("Result")

_LOOPBACK = "127.0.0.1"
_MOST_POSTED = 20_000
"""Bytes, of any request but an upload."""
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": pages.POLICY,
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """Serves a workspace from a thread of its own, until it is closed."""

    def __init__(self, workspace: Workspace, port: int) -> None:
        try:
            listener = socket.create_server((_LOOPBACK, port))
        except (OSError, OverflowError, TypeError):
            raise PlainfitError(f"Port {port!r} cannot be used. Give another, or none.") from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.workspace, self._routes = workspace, _Routes(workspace)
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        self.url = f"http://{_LOOPBACK}:{port}/{token}/"
        config = uvicorn.Config(
            _Guard(self._routes.app(token), token, port),
            log_config=None,
            access_log=False,
            lifespan="off",
            loop="asyncio",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(0.5)  # with no timeout, Windows would not let Ctrl-C in

    def close(self) -> None:
        self._routes.stop_all()
        self._server.should_exit = True
        self._thread.join()
        pages.drawing_of.cache_clear()


class _Guard:
    """Lets in only a request that has the token, names this server, and comes from its own page."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = {f"{name}:{port}" for name in (_LOOPBACK, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        app = PlainTextResponse(*refusal) if refusal else self._app
        await app(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> tuple[str, int] | None:
        headers, (token, _, route) = Headers(scope=scope), scope["path"][1:].partition("/")
        if (host := headers.get("host")) not in self._hosts:
            return "The workbench answers only under its own address.", 403
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The workbench answers only its own page.", 403
        if not secrets.compare_digest(token.encode(errors="replace"), self._token):
            return "This address is out of date. Open the one that the workbench printed.", 403
        length = headers.get("content-length", "")
        if scope["method"] == "POST" and ("transfer-encoding" in headers or not length.isdecimal()):
            return "The request does not state its length.", 411
        if route == "upload" and int(length or 0) > MOST_UPLOADED:
            return pages.TOO_LARGE, 413
        if route != "upload" and int(length or 0) > _MOST_POSTED:
            return "That text is too long.", 413
        return None


class _Worker:
    """Runs one job at a time in a thread, and knows how far it has got."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.Lock()
        self._work: Work | None = None
        self.progress = ("", 0.0)

    async def run(self, job: Callable[[Work], Result]) -> Result:
        return await run_in_threadpool(self._alone, job)

    def stop(self) -> None:
        if work := self._work:
            work.stop[0] = 1

    def _alone(self, job: Callable[[Work], Result]) -> Result:
        with self._lock:
            session, self.progress = self._workspace.session, ("Working", 0.0)
            work = session.editor.work(self._report) if session else Work(progress=self._report)
            self._work = work
            try:
                return job(work)
            except KeyboardInterrupt:
                raise PlainfitError("Cancelled. Nothing was changed.") from None
            except MemoryError:
                raise PlainfitError("Out of memory. Nothing was changed.") from None
            finally:
                self._work, self.progress = None, ("", 0.0)

    def _report(self, task: str, share: float) -> None:
        self.progress = task, share


class _Routes:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._worker, self._background = _Worker(workspace), _Worker(workspace)

    def app(self, token: str) -> Starlette:
        read = {
            "": self._page,
            "view": self._view,
            "scores": self._scores,
            "progress": self._progress,
        }
        posted = {
            "act": self._act,
            "cancel": self._cancel,
            "save": self._save,
            "upload": self._upload,
        }
        routes = [
            Route(f"/{token}/{name}", endpoint, methods=[method])
            for method, endpoints in (("GET", read), ("POST", posted))
            for name, endpoint in endpoints.items()
        ]
        return Starlette(routes=routes, exception_handlers={PlainfitError: _refused})

    def stop_all(self) -> None:
        self._worker.stop()
        self._background.stop()

    async def _page(self, request: Request) -> Response:
        return HTMLResponse(
            await self._worker.run(lambda w: pages.page(self._workspace, _at(request), w))
        )

    async def _view(self, request: Request) -> Response:
        return JSONResponse({"html": await self._drawn(_at(request))})

    async def _drawn(self, at: Path | None) -> str:
        return await self._worker.run(lambda work: pages.view(self._workspace, at, work))

    async def _act(self, request: Request) -> Response:
        try:
            action = msgspec.json.decode(await request.body(), type=Action)
        except msgspec.DecodeError as fault:
            raise PlainfitError(f"The request is not understood: {fault}.") from None

        def job(work: Work) -> str:
            at = self._workspace.apply(action, work)
            return pages.view(self._workspace, at, Work(work.threads))  # too late to cancel

        self._background.stop()
        try:
            return JSONResponse({"html": await self._worker.run(job)})
        except Stale as fault:
            return JSONResponse({"html": await self._drawn(None), "error": str(fault)}, 409)

    async def _scores(self, _: Request) -> Response:
        session = self._session
        await self._background.run(session.rival)
        return JSONResponse({"html": await self._worker.run(lambda _: pages.scores(session))})

    async def _progress(self, _: Request) -> Response:
        task, share = self._worker.progress
        return JSONResponse({"task": task, "share": share})

    async def _cancel(self, _: Request) -> Response:
        self.stop_all()
        return JSONResponse({})

    async def _save(self, request: Request) -> Response:
        session, asked = self._session, request.query_params

        def job(work: Work) -> tuple[str, bytes]:
            if asked.get("revision") != str(session.history.revision):
                raise Stale("The model was changed in another tab. Reload this one to save it.")
            return session.download(asked.get("as", ""), work)

        name, content = await self._worker.run(job)
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
        return Response(content, headers=headers, media_type="application/octet-stream")

    async def _upload(self, request: Request) -> Response:
        if not self._workspace.takes_uploads:
            raise PlainfitError("This workbench was started with its table.")
        upload = self._workspace.new_upload(request.query_params.get("name", ""))
        try:
            with upload.path.open("xb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            await self._worker.run(lambda _: self._workspace.receive(upload))
        except (PlainfitError, ClientDisconnect, OSError) as fault:
            discard(upload)
            if isinstance(fault, PlainfitError):
                raise
            raise PlainfitError("The file did not arrive whole, or could not be stored.") from None
        return JSONResponse({"html": await self._drawn(None)})

    @property
    def _session(self) -> Session:
        if self._workspace.session is None:
            raise Stale("No table is open. Reload the page.")
        return self._workspace.session


def _at(request: Request) -> Path | None:
    with suppress(KeyError, ValueError):
        return tuple(int(part) for part in request.query_params["at"].split(".") if part)
    return None


async def _refused(_: Request, fault: Exception) -> Response:
    return JSONResponse({"error": str(fault)}, 409 if isinstance(fault, Stale) else 400)
