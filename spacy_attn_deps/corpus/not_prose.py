"""Refuses tables, JSON and markup where running text is wanted. In doubt, a file is prose."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from ..errors import DataError
from .cells import DELIMITERS, split_cells

_LINES_SAMPLED = 200
_TITLE_LINES = 5
_TAG = r"<[A-Za-z][\w:-]*(\s+[\w:-]+(=[^<>]*)?)*\s*/?>"
_CLOSING_TAG = re.compile(r"</[A-Za-z][\w:-]*>|<br ?/?>", re.I)
_DOCUMENT = re.compile(r"(<!--.*?-->\s*)?<(!doctype\s|\?xml\s|html\b)[^<>]*>\s*<", re.I | re.S)
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_JSON_START = re.compile(rf'[\s\[]*\{{\s*{_STRING}\s*:|[\s\[]*\[\s*{_STRING}\s*,\s*"')
_USUAL_COLUMN = re.compile(r"(?i)(id|idx|index|text|sentence|label|content|good|bad)s?\d?")
_COLUMN = re.compile(r"[^\W\d][\w.-]*(?<!\.)")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def check_prose(lines: Sequence[str], name: str, *, is_whole: bool = True) -> None:
    """Raise an error that says what the lines seem to be, unless they may be running text.

    is_whole: false where they are only the start of the input.
    """
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    filled = [line for line in lines if line.strip()]
    if not filled:
        return
    kind = _json(filled, suffix, is_whole) or _markup(filled, suffix, is_whole)
    if kind := kind or _table(filled, suffix):
        raise DataError(
            f"{name} seems to be {kind}, and not running text. Save its sentences alone as plain "
            "text, or give CoNLL-U."
        )


def _json(lines: list[str], suffix: str, is_whole: bool) -> str | None:
    def is_data(text: str) -> bool:
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            return False
        if isinstance(value, list):  # `[1]` is a footnote
            return any(isinstance(item, str | list | dict) for item in value)
        return isinstance(value, dict) or suffix in (".json", ".jsonl", ".ndjson")

    sample = lines[:_LINES_SAMPLED]
    if 2 * sum(map(is_data, sample)) > len(sample):
        return "JSON Lines"
    if lines[0].lstrip()[0] not in "[{":
        return None
    text = "\n".join(lines)
    return "JSON" if is_data(text) or (not is_whole and _JSON_START.match(text)) else None


def _markup(lines: list[str], suffix: str, is_whole: bool) -> str | None:
    """Tell whether the lines are HTML or XML.

    Prose may speak of tags, but it is not wrapped in them.
    """
    sample = [line.strip() for line in lines[:_LINES_SAMPLED]]
    text = "\n".join(sample)
    wrapped = [line[0] == "<" and line[-1] == ">" for line in sample]
    ending = [line for line in lines if line.rstrip().endswith(">")]
    last = lines[-1] if is_whole or not ending else ending[-1]
    is_wrapped = bool(re.match(_TAG, text)) and last.rstrip().endswith(">")
    is_named = suffix in (".html", ".htm", ".xhtml", ".xml")
    has_elements = bool(_CLOSING_TAG.search(f"{text}\n{last}"))
    if _DOCUMENT.match(text) or (is_named and re.search(_TAG, text)):
        return "HTML or XML"
    return (
        "HTML or XML" if has_elements and (is_wrapped or 2 * sum(wrapped) > len(sample)) else None
    )


def _table(lines: list[str], suffix: str) -> str | None:
    sample, is_named = lines[:_LINES_SAMPLED], suffix in (".csv", ".tsv")
    for delimiter in DELIMITERS:
        kind = "a TSV table" if delimiter == "\t" else "a CSV table"
        try:
            rows = [cells for _, cells in split_cells(sample, delimiter, "")]
        except DataError:  # a paragraph that is too long for any cell
            continue
        titles = next((n for n, row in enumerate(rows[:_TITLE_LINES]) if any(row[1:])), 0)
        rows = rows[titles:]
        width, count = Counter(map(len, rows)).most_common(1)[0]
        if width < 2 or count < (0.6 if is_named else 0.9) * len(rows):
            continue
        if count > 1 and all(_USUAL_COLUMN.fullmatch(cell.strip()) for cell in rows[0]):
            return kind
        # In prose, a space or the line's end follows a comma, and a comma in a number has digits.
        parted = re.compile(rf"\S{delimiter}+[^\s\d]|[^\s\d]{delimiter}+\d")
        if sum(bool(parted.search(line)) for line in sample) < 0.6 * count:
            continue
        even = [row for row in rows if len(row) == width]
        has_header = count > 1 and _is_header(rows[0]) and f"{delimiter} " not in sample[titles]
        if is_named or has_header or _has_data_column(even, delimiter):
            return kind
    is_quoted = any(re.fullmatch(r'"([^"]|"")*,([^"]|"")*"', line) for line in sample)
    has_header = bool(_USUAL_COLUMN.fullmatch(sample[0].strip('" ')))
    return "a CSV table" if is_named and (has_header or is_quoted) else None


def _is_header(cells: list[str]) -> bool:
    """Whether a row names the columns of a table.

    Single words in a script with case, since in others a whole clause has no space.
    """
    names = [cell for cell in cells if cell]
    if any(map(_USUAL_COLUMN.fullmatch, names)):
        return len(names) > 1 and all(len(name.split()) <= 3 for name in names)
    return len(names) > 1 and all(_COLUMN.fullmatch(x) and x.lower() != x.upper() for x in names)


def _has_data_column(rows: list[list[str]], delimiter: str) -> bool:
    """A column of numbers or of a few labels. One before a tab only numbers or names the lines."""
    columns = [column for column in zip(*rows, strict=True) if any(column)]
    if len(rows) < 3 or len(columns) < 2:
        return False
    for column in columns[delimiter == "\t" :]:
        body = column[1:]
        is_labels = all(map(_COLUMN.fullmatch, body)) and 2 * len(set(body)) <= len(body)
        if all(map(_NUMBER.fullmatch, body)) or (is_labels and "".join(body).isascii()):
            return True
    return False
