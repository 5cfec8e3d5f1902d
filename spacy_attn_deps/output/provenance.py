"""`.parsed.jsonl`: what each CoNLL-U file of `parse` was made from, and its checksum.

A line is added before its file moves in, so a kill leaves none of our files unaccounted for.
"""

import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from ..errors import check_version
from .files import OutputFile, replacing, writing
from .journal import stays_inside
from .ownership import Ownership, checksum_of, ownership_of

RECORD = ".parsed.jsonl"
_VERSION = 2


@dataclass(frozen=True)
class ParsingModel:
    """What parsed one language. weights: a hash of the transformer, the parser and the words."""

    name: str
    weights: str
    precision: str


@dataclass(frozen=True)
class Provenance:
    """What an output was made from.

    stamp: a hash of the command and of its files. While it is the same, so is all the rest, and no
        model need be loaded to tell. It is None where the command had a live model or a pipe.
    name: that of its input among the files of a folder, or None for a single output.
    sources: its inputs, as seen from the output's folder.
    text: a checksum of what was read from them.
    options: those that change the result, by their flags.
    models: by the code of each language that it holds.
    is_automatic: the user named no language, model or pipeline, so the text chose them.
    """

    stamp: str | None
    name: str | None
    sources: list[str]
    text: str
    options: Mapping[str, bool]
    models: Mapping[str, ParsingModel]
    is_automatic: bool


class ParseRecord:
    """The record of one folder. Version 1 holds checksums, but no provenance that can be read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: dict[str, dict[int, Provenance | None]] = {}  # by checksum, the latest last
        with suppress(FileNotFoundError, NotADirectoryError), (folder / RECORD).open("rb") as lines:
            for line in lines:
                self._read(line)

    @property
    def latest(self) -> dict[str, Provenance | None]:
        """For each of our files that is still there, what it was last made from."""
        found = {name: [*by_checksum.values()][-1] for name, by_checksum in self._files.items()}
        return {name: made for name, made in found.items() if (self.folder / name).is_file()}

    def look_up(self, name: str) -> tuple[Ownership, Provenance | None]:
        """Whether a file is ours and untouched, and what it was made from, if that is known."""
        path, by_checksum = self.folder / name, self._files.get(name, {})
        ownership = ownership_of(path, by_checksum)
        if ownership in ("absent", "foreign"):
            return ownership, None
        is_older = ownership == "untouched" and len(by_checksum) > 1
        return ownership, by_checksum[checksum_of(path) if is_older else [*by_checksum][-1]]

    def confirm(self, name: str, made: Provenance) -> None:
        """Record that a file which stays is what `made` would give, but for any edits."""
        path, by_checksum = self.folder / name, self._files.get(name, {})
        is_edited = ownership_of(path, by_checksum) == "edited"
        self._add(name, {[*by_checksum][-1] if is_edited else checksum_of(path): made})

    @contextmanager
    def writing(
        self, name: str, target: OutputFile, made: Provenance, label: str = ""
    ) -> Iterator[Callable[[str | bytes], None]]:
        """Write a file in pieces, and record it before it takes its name."""
        checksum = 0
        with target.opened(label) as write:

            def write_counted(content: str | bytes) -> None:
                nonlocal checksum
                data = content.encode() if isinstance(content, str) else content
                checksum = zlib.crc32(data, checksum)
                write(data)

            yield write_counted
            target.check()
            # After a kill just here, a person's file must not pass for an edit of the new one.
            is_a_persons = self.look_up(name)[0] in ("edited", "foreign")
            replaced: dict[int, Provenance | None] = (
                {checksum_of(target.path): None} if is_a_persons else {}
            )
            self._add(name, {**replaced, checksum: made})
        self._files[name] = {checksum: made}

    def tidy(self, label: str) -> None:
        """Rewrite the record in one order, however and in however many runs the files came."""
        lines = "".join(_lines(name, self._files[name]) for name in sorted(self._files))
        if lines:
            with replacing(self.folder / RECORD, label) as write:
                write(lines)

    def _add(self, name: str, by_checksum: Mapping[int, Provenance | None]) -> None:
        """Append a file's lines in one write, since other commands may be adding theirs."""
        with writing(self.folder), (self.folder / RECORD).open("ab", buffering=0) as record:
            record.write(f"\n{_lines(name, by_checksum)}".encode())  # the last may be cut short
            os.fsync(record.fileno())
        for checksum, made in by_checksum.items():
            self._remember(name, checksum, made)

    def _remember(self, name: str, checksum: int, made: Provenance | None) -> None:
        by_checksum = self._files.setdefault(name, {})
        by_checksum.pop(checksum, None)
        by_checksum[checksum] = made

    def _read(self, line: bytes) -> None:
        with suppress(json.JSONDecodeError, UnicodeError, KeyError, TypeError):  # a kill cut it
            entry = json.loads(line)
            check_version(str(self.folder / RECORD), entry["version"], _VERSION)
            if made := entry.get("made_from"):
                models = {lang: ParsingModel(**model) for lang, model in made["models"].items()}
                made = Provenance(**{**made, "models": models})
            if stays_inside(entry["file"]):
                self._remember(entry["file"], entry["crc32"], made)


def _lines(name: str, by_checksum: Mapping[int, Provenance | None]) -> str:
    entries = (
        {"version": _VERSION, "file": name, "crc32": checksum, "made_from": made and asdict(made)}
        for checksum, made in by_checksum.items()
    )
    return "".join(f"{json.dumps(entry)}\n" for entry in entries)
