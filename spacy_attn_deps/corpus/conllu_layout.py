"""Brings CoNLL-U Plus, and CoNLL-U that a spreadsheet saved, to tab-separated CoNLL-U lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ..errors import DataError
from ..wording import counted
from .cells import DELIMITERS, Row, has_quoted_cells, split_cells
from .lines import Line
from .sentence import COLUMNS

STARTS_WITH_ID = re.compile(r"[ \t]*[0-9]+([-.][0-9]+)?[ \t]")

_DECLARATION = re.compile(r'"?#\s*global\.columns\s*=(.*)')
_LINES_SAMPLED = 200


def is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def looks_like_conllu(lines: Sequence[str]) -> bool:
    """Whether the lines are a table of words, which must never be taken for prose."""
    if any(_DECLARATION.match(line) for line in lines[:_LINES_SAMPLED]) or _delimiter(lines):
        return True
    rows = [
        bool(STARTS_WITH_ID.match(line))
        and (line.strip().count("\t") >= 3 or (len(line.split()) >= 8 and "_" in line.split()))
        for line in _sample(lines)
    ]
    return any(rows[:3]) or 2 * sum(rows) > len(rows)


def plain_lines(
    lines: Iterable[Line | None], start: Sequence[str], name: str
) -> Iterator[Line | None]:
    """The lines as tab-separated CoNLL-U.

    start: the first lines, which tell the layout. What a spreadsheet saved is read whole.
    """
    delimiter = _delimiter(start) or "\t"
    if delimiter != "\t" or has_quoted_cells(start):
        whole = [line.text for line in lines if line]
        lines = (_join(row, delimiter) for row in split_cells(whole, delimiter, name))
    return _in_ten_columns(lines, name)


def _sample(lines: Sequence[str]) -> list[str]:
    content = (line for line in lines if line.strip(' \t,;"') and not is_comment(line.lstrip('"')))
    return list(islice(content, _LINES_SAMPLED))


def _delimiter(lines: Sequence[str]) -> str | None:
    """The one that parts the rows of words 1 and 2, or most rows, into enough cells."""
    for delimiter in DELIMITERS:
        sample, least = _sample(lines), 2 if delimiter == "\t" else 8
        row = re.compile(rf' *"?([0-9]+)"?{delimiter}"?[^{delimiter} ]*("?{delimiter}|$)')
        ids = [
            found[1]
            for line in sample
            if (found := row.match(line)) and line.count(delimiter) >= least - 1
        ]
        if 2 * len(ids) > len(sample) or (ids[:2] == ["1", "2"] and sample[-1][:1].isdigit()):
            return delimiter
    return None


def _join(row: Row, delimiter: str) -> Line:
    number, cells = row
    if cells and is_comment(cells[0]):
        return Line(number, delimiter.join(cells).removesuffix(delimiter * _padding(cells)))
    return Line(number, "\t".join(cells))


def _padding(cells: list[str]) -> int:
    return next(count for count, cell in enumerate(reversed(cells)) if cell)


def _in_ten_columns(lines: Iterable[Line | None], name: str) -> Iterator[Line | None]:
    """Honour `# global.columns`, and a header row. Columns beyond CoNLL-U's go to MISC."""
    columns, word = list(COLUMNS), 0
    for item in lines:
        if item is None:
            yield None
            continue
        number, line, _ = item
        declared = _DECLARATION.match(line)
        header = line.upper().split() if line[:6].upper().startswith(("ID\t", "FORM\t")) else []
        if declared or ("FORM" in header and set(header) <= set(COLUMNS)):
            columns = declared[1].split() if declared else header
            if "FORM" not in columns:
                raise DataError(f"{name}:{number}: the columns have no FORM. Add the words.")
        elif columns == list(COLUMNS) or not line.strip() or line.startswith("#"):
            word = 0
            yield item
        else:
            word += 1
            yield Line(number, _rearrange(line, columns, word, f"{name}:{number}"))


def _rearrange(line: str, columns: list[str], word: int, where: str) -> str:
    cells = line.strip().split("\t" if "\t" in line or len(columns) == 1 else None)
    if len(cells) != len(columns):
        raise DataError(
            f"{where}: the row has {counted(len(cells), 'column')}, and the header names "
            f"{len(columns)}. Write _ in an empty column."
        )
    row = {"ID": str(word), **dict(zip(columns, cells, strict=True))}
    others = [f"{c}={row[c]}" for c in columns if c not in COLUMNS and row[c] not in ("_", "*")]
    row["MISC"] = "|".join(item for item in [row.get("MISC", "_"), *others] if item != "_")
    return "\t".join(row.get(column) or "_" for column in COLUMNS)
