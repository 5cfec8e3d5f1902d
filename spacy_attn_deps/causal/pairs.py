"""Minimal pairs: the files of the public suites, or any table of good and bad sentences."""

import hashlib
import json
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple, TypeAlias

from ..corpus.labels import merge_cases
from ..corpus.named import is_name, locate_pairs
from ..corpus.tables import find_table, is_json, json_objects, says_total
from ..corpus.text import decode_lines, read_bytes
from ..errors import DataError, cause_of
from ..output.ledger import LEDGER, read_ledger
from ..wording import listing

Pairs: TypeAlias = str | Path | Iterable[Sequence[str] | dict[str, str]]
_NAMES = {
    "good": ("sentence_good", "good", "good_sentence", "grammatical", "acceptable", "sen"),
    "bad": ("sentence_bad", "bad", "bad_sentence", "ungrammatical", "unacceptable", "wrong_sen"),
    "phenomenon": ("phenomenon", "linguistics_term"),
    "paradigm": ("paradigm", "uid", "pid"),
}
# RuBLiMP's. Data for correcting errors has these names too, with the sides the other way round.
_SOURCE_AND_TARGET = "source_sentence", "target_sentence"
_SUFFIXES = (".jsonl", ".csv", ".tsv")
_OTHER_DATA = (".json", ".txt", ".xlsx", ".xls", ".ods", ".parquet", ".arrow", ".zip")
NO_PHENOMENON = "unnamed"
_STARS = re.compile("[*∗＊]")
_JUDGEMENT = re.compile(r"(?:[*∗＊?#%✓✔✗]+|\([*?]+\))? ?")


class Pair(NamedTuple):
    """A good sentence and a bad one, with their kind and the place that they were read from."""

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


class _Columns:
    """Finds the columns of the two sentences: those that the user named, or else a suite's."""

    def __init__(self, good: str | None, bad: str | None) -> None:
        if (good is None) != (bad is None) or (good and bad and _key(good) == _key(bad)):
            raise DataError("Give both --good and --bad, each with the name of its own column.")
        self._named = (_key(good), _key(bad)) if good is not None and bad is not None else None
        self._seen: dict[str, None] = {}

    def among(self, keys: Collection[str]) -> tuple[str, str] | None:
        if self._named and set(self._named) <= set(keys):
            return self._named
        good, bad = ([key for key in _NAMES[side] if key in keys] for side in ("good", "bad"))
        if good and bad:
            return good[0], bad[0]
        is_rublimp = set(_SOURCE_AND_TARGET) <= set(keys) and {"pid", "phenomenon"} & set(keys)
        return _SOURCE_AND_TARGET if is_rublimp else None

    def require(self, keys: Collection[str], origin: str) -> tuple[str, str]:
        self._seen |= dict.fromkeys(keys)
        if sides := self.among(keys):
            return sides
        raise self.unknown(keys, origin)

    def check_used(self, name: str) -> None:
        """Refuse the columns that the user named, if no file has them.

        Some files of a folder may be a suite's, with other columns.
        """
        if self._named and not self._seen.keys() >= set(self._named):
            raise self.unknown(self._seen, name)

    def unknown(self, keys: Iterable[str], origin: str) -> DataError:
        found = ", ".join(repr(key[:40]) for key in keys)
        if self._named:
            return DataError(
                f"{origin}: --good and --bad name {listing(list(map(repr, self._named)))}, and "
                f"the columns are {found}. Name two of those."
            )
        return DataError(
            f"{origin}: cannot tell which sentence is the good one. The columns are {found}. Name "
            "two with --good COLUMN --bad COLUMN, or add a header with `good` and `bad`."
        )


def load_pairs(
    data: Pairs,
    *,
    good: str | None = None,
    bad: str | None = None,
    only: Sequence[str] = (),
    skip: int = 0,
    limit: int | None = None,
    encoding: str | None = None,
) -> MinimalPairs:
    """Read minimal pairs, and select some of them.

    data: a name, a path, or (good, bad) tuples with perhaps a phenomenon.
    good, bad: their columns. only: phenomena or paradigms. skip, limit: in each paradigm.
    """
    if limit is not None and limit < 1:
        raise DataError(f"The limit is {limit}. Give 1 or more, or leave it out.")
    if skip < 0:
        raise DataError(f"--skip is {skip}. Give 0 or more.")
    columns, files, others = _Columns(good, bad), list[Path](), list[str]()
    if isinstance(data, str | Path):
        name, path = str(data), locate_pairs(data)
        files = _files_in(path, others) if path.is_dir() else [path]
        sources = [source for file in files for source in _contents(file, others)]
        found = list(_read_all(sources, columns, None if is_name(data) else encoding))
    else:
        rows = (
            row if isinstance(row, dict) else dict(zip(_NAMES, row, strict=False)) for row in data
        )
        name, found = "pairs", [_pair(row, columns, f"Pair {n}") for n, row in enumerate(rows, 1)]
    if not found:
        raise DataError(f"{name} holds no minimal pairs. Give JSON Lines, CSV or TSV files.")
    columns.check_used(name)
    spelling, notes = merge_cases((pair.phenomenon for pair in found), name)
    found = [pair._replace(phenomenon=spelling[pair.phenomenon]) for pair in found]
    if not (kept := _portion(_of_kinds(found, only, name), skip, limit)):
        raise DataError(f"--skip {skip} leaves no pair of {name}. Skip fewer.")
    if others:
        notes.append(f"Only .jsonl, .csv and .tsv files are read, and not {listing(others)}.")
    if same := sum(pair.good == pair.bad for pair in kept):
        notes.append(f"Pairs of {name} whose sentences are the same, and so always tie: {same}.")
    reading = {"limit": limit, "skip": skip, "only": list(only), "encoding": encoding}
    return MinimalPairs(
        name, kept, tuple(notes), tuple(files), reading | {"good": good, "bad": bad}
    )


def _of_kinds(pairs: list[Pair], only: Sequence[str], name: str) -> list[Pair]:
    def kinds(pair: Pair) -> set[str]:
        return {pair.phenomenon.casefold(), pair.paradigm.casefold()}

    known, wanted = {kind for pair in pairs for kind in kinds(pair)}, set(map(str.casefold, only))
    if unknown := [kind for kind in only if kind.casefold() not in known]:
        phenomena = ", ".join(sorted({pair.phenomenon for pair in pairs}))
        raise DataError(
            f"{name} has no phenomenon or paradigm {unknown[0]!r}. Its phenomena are {phenomena}."
        )
    return [pair for pair in pairs if not wanted or kinds(pair) & wanted]


def _portion(pairs: list[Pair], skip: int, limit: int | None) -> list[Pair]:
    kept, seen = [], Counter[str]()
    for pair in pairs:
        seen[paradigm := pair.paradigm.casefold()] += 1
        if skip < seen[paradigm] <= skip + (limit or len(pairs)):
            kept.append(pair)
    return kept


def _is_read(inner: PurePath, others: list[str]) -> bool:
    """Whether a file of a folder or a zip holds pairs. `others` gets those that might have."""
    if any(part.startswith(".") for part in inner.parts):
        return False
    name = inner.name.lower().removesuffix(".gz")
    if name.endswith(_OTHER_DATA):
        others.append(inner.as_posix())
    return name.endswith(_SUFFIXES)


def _files_in(folder: Path, others: list[str]) -> list[Path]:
    """The files of pairs in a folder.

    Our own results are left out, since their table of pairs would be read a second time.
    """
    ours = {
        ledger.parent / name
        for ledger in folder.rglob(LEDGER)
        for name in read_ledger(ledger.parent)
    }
    files = (path for path in sorted(folder.rglob("*")) if path not in ours and not path.is_dir())
    return [path for path in files if _is_read(path.relative_to(folder), others)]


def _contents(path: Path, others: list[str]) -> list[tuple[str, bytes]]:
    """A file's name and bytes, or those of each file in a zip."""
    if path.suffix.lower() != ".zip":
        return [(str(path), read_bytes(path))]
    try:
        with zipfile.ZipFile(path) as archive:
            names = (n for n in sorted(archive.namelist()) if _is_read(PurePosixPath(n), others))
            return [(f"{path}/{name}", archive.read(name)) for name in names]
    except zipfile.BadZipFile as error:
        raise DataError(f"{path}: {cause_of(error)} Get a whole copy.") from error


def _read_all(
    sources: Sequence[tuple[str, bytes]], columns: _Columns, encoding: str | None
) -> Iterator[Pair]:
    """Read the pairs of these files.

    Among several files, one that names no phenomenon is taken to be one.
    """
    for name, data in sources:
        lines = decode_lines(data, name, encoding)
        unnamed = PurePath(name.removesuffix(".gz")).stem if len(sources) > 1 else NO_PHENOMENON
        is_table = any(map(str.strip, lines)) and not is_json(lines)
        rows = _table_rows(lines, name, columns) if is_table else json_objects(lines, name)
        yield from (_pair(row, columns, f"{name}:{number}", unnamed) for number, row in rows)


def _table_rows(
    lines: list[str], name: str, columns: _Columns
) -> Iterator[tuple[int, dict[str, str]]]:
    def with_sides(top: list[list[str]]) -> tuple[list[str], int] | None:
        rows = ((list(map(_key, cells)), after) for after, cells in enumerate(top, 1))
        return next((row for row in rows if columns.among(row[0])), None)

    def any_header(top: list[list[str]]) -> tuple[list[str], int] | None:
        return (top[0], 1) if top and len(top[0]) > 1 else None

    if (table := find_table(lines, name, with_sides)) is None:
        other = find_table(lines, name, any_header)
        raise columns.unknown(other.header if other else lines[:1], f"{name}:1")
    keys = table.header
    sides = list(map(keys.index, columns.require(keys, name)))
    for number, cells in table.rows:
        if "".join(cells[len(keys) :]).strip():
            raise DataError(
                f"{name}:{number}: the row has {len(cells)} columns, not {len(keys)}. "
                "Quote a sentence that holds the separator."
            )
        table.check_whole((number, cells), sides)
        if list(map(_key, cells)) != keys and not says_total(cells):
            yield number, dict.fromkeys(keys, "") | dict(zip(keys, cells, strict=False))


def _key(name: str) -> str:
    return "_".join(name.lower().split())


def _pair(
    row: Mapping[str, object], columns: _Columns, origin: str, unnamed: str = NO_PHENOMENON
) -> Pair:
    cells = {_key(key): value for key, value in row.items()}

    def text(*keys: str) -> str:
        value = next((cells[key] for key in keys if cells.get(key)), "")
        return unicodedata.normalize("NFC", " ".join(str(value).split()))

    good, bad = map(text, columns.require(cells, origin))
    good, bad = _without_judgements(good, bad, origin)
    if not good or not bad:
        raise DataError(f"{origin}: the good or the bad sentence is missing. Give both.")
    phenomenon, paradigm = text(*_NAMES["phenomenon"]), text(*_NAMES["paradigm"])
    phenomenon = unicodedata.normalize("NFKC", phenomenon).rstrip(".") or paradigm or unnamed
    # MultiBLiMP's languages share their phenomena, and a limit should leave some of each.
    paradigm = paradigm or f"{text('lang')} {phenomenon}".strip()
    return Pair(good, bad, phenomenon, paradigm, origin)


def _without_judgements(good: str, bad: str, origin: str) -> tuple[str, str]:
    """Remove a linguist's marks, such as a star, which would tell the model the answer.

    A mark that both sentences have is text.
    """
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
