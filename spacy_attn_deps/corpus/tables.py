"""Finds a table's header and rows among titles and totals, in delimited text or JSON Lines."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import regex

from ..errors import DataError
from .cells import DELIMITERS, Row, split_cells

_TITLE_LINES = 20
_TOTAL = re.compile(
    r"(?i)((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|count"
    r"|итого|合计|合計)( \w+)? ?:?"
)
_ENDS_SENTENCE = regex.compile(r"[\p{Sentence_Terminal}…]\p{P}*\s*$")

# From a file's first rows: the names of its columns, and the position of its first row of data.
HeaderFinder = Callable[[list[list[str]]], tuple[list[str], int] | None]


@dataclass(frozen=True)
class DelimitedTable:
    """The rows under a header, with the lines that they came from."""

    name: str
    header: list[str]
    rows: list[Row]
    delimiter: str
    lines: Sequence[str]

    def check_whole(self, row: Row, sentence_columns: Iterable[int]) -> None:
        """Refuse a sentence that an unquoted comma cut, though the row has the right width."""
        number, cells = row
        line, mark = self.lines[number - 1], self.delimiter
        for column in sentence_columns if mark in ",;" else ():
            if column + 1 >= len(cells) or _ENDS_SENTENCE.search(cells[column]):
                continue
            start, rest = cells[column], cells[column + 1].strip()
            is_ended = bool(_ENDS_SENTENCE.search(rest))
            if f"{start}{mark} {rest}" in line and rest:
                is_spaced = not re.search(rf"{mark}\S", line)
                is_cut = (
                    is_ended and not rest[0].isupper() if is_spaced else is_ended or " " in rest
                )
            else:  # as in 1,000
                in_number = start[-1:].isdigit() and bool(re.match(r"\d{3}\b", rest))
                is_cut = is_ended and in_number and f"{start},{rest}" in line
            if is_cut:
                raise DataError(
                    f"{self.name}:{number}: the {mark!r} after {start[-40:]!r} seems to be part of "
                    "a sentence. Quote a sentence that holds the separator."
                )


def find_table(lines: Sequence[str], name: str, find_header: HeaderFinder) -> DelimitedTable | None:
    """Read a table by the first delimiter that gives a header.

    The space counts too where cells are quoted, since that is R's default.
    """
    is_quoted = next(filter(str.strip, lines), "").startswith('"')
    faults = []
    for delimiter in DELIMITERS + " " * is_quoted:
        rows = (row for row in split_cells(lines, delimiter, name) if "".join(row[1]).strip())
        try:
            top = list(islice(rows, _TITLE_LINES))
        except DataError as fault:  # perhaps only by the wrong delimiter
            faults.append(fault)
            continue
        if found := find_header([cells for _, cells in top]):
            header, body = found[0], [*top[found[1] :], *rows]
            if _has_row_names(body, len(header), lines, delimiter):
                body = [(number, cells[1:]) for number, cells in body]
            return DelimitedTable(name, header, body, delimiter, lines)
    if faults:
        raise faults[0]
    return None


def says_total(cells: Sequence[str]) -> bool:
    """Whether a row is a word such as `Total`, with nothing but numbers beside it."""
    worded = [cell.strip() for cell in cells if any(map(str.isalpha, cell))]
    return len(worded) == 1 and bool(_TOTAL.fullmatch(worded[0]))


def is_json(lines: Sequence[str]) -> bool:
    return bool(re.match(r'\s*(\{|\[\s*($|[{\["]))', next(filter(str.strip, lines), "")))


def json_objects(lines: Sequence[str], name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object of a JSON Lines file, with its line's number."""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            found = json.loads(line)
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, dict):
            raise DataError(f"{name}:{number}: the line is no JSON object. Give one on each line.")
        yield number, found


def _has_row_names(rows: list[Row], width: int, lines: Sequence[str], delimiter: str) -> bool:
    """Whether each row starts with a name that has no column in the header.

    R's `write.table` starts each row with its name, and gives that column no header.
    """
    if any(len(cells) != width + 1 or not cells[-1].strip() for _, cells in rows):
        return False
    names = [cells[0] for _, cells in rows]
    is_quoted = all(lines[number - 1].startswith('"') for number, _ in rows)
    if delimiter == "\t" and names == [str(n + 1) for n in range(len(names))]:
        return True
    is_named = delimiter in " \t" or all(map(str.isdigit, names))
    return is_quoted and is_named and len(set(names)) == len(names)
