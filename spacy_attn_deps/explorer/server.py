"""The explorer with a text box, for the user's own machine alone."""

import json
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from operator import itemgetter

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

from ..about import DEFAULT_LANGUAGE
from ..corpus.document import sample_of
from ..corpus.languages import language_code, language_name
from ..corpus.reader import Input, Reader
from ..corpus.treebank import Treebank
from ..errors import AttnDepsError, user_errors
from ..parser.shipped import learned_languages
from .automatic import likely_languages
from .examples import EXAMPLES
from .page import Content, TooLargeError, explorer_page
from .session import Explorers
from .setup import EXPLORED_WORDS, Setup

AUTOMATIC = "auto"
MAX_CHARACTERS = 1000
_MAX_BYTES = 16 * MAX_CHARACTERS  # JSON may spell one character in twelve
_EMPTY = "There is no text. Type a sentence."
_TOO_LONG = f"The text is too long: the limit is {MAX_CHARACTERS:,} characters. Shorten it."
_TOO_LARGE = "The attention of this text is too large for one page. Shorten the text."
_NO_SUCH_CODE = (
    "{!r} is not a language code. Choose a language in the Language menu, or type its ISO 639 "
    "code, such as pl or cym."
)
_NO_WORDS = (
    "The text has no spaces between its words, and the tokenizer for {} cannot find them. Choose "
    "the text's language in the Language menu, or put spaces between the words."
)
_GUESS = "{} is a guess: the text may also be {}. You can correct that in the Language menu."
_FOREIGN = "The text seems to be {}, but it is read as {}. Check the Language menu."
_NO_LIMIT = 10 * MAX_CHARACTERS  # for the reader's count of words, since the page has its own
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; frame-ancestors 'none'"
)


class _Answers:
    """Reads each text with the explorer of its language, one request at a time."""

    def __init__(self, setup: Setup) -> None:
        self._explorers, self._lock = Explorers(setup), threading.Lock()
        self.lang, self._learned = setup.lang or AUTOMATIC, learned_languages()

    @user_errors()
    def read(self, text: str, chosen: str) -> Content:
        if not text.strip():
            raise AttnDepsError(_EMPTY)
        if len(text) > MAX_CHARACTERS:
            raise AttnDepsError(_TOO_LONG)
        with self._lock:
            lang, treebank = self._words_of(text, chosen)
            if (longest := max(map(len, treebank.sentences))) > EXPLORED_WORDS:
                raise AttnDepsError(
                    f"A sentence has {longest} words, and the limit is {EXPLORED_WORDS}. Split it."
                )
            with _reworded(_TOO_LARGE, TooLargeError):
                return self._explorers.for_language(lang).read(treebank)

    def _words_of(self, text: str, chosen: str) -> tuple[str, Treebank]:
        """The language of a typed text, and its sentences.

        A page has no --no-language-check, so it refuses no language, and shows its doubt.
        """
        pipelines = self._explorers.pipelines
        with _reworded(_NO_SUCH_CODE.format(chosen)):
            named = None if chosen == AUTOMATIC else language_code(chosen)
        found = Reader(lang=named, language_check=False, max_words=_NO_LIMIT).text(text)
        found.documents[0].check()
        lang, doubts = self._language_of(found, text, named)
        nlp = pipelines.word_pipeline_for(lang)
        with _reworded(_NO_WORDS.format(language_name(str(nlp.lang)))):
            pipelines.check_words(found.documents, lang)
        treebank = found.words(nlp)
        return lang, replace(treebank, notes=(*treebank.notes, *doubts))

    def _language_of(self, found: Input, text: str, named: str | None) -> tuple[str, list[str]]:
        """The language in which a text is read, and a note if it may be in another."""
        pipelines = self._explorers.pipelines
        if named is None and pipelines.given is None:
            lang, *others = likely_languages(text, self._learned)
            doubt = _GUESS.format(language_name(lang), " or ".join(map(language_name, others)))
            return lang, [doubt] if others else []
        language = pipelines.language_of(found.documents)
        expected = pipelines.expected_languages(language)
        if foreign := sample_of(found.documents).foreign_to(expected):
            return language.code, [
                _FOREIGN.format(*map(language_name, (foreign.code, expected[0])))
            ]
        return language.code, []

    def page(self) -> str:
        """The first page. It loads the model and reads the example, so that no request waits."""
        given = self._explorers.pipelines.given
        automatic = DEFAULT_LANGUAGE if given is None else str(given.lang)
        own = automatic if self.lang == AUTOMATIC else self.lang
        example = EXAMPLES.get(own, EXAMPLES[DEFAULT_LANGUAGE])
        names = {code: language_name(code) for code in {*EXAMPLES, *self._learned}}
        first = "Automatic" if given is None else "The pipeline's"
        box = {
            "opening": {"text": example, "lang": self.lang},
            "examples": {**EXAMPLES, AUTOMATIC: example},
            "languages": [(AUTOMATIC, first), *sorted(names.items(), key=itemgetter(1))],
            "limit": MAX_CHARACTERS,
            "empty": _EMPTY,
            "tooLong": _TOO_LONG,
        }
        words = Reader().text(example).words(self._explorers.pipelines.word_pipeline_for(own))
        return explorer_page(self._explorers.for_language(own).read(words), box)


def build_app(setup: Setup) -> Starlette:
    answers = _Answers(setup)
    page = answers.page()

    async def show(request: Request) -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": _POLICY})

    async def answer(request: Request) -> Response:
        try:
            text, lang = await _question_of(request)
            content = await run_in_threadpool(answers.read, text, lang or answers.lang)
        except AttnDepsError as error:
            raise HTTPException(400, str(error)) from error
        return JSONResponse(content)

    return Starlette(
        routes=[Route("/", show), Route("/read", answer, methods=["POST"])],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
            Middleware(BaseHTTPMiddleware, dispatch=_refuse_other_origins),
        ],
    )


@contextmanager
def _reworded(message: str, kind: type[AttnDepsError] = AttnDepsError) -> Iterator[None]:
    """Put the page's own words for an error whose advice is for the command line."""
    try:
        yield
    except kind as error:
        raise AttnDepsError(message) from error


async def _refuse_other_origins(request: Request, proceed: RequestResponseEndpoint) -> Response:
    own = f"http://{request.headers['host']}"
    if request.headers.get("origin", own) != own:
        return PlainTextResponse("Only this server's own page may ask it.", 403)
    return await proceed(request)


async def _question_of(request: Request) -> tuple[str, str | None]:
    """The text, and its language if the request has one."""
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
            return text, None
        case {"text": str(text), "lang": str(lang), **others} if not others:
            return text, lang
    raise AttnDepsError(
        'Send JSON of the form {"text": "A sentence."}, with any "lang", and nothing else.'
    )


@contextmanager
def running(app: Starlette, listener: socket.socket) -> Iterator[threading.Thread]:
    """Run the server while the context lasts.

    In a thread of its own, since a notebook's thread already has an event loop.
    """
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
