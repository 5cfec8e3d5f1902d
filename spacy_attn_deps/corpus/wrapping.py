"""Tells whether a line break only wraps running text, or ends a heading or an item of a list.

A break is judged by the lines before it and by the one line after it. So a pipe gives the same
result as a file, wherever it pauses.
"""

import re
from collections import deque
from collections.abc import Callable
from enum import Enum

import regex

from .scripts import CHINESE_AND_JAPANESE, has_unspaced, is_unspaced

_WIDEST = 200  # a line with more characters is a paragraph, which nobody has wrapped
_NARROWEST = 20  # among narrower lines, one that ends early means nothing
_LONGEST_HEADING = 100
_LINES_REMEMBERED = 4
# These are shares of the width of the widest line nearby.
_SHORT, _FULL = 0.7, 0.85

_BULLET = re.compile(r"[•‣⁃◦▪▫●○■□►▶➢✓・\uf0b7]")
# Prose may also be wrapped just before one of these.
_MARKER = re.compile(r"[-–*+·](?=\s)|\(?(?:\d{1,2}|[a-z](?=\)))(?:[.)](?=\s)|[、．）](?!\d))")
_MARKDOWN_LINE = re.compile(r"#{1,6} \S|(?:[-=_*~] ?){3,}$")
_SENTENCE_END = regex.compile(r"(?r)[\p{Sentence_Terminal}…།][\p{Pe}\p{Pf}\p{Pi}\"'\s]*")
_OPEN_END = regex.compile(r"(?r)[\p{L}\p{M}\p{N}\p{So}%][\p{Pe}\p{Pf}\p{Pi}\"']*")
_SOFT_HYPHEN = regex.compile(r"(?r)\w\xad")
_CLOSED_DASH = regex.compile(r"(?r)\w[–—]")
# A sentence may start with a letter that has no capital, as in Arabic or Georgian.
_SENTENCE_START = regex.compile(r"[\p{Ps}\p{Pi}\"'¿¡]*(?!\p{Changes_When_Titlecased})\w")
_WIDE = regex.compile(r"[\p{East_Asian_Width=W}\p{East_Asian_Width=F}]")
_COMBINING = regex.compile(r"\p{Mn}")
_CHINESE_OR_JAPANESE = regex.compile(rf"[{CHINESE_AND_JAPANESE}\u3001-\u303f\uff01-\uff9f]")
_CLOSING = regex.compile(r"[\p{Pe}\p{Pf}]")


class LineBreak(Enum):
    """What a line break stands for."""

    SPACE = "a space between two words"
    NOTHING = "nothing, since the line was wrapped where the text has no space"
    SENTENCE_END = "the end of a heading or of a list's item"


class LineBreaks:
    """Judges the line breaks of one paragraph, in their order."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=_LINES_REMEMBERED + 1)
        self._last_break = LineBreak.SENTENCE_END
        self._opens_sentence = True  # said of the last line
        self._ends_in_space = False
        self._marker: str | None = None  # of the list item that the last line is in

    def before(self, line: str) -> LineBreak:
        """What the break before this line stands for. The line must not be blank."""
        ends_in_space, line = line[-1] == " ", line.rstrip()
        found = self._judge(line) if self._lines else LineBreak.SENTENCE_END
        is_cut = found is LineBreak.SENTENCE_END
        self._opens_sentence = is_cut or _ends_in(_SENTENCE_END, self._lines[-1])
        if is_cut or (self._opens_sentence and _marker_of(line)):
            self._marker = _marker_of(line)
        self._lines.append(line)
        self._last_break, self._ends_in_space = found, ends_in_space
        return found

    def go_on(self, part: str) -> LineBreak:
        """Take in a further part of the last line, which came in parts because it is very long."""
        self._lines[-1] = self._lines[-1][: 2 * _WIDEST] + part.rstrip()
        return LineBreak.NOTHING

    def _judge(self, line: str) -> LineBreak:
        last, text = self._lines[-1], line.lstrip()
        if _ends_in(_SOFT_HYPHEN, last):
            return LineBreak.NOTHING
        if len(last) > _WIDEST and _ends_in(_SENTENCE_END, last):
            return LineBreak.SPACE  # between paragraphs, the tokenizer finds the end itself
        if _MARKDOWN_LINE.match(last) or _MARKDOWN_LINE.match(line) or self._starts_item(line):
            return LineBreak.SENTENCE_END
        if len(last) > _WIDEST:
            return LineBreak.SPACE
        if self._follows_heading(line):
            return LineBreak.SENTENCE_END
        if _ends_in(_CLOSED_DASH, last) and (text[0].islower() or text[0].isdigit()):
            return LineBreak.NOTHING
        return LineBreak.NOTHING if self._continues_unspaced(line) else LineBreak.SPACE

    def _starts_item(self, line: str) -> bool:
        last, text, marker = self._lines[-1], line.lstrip(), _marker_of(line)
        if marker is None:
            return False
        if marker == self._marker or last.endswith((":", "：")):
            return True
        if _BULLET.match(marker):
            return not (marker == "・" and self._fill(line) >= _FULL)  # it also parts names
        if self._fill(line) < _SHORT:
            return True
        item = text[len(marker) :].lstrip()
        is_first = marker in ("-", "*", "+") or text.startswith(("1. ", "1) "))
        is_alone = self._last_break is LineBreak.SENTENCE_END
        return is_first and is_alone and bool(_SENTENCE_START.match(item))

    def _follows_heading(self, line: str) -> bool:
        """Whether the last line stops early with no punctuation, and this one starts anew."""
        last, text = self._lines[-1], line.lstrip()
        if not (self._opens_sentence or self._marker) or len(last) > _LONGEST_HEADING:
            return False
        if not (_ends_in(_OPEN_END, last) and _SENTENCE_START.match(text)):
            return False
        last_word, first_word = last.split()[-1], text.split(maxsplit=1)[0]
        # Very short words are mostly articles, pronouns and prepositions.
        if len(first_word) <= 3 and first_word.istitle() and first_word.isalpha():
            return self._fill(line) < _FULL
        return not (len(last_word) <= 3 and last_word.islower()) and self._fill(line) < _SHORT

    def _continues_unspaced(self, line: str) -> bool:
        """Whether the break is inside text in a script without spaces."""
        last, text = self._lines[-1], line.lstrip()
        meeting = last[-1] + text[0]
        is_number = meeting.isdigit()
        if meeting.isascii() and not is_number:
            return False
        if _ends_in(_SENTENCE_END, last) and not _CLOSING.match(text):
            is_wrapped = self._last_break is LineBreak.NOTHING and is_unspaced(last)
            return is_wrapped and self._fill(line) >= _FULL
        sides = len(_CHINESE_OR_JAPANESE.findall(meeting))
        if sides == 2:
            return True
        if sides or is_number:
            return has_unspaced(last) and _is_mostly_unspaced(last + text[:_WIDEST])
        # Thai and its neighbours end a clause with a space, for which a line break may stand.
        shows_space = self._ends_in_space or (line[0] == " " and last[0] != " ")
        if shows_space or not all(map(has_unspaced, meeting)):
            return False
        return any(self._are_lines_full(line, size) for size in _MEASURES)

    def _are_lines_full(self, line: str, size: Callable[[str], int]) -> bool:
        """Whether the last line is about as wide as any, and so are all but one before it."""
        widths = [size(text[: _WIDEST + 1]) for text in self._lines]
        least = _FULL * max(*widths, size(line[: 2 * _WIDEST]))
        short = sum(width < least for width in widths)
        return widths[-1] >= least and short <= (len(widths) > 2)

    def _fill(self, line: str) -> float:
        """How full the last line would be with this line's first word, beside the lines nearby."""
        word = line.split(maxsplit=1)[0]
        word = word[0] if has_unspaced(word[0]) else f" {word[:_WIDEST]}"
        # One long word, such as an address, overruns any width.
        nearby = [text[:_WIDEST] for text in (*self._lines, line)]
        nearby = [text for text in nearby if len(text.split()) > 1 or has_unspaced(text)]
        if max(map(_columns, nearby), default=0) < _NARROWEST:
            return 1.0
        return max(size(self._lines[-1] + word) / max(map(size, nearby)) for size in _MEASURES)


def without_soft_hyphen(line: str) -> str:
    """The line without a soft hyphen at its end, which only shows that a word goes on."""
    line = line.rstrip()
    return line[:-1] if _ends_in(_SOFT_HYPHEN, line) else line


def _marker_of(line: str) -> str | None:
    """The bullet or the number that a line starts with. All numbers and letters count as one."""
    text = line.lstrip()
    found = _BULLET.match(text) or _MARKER.match(text)
    return re.sub(r"\w+", "1", found[0]) if found else None


def _ends_in(pattern: regex.Pattern[str], line: str) -> bool:
    """Whether a line ends in a pattern that has the flag (?r), by which it matches backwards."""
    return bool(pattern.match(line))


def _is_mostly_unspaced(text: str) -> bool:
    return 3 * sum(map(has_unspaced, text)) > sum(map(str.isalpha, text))


def _columns(text: str) -> int:
    """How wide a text is in a terminal."""
    if text.isascii():
        return len(text)
    return len(text) + len(_WIDE.findall(text)) - len(_COMBINING.findall(text))


# Some programs wrap by characters, and others by columns.
_MEASURES: tuple[Callable[[str], int], ...] = (len, _columns)
