"""The one test of whether an output is ours and untouched: its bytes must fit our checksum.

A folder of results keeps the checksums in `.written.json`, and CoNLL-U from `parse` in the
`.parsed.jsonl` beside it. A page, a picture or a JSON file that stands alone carries its own.
"""

import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Literal

Ownership = Literal["absent", "untouched", "edited", "foreign"]
SEAL = "spacy-attn-deps:00000000"
_SEAL = re.compile(rb"(?s:.*)spacy-attn-deps:([0-9a-f]{8})")
_CHUNK_BYTES = 1 << 22


def ownership_of(path: Path, recorded: Collection[int] | None = None) -> Ownership:
    """What replacing a file would lose.

    recorded: the checksums of what we wrote under this name. None for a file that carries its own.
    """
    if not path.is_file():
        return "absent"
    if recorded is None:
        data = path.read_bytes()
        is_known = _SEAL.match(data) is not None
        is_untouched = is_known and sealed(data) == data
    else:
        is_known = bool(recorded)
        is_untouched = is_known and checksum_of(path) in recorded
    if is_untouched:
        return "untouched"
    return "absent" if not holds_something(path) else "edited" if is_known else "foreign"


def holds_something(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def sealed(data: bytes) -> bytes:
    """Bytes that hold `SEAL`, with the checksum of all the rest in place of its zeros."""
    found = _SEAL.match(data)
    assert found is not None
    before, after = data[: found.start(1)], data[found.end(1) :]
    return before + b"%08x" % zlib.crc32(before + after) + after


def checksum_of(*paths: Path) -> int:
    """The CRC-32 of the files, one after the other."""
    checksum = 0
    for path in paths:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                checksum = zlib.crc32(chunk, checksum)
    return checksum
