"""Running text as paragraphs, with the limits that are checked before any tokenizer runs."""

import hashlib
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from pathlib import PurePath

import regex

from ..errors import DataError

# spaCy's tokenizer takes quadratic time over a run of marks.
_LONGEST_RUN = 1000
_CHARACTERS_A_WORD = 25
_RUN = re.compile(rf"(?<![^\w\s]|_)(?:[^\w\s]|_){{{_LONGEST_RUN + 1}}}")
_MAY_END = regex.compile(r"[.!?;]\p{P}{0,8} |[^\P{Sentence_Terminal}.!?]")


@dataclass(frozen=True)
class Stretch:
    """Text to cut into sentences, in composed Unicode and with single spaces.

    line_starts: where each line of its paragraph starts, from `first_line` on.
    offset: where the text starts in that paragraph.
    """

    text: str
    name: str
    first_line: int
    line_starts: Sequence[int]
    offset: int = 0
    opens_paragraph: bool = False

    def line_at(self, character: int) -> int:
        return self.first_line + bisect_right(self.line_starts, self.offset + character) - 1

    def origin_at(self, character: int) -> str:
        return f"{self.name}:{self.line_at(character)}"

    def part(self, start: int, end: int) -> "Stretch":
        text = self.text[start:end].lstrip()
        return replace(self, text=text.rstrip(), offset=self.offset + end - len(text))

    def past_limit(self, count: str, unit: str, limit: int) -> DataError:
        """The error for this text as one sentence. Over many lines, it is likely to be a list."""
        last_line, fix = self.line_at(len(self.text) - 1), "Split it, or raise --max-words."
        if last_line > self.line_at(0):
            fix = (
                f"It runs on to line {last_line}. If each line is a sentence, give --lines or put "
                "blank lines between them."
            ) + (f" If not: {fix}" if _MAY_END.search(f"{self.text[-9:]} ") else "")
        return DataError(
            f"{self.origin_at(0)}: the sentence has {count} {unit}, and the limit is {limit}. {fix}"
        )


def stretches(
    lines: Sequence[str], name: str, *, by_line: bool, max_words: int
) -> Iterator[Stretch | DataError]:
    """Each paragraph, or each line. A part that is past a limit is an error in its place."""
    for is_blank, group in groupby(enumerate(lines, 1), key=lambda item: not item[1].strip()):
        block, opens = list(group), True
        parts = [] if is_blank else [[line] for line in block] if by_line else [block]
        for part in parts:
            texts = [unicodedata.normalize("NFC", " ".join(line.split())) for _, line in part]
            starts = [0, *accumulate(len(text) + 1 for text in texts[:-1])]
            whole = Stretch(" ".join(texts), name, part[0][0], starts)
            for piece in _within_limits(whole, by_line, max_words):
                if isinstance(piece, DataError):
                    yield piece
                elif piece.text:
                    yield replace(piece, opens_paragraph=opens)
                    opens = False


def document_id(lines: Sequence[str], name: str) -> str:
    """The file's name and a hash of its text, so that joined outputs repeat no id."""
    text = unicodedata.normalize("NFC", " ".join(" ".join(lines).split()))
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
    stem = re.sub(r"\W+", "-", unicodedata.normalize("NFC", PurePath(name).stem)).strip("-")
    return f"{stem}-{digest}".lstrip("-")


def _within_limits(whole: Stretch, by_line: bool, max_words: int) -> Iterator[Stretch | DataError]:
    ends = [] if by_line else [found.end() for found in _MAY_END.finditer(whole.text)]
    kept = 0
    for start, end in zip([0, *ends], [*ends, len(whole.text)], strict=True):
        if fault := _fault(whole.part(start, end), max_words):
            yield whole.part(kept, start)
            yield fault
            kept = end
    yield whole.part(kept, len(whole.text))


def _fault(sentence: Stretch, max_words: int) -> DataError | None:
    text = sentence.text
    if (words := text.count(" ") + 1) > max_words:
        return sentence.past_limit(f"at least {words}", "words", max_words)
    if len(text) > (limit := _CHARACTERS_A_WORD * max(max_words, 1000)):
        return sentence.past_limit(str(len(text)), "characters", limit)
    if len(text) > _LONGEST_RUN and (run := _RUN.search(text)):
        return DataError(
            f"{sentence.origin_at(run.start())}: the sentence has a run of marks past the limit "
            f"of {_LONGEST_RUN}. Shorten or remove it."
        )
    return None
