"""Bytes to lines, whole or as a stream: compression, encodings and line ends.

In a stream, an empty chunk or text, and then None, stands for a pause of the pipe that it is from.
"""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ..errors import DataError

CHUNK = 1 << 16
_START = 1 << 18
_GZIP = b"\x1f\x8b"
# No legacy encoding is among them, since a wrong guess would change words silently.
_MARKED = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_LINE_END = re.compile(r"\r*\n|\r")
# No space is lost at such a place, and nothing composes across it.
_INSIDE_A_WORD = re.compile(r"(?<=\w)[^\W\u1100-\u11ff]")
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


class Line(NamedTuple):
    """goes_on: this is only a part of a very long line, and the next part follows directly."""

    number: int
    text: str
    goes_on: bool = False


@dataclass(frozen=True)
class Start:
    """The first part of a stream of text, which tells what kind of file it is.

    rest: None if this is all of it.
    """

    text: str
    rest: Iterator[str] | None

    @classmethod
    def of(cls, texts: Iterable[str], *, has_comments: bool = True) -> "Start":
        """It ends at a pause, once there is a whole line that is no comment of CoNLL-U."""
        texts, text = iter(texts), ""
        telling = re.compile(r"^[^\S\n]*[^\s#].*\n" if has_comments else r"\S.*\n", re.M)
        for piece in texts:
            text += piece
            if len(text) >= _START or (not piece and telling.search(text.lstrip("\ufeff"))):
                return cls(text, texts if piece else chain([""], texts))
        return cls(text, None)

    @property
    def lines(self) -> list[str]:
        """Without a last one that was cut short, unless it is the only one."""
        lines = split_lines(self.text)
        return lines[:-1] if self.rest and any(map(str.strip, lines[:-1])) else lines

    def texts(self) -> Iterator[str]:
        """The whole stream. It can be read only once."""
        return chain([self.text] if self.text else [], self.rest or ())


@contextmanager
def reading(name: str | Path) -> Iterator[None]:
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
        while chunk := read(CHUNK):
            yield chunk


def file_chunks(path: Path) -> Iterator[bytes]:
    with reading(path), path.open("rb") as file:
        yield from chunks_of(file, str(path))


def decode_lines(data: bytes, name: str, encoding: str | None = None) -> list[str]:
    """The lines of a file that is in Unicode, or else in the `encoding` that the user named."""
    return split_lines("".join(decode([gunzip(data, name)], name, encoding)))


def split_lines(text: str) -> list[str]:
    """str.splitlines would also cut at U+2028 and the like, which a word may hold."""
    return [line.lstrip("\ufeff") for line in _LINE_END.split(text)]


def numbered(lines: Iterable[str]) -> Iterator[Line]:
    return (Line(number, text) for number, text in enumerate(lines, 1))


def decode(chunks: Iterable[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """The text of unpacked bytes, piece by piece, with a line feed for each kind of line end."""
    chunks = iter(chunks)
    first = next(chunks, b"")
    for signature, kind in _NOT_TEXT.items():
        if re.match(signature, first):
            raise DataError(f"{name}: the file is {kind}")
    line, length, nuls, returns = 1, 0, 0, ""
    try:
        for piece in _decoded(chain([first], chunks), _codec_for(first, encoding)):
            length, nuls = length + len(piece), nuls + piece.count("\0")
            if nuls > 1 + length // 50:
                raise DataError(
                    f"{name}: the file is full of NUL characters, so it is no text, or it is "
                    "UTF-16 with no byte order mark. For that, give --encoding utf-16-le or "
                    "utf-16-be."
                )
            text = (whole := returns + piece).rstrip("\r")  # a line feed may yet follow these
            text, returns = _LINE_END.sub("\n", text), whole[len(text) :]
            line += text.count("\n")
            if text or not piece:
                yield text
    except UnicodeError as error:
        raise _undecodable(f"{name}:{line + len(returns)}", encoding) from error
    if returns:
        yield "\n" * len(returns)


def lines_of(texts: Iterable[str], *, in_parts: bool = False) -> Iterator[Line | None]:
    """The lines of decoded text. in_parts: a very long line is not held whole."""
    number, begun = 1, list[str]()
    for text in texts:
        if not text:
            yield None
            continue
        *ended, rest = text.split("\n")
        for end in ended:
            yield Line(number, "".join([*begun, end]).lstrip("\ufeff"))
            number, begun = number + 1, []
        if in_parts and sum(map(len, begun)) >= CHUNK and (cut := _INSIDE_A_WORD.search(rest)):
            yield Line(number, "".join([*begun, rest[: cut.start()]]).lstrip("\ufeff"), True)
            begun, rest = [], rest[cut.start() :]
        begun.append(rest)
    yield Line(number, "".join(begun).lstrip("\ufeff"))


def _codec_for(start: bytes, encoding: str | None) -> str:
    marked = next((codec for codec in _MARKED if start.startswith("\ufeff".encode(codec))), None)
    if not encoding:
        return marked or "utf-8"
    try:
        "a".encode(encoding)  # this also refuses a codec that is not for text
    except LookupError as error:
        raise DataError(f"{encoding!r} is no encoding. Give one such as cp1252.") from error
    codec = codecs.lookup(encoding).name
    return f"{codec}-le" if codec in ("utf-16", "utf-32") and not marked else codec


def _decoded(chunks: Iterable[bytes], codec: str) -> Iterator[str]:
    """All the text before a fault is yielded first, so that the fault's line is known."""
    decoder = codecs.getincrementaldecoder(codec)()
    for chunk in chunks:
        state = decoder.getstate()
        try:
            text = decoder.decode(chunk)
        except UnicodeError:
            decoder.setstate(state)
            yield from filter(None, (decoder.decode(bytes([byte])) for byte in chunk))
            raise
        if text or not chunk:
            yield text
    if rest := decoder.decode(b"", final=True):
        yield rest


def _undecodable(where: str, encoding: str | None) -> DataError:
    if encoding:
        return DataError(
            f"{where}: the line has bytes that are not {encoding}. Correct --encoding."
        )
    return DataError(
        f"{where}: the line has bytes that are not UTF-8. Name the file's encoding, as in "
        "--encoding cp1252, or save it as UTF-8."
    )
