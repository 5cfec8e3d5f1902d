"""Minimal pairs: BLiMP's JSON Lines, or a table of good and bad sentences."""

import hashlib
import json
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeAlias

from ..errors import DataError, cause_of
from .labels import merge_cases
from .named import is_name, locate_pairs
from .tables import find_table, is_json, json_objects, says_total
from .text import decode_lines, read_bytes

Pairs: TypeAlias = str | Path | Iterable[Sequence[str] | dict[str, str]]
_NAMES = {
    "good": ("sentence_good", "good", "good_sentence", "grammatical", "acceptable"),
    "bad": ("sentence_bad", "bad", "bad_sentence", "ungrammatical", "unacceptable"),
    "phenomenon": ("phenomenon", "linguistics_term"),
    "paradigm": ("paradigm", "uid"),
}
_NO_PHENOMENON = "unnamed"
_STARS = re.compile("[*∗＊]")
_JUDGEMENT = re.compile(r"(?:[*∗＊?#%✓✔✗]+|\([*?]+\))? ?")


class Pair(NamedTuple):
    good: str
    bad: str
    phenomenon: str
    paradigm: str
    origin: str


@dataclass(frozen=True, repr=False)
class MinimalPairs:
    """Pairs of a good and a bad sentence. reading: the options that they were read with."""

    name: str
    pairs: list[Pair]
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    reading: dict[str, object] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([pair[:3] for pair in self.pairs]).encode()).hexdigest()


def load_pairs(
    data: Pairs, *, limit: int | None = None, encoding: str | None = None
) -> MinimalPairs:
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
    return MinimalPairs(
        name, kept, tuple(notes), tuple(files), {"limit": limit, "encoding": encoding}
    )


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
    if is_json(lines) or not any(map(str.strip, lines)):
        return [_pair(row, f"{name}:{number}") for number, row in json_objects(lines, name)]
    return _read_table(lines, name)


def _read_table(lines: list[str], name: str) -> Iterator[Pair]:
    table = find_table(lines, name, _find_header)
    if table is None:
        raise DataError(
            f"{name}:1: cannot tell which sentence is the good one. Add a header with `good`, "
            "`bad` and, if you like, `phenomenon`."
        )
    keys = table.header
    sides = [n for n, key in enumerate(keys) if key in (*_NAMES["good"], *_NAMES["bad"])]
    for number, cells in table.rows:
        if "".join(cells[len(keys) :]).strip():
            raise DataError(
                f"{name}:{number}: the row has {len(cells)} columns, not {len(keys)}. "
                "Quote a sentence that holds the separator."
            )
        table.check_whole((number, cells), sides)
        if list(map(_key, cells)) != keys and not says_total(cells):
            yield _pair(dict(zip(keys, cells, strict=False)), f"{name}:{number}")


def _find_header(top: list[list[str]]) -> tuple[list[str], int] | None:
    for position, cells in enumerate(top):
        keys = list(map(_key, cells))
        if all(set(_NAMES[side]) & set(keys) for side in ("good", "bad")):
            return keys, position + 1
    return None


def _key(name: str) -> str:
    return "_".join(name.lower().split())


def _pair(row: dict[str, Any], origin: str) -> Pair:
    cells = {_key(key): value for key, value in row.items()}

    def text(part: str) -> str:
        value = next((cells[key] for key in _NAMES[part] if cells.get(key)), "")
        return unicodedata.normalize("NFC", " ".join(str(value).split()))

    good, bad, phenomenon, paradigm = map(text, _NAMES)
    good, bad = _without_judgements(good, bad, origin)
    if not good or not bad:
        raise DataError(f"{origin}: the good or the bad sentence is missing. Give both.")
    phenomenon = unicodedata.normalize("NFKC", phenomenon).rstrip(".") or paradigm or _NO_PHENOMENON
    return Pair(good, bad, phenomenon, paradigm or phenomenon, origin)


def _without_judgements(good: str, bad: str, origin: str) -> tuple[str, str]:
    """A linguist's marks would tell the model the answer. What both sentences have is text."""
    bare_good, bare_bad = (_JUDGEMENT.sub("", text, count=1) for text in (good, bad))
    good_mark, bad_mark = good.removesuffix(bare_good), bad.removesuffix(bare_bad)
    if _STARS.search(good_mark) and not _STARS.search(bad):
        raise DataError(f"{origin}: the good sentence has the star. Swap the two, or remove it.")
    if good_mark != bad_mark:
        # In `*#MeToo grow.` beside `#MeToo grows.`, only the star is a mark.
        shared = good_mark if bad_mark.endswith(good_mark) else ""
        good, bad = shared + bare_good, shared + bare_bad
    if _STARS.search(good):
        return good, bad
    if re.search(r"\(\*|\*\(", bad):
        raise DataError(f"{origin}: a star with brackets stands for two sentences. Write them out.")
    return good, " ".join(_STARS.sub("", bad).split())
