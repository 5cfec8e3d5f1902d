"""GLUE-style tables of labelled sentences or sentence pairs."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ..corpus.cells import Row
from ..corpus.labels import merge_cases
from ..corpus.language_choice import Excerpt, TextSample, choose_language, model_by_language
from ..corpus.named import is_name, locate_task
from ..corpus.tables import find_table, is_json, json_objects, says_total
from ..corpus.text import decode_lines, read_bytes
from ..errors import DataError
from ..wording import counted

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
_UNLABELLED = "-1"  # as the `datasets` library writes it


@dataclass(frozen=True)
class Task:
    """Labelled sentences, or sentence pairs, for `finetune`.

    Attributes:
        texts: For each example, one sentence or two.
        notes: What the reader changed.
        reading: The options that it was read with.
    """

    name: str
    texts: list[tuple[str, ...]]
    labels: list[str]
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    reading: dict[str, object] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.texts, self.labels]).encode()).hexdigest()

    @property
    def default_model(self) -> str:
        """The transformer for its language, where the user names none."""
        sample = TextSample(
            self.name, lambda: (Excerpt(self.name, " ".join(t)) for t in self.texts)
        )
        return model_by_language([(self.name, lambda: choose_language(sample, None, ()))])

    @property
    def stray_labels(self) -> list[str]:
        """A note on classes of one example, which may be rare or a typing error."""
        counts = Counter(self.labels)
        strays = ", ".join(repr(label) for label, count in counts.items() if count == 1)
        message = (
            f"Labels of {self.name} that have one example each: {strays}. Each is trained as a "
            "class. If it is a typing error, mend it and tune again."
        )
        return [message] if strays and max(counts.values()) > 1 else []

    def spelled_as(self, training: "Task") -> "Task":
        """Dev labels as the training data means them, in their case and in what -1 stands for."""
        usual = {label.casefold(): label for label in training.labels}
        task = replace(self, labels=[usual.get(label.casefold(), label) for label in self.labels])
        kept = [row for row, x in enumerate(task.labels) if x != _UNLABELLED or x in usual]
        return task._keeping(kept, "have '-1' for a label, and so are not scored")

    def without(self, training: "Task") -> "Task":
        """Leave out the dev examples that are also trained on."""
        seen = {_key(text) for text in training.texts}
        kept = [row for row, text in enumerate(self.texts) if _key(text) not in seen]
        return self._keeping(kept, "are in the training data too, and so are not scored")

    def _keeping(self, kept: list[int], why_not: str) -> "Task":
        if len(kept) == len(self.texts):
            return self
        count = f"{len(self.texts) - len(kept)} of {len(self.texts)}"
        removed = f"Examples of {self.name} that {why_not}: {count}."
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
    header, rows = (_read_json if is_json(lines) else _read_table)(lines, str(path))
    label, *text = _find_columns(header)
    examples, left_out = [], Counter[str]()
    if _ends_in_totals(rows, label):
        rows, left_out["hold totals"] = rows[:-1], 1
    for number, cells in rows:
        if len(cells) < len(header) or any(cell.strip() for cell in cells[len(header) :]):
            raise DataError(
                f"{path}:{number}: the row has {counted(len(cells), 'column')}, not {len(header)}. "
                f"Give each row the columns {', '.join(filter(None, header))}, and quote a cell "
                "that holds the separator."
            )
        if not all(cells[column].strip() for column in (label, *text)):
            raise DataError(f"{path}:{number}: the label or a sentence is empty. Fill it in.")
        if _names(cells) == header:
            left_out["repeat the header"] += 1
        elif cells[label].strip().lower() in _NO_LABEL:
            left_out[f"have {cells[label].strip()!r} for a label"] += 1
        else:
            examples.append((tuple(_plain(cells[c]) for c in text), _one_spelling(cells[label])))
    if _marks_no_label({x for _, x in examples}):
        left_out[f"have {_UNLABELLED!r} for a label"] = sum(x == _UNLABELLED for _, x in examples)
        examples = [example for example in examples if example[1] != _UNLABELLED]
    notes = [f"Rows of {source} that {why}, and are left out: {n}." for why, n in left_out.items()]
    if not examples:
        raise DataError(" ".join([f"{path} has no examples. Give one on each line.", *notes]))
    spelling, merged = merge_cases((x for _, x in examples), str(source))
    labels = [spelling[x] for _, x in examples]
    if set(labels) == {_UNLABELLED, "0", "1"}:
        notes.append(f"{source} has three classes: -1, 0 and 1. For no label, write NA and not -1.")
    texts = _without_stars([sentences for sentences, _ in examples], labels)
    return Task(str(source), texts, labels, (*notes, *merged), (path,), {"encoding": encoding})


def _marks_no_label(labels: set[str]) -> bool:
    """Whether -1 stands alone or beside classes that count up, and is no end of a scale."""
    others = labels - {_UNLABELLED}
    counts_up = all(map(str.isdecimal, others)) and not others <= {"0", "1"}
    return _UNLABELLED in labels and (counts_up or not others)


def _ends_in_totals(rows: list[Row], label: int) -> bool:
    """Whether the last row holds totals, and is no example.

    A one-word sentence may be `total` too, so its label must be a sum, or no other row's.
    """
    if len(rows) < 2:
        return False
    *others, last = (_one_spelling("".join(cells[label : label + 1])) for _, cells in rows)
    numbers = [int(x) for x in others if re.fullmatch("-?[0-9]+", x)]
    is_sum = bool(numbers) and last == str(sum(numbers))
    if says_total(rows[-1][1]):
        return is_sum or last not in others
    is_worded = any(len(cell.split()) > 2 for cell in rows[-1][1])
    return is_sum and not is_worded and sum(numbers) > max(numbers) + 1


def _without_stars(texts: list[tuple[str, ...]], labels: list[str]) -> list[tuple[str, ...]]:
    """Remove a linguist's stars from the sentences.

    A linguist's star on most of one class, and on no other, would give the label away.
    """
    starred = Counter(x for text, x in zip(texts, labels, strict=True) if text[0].startswith("*"))
    if len(starred) != 1 or 2 * starred.total() < labels.count(next(iter(starred))):
        return texts
    return [(first.lstrip("* "), *rest) for first, *rest in texts]


def _plain(sentence: str) -> str:
    return unicodedata.normalize("NFC", sentence.strip().replace("\xa0", " "))


def _key(text: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(" ".join(sentence.split()) for sentence in text)


def _names(cells: list[str]) -> list[str]:
    names = [cell.strip().lower() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _read_json(lines: list[str], name: str) -> tuple[list[str], list[Row]]:
    header: list[str] = []
    rows = []
    for number, found in json_objects(lines, name):
        values = {key.strip().lower(): value for key, value in found.items()}
        header = header or [list(values)[column] for column in _find_columns(list(values))]
        if not header or any(isinstance(values.get(key, []), list | dict) for key in header):
            wanted = ", ".join(header) or "label, and sentence or sentence1 and sentence2"
            raise DataError(
                f"{name}:{number}: the object has the keys {', '.join(found)}. Give one value for "
                f"each of these: {wanted}."
            )
        label, *text = (values[key] for key in header)
        cells = ["null" if label is None else label, *("" if x is None else x for x in text)]
        rows.append((number, list(map(str, cells))))
    return header, rows


def _read_table(lines: list[str], name: str) -> tuple[list[str], list[Row]]:
    table = find_table(lines, name, _find_header)
    if table is None:
        raise DataError(
            f"{name}:1: cannot tell the columns. Add a header with `label` and either `sentence` "
            "or `sentence1` and `sentence2`, or use CoLA's four columns."
        )
    for row in table.rows:
        table.check_whole(row, _find_columns(table.header)[1:])
    return table.header, table.rows


def _find_header(top: list[list[str]]) -> tuple[list[str], int] | None:
    """Find the columns' names, and the first row of data.

    Titles may stand above the table, and CoLA has no header.
    """
    rows = list(map(_names, top))
    for position, names in enumerate(rows):
        if _find_columns(names):
            return names, position + 1
        if len(names) == len(_COLA_HEADER) and _one_spelling(names[1]) in ("0", "1"):
            start = next(n for n, row in enumerate(rows) if _may_be_example(row, names[0]))
            if any(len(row) == len(names) and all(row) for row in rows[:start]):
                return None  # a header that names other columns
            return _COLA_HEADER, start
    return None


def _may_be_example(cells: list[str], source: str) -> bool:
    """Whether a row above CoLA's is one of them, however broken, and so no title to pass over."""
    has_label = any(_one_spelling(cell) in ("0", "1", _UNLABELLED) for cell in cells[:2])
    has_sentence = len(cells) > 2 and cells[-1].endswith((".", "?", "!"))
    words = " ".join(cells).split()
    has_source = words[:1] == [source] and (len(cells) > 1 or words[1:2] in (["0"], ["1"]))
    return (has_label and len(cells) > 1) or has_sentence or has_source


def _one_spelling(label: str) -> str:
    """Spell a label that is a number in one way, so that 1, 1.0 and 1,0 are one class."""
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


class TaskSplits(NamedTuple):
    """A task's training and dev data."""

    train: Task
    dev: Task

    @classmethod
    def read(cls, train: str, dev: str, encoding: str | None) -> "TaskSplits":
        return cls(load_task(train, encoding=encoding), load_task(dev, encoding=encoding))


def mnli_files(glue: Path) -> tuple[str, str]:
    """Find MNLI's training and dev files in GLUE's folder, or in its MNLI folder."""
    folder = glue / "MNLI" if (glue / "MNLI").is_dir() else glue
    training, development = folder / "train.tsv", folder / "dev_matched.tsv"
    if not (training.is_file() and development.is_file()):
        raise DataError(
            f"{glue} does not hold MNLI's train.tsv and dev_matched.tsv. Give GLUE's folder, "
            "unpacked, or the MNLI folder in it."
        )
    return str(training), str(development)
