"""Minimal pairs: BLiMP's JSON Lines, or a table of good and bad sentences."""

import hashlib
import json
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from ..errors import DataError, cause_of
from .cells import TITLE_LINES, readings
from .labels import merge_cases
from .named import is_name, locate_pairs
from .text import check_decoded, decode_lines, read_bytes

_NAMES = {
    "good": ("sentence_good", "good", "good_sentence", "grammatical", "acceptable"),
    "bad": ("sentence_bad", "bad", "bad_sentence", "ungrammatical", "unacceptable"),
    "phenomenon": ("phenomenon", "linguistics_term"),
    "paradigm": ("paradigm", "uid"),
}
_NO_PHENOMENON = "unnamed"


class Pair(NamedTuple):
    good: str
    bad: str
    phenomenon: str
    paradigm: str
    origin: str


@dataclass(frozen=True, repr=False)
class MinimalPairs:
    name: str
    pairs: list[Pair]
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([pair[:3] for pair in self.pairs]).encode()).hexdigest()


def load_pairs(data: Any, *, limit: int | None = None, encoding: str | None = None) -> MinimalPairs:
    """data: a name, a path, or (good, bad) tuples with perhaps a phenomenon. limit: a paradigm."""
    if limit is not None and limit < 1:
        raise DataError(f"The limit is {limit}. Give 1 or more, or leave it out.")
    files: list[Path] = []
    if isinstance(data, str | Path):
        path, name = locate_pairs(data), str(data)
        files = sorted(filter(_is_jsonl, path.rglob("*"))) if path.is_dir() else [path]
        found = [p for file in files for p in _read_file(file, None if is_name(data) else encoding)]
    else:
        rows = (
            row if isinstance(row, dict) else dict(zip(_NAMES, row, strict=False)) for row in data
        )
        name, found = "pairs", [_pair(row, f"Pair {n}") for n, row in enumerate(rows, 1)]
    if not found:
        raise DataError(f"{name} holds no minimal pairs. Give .jsonl files, or a CSV or TSV file.")
    spelling, notes = merge_cases((pair.phenomenon for pair in found), name)
    kept, seen = [], Counter[str]()
    for pair in found:
        seen[pair.paradigm.casefold()] += 1
        if limit is None or seen[pair.paradigm.casefold()] <= limit:
            kept.append(pair._replace(phenomenon=spelling[pair.phenomenon]))
    if same := sum(pair.good == pair.bad for pair in kept):
        notes.append(f"Pairs of {name} whose sentences are the same, and so always tie: {same}.")
    return MinimalPairs(name, kept, tuple(notes), tuple(files))


def _is_jsonl(path: Path | PurePosixPath) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".jsonl") and path.name[0] != "."


def _read_file(path: Path, encoding: str | None) -> Iterator[Pair]:
    if path.suffix.lower() != ".zip":
        yield from _read_lines(read_bytes(path), str(path), encoding)
        return
    try:
        with zipfile.ZipFile(path) as archive:
            for name in sorted(filter(lambda n: _is_jsonl(PurePosixPath(n)), archive.namelist())):
                yield from _read_lines(archive.read(name), f"{path}/{name}", encoding)
    except zipfile.BadZipFile as error:
        raise DataError(f"{path}: {cause_of(error)} Get a whole copy.") from error


def _read_lines(data: bytes, name: str, encoding: str | None) -> Iterable[Pair]:
    lines = decode_lines(data, name, encoding)
    check_decoded(lines, name)
    if not next(filter(str.strip, lines), "{").lstrip().startswith(("{", "[")):
        return _read_table(lines, name)
    return [_from_json(line, f"{name}:{n}") for n, line in enumerate(lines, 1) if line.strip()]


def _from_json(line: str, origin: str) -> Pair:
    try:
        return _pair(json.loads(line), origin)
    except (json.JSONDecodeError, AttributeError) as error:
        raise DataError(f"{origin}: the line is no JSON object. Give one on each line.") from error


def _read_table(lines: list[str], name: str) -> Iterator[Pair]:
    for rows in readings(lines):
        for position, (_, header) in enumerate(rows[:TITLE_LINES]):
            keys = list(map(_key, header))
            if not all(set(_NAMES[side]) & set(keys) for side in ("good", "bad")):
                continue
            for number, cells in rows[position + 1 :]:
                if "".join(cells[len(keys) :]).strip():
                    raise DataError(
                        f"{name}:{number}: the row has {len(cells)} columns, not {len(keys)}. "
                        "Quote a sentence that holds the separator."
                    )
                if list(map(_key, cells)) != keys:
                    yield _pair(dict(zip(keys, cells, strict=False)), f"{name}:{number}")
            return
    raise DataError(
        f"{name}:1: cannot tell which sentence is the good one. Add a header with `good`, `bad` "
        "and, if you like, `phenomenon`."
    )


def _key(name: str) -> str:
    return "_".join(name.lower().split())


def _pair(row: dict[str, Any], origin: str) -> Pair:
    cells = {_key(key): value for key, value in row.items()}

    def text(part: str) -> str:
        value = next((cells[key] for key in _NAMES[part] if cells.get(key)), "")
        return unicodedata.normalize("NFC", " ".join(str(value).split()))

    good, bad, phenomenon, paradigm = map(text, _NAMES)
    if not good or not bad:
        raise DataError(f"{origin}: the good or the bad sentence is missing. Give both.")
    phenomenon = phenomenon or paradigm or _NO_PHENOMENON
    return Pair(good, bad, phenomenon, paradigm or phenomenon, origin)
