"""A CoNLL-U reader that forgives layout and refuses broken trees, naming the line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from conllu.exceptions import ParseException
from conllu.parser import parse_id_value

from ..core.trees import ROOT, UNANNOTATED, find_cycle
from ..errors import DataError
from ..wording import counted
from .conllu_layout import STARTS_WITH_ID, is_comment, plain_lines
from .lines import Line, numbered
from .sentence import DEPREL, DEPS, FORM, HEAD, ID, MISC, Sentence

_NumberedLines = list[tuple[int, str]]
_OPENS_SENTENCE = re.compile(r"#\s*(sent_id|text)\s*=")
_NUMBER = re.compile("[0-9]{1,9}")


class _Fault(Exception):
    """What is wrong with a sentence, as a line number and a cause."""


def parse_conllu(
    lines: Sequence[str], name: str, *, trees: bool = True
) -> Iterator[Sentence | DataError]:
    """Each sentence in turn, or in its place the error that it has.

    trees: false where the heads are not needed, so that a broken tree is dropped and no error.
    """
    found = stream_conllu(numbered(lines), lines, name, trees=trees)
    return (item for item in found if item is not None)


def stream_conllu(
    lines: Iterable[Line | None], start: Sequence[str], name: str, *, trees: bool = True
) -> Iterator[Sentence | DataError | None]:
    """As `parse_conllu`, with each pause in its place. start: the first lines, or all of them."""
    columns = _count_columns(start, name)
    for block in _blocks(plain_lines(lines, start, name)):
        try:
            yield None if block is None else _read_sentence(block, name, columns, trees)
        except _Fault as fault:
            yield DataError("{}:{}: {}".format(name, *fault.args))


def _count_columns(start: Sequence[str], name: str) -> int:
    """Whether the rows have eight columns or ten.

    CoNLL-X may leave out its last two columns, but then it does so in every row.
    """
    rows = 0
    for line in filter(None, plain_lines(numbered(start), start, name)):
        if STARTS_WITH_ID.match(line.text):
            if len(_split(line.text, 8)) != 8:
                return 10
            rows += 1
    return 8 if rows > 1 else 10


def _is_title(line: str) -> bool:
    cells = line.strip().split("\t")
    if STARTS_WITH_ID.match(line):
        words = line.split()
        has_head = any(word.isdigit() for word in words[HEAD:])
        return len(cells) == 1 and "_" not in words and not has_head
    return not is_comment(line) and (len(cells) < 8 or cells[0].upper() == "ID")


def _blocks(lines: Iterable[Line | None]) -> Iterator[_NumberedLines | None]:
    """Group lines into sentences.

    Comments that stand alone, and titles on top, join the next sentence as comments.
    """
    block: _NumberedLines = []
    has_rows, at_top = False, True
    for item in lines:
        if item is None:
            yield None
            continue
        number, line, _ = item
        if line.strip():
            if at_top and _is_title(line):
                line = "# " + " ".join(line.split())
            block.append((number, line))
            has_rows = has_rows or not is_comment(line)
            at_top = at_top and not has_rows
        elif has_rows:
            yield block
            block, has_rows = [], False
    if has_rows or any(_OPENS_SENTENCE.match(line) for _, line in block):
        yield block


def _split(line: str, columns: int) -> list[str]:
    line = line.strip(" \t")
    if "\t" in line:
        return [cell.strip(" ") or cell for cell in line.split("\t")]
    aligned = re.split("  +", line)
    return aligned if len(aligned) == columns else re.split(" +", line)


def _read_sentence(block: _NumberedLines, name: str, columns: int, trees: bool) -> Sentence:
    comments, rows, numbers = [], [], []
    for number, line in block:
        if is_comment(line):
            comments.append(line.strip())
        else:
            rows.append(_read_row(number, line, columns))
            numbers.append(number)
    if not rows:
        raise _Fault(block[-1][0], "the file ends before this sentence's words. Get a whole copy.")
    _check_ids(rows, numbers)
    words = [(n, row) for n, row in zip(numbers, rows, strict=True) if row[ID].isdigit()]
    try:
        _check_tree([row[HEAD] for _, row in words], [number for number, _ in words])
    except _Fault:
        if trees:
            raise
        for _, row in words:
            row[HEAD] = "_"
    return Sentence.from_rows(rows, comments, f"{name}:{numbers[0]}")


def _read_row(number: int, line: str, columns: int) -> list[str]:
    row = _split(line, columns)
    if len(row) != columns:
        found = counted(len(row), "column")
        raise _Fault(number, f"the row has {found}, not {columns}. {_advice(line, row)}")
    if not row[FORM].strip():
        raise _Fault(number, "the FORM column is empty. Give the word, or remove the row.")
    row = [cell if cell.strip() else "_" for cell in row] + ["_"] * (10 - columns)
    if row[DEPREL].lower() == "root":
        row[DEPREL] = "root"
    if row[DEPS].isdigit():  # CoNLL-X's projective head and relation
        row[DEPS], row[MISC] = "_", f"PHead={row[DEPS]}|PDeprel={row[MISC]}"
    return row


def _advice(line: str, row: list[str]) -> str:
    if len(row) >= 12 and row[8].isdigit():
        return (
            "This looks like CoNLL-2009. Name its columns in a first line, as in `# global.columns "
            "= ID FORM LEMMA PLEMMA XPOS PPOS FEATS PFEAT HEAD PHEAD DEPREL PDEPREL FILLPRED PRED`."
        )
    if "\t" in line and not any(" " in cell for cell in row):
        return "Write _ in an empty column, or name the columns in a `# global.columns =` line."
    return "Separate the columns with single tabs, and write _ in an empty one."


def _read_id(cell: str) -> Any:
    try:
        return parse_id_value(cell) if cell.isascii() else None
    except (ParseException, ValueError):
        return None


def _check_ids(rows: list[list[str]], numbers: list[int]) -> None:
    words, token_end, token_line = 0, 0, 0
    for number, row in zip(numbers, rows, strict=True):
        match _read_id(row[ID]):
            case int(word) if word == words + 1:
                words += 1
            case (first, "-", last) if token_end < first == words + 1 and last > first:
                token_end, token_line = last, number
            case (word, ".", _) if word == words:
                pass
            case _:
                raise _Fault(
                    number,
                    f"the id is {row[ID][:20]!r} where word {words + 1} should come. Number each "
                    "sentence's words from 1, and put a blank line between sentences.",
                )
    if token_end > words:
        raise _Fault(token_line, f"the id range ends past the last word, {words}. Correct it.")
    if not words:
        raise _Fault(numbers[0], "the sentence has no words. Add them, or remove its rows.")


def _check_tree(heads: list[str], numbers: list[int]) -> None:
    for number, head in zip(numbers, heads, strict=True):
        if head != "_" and not (_NUMBER.fullmatch(head) and int(head) <= len(heads)):
            raise _Fault(
                number,
                f"the head {head[:20]!r} is out of range. Use 0 for the root, a word from 1 to "
                f"{len(heads)}, or _ for no annotation.",
            )
    governors = [UNANNOTATED if head == "_" else int(head) - 1 for head in heads]
    roots = [word for word, governor in enumerate(governors) if governor == ROOT]
    if len(roots) > 1:
        raise _Fault(
            numbers[roots[1]],
            f"several roots: words {roots[0] + 1} and {roots[1] + 1} both have head 0. "
            "Attach one to the other, or split the sentence.",
        )
    if cycle := find_cycle(governors):
        path = " -> ".join(str(word + 1) for word in [*cycle, cycle[0]])
        raise _Fault(numbers[min(cycle)], f"the heads form a cycle: {path}. Correct one of them.")
