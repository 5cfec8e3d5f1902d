"""GLUE-style TSV files of labelled sentences or sentence pairs."""

import csv
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from ..errors import DataError
from .named import locate_task
from .text import check_decoded, decode_lines, read_bytes

_TEXT_COLUMNS = (
    ("sentence1", "sentence2"),
    ("premise", "hypothesis"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("#1 string", "#2 string"),
    ("sentence",),
    ("text",),
)
_LABEL_COLUMNS = ("gold_label", "label", "is_duplicate", "quality")
_COLA_HEADER = ["source", "label", "mark", "sentence"]


@dataclass(frozen=True)
class Task:
    """texts: for each example, one sentence or two."""

    name: str
    texts: list[tuple[str, ...]]
    labels: list[str]

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.texts, self.labels]).encode()).hexdigest()


def load_task(source: str | Path) -> Task:
    """Quotation marks are text, as in GLUE, unless the header is quoted too."""
    path = locate_task(source)
    lines = decode_lines(read_bytes(path), str(path))
    check_decoded(lines, str(path))
    rows = [(number, line.split("\t")) for number, line in enumerate(lines, 1) if line.strip()]
    if rows and all(cell.startswith('"') for cell in rows[0][1]):
        rows = [(n, next(csv.reader(["\t".join(cells)], delimiter="\t"))) for n, cells in rows]
    header = [cell.strip().lower() for cell in rows[0][1]] if rows else _COLA_HEADER
    if _find_columns(header):
        rows = rows[1:]
    elif len(header) == len(_COLA_HEADER) and header[1] in ("0", "1"):
        header = _COLA_HEADER
    columns = _find_columns(header)
    if not columns:
        raise DataError(
            f"{path}:1: cannot tell the columns. Add a tab-separated header with `label` and "
            "either `sentence` or `sentence1` and `sentence2`, or use CoLA's four columns."
        )
    if not rows:
        raise DataError(f"{path} has no examples. Give one on each line.")
    for number, cells in rows:
        if len(cells) != len(header):
            raise DataError(
                f"{path}:{number}: the row has {len(cells)} columns, not {len(header)}. "
                "Separate the columns with single tabs."
            )
        if not all(cells[column].strip() for column in columns):
            raise DataError(f"{path}:{number}: the label or a sentence is empty. Fill it in.")
    label, *text = columns
    return Task(
        str(source),
        [tuple(cells[column] for column in text) for _, cells in rows],
        [_one_spelling(cells[label]) for _, cells in rows],
    )


def _one_spelling(label: str) -> str:
    """1 and 1.0 are one class."""
    try:
        return str(int(float(label))) if float(label).is_integer() else label.strip()
    except ValueError:
        return label.strip()


def _find_columns(header: list[str]) -> list[int]:
    """The label's column and then the text's, or nothing."""
    label = next((name for name in _LABEL_COLUMNS if name in header), None)
    text = next((names for names in _TEXT_COLUMNS if set(names) <= set(header)), None)
    return [header.index(name) for name in (label, *text)] if label and text else []
