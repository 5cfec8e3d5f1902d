"""The cells of a table, as a program or a spreadsheet saved it."""

import csv
import re
from collections.abc import Iterator, Sequence

from ..errors import DataError

DELIMITERS = "\t,;"
Row = tuple[int, list[str]]

_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"\t]|"")*+)"(?![^\t\n])')


def split_cells(lines: Sequence[str], delimiter: str, name: str) -> Iterator[Row]:
    """Each row with the number of its first line. Between tabs, quotation marks may be text."""
    if delimiter == "\t" and not has_quoted_cells(lines):
        yield from ((number, line.split("\t")) for number, line in enumerate(lines, 1))
        return
    ended = (f"{line}\n" for line in _with_doubled_quotes(lines, delimiter).split("\n"))
    reader, number = csv.reader(ended, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield number, [cell.replace("\n", " ") for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{name}:{number}: a cell is longer than the limit of {csv.field_size_limit()} "
            "characters. Shorten it, or close its quotation mark."
        ) from error


def has_quoted_cells(lines: Sequence[str]) -> bool:
    """Whether every quotation mark wraps a cell or is escaped in one, as only a program does it."""
    text = _with_doubled_quotes(lines, "\t")
    if '"' not in text or '"' in _QUOTED_CELL.sub("", text):
        return False
    needed = any(re.search('[",;\n]', cell) for cell in _QUOTED_CELL.findall(text))
    return needed or '"\t"' in text or bool(re.search(r'"\t[0-9.]+(\t|$)|^"#', text, re.M))


def _with_doubled_quotes(lines: Sequence[str], delimiter: str) -> str:
    """Bring quotation marks to the form that `csv` reads.

    R's `write.table` puts a backslash before a quotation mark, where others double it.
    """
    text = "\n".join(lines)
    if '\\"' not in text:
        return text
    cell = re.compile(rf'(?<![^{delimiter}\n])"(?:[^"]|"")*+"(?![^{delimiter}\n])')
    readings = (text, text.replace('\\"', '""'))
    return next((reading for reading in readings if '"' not in cell.sub("", reading)), text)
