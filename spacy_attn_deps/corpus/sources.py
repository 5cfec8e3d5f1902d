"""Where an input's text comes from: a file, a pipe or a string."""

import io
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from queue import Empty, Queue
from typing import cast

from .text import chunks_of, decode, file_chunks, split_lines

_PAUSE_SECONDS = 0.25
_CHUNKS_AHEAD = 16
_STDIN = "<stdin>"


@dataclass(frozen=True)
class Source:
    """texts: gives the decoded text from its start, as often as it is called, but a pipe's once.

    path: what no output may destroy.
    """

    name: str
    texts: Callable[[], Iterator[str]]
    path: Path | None = None
    is_pipe: bool = False


def text_source(text: str) -> Source:
    lines = "\n".join(split_lines(text))
    return Source("<text>", partial(iter, [lines] if lines else []))


def file_source(name: str, path: Path, encoding: str | None) -> Source:
    def texts() -> Iterator[str]:
        chunks = file_chunks(path)
        return decode(chunks if path.is_file() else _with_pauses(chunks), name, encoding)

    return Source(name, texts, path, is_pipe=path.exists() and not path.is_file())


def stdin_source(encoding: str | None) -> Source:
    file, path = cast(io.BufferedIOBase, sys.stdin.buffer), Path("/dev/stdin")
    if file.seekable():
        return Source(_STDIN, partial(_from_offset, file, file.tell(), encoding), path)
    # Python cannot shut down while a thread waits in its own sys.stdin.
    chunks = chunks_of(open(file.fileno(), "rb", closefd=False), _STDIN)  # noqa: SIM115
    return Source(_STDIN, lambda: decode(_with_pauses(chunks), _STDIN, encoding), path, True)


@contextmanager
def spooled(source: Source, near: Path | None) -> Iterator[Source]:
    """A pipe, read to its end into a nameless file, so that all of it can be checked first."""
    folders = (folder for folder in near.absolute().parents if folder.is_dir()) if near else ()
    with tempfile.TemporaryFile(dir=next(iter(folders), None)) as file:
        file.writelines(text.encode() for text in source.texts())
        texts = partial(_from_offset, cast(io.BufferedIOBase, file), 0, None, source.name)
        yield replace(source, texts=texts, is_pipe=False)


def _from_offset(
    file: io.BufferedIOBase, offset: int, encoding: str | None, name: str = _STDIN
) -> Iterator[str]:
    file.seek(offset)
    return decode(chunks_of(file, name), name, encoding)


def _with_pauses(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield an empty chunk once what has arrived has waited long enough for more.

    A thread reads, since no other way to wait for a pipe with a time limit works on Windows.
    """
    arrived: Queue[bytes | Exception | None] = Queue(_CHUNKS_AHEAD)
    is_dropped = threading.Event()

    def read() -> None:
        try:
            for chunk in takewhile(lambda _: not is_dropped.is_set(), chunks):
                arrived.put(chunk)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    patience: float | None = None
    try:
        while True:
            began = time.monotonic()
            try:
                item = arrived.get(timeout=patience)
            except Empty:
                patience = None
                yield b""
                continue
            if isinstance(item, Exception):
                raise item
            if item is None:
                return
            waited = time.monotonic() - began
            patience = _PAUSE_SECONDS if patience is None else max(patience - waited, 0)
            yield item
    finally:
        is_dropped.set()
        while not arrived.empty():  # so that the thread can end
            arrived.get()
