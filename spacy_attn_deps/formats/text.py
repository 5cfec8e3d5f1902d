"""Bytes to lines: compression, encodings and line ends."""

import codecs
import gzip
import re
import zlib
from pathlib import Path

from ..errors import DataError

UNDECODABLE = "has bytes that are not UTF-8. Convert the file, for example with iconv."

_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def decode_lines(data: bytes, name: str) -> list[str]:
    """Bytes that are not UTF-8 stay in their lines, for `is_undecodable` to find."""
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error) as error:
            raise DataError(f"{name}: damaged gzip data ({error}). Get a whole copy.") from error
    encoding = _detect_encoding(data)
    try:
        text = data.decode(encoding, "surrogateescape" if encoding == "utf-8" else "strict")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise DataError(
            f"{name}:{line}: the line has bytes that are not {encoding}. Save the file as UTF-8."
        ) from error
    # str.splitlines would also cut at U+2028 and the like, which a word may hold.
    return [line.lstrip("\ufeff") for line in re.split(r"\r*\n|\r", text)]


def is_undecodable(line: str) -> bool:
    return _ESCAPED_BYTE.search(line) is not None


def check_decoded(lines: list[str], name: str) -> None:
    for number, line in enumerate(lines, 1):
        if is_undecodable(line):
            raise DataError(f"{name}:{number}: the line {UNDECODABLE}")


def _detect_encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a NUL in every other byte of the ASCII.
    even, odd = data[0:400:2], data[1:400:2]
    if odd.count(0) > max(len(odd) / 3, 2 * even.count(0), 1):
        return "utf-16-le"
    if even.count(0) > max(len(even) / 3, 2 * odd.count(0), 1):
        return "utf-16-be"
    return "utf-8"
