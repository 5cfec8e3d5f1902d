"""A folder with a file for each input, which a later run goes on with.

`.parsed.jsonl` has a line for each file: the key of all that it was made from, and its checksum.
The line is added before the file moves in, so a kill leaves none of our files unaccounted for.
A file that is being made is kept as numbered parts, in `.parsing/KEY`.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from ..errors import check_version
from .files import OutputFile, check_place, replacing, write_file, writing
from .journal import exclusive
from .ledger import checksum_of

RECORD = ".parsed.jsonl"
_SCRATCH, _LABEL = ".parsing", "parsing"
_VERSION = 1
_FIELDS = ("version", "file", "crc32", "key")


@dataclass(frozen=True)
class Parts:
    """The finished parts of one file. Two processes may add to them, as they write the same."""

    folder: Path

    @property
    def paths(self) -> list[Path]:
        return list(takewhile(Path.is_file, (self.folder / str(number) for number in count())))

    def put(self, number: int, text: str) -> None:
        write_file(self.folder / str(number), text)


class ResumableFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._keys: dict[str, dict[int, str]] = {}  # by file and checksum, the latest last
        with suppress(FileNotFoundError), (path / RECORD).open("rb") as lines:
            for line in lines:
                self._read(line)

    def key_of(self, name: str) -> str | None:
        """What the file was made from, if it is there and is one of ours, edited or not."""
        if name not in self._keys or not _holds_something(self.path / name):
            return None
        keys = self._keys[name]
        return keys.get(checksum_of(self.path / name), [*keys.values()][-1])

    def was_edited(self, name: str) -> bool:
        """Unlike the marks of drafts, this also sees that sentences were deleted or moved."""
        path = self.path / name
        is_known = name in self._keys and _holds_something(path)
        return is_known and checksum_of(path) not in self._keys[name]

    def parts(self, key: str) -> Parts:
        return Parts(self.path.absolute() / _SCRATCH / key)

    def finish(self, name: str, key: str, target: OutputFile) -> None:
        """Join the parts into the file."""
        parts = self.parts(key)
        checksum = checksum_of(*parts.paths)
        lines = _line(name, checksum, key)
        if name not in self._keys and _holds_something(target.path):
            lines = _line(name, checksum_of(target.path), "") + lines  # or it would seem an edit
        with target.opened(_LABEL) as write:
            for path in parts.paths:
                write(path.read_bytes())
            with (self.path / RECORD).open("a", encoding="utf-8") as record:
                record.write(f"\n{lines}")  # the last line may have been cut short
                record.flush()
                os.fsync(record.fileno())
        self._keys[name] = {checksum: key}
        shutil.rmtree(parts.folder, ignore_errors=True)

    def tidy(self, unfinished: set[str]) -> None:
        """Leave the same record in whatever order, and in however many runs, the files came."""
        for parts in (self.path / _SCRATCH).iterdir():
            if parts.is_dir() and parts.name not in unfinished:
                shutil.rmtree(parts, ignore_errors=True)
        lines = [
            _line(name, checksum, key)
            for name, keys in sorted(self._keys.items())
            for checksum, key in keys.items()
        ]
        if lines:
            with replacing(self.path / RECORD, _LABEL) as write:
                write("".join(lines))

    def _read(self, line: bytes) -> None:
        try:
            entry = json.loads(line)
            version, name, checksum, key = (entry[field] for field in _FIELDS)
        except (ValueError, KeyError, TypeError):
            return
        check_version(str(self.path / RECORD), version, _VERSION)
        keys = self._keys.setdefault(name, {})
        keys.pop(checksum, None)
        keys[checksum] = key


@contextmanager
def resumable_folder(path: Path) -> Iterator[ResumableFolder]:
    """The folder, which no other command writes to meanwhile."""
    is_new = not path.exists()
    with writing(path):
        check_place(path, folder=True)
    try:
        with exclusive(path / _SCRATCH):
            yield ResumableFolder(path)
    finally:
        if is_new:
            with suppress(OSError):  # it is empty only after a failure
                path.rmdir()


def _holds_something(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _line(name: str, checksum: int, key: str) -> str:
    return json.dumps(dict(zip(_FIELDS, (_VERSION, name, checksum, key), strict=True))) + "\n"
