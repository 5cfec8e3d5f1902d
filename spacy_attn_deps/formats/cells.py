"""The cells of a table, as a program or a spreadsheet saved it."""

import csv
import re
from collections.abc import Iterator, Sequence

DELIMITERS = "\t,;"
TITLE_LINES = 20
Row = tuple[int, list[str]]

_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"\t]|"")*+)"(?![^\t\n])')


def readings(lines: Sequence[str]) -> Iterator[list[Row]]:
    """The rows that are not blank, as each of the delimiters would part them."""
    for delimiter in DELIMITERS:
        yield [row for row in split_cells(lines, delimiter) if "".join(row[1]).strip()]


def split_cells(lines: Sequence[str], delimiter: str) -> list[Row]:
    """Each row with the number of its first line. Between tabs, quotation marks may be text."""
    if delimiter == "\t" and not has_quoted_cells(lines):
        return [(number, line.split("\t")) for number, line in enumerate(lines, 1)]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows, number = [], 1
    try:
        for cells in reader:
            rows.append((number, [cell.replace("\n", " ") for cell in cells]))
            number = reader.line_num + 1
    except csv.Error:  # a quotation mark that never closes; readers refuse a row of one cell
        rows.append((number, [lines[number - 1]]))
    return rows


def has_quoted_cells(lines: Sequence[str]) -> bool:
    """Whether every quotation mark wraps a cell or is doubled in one, as only a program does it."""
    text = "\n".join(lines)
    if '"' not in text or '"' in _QUOTED_CELL.sub("", text):
        return False
    needed = any(re.search('[",;\n]', cell) for cell in _QUOTED_CELL.findall(text))
    return needed or '"\t"' in text or bool(re.search(r'"\t[0-9.]+(\t|$)|^"#', text, re.M))
