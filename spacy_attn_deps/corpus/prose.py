"""Running text as paragraphs, with the limits that are checked before any tokenizer runs."""

import hashlib
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import regex

from ..about import MAX_WORDS
from ..errors import DataError
from .lines import Line

WINDOW = 100_000  # a paragraph with more characters is handed on in parts
_AHEAD = 200
# spaCy's tokenizer takes quadratic time over a run of marks.
_LONGEST_RUN = 1000
_CHARACTERS_A_WORD = 25
_RUN = re.compile(rf"(?<![^\w\s]|_)(?:[^\w\s]|_){{{_LONGEST_RUN + 1}}}")
_MAY_END = regex.compile(r"[.!?;]\p{P}{0,8} |[^\P{Sentence_Terminal}.!?]")
_LONGEST_END = 10
_GIVEN_WORD = re.compile(r"\S+(?:[\xa0\u2007\u202f]\S+)*")  # a no-break space is part of it


@dataclass(frozen=True)
class Cutting:
    """How text is to be cut.

    by_line: each line is one sentence. pretokenized: its words are what stands between spaces.
    """

    by_line: bool = False
    pretokenized: bool = False
    max_words: int = MAX_WORDS

    @property
    def max_characters(self) -> int:
        return _CHARACTERS_A_WORD * max(self.max_words, 1000)


@dataclass(frozen=True)
class Stretch:
    """Text to cut into sentences, in composed Unicode and with single spaces.

    line_starts: where each line of its paragraph starts, from `first_line` on.
    offset: where the text starts in that paragraph.
    ahead: how the paragraph goes on, if the text's last sentence may not end with it.
    """

    text: str
    name: str
    first_line: int
    line_starts: Sequence[int]
    offset: int = 0
    opens_paragraph: bool = False
    ahead: str = ""

    def line_at(self, character: int) -> int:
        return self.first_line + bisect_right(self.line_starts, self.offset + character) - 1

    def origin_at(self, character: int) -> str:
        return f"{self.name}:{self.line_at(character)}"

    def part(self, start: int, end: int) -> "Stretch":
        text = self.text[start:end].lstrip()
        opens = self.opens_paragraph and not start
        return replace(
            self, text=text.rstrip(), offset=self.offset + end - len(text), opens_paragraph=opens
        )

    def followed_by(self, later: "Stretch", *, is_spaced: bool) -> "Stretch":
        """Both as one. `later` starts on this one's last line, or on the next."""
        text = self.text + " " * is_spaced
        is_same_line = later.line_at(0) == self.line_at(len(self.text) - 1)
        starts = self._starts() + [len(text) + start for start in later._starts()[is_same_line:]]
        return Stretch(
            text + later.text,
            self.name,
            self.line_at(0),
            starts,
            opens_paragraph=self.opens_paragraph,
            ahead=later.ahead,
        )

    def past_limit(self, count: int, unit: str, limit: int, *, or_more: bool = False) -> DataError:
        """The error for this text as one sentence. Over many lines, it is likely to be a list."""
        last_line, fix = self.line_at(len(self.text) - 1), "Split it, or raise --max-words."
        if last_line > self.line_at(0):
            fix = (
                f"It runs on {'past' if self.ahead else 'to'} line {last_line}. If each line is a "
                "sentence, give --lines or put blank lines between them."
            ) + (f" If not: {fix}" if _MAY_END.search(f"{self.text[-9:]} ") else "")
        amount = f"at least {count}" if or_more or self.ahead else count
        return DataError(
            f"{self.origin_at(0)}: the sentence has {amount} {unit}, and the limit is {limit}. "
            f"{fix}"
        )

    def longest_clause(self) -> int:
        """The most characters between two places at which a sentence may end."""
        return max(map(len, _MAY_END.split(self.text)))

    def _starts(self) -> list[int]:
        first, last = (self.line_at(at) - self.first_line for at in (0, len(self.text) - 1))
        return [0, *(start - self.offset for start in self.line_starts[first + 1 : last + 1])]


def stretches(
    lines: Iterable[Line | None], name: str, cutting: Cutting
) -> Iterator[Stretch | DataError | None]:
    """Each paragraph, or each line. A part that is past a limit is an error in its place.

    At a pause, all is handed on up to the last place at which a sentence may end.
    """
    paragraph = _Paragraph(name, cutting)
    for line in lines:
        if line is None:
            yield from paragraph.settled()
            yield None
        elif not line.text.strip():
            yield from paragraph.rest()
            paragraph.opens = True
        else:
            paragraph.add(line)
            if cutting.by_line and not line.goes_on:
                yield from paragraph.rest()
            elif paragraph.added >= WINDOW:
                yield from paragraph.settled()
    yield from paragraph.rest()


@dataclass
class _Paragraph:
    """The text of a paragraph that has not been handed on yet.

    added: how many characters have come since it was last looked at.
    is_refused: it starts inside a sentence whose error has been given.
    """

    name: str
    cutting: Cutting
    opens: bool = True
    added: int = 0
    is_refused: bool = False
    _lines: list[Line] = field(default_factory=list)
    _held: Stretch | None = None
    _is_held_spaced: bool = True

    def add(self, line: Line) -> None:
        words = _GIVEN_WORD.findall(line.text) if self.cutting.pretokenized else line.text.split()
        self._lines.append(line._replace(text=unicodedata.normalize("NFC", " ".join(words))))
        self.added += len(line.text)

    def rest(self) -> Iterator[Stretch | DataError]:
        if whole := self._take():
            yield from self._hand_on(whole)
        self.is_refused = False

    def settled(self) -> Iterator[Stretch | DataError]:
        """What no further text can change, while the paragraph may still go on."""
        if (whole := self._take()) is None:
            return
        text = whole.text
        cut = max((end for end in self._ends(text) if end < len(text)), default=0)
        if cut:
            before = whole.part(0, cut)
            yield from self._hand_on(before, text[len(before.text) : cut + _AHEAD])
        elif len(text) > max(WINDOW, self.cutting.max_characters):
            if not self.is_refused and (fault := _fault(replace(whole, ahead=" "), self.cutting)):
                yield fault
            self.is_refused, cut = True, len(text) - _LONGEST_END
        self._held = whole.part(cut, len(text))

    def _take(self) -> Stretch | None:
        held, lines = self._held, self._lines
        self._held, self._lines, self.added = None, [], 0
        if not lines:
            return held
        starts, length = dict[int, int](), 0
        for line in lines:
            starts.setdefault(line.number, length)
            length += len(line.text) + (not line.goes_on)
        text = "".join(line.text + " " * (not line.goes_on) for line in lines).rstrip()
        new = Stretch(text, self.name, lines[0].number, list(starts.values()))
        is_spaced, self._is_held_spaced = self._is_held_spaced, not lines[-1].goes_on
        return held.followed_by(new, is_spaced=is_spaced) if held else new

    def _ends(self, text: str) -> list[int]:
        return [] if self.cutting.by_line else [found.end() for found in _MAY_END.finditer(text)]

    def _hand_on(self, whole: Stretch, ahead: str = "") -> Iterator[Stretch | DataError]:
        ends = [*self._ends(whole.text), len(whole.text)]
        kept, self.is_refused = ends[0] if self.is_refused else 0, False
        for start, end in pairwise([0, *ends]):
            if start >= kept and (fault := _fault(whole.part(start, end), self.cutting)):
                yield from self._if_any(whole.part(kept, start))
                yield fault
                kept = end
        yield from self._if_any(whole.part(kept, len(whole.text)), ahead)

    def _if_any(self, stretch: Stretch, ahead: str = "") -> Iterator[Stretch]:
        if stretch.text:
            yield replace(stretch, opens_paragraph=self.opens, ahead=ahead)
            self.opens = False


def _fault(sentence: Stretch, cutting: Cutting) -> DataError | None:
    text = sentence.text
    if (words := text.count(" ") + 1) > cutting.max_words:
        return sentence.past_limit(words, "words", cutting.max_words, or_more=True)
    if len(text) > cutting.max_characters:
        return sentence.past_limit(len(text), "characters", cutting.max_characters)
    if len(text) > _LONGEST_RUN and (run := _RUN.search(text)):
        return DataError(
            f"{sentence.origin_at(run.start())}: the sentence has a run of marks past the limit "
            f"of {_LONGEST_RUN}. Shorten or remove it."
        )
    return None


class SentenceIds:
    """A file's name, a hash of its text and a number, so that joined outputs repeat no id.

    Without a `digest`, as for a pipe, the hash is of the text up to each sentence's end.
    """

    def __init__(self, stem: str, digest: str | None = None) -> None:
        self._stem = re.sub(r"\W+", "-", unicodedata.normalize("NFC", stem)).strip("-")
        self._digest, self._so_far, self._count = digest, hashlib.sha256(), 0

    def next_for(self, text: str) -> str:
        self._so_far.update(f"{' ' * bool(self._count)}{text}".encode(errors="replace"))
        self._count += 1
        digest = self._digest or self._so_far.hexdigest()
        return f"{self._stem}-{digest[:6]}-{self._count}".lstrip("-")


def text_digest(lines: Iterable[Line | None]) -> str:
    """A hash of the words alone, however they are laid out."""
    digest, gap = hashlib.sha256(), ""
    for line in filter(None, lines):
        if text := unicodedata.normalize("NFC", " ".join(line.text.split())):
            digest.update(f"{gap}{text}".encode(errors="replace"))
            gap = "" if line.goes_on else " "
    return digest.hexdigest()
