"""Turns bytes into text, whole or as a stream: compression, encodings and line ends."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from charset_normalizer.utils import identify_sig_or_bom

from ..errors import DataError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_CHUNK_BYTES = 1 << 16
_GZIP = b"\x1f\x8b"
# No legacy encoding is among them, since a wrong guess would change words silently.
_UNICODE = ("utf_8", "utf_16", "utf_32")
_RETURNS_AND_FEED = re.compile(r"\r(?<!\r\r)\r*+\n")  # tried once for each run of returns
_CTRL_Z = "\x1a"  # DOS ends a file with it
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x19]")
_UNPACK = "Unpack it first: of compressed files, only gzip is read."
_NOT_TEXT = {
    rb"PK\x03\x04": "a zip archive, or a document such as .docx or .xlsx. Unpack it, or save it "
    "as plain text.",
    rb"\xfd7zXZ": f"compressed with xz. {_UNPACK}",
    rb"BZh[1-9]1AY": f"compressed with bzip2. {_UNPACK}",
    rb"\x28\xb5\x2f\xfd": f"compressed with Zstandard. {_UNPACK}",
    rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]": "an archive of files. Unpack it first.",
    rb"%PDF-|\xd0\xcf\x11\xe0|\{\\rtf1": "a formatted document. Save it as plain text.",
    rb"\x78\x9c": "a DocBin, or other zlib data. Give a DocBin a name that ends in .spacy.",
}


@contextmanager
def reading(name: str | Path) -> Iterator[None]:
    """Turn a failure to read or to unpack a file into an error that names it."""
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{name}: damaged gzip data ({error}). Get a whole copy.") from error
    except OSError as error:
        raise DataError(f"Cannot read {name}: {error.strerror}. Check the path.") from error


def read_bytes(path: Path) -> bytes:
    with reading(path):
        return path.read_bytes()


def gunzip(data: bytes, name: str) -> bytes:
    """The data, unpacked if it is gzip."""
    with reading(name):
        return gzip.decompress(data) if data.startswith(_GZIP) else data


def chunks_of(file: io.BufferedIOBase, name: str) -> Iterator[bytes]:
    """An open file's bytes, unpacked. From a pipe, each chunk is whatever has arrived."""
    with reading(name):
        if isinstance(file, io.BufferedReader):
            start = file.peek(len(_GZIP))
        else:
            start = file.read(len(_GZIP))
            file.seek(-len(start), io.SEEK_CUR)
        unpacked = gzip.GzipFile(fileobj=file, mode="rb") if start.startswith(_GZIP) else file
        read = unpacked.read if file.seekable() else unpacked.read1
        while chunk := read(_CHUNK_BYTES):
            yield chunk


def file_chunks(path: Path) -> Iterator[bytes]:
    with reading(path), path.open("rb") as file:
        yield from chunks_of(file, str(path))


def decode_lines(data: bytes, name: str, encoding: str | None = None) -> list[str]:
    """The lines of a file that is in Unicode, or else in the `encoding` that the user named."""
    unpacked = gunzip(data, name)
    return split_lines("".join(decode_file(lambda: [unpacked], name, encoding)))


def split_lines(text: str) -> list[str]:
    """The lines of a text, which end at CR, LF or both.

    str.splitlines would also cut at U+2028 and the like, which a word in CoNLL-U may hold.
    """
    whole = "".join(_without_final_ctrl_z([_with_line_feeds(text)]))
    return [line.lstrip("\ufeff") for line in whole.split("\n")]


def decode_file(
    read: Callable[[], Iterable[bytes]], name: str, encoding: str | None
) -> Iterator[str]:
    """The text of bytes that can be read twice. `encoding` is used unless they are Unicode."""
    is_utf_8 = encoding is not None and _is_utf_8(read(), encoding)
    yield from decode(read(), name, None if is_utf_8 else encoding)


def decode(
    chunks: Iterable[bytes], name: str, encoding: str | None = None, *, is_pipe: bool = False
) -> Iterator[str]:
    """The text of unpacked bytes, with a line feed for each kind of line end.

    A byte order mark overrules `encoding`. So does, in a pipe, a first chunk outside ASCII that is
    UTF-8. An empty chunk, which stands for a pause in a pipe, gives an empty text.
    """
    return _without_final_ctrl_z(_decode(iter(chunks), name, encoding, is_pipe))


def _decode(
    chunks: Iterator[bytes], name: str, encoding: str | None, is_pipe: bool
) -> Iterator[str]:
    first = next(chunks, b"")
    for signature, kind in _NOT_TEXT.items():
        if re.match(signature, first):
            raise DataError(f"{name}: the file is {kind}")
    named, marked = _codec_for(encoding or "utf-8"), identify_sig_or_bom(first)[0]
    marked = marked if marked in _UNICODE else None
    decoder = codecs.getincrementaldecoder(marked or named)()
    if is_pipe and encoding and not marked:
        decoder = _PipeDecoder(named)
    line, length, nuls = 1, 0, 0
    returns = 0  # those that end the text so far, since a line feed may yet follow them
    for chunk in chain([first], chunks, [None]):
        try:
            text = decoder.decode(chunk or b"", final=chunk is None)
        except UnicodeDecodeError as error:
            before = "\r" * returns + error.object[: error.start].decode(error.encoding, "replace")
            line += _with_line_feeds(before).count("\n")
            raise _undecodable(f"{name}:{line}", error, encoding, marked) from error
        length, nuls = length + len(text), nuls + text.count("\0")
        if nuls > 1 + length // 50:
            raise DataError(
                f"{name}: the file is full of NUL characters, so it is no text, or it is UTF-16 "
                "with no byte order mark. For that, give --encoding utf-16-le or utf-16-be."
            )
        ended = text if chunk is None else text.rstrip("\r")
        last_returns = len(text) - len(ended)
        if ended or chunk is None:
            ended, returns = _with_line_feeds("\r" * returns + ended), 0
        returns += last_returns
        line += ended.count("\n")
        if ended or chunk == b"":
            yield ended


def _with_line_feeds(text: str) -> str:
    return _RETURNS_AND_FEED.sub("\n", text).replace("\r", "\n")


def _without_final_ctrl_z(texts: Iterable[str]) -> Iterator[str]:
    """Drop a Ctrl-Z that nothing follows but line ends and more of its kind."""
    held: list[str] = []
    for text in texts:
        end = len(text.rstrip(f"{_CTRL_Z}\n"))
        if not text:
            yield text
        elif held and not end:
            held.append(text)
        else:
            cut = text.find(_CTRL_Z, end)
            ready = "".join([*held, text if cut < 0 else text[:cut]])
            held = [] if cut < 0 else [text[cut:]]
            if ready:
                yield ready


def _codec_for(encoding: str) -> str:
    """The codec for bytes in this encoding that have no byte order mark."""
    try:
        "a".encode(encoding)  # this also refuses a codec that is not for text
    except LookupError as error:
        raise DataError(f"{encoding!r} is no encoding. Give one such as cp1252.") from error
    codec = codecs.lookup(encoding).name
    return f"{codec}-le" if codec in ("utf-16", "utf-32") else codec


def _extends_ascii(encoding: str) -> bool:
    """Whether plain ASCII reads the same in this encoding, as it does not in UTF-16."""
    return b"a b\n".decode(_codec_for(encoding), "replace") == "a b\n"


def _is_utf_8(chunks: Iterable[bytes], encoding: str, *, is_whole: bool = True) -> bool:
    """Whether bytes are UTF-8, although the user has named this encoding.

    Being valid is not enough. ISO-2022-JP is all ASCII, and so is much of UTF-16, though that has
    control bytes for its spaces and line ends.
    """
    decoder, extends_ascii = codecs.getincrementaldecoder("utf-8")(), _extends_ascii(encoding)
    is_plain = False
    try:
        for chunk in chunks:
            text = decoder.decode(chunk)
            if not extends_ascii and _CONTROL_BYTE.search(chunk):
                return False
            has_spaces = not extends_ascii and (" " in text or "\n" in text)
            is_plain = is_plain or has_spaces or not text.isascii()
        decoder.decode(b"", final=is_whole)
    except UnicodeDecodeError:
        return False
    return is_plain


class _PipeDecoder(codecs.BufferedIncrementalDecoder):
    """Decodes a pipe as UTF-8 or in a named encoding, by the first bytes that tell them apart."""

    def __init__(self, encoding: str) -> None:
        super().__init__()
        self._encoding, self._decoder = encoding, codecs.getincrementaldecoder(encoding)()
        self._is_chosen = False

    def _buffer_decode(self, data: "ReadableBuffer", errors: str, final: bool) -> tuple[str, int]:
        data = bytes(data)
        if not self._is_chosen and not (data.isascii() and _extends_ascii(self._encoding)):
            is_utf_8 = _is_utf_8([data], self._encoding, is_whole=final)
            may_be_cut_short = len(data) < 4 or (data[:-3].isascii() and data[-1] > 127)
            if may_be_cut_short and not (is_utf_8 or final):
                return "", 0
            self._is_chosen = True
            if is_utf_8:
                self._decoder = codecs.getincrementaldecoder("utf-8")()
        return self._decoder.decode(data, final), len(data)


def _undecodable(
    where: str, error: UnicodeDecodeError, encoding: str | None, marked: str | None
) -> DataError:
    if marked:
        return DataError(
            f"{where}: the line has bytes that are not {error.encoding.upper()}, though the file's "
            "byte order mark says so. Correct the line, or get a whole copy."
        )
    if not encoding:
        return DataError(
            f"{where}: the line has bytes that are not UTF-8. Name the file's encoding, as in "
            "--encoding cp1252, or save it as UTF-8."
        )
    if error.encoding == "utf-8" and not _codec_for(encoding).startswith("utf-8"):
        return DataError(
            f"{where}: the line has bytes that are not UTF-8, though the pipe began as UTF-8. "
            "Give each of its parts as a file."
        )
    return DataError(f"{where}: the line has bytes that are not {encoding}. Correct --encoding.")
