"""Bytes to lines: compression, encodings and line ends."""

import gzip
import re
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from ..errors import DataError

UNDECODABLE = (
    "has bytes that are not UTF-8. Name the file's encoding, as in --encoding cp1252, or save "
    "it as UTF-8."
)

_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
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
    """Without `encoding`, bytes that are not Unicode stay in their lines for `is_undecodable`."""
    data = gunzip(data, name)
    for signature, kind in _NOT_TEXT.items():
        if re.match(signature, data):
            raise DataError(f"{name}: the file is {kind}")
    try:
        text = data.decode(encoding) if encoding else _decode_unicode(data)
    except LookupError as error:
        raise DataError(f"{encoding!r} is no encoding. Give one such as cp1252.") from error
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(str(encoding), "replace").count("\n") + 1
        raise DataError(
            f"{name}:{line}: the line has bytes that are not {encoding}. Correct --encoding."
        ) from error
    return split_lines(text)


def split_lines(text: str) -> list[str]:
    """str.splitlines would also cut at U+2028 and the like, which a word may hold."""
    return [line.lstrip("\ufeff") for line in re.split(r"\r*\n|\r", text)]


def is_undecodable(line: str) -> bool:
    return _ESCAPED_BYTE.search(line) is not None


def check_decoded(lines: list[str], name: str) -> None:
    for number, line in enumerate(lines, 1):
        if is_undecodable(line):
            raise DataError(f"{name}:{number}: the line {UNDECODABLE}")


def _decode_unicode(data: bytes) -> str:
    # Nearly any legacy file is also valid UTF-16, so that needs a mark or the NULs of its spaces.
    unmarked = ["utf_16_le", "utf_16_be"] if 10 * data.count(0) > len(data) else []
    allowed = ["utf_8", "utf_16", "utf_32", *unmarked]
    found = from_bytes(data, cp_isolation=allowed, threshold=100).best()
    return data.decode(found.encoding if found else "utf-8", "surrogateescape")
