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

from .text import chunks_of, decode, decode_file, file_chunks, split_lines

_PAUSE_SECONDS = 0.25
_CHUNKS_AHEAD = 16
_STDIN = "<stdin>"


@dataclass(frozen=True)
class Source:
    """An input's name, and a way to read its text.

    texts: gives the decoded text from its start, as often as it is called, but a pipe's once.
    path: what no output may destroy.
    """

    name: str
    texts: Callable[[], Iterator[str]]
    path: Path | None = None
    is_pipe: bool = False


def text_source(text: str) -> Source:
    """The source for a string that is the text itself."""
    lines = "\n".join(split_lines(text))
    return Source("<text>", partial(iter, [lines] if lines else []))


def file_source(name: str, path: Path, encoding: str | None) -> Source:
    """The source for a file or a named pipe. `encoding` is for one that is not Unicode."""

    def texts() -> Iterator[str]:
        if path.is_file():
            return decode_file(partial(file_chunks, path), name, encoding)
        return _decode_pipe(file_chunks(path), name, encoding)

    return Source(name, texts, path, is_pipe=path.exists() and not path.is_file())


def stdin_source(encoding: str | None) -> Source:
    """The source for standard input, which may be a pipe or a redirected file."""
    file, path = cast(io.BufferedIOBase, sys.stdin.buffer), Path("/dev/stdin")
    if file.seekable():
        return Source(_STDIN, partial(_from_offset, file, file.tell(), encoding), path)
    # Python cannot shut down while a thread waits in its own sys.stdin.
    chunks = chunks_of(open(file.fileno(), "rb", closefd=False), _STDIN)  # noqa: SIM115
    return Source(_STDIN, partial(_decode_pipe, chunks, _STDIN, encoding), path, True)


@contextmanager
def spooled(source: Source, near: Path | None) -> Iterator[Source]:
    """Copy a pipe into a temporary file, so that all of it can be checked before it is parsed."""
    folders = (folder for folder in near.absolute().parents if folder.is_dir()) if near else ()
    with tempfile.TemporaryFile(dir=next(iter(folders), None)) as file:
        file.writelines(text.encode() for text in source.texts())
        texts = partial(_from_offset, cast(io.BufferedIOBase, file), 0, None, source.name)
        yield replace(source, texts=texts, is_pipe=False)


def _from_offset(
    file: io.BufferedIOBase, offset: int, encoding: str | None, name: str = _STDIN
) -> Iterator[str]:
    def read() -> Iterator[bytes]:
        file.seek(offset)
        return chunks_of(file, name)

    return decode_file(read, name, encoding)


def _decode_pipe(chunks: Iterable[bytes], name: str, encoding: str | None) -> Iterator[str]:
    return decode(_with_pauses(chunks), name, encoding, is_pipe=True)


def _with_pauses(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A pipe's chunks, with an empty one whenever what has arrived has waited long for more.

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
