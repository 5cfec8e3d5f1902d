"""Running text as paragraphs, with the limits that are checked before any tokenizer runs."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath

import regex

from ..errors import DataError
from .treebank import too_long

# spaCy's tokenizer takes quadratic time over a run of marks.
_LONGEST_RUN = 1000
_CHARACTERS_A_WORD = 25
_RUN = re.compile(rf"(?<![^\w\s]|_)(?:[^\w\s]|_){{{_LONGEST_RUN + 1}}}")
_MAY_END = regex.compile(r"[.!?;]\p{P}{0,8} |[^\P{Sentence_Terminal}.!?]")


@dataclass(frozen=True)
class Stretch:
    """Text to cut into sentences, in composed Unicode and with single spaces."""

    text: str
    origin: str
    opens_paragraph: bool


def stretches(
    lines: Sequence[str], name: str, *, by_line: bool, max_words: int
) -> Iterator[Stretch | DataError]:
    """Each paragraph, or each line. A part that is past a limit is an error in its place."""
    for is_blank, group in groupby(enumerate(lines, 1), key=lambda item: not item[1].strip()):
        block, opens = list(group), True
        parts = [] if is_blank else [[line] for line in block] if by_line else [block]
        for part in parts:
            text = " ".join(" ".join(line.split()) for _, line in part)
            origin = f"{name}:{part[0][0]}"
            for piece in _within_limits(text, origin, by_line, max_words):
                if isinstance(piece, DataError):
                    yield piece
                elif piece.strip():
                    yield Stretch(unicodedata.normalize("NFC", piece.strip()), origin, opens)
                    opens = False


def document_id(lines: Sequence[str], name: str) -> str:
    """The file's name and a hash of its text, so that joined outputs repeat no id."""
    text = unicodedata.normalize("NFC", " ".join(" ".join(lines).split()))
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
    stem = re.sub(r"\W+", "-", unicodedata.normalize("NFC", PurePath(name).stem)).strip("-")
    return f"{stem}-{digest}".lstrip("-")


def _within_limits(
    text: str, origin: str, by_line: bool, max_words: int
) -> Iterator[str | DataError]:
    ends = [] if by_line else [found.end() for found in _MAY_END.finditer(text)]
    kept = 0
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        if fault := _fault(text[start:end].strip(), origin, max_words):
            yield text[kept:start]
            yield fault
            kept = end
    yield text[kept:]


def _fault(text: str, origin: str, max_words: int) -> DataError | None:
    if (words := text.count(" ") + 1) > max_words:
        return too_long(origin, f"at least {words}", max_words)
    if len(text) > (limit := _CHARACTERS_A_WORD * max(max_words, 1000)):
        return DataError(
            f"{origin}: the sentence has {len(text)} characters, and the limit is {limit}. "
            "Split it, or raise --max-words."
        )
    if len(text) > _LONGEST_RUN and _RUN.search(text):
        return DataError(
            f"{origin}: the sentence has a run of marks past the limit of {_LONGEST_RUN}. "
            "Shorten or remove it."
        )
    return None
