"""Bytes to text, whole or as a stream: compression, encodings and line ends."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from charset_normalizer.utils import identify_sig_or_bom

from ..errors import DataError

_CHUNK_BYTES = 1 << 16
_GZIP = b"\x1f\x8b"
# No legacy encoding is among them, since a wrong guess would change words silently.
_UNICODE = ("utf_8", "utf_16", "utf_32")
_LINE_END = re.compile(r"\r*\n|\r")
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
        while chunk := read(_CHUNK_BYTES):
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


def decode(chunks: Iterable[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """The text of unpacked bytes, with a line feed for each kind of line end.

    An empty chunk, which stands for a pause in a pipe, gives an empty text.
    """
    chunks = iter(chunks)
    first = next(chunks, b"")
    for signature, kind in _NOT_TEXT.items():
        if re.match(signature, first):
            raise DataError(f"{name}: the file is {kind}")
    decoder, returns = _decoder_for(first, encoding), ""
    line, length, nuls = 1, 0, 0
    for chunk in chain([first], chunks, [None]):
        try:
            text = returns + decoder.decode(chunk or b"", final=chunk is None)
        except UnicodeDecodeError as error:
            before = returns + error.object[: error.start].decode(error.encoding, "replace")
            raise _undecodable(f"{name}:{line + len(split_lines(before)) - 1}", encoding) from error
        length, nuls = length + len(text), nuls + text.count("\0")
        if nuls > 1 + length // 50:
            raise DataError(
                f"{name}: the file is full of NUL characters, so it is no text, or it is UTF-16 "
                "with no byte order mark. For that, give --encoding utf-16-le or utf-16-be."
            )
        ended = text if chunk is None else text.rstrip("\r")  # a line feed may yet follow these
        text, returns = _LINE_END.sub("\n", ended), text[len(ended) :]
        line += text.count("\n")
        if text or chunk == b"":
            yield text


def _decoder_for(start: bytes, encoding: str | None) -> codecs.IncrementalDecoder:
    marked = identify_sig_or_bom(start)[0]
    codec = encoding or (marked if marked in _UNICODE else "utf_8")
    try:
        "a".encode(codec)  # this also refuses a codec that is not for text
    except LookupError as error:
        raise DataError(f"{encoding!r} is no encoding. Give one such as cp1252.") from error
    known = codecs.lookup(codec).name.replace("-", "_")
    if known in _UNICODE[1:] and known != marked:  # these decoders refuse bytes with no mark
        codec = f"{known}_le"
    return codecs.getincrementaldecoder(codec)()


def _undecodable(where: str, encoding: str | None) -> DataError:
    if encoding:
        return DataError(
            f"{where}: the line has bytes that are not {encoding}. Correct --encoding."
        )
    return DataError(
        f"{where}: the line has bytes that are not UTF-8. Name the file's encoding, as in "
        "--encoding cp1252, or save it as UTF-8."
    )
