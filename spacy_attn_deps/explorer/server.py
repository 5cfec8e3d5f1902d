"""The explorer with a text box, for the user's own machine alone."""

import json
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from ..corpus.reader import Reader
from ..errors import AttnDepsError, user_errors
from ..views.explore import Content, explorer_page
from .session import Explorer

EXAMPLE = "The keys to the cabinet have fallen off the table."
MAX_CHARACTERS = 1000
_MAX_BYTES = 16 * MAX_CHARACTERS  # JSON may spell one character in twelve
_EMPTY = "There is no text. Type a sentence."
_TOO_LONG = f"The text is too long: the limit is {MAX_CHARACTERS:,} characters. Shorten it."
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; frame-ancestors 'none'"
)


def build_app(explorer: Explorer, max_words: int) -> Starlette:
    """This loads the model and reads the example, so that no request waits for that."""

    @user_errors()
    def read(text: str) -> Content:
        if not text.strip():
            raise AttnDepsError(_EMPTY)
        if len(text) > MAX_CHARACTERS:
            raise AttnDepsError(_TOO_LONG)
        treebank = explorer.sentences(Reader().text(text), Reader())
        if (longest := max(map(len, treebank.sentences))) > max_words:
            raise AttnDepsError(
                f"A sentence has {longest} words, and the limit is {max_words}. Split it."
            )
        return explorer.read(treebank)

    box = {"example": EXAMPLE, "limit": MAX_CHARACTERS, "empty": _EMPTY, "tooLong": _TOO_LONG}
    page = explorer_page(explorer.subject, read(EXAMPLE), box)

    async def show(request: Request) -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": _POLICY})

    async def answer(request: Request) -> Response:
        try:
            return JSONResponse(await run_in_threadpool(read, await _text_of(request)))
        except AttnDepsError as error:
            raise HTTPException(400, str(error)) from error

    return Starlette(
        routes=[Route("/", show), Route("/read", answer, methods=["POST"])],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
            Middleware(BaseHTTPMiddleware, dispatch=_refuse_other_origins),
        ],
    )


async def _refuse_other_origins(request: Request, proceed: RequestResponseEndpoint) -> Response:
    own = f"http://{request.headers['host']}"
    if request.headers.get("origin", own) != own:
        return PlainTextResponse("Only this server's own page may ask it.", 403)
    return await proceed(request)


async def _text_of(request: Request) -> str:
    body = b""
    async for part in request.stream():
        if len(body := body + part) > _MAX_BYTES:
            raise AttnDepsError(_TOO_LONG)
    try:
        asked = json.loads(body)
    except (ValueError, RecursionError):
        asked = None
    match asked:
        case {"text": str(text), **others} if not others:
            return text
    raise AttnDepsError('Send JSON of the form {"text": "A sentence."}, and nothing else.')


@contextmanager
def running(app: Starlette, listener: socket.socket) -> Iterator[threading.Thread]:
    """In a thread of its own, since a notebook's thread already has an event loop."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        yield thread
    finally:
        server.should_exit = True
        thread.join()
