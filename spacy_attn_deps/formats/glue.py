"""GLUE-style tables of labelled sentences or sentence pairs."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import DataError
from .cells import TITLE_LINES, Row, readings
from .labels import merge_cases
from .named import is_name, locate_task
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
_NO_LABEL = ("-", "--", "–", "—", "_", "?", "na", "n/a", "#n/a", "nan", "null")


@dataclass(frozen=True)
class Task:
    """texts: for each example, one sentence or two. notes: what the reader changed."""

    name: str
    texts: list[tuple[str, ...]]
    labels: list[str]
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.texts, self.labels]).encode()).hexdigest()

    @property
    def stray_labels(self) -> list[str]:
        """A note on classes of one example, which are often a row of totals or a typing error."""
        counts = Counter(self.labels)
        strays = ", ".join(repr(label) for label, count in counts.items() if count == 1)
        message = (
            f"Labels of {self.name} that have one example each: {strays}. Each is trained as a "
            "class. If its row is a total or a typing error, mend it and tune again."
        )
        return [message] if strays and max(counts.values()) > 1 else []

    def spelled_as(self, training: "Task") -> "Task":
        usual = {label.casefold(): label for label in training.labels}
        return replace(self, labels=[usual.get(label.casefold(), label) for label in self.labels])

    def without(self, training: "Task") -> "Task":
        """Dev examples that are trained on would not be held out."""
        seen = {_key(text) for text in training.texts}
        kept = [row for row, text in enumerate(self.texts) if _key(text) not in seen]
        if len(kept) == len(self.texts):
            return self
        removed = (
            f"Examples of {self.name} that are in the training data too, and so are not scored: "
            f"{len(self.texts) - len(kept)} of {len(self.texts)}."
        )
        return replace(
            self,
            texts=[self.texts[row] for row in kept],
            labels=[self.labels[row] for row in kept],
            notes=(*self.notes, removed),
        )


def load_task(source: str | Path, *, encoding: str | None = None) -> Task:
    """Read a file of labelled sentences, or named data such as `cola_train`."""
    path = locate_task(source)
    lines = decode_lines(read_bytes(path), str(path), None if is_name(source) else encoding)
    check_decoded(lines, str(path))
    header, rows = _find_table(lines, path)
    label, *text = _find_columns(header)
    texts, labels, left_out = [], [], Counter[str]()
    for number, cells in rows:
        if len(cells) < len(header) or any(cell.strip() for cell in cells[len(header) :]):
            raise DataError(
                f"{path}:{number}: the row has {len(cells)} columns, not {len(header)}. Give each "
                "row the header's columns, and quote a cell that holds the separator."
            )
        if not all(cells[column].strip() for column in (label, *text)):
            raise DataError(f"{path}:{number}: the label or a sentence is empty. Fill it in.")
        if _names(cells) == header:
            left_out["repeat the header"] += 1
        elif cells[label].strip().lower() in _NO_LABEL:
            left_out[f"have {cells[label].strip()!r} for a label"] += 1
        else:
            texts.append(tuple(cells[column].strip().replace("\xa0", " ") for column in text))
            labels.append(_one_spelling(cells[label]))
    notes = [f"Rows of {source} that {why}, and are left out: {n}." for why, n in left_out.items()]
    if not texts:
        raise DataError(" ".join([f"{path} has no examples. Give one on each line.", *notes]))
    spelling, merged = merge_cases(labels, str(source))
    return Task(str(source), texts, [spelling[x] for x in labels], (*notes, *merged), (path,))


def _key(text: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(" ".join(sentence.split()) for sentence in text)


def _names(cells: list[str]) -> list[str]:
    names = [cell.strip().lower() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _find_table(lines: list[str], path: Path) -> tuple[list[str], list[Row]]:
    """The header and the rows under it. Titles may stand above, and CoLA has no header."""
    for rows in readings(lines):
        for position, (_, cells) in enumerate(rows[:TITLE_LINES]):
            names = _names(cells)
            if _find_columns(names):
                return names, rows[position + 1 :]
            if len(names) == len(_COLA_HEADER) and _one_spelling(names[1]) in ("0", "1"):
                if position and len(_names(rows[position - 1][1])) == len(names):
                    break  # a header that names other columns, or a row that would be lost
                return _COLA_HEADER, rows[position:]
    raise DataError(
        f"{path}:1: cannot tell the columns. Add a header with `label` and either `sentence` or "
        "`sentence1` and `sentence2`, or use CoLA's four columns."
    )


def _one_spelling(label: str) -> str:
    """1, 1.0 and 1,0 are one class."""
    try:
        number = float(label.replace(",0", ".0"))
    except ValueError:
        return label.strip()
    return str(int(number)) if number.is_integer() else label.strip()


def _find_columns(header: list[str]) -> list[int]:
    """The label's column and then the text's, or nothing."""
    label = next((name for name in _LABEL_COLUMNS if name in header), None)
    text = next((names for names in _TEXT_COLUMNS if set(names) <= set(header)), None)
    return [header.index(name) for name in (label, *text)] if label and text else []
