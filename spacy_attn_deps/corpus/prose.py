"""Groups the lines of running text into paragraphs, and checks their length before tokenizing."""

import hashlib
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import regex

from ..about import MAX_WORDS
from ..errors import DataError
from .lines import Line
from .scripts import UNSPACED
from .wrapping import LineBreak, LineBreaks, without_soft_hyphen

WINDOW = 100_000  # a paragraph with more characters is handed on in parts
_AHEAD = 200
_SHORTEST_PART = 1000
# spaCy's tokenizer takes quadratic time over a run of marks.
_LONGEST_RUN = 1000
# The learned tokenizers are slow over one long word. This leaves room for long addresses.
_LONGEST_WORD = 4000
_CHARACTERS_A_WORD = 25
_UNSPACED_CHARACTERS_A_WORD = 5  # Thai has about four
_LONG_WORD = regex.compile(rf"(?<![^ {UNSPACED}])[^ {UNSPACED}]{{{_LONGEST_WORD + 1}}}")
_UNICODE_LINE_END = re.compile("([\x85\u2028\u2029])")
_PARAGRAPH_END = "\u2029"
_RUN = re.compile(rf"(?<![^\w\s]|_)((?:[^\w\s]|_){{{_LONGEST_RUN + 1},}}+)")
_FINAL_WITHOUT_SPACE = r"[^\P{Sentence_Terminal}.!?]"
# A run of marks is one end, so that its limit is checked on the whole run.
_MAY_END = regex.compile(
    rf"[.!?;]\p{{P}}{{0,8}} |{_FINAL_WITHOUT_SPACE}(?:[^\w\s]*{_FINAL_WITHOUT_SPACE})?"
)
_LONGEST_END = 10
_GIVEN_WORD = re.compile(r"\S+(?:[\xa0\u2007\u202f]\S+)*")  # a no-break space is part of it


@dataclass(frozen=True)
class SplitOptions:
    """How text is to be cut.

    by_line: each line is one sentence. pretokenized: its words are what stands between spaces.
    """

    by_line: bool = False
    pretokenized: bool = False
    max_words: int = MAX_WORDS

    @property
    def max_characters(self) -> int:
        """The most characters in a sentence."""
        return _CHARACTERS_A_WORD * max(self.max_words, 1000)

    @property
    def max_unspaced(self) -> int:
        """The most characters between two spaces of a sentence, in a script without spaces."""
        return _UNSPACED_CHARACTERS_A_WORD * max(self.max_words, 1000)


@dataclass(frozen=True)
class TextBlock:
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
        """The number of the input's line that holds this character of the text."""
        return self.first_line + bisect_right(self.line_starts, self.offset + character) - 1

    def origin_at(self, character: int) -> str:
        return f"{self.name}:{self.line_at(character)}"

    def part(self, start: int, end: int) -> "TextBlock":
        """The text between two offsets, without spaces at its ends."""
        text = self.text[start:end].lstrip()
        opens = self.opens_paragraph and not start
        return replace(
            self, text=text.rstrip(), offset=self.offset + end - len(text), opens_paragraph=opens
        )

    def followed_by(self, later: "TextBlock", *, is_spaced: bool) -> "TextBlock":
        """This text and the next as one. `later` starts on this one's last line, or the next."""
        text = self.text + " " * is_spaced
        is_same_line = later.line_at(0) == self.line_at(len(self.text) - 1)
        later_starts = later.own_line_starts()[is_same_line:]
        starts = self.own_line_starts() + [len(text) + start for start in later_starts]
        return TextBlock(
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

    def own_line_starts(self) -> list[int]:
        """Where each of the text's lines starts, counted from the text's own start."""
        first, last = (self.line_at(at) - self.first_line for at in (0, len(self.text) - 1))
        return [0, *(start - self.offset for start in self.line_starts[first + 1 : last + 1])]


def text_blocks(
    lines: Iterable[Line | None], name: str, split_options: SplitOptions
) -> Iterator[TextBlock | DataError | None]:
    """Group lines into the blocks of text that a tokenizer is given.

    Each paragraph, heading or item of a list is one, or else each line. A sentence that is past a
    limit is an error in its place. At a pause, all is handed on up to the last place at which a
    sentence may end.
    """
    paragraph = _Paragraph(name, split_options)
    for line in _at_unicode_line_ends(lines):
        if line is None:
            yield from paragraph.settled()
            yield None
        else:
            yield from paragraph.add(line)
    yield from paragraph.rest()


def _at_unicode_line_ends(lines: Iterable[Line | None]) -> Iterator[Line | None]:
    """Cut lines at NEL, U+2028 and U+2029 too, and put a blank line after the last of these.

    A short part of a line waits for the next, since a line break is judged by the line's width.
    """
    added, begun = 0, ""
    for line in lines:
        if line is None:
            yield None
            continue
        *ended, rest = _UNICODE_LINE_END.split(begun + line.text)
        begun = ""
        for text, end in zip(ended[::2], ended[1::2], strict=True):
            yield Line(line.number + added, text)
            if end == _PARAGRAPH_END:
                yield Line(line.number + added, "")
            added += 1
        if line.is_partial and len(rest) < _SHORTEST_PART:
            begun = rest
        elif ended and not rest.strip():  # a line feed ends the same line
            added -= 1
        else:
            yield Line(line.number + added, rest, line.is_partial)


class _Paragraph:
    """Holds the text of a paragraph that has not been handed on yet."""

    def __init__(self, name: str, split_options: SplitOptions) -> None:
        self._name, self._split_options = name, split_options
        self._breaks = LineBreaks()
        self._opens = True  # nothing of the paragraph has been handed on
        self._is_refused = False  # the text starts inside a sentence whose error has been given
        self._held: TextBlock | None = None  # what was left when the text was last looked at
        self._lines: list[tuple[str, Line]] = []  # what has come since, each after its space
        self._added = 0  # how many characters those have
        self._is_inside_line = False

    def add(self, line: Line) -> Iterator[TextBlock | DataError]:
        """Take in a line, and hand on what it completes."""
        is_inside_line, self._is_inside_line = self._is_inside_line, line.is_partial
        if not line.text.strip():
            yield from self.rest()
            self._opens, self._breaks = True, LineBreaks()
            return
        text, found = line.text, LineBreak.NOTHING
        if not self._split_options.by_line:
            found = self._breaks.go_on(text) if is_inside_line else self._breaks.before(text)
            text = without_soft_hyphen(text)
        if found is LineBreak.SENTENCE_END:
            yield from self.rest()
        words = _GIVEN_WORD.findall(text) if self._split_options.pretokenized else text.split()
        space = " " if found is LineBreak.SPACE else ""
        self._lines.append((space, line._replace(text=_composed(" ".join(words)))))
        self._added += len(text)
        if self._split_options.by_line and not line.is_partial:
            yield from self.rest()
        elif self._added >= WINDOW:
            yield from self.settled()

    def rest(self) -> Iterator[TextBlock | DataError]:
        """Hand on all that is held, since its last sentence has ended."""
        if whole := self._take():
            yield from self._hand_on(whole)
        self._is_refused = False

    def settled(self) -> Iterator[TextBlock | DataError]:
        """Hand on what no further text can change, while the paragraph may still go on."""
        if (whole := self._take()) is None:
            return
        text, split_options = whole.text, self._split_options
        cut = max((end for end in self._ends(text) if end < len(text)), default=0)
        if cut:
            before = whole.part(0, cut)
            yield from self._hand_on(before, text[len(before.text) : cut + _AHEAD])
        elif len(text) > max(WINDOW, split_options.max_characters):
            if not self._is_refused and (
                error := _limit_error(replace(whole, ahead=" "), split_options)
            ):
                yield error
            self._is_refused, cut = True, len(text) - _LONGEST_END
        self._held = whole.part(cut, len(text))

    def _take(self) -> TextBlock | None:
        held, lines = self._held, self._lines
        self._held, self._lines, self._added = None, [], 0
        if not lines:
            return held
        first_space, first = lines[0]
        starts, parts, length = {first.number: 0}, [first.text], len(first.text)
        for space, line in lines[1:]:
            starts.setdefault(line.number, length + len(space))
            parts += [space, line.text]
            length += len(space) + len(line.text)
        new = TextBlock("".join(parts), self._name, first.number, list(starts.values()))
        return held.followed_by(new, is_spaced=bool(first_space)) if held else new

    def _ends(self, text: str) -> list[int]:
        return (
            []
            if self._split_options.by_line
            else [found.end() for found in _MAY_END.finditer(text)]
        )

    def _hand_on(self, whole: TextBlock, ahead: str = "") -> Iterator[TextBlock | DataError]:
        ends = [*self._ends(whole.text), len(whole.text)]
        kept, self._is_refused = ends[0] if self._is_refused else 0, False
        for start, end in pairwise([0, *ends]):
            if start >= kept and (
                error := _limit_error(whole.part(start, end), self._split_options)
            ):
                yield from self._unless_empty(whole.part(kept, start))
                yield error
                kept = end
        yield from self._unless_empty(whole.part(kept, len(whole.text)), ahead)

    def _unless_empty(self, block: TextBlock, ahead: str = "") -> Iterator[TextBlock]:
        if block.text:
            yield replace(block, opens_paragraph=self._opens, ahead=ahead)
            self._opens = False


def _limit_error(sentence: TextBlock, split_options: SplitOptions) -> DataError | None:
    """The error for the first limit that a sentence is past, if there is one."""
    text = sentence.text
    if (words := text.count(" ") + 1) > split_options.max_words:
        return sentence.past_limit(words, "words", split_options.max_words, or_more=True)
    if len(text) > split_options.max_characters:
        return sentence.past_limit(len(text), "characters", split_options.max_characters)
    if len(text) > _LONGEST_RUN and (run := _RUN.search(text)):
        return DataError(
            f"{sentence.origin_at(run.start())}: the sentence has a run of marks past the limit "
            f"of {_LONGEST_RUN}. Shorten or remove it."
        )
    if len(text) > _LONGEST_WORD and (word := _LONG_WORD.search(text)):
        return DataError(
            f"{sentence.origin_at(word.start())}: the sentence has a word past the limit of "
            f"{_LONGEST_WORD} characters, which starts with {word[0][:20]!r}. Shorten or remove it."
        )
    limit = split_options.max_unspaced
    if len(text) > limit and (longest := max(map(len, text.split(" ")))) > limit:
        return sentence.past_limit(longest, "characters without a space", limit)
    return None


def _composed(text: str) -> str:
    """The text in NFC, but for runs of marks past the limit, which would take quadratic time."""
    if len(text) <= _LONGEST_RUN or unicodedata.is_normalized("NFC", text):
        return unicodedata.normalize("NFC", text)
    parts = _RUN.split(text)
    parts[::2] = [unicodedata.normalize("NFC", part) for part in parts[::2]]
    return "".join(parts)


class SentenceIds:
    """Gives each sentence of one text its `sent_id`.

    An id is the file's name, a hash of its text and a number, so that joined outputs repeat none.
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
    """A hash of a text, which is the same whatever whitespace stands between its words."""
    digest, gap = hashlib.sha256(), ""
    for line in filter(None, lines):
        if text := _composed(" ".join(line.text.split())):
            digest.update(f"{gap}{text}".encode(errors="replace"))
            gap = "" if line.is_partial else " "
    return digest.hexdigest()
