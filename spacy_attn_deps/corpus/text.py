"""Bytes to lines: compression, encodings and line ends."""

import gzip
import re
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from ..errors import DataError

# No legacy encoding is among them, since a wrong guess would change words silently.
_UNICODE = ["utf_8", "utf_16", "utf_32"]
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


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def gunzip(data: bytes, name: str) -> bytes:
    try:
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{name}: damaged gzip data ({error}). Get a whole copy.") from error


def decode_lines(data: bytes, name: str, encoding: str | None = None) -> list[str]:
    """The lines of a file that is in Unicode, or else in the `encoding` that the user named."""
    data = gunzip(data, name)
    for signature, kind in _NOT_TEXT.items():
        if re.match(signature, data):
            raise DataError(f"{name}: the file is {kind}")
    text = _decode_as(encoding, data, name) if encoding else _decode_unicode(data, name)
    if text.count("\0") > 1 + len(text) // 50:
        raise DataError(
            f"{name}: the file is full of NUL characters, so it is no text, or it is UTF-16 with "
            "no byte order mark. For that, give --encoding utf-16-le or utf-16-be."
        )
    return split_lines(text)


def split_lines(text: str) -> list[str]:
    """str.splitlines would also cut at U+2028 and the like, which a word may hold."""
    return [line.lstrip("\ufeff") for line in re.split(r"\r*\n|\r", text)]


def _decode_as(encoding: str, data: bytes, name: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError as error:
        raise DataError(f"{encoding!r} is no encoding. Give one such as cp1252.") from error
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise DataError(
            f"{name}:{line}: the line has bytes that are not {encoding}. Correct --encoding."
        ) from error


def _decode_unicode(data: bytes, name: str) -> str:
    found = from_bytes(data, cp_isolation=_UNICODE, threshold=100).best()
    if found is None:
        lines = enumerate(data.splitlines(), 1)
        line = next((n for n, raw in lines if raw.decode(errors="ignore").encode() != raw), 1)
        raise DataError(
            f"{name}:{line}: the line has bytes that are not UTF-8. Name the file's encoding, as "
            "in --encoding cp1252, or save it as UTF-8."
        )
    return str(found)
