"""A stream of text as numbered lines, in which None stands for a pause in a pipe."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from .text import split_lines

_START = 1 << 18
_LONG_LINE = 1 << 16
# No space is lost at such a place, and nothing composes across it.
_INSIDE_A_WORD = re.compile(r"(?<=\w)[^\W\u1100-\u11ff]")


class Line(NamedTuple):
    """goes_on: this is only a part of a very long line, and the next part follows directly."""

    number: int
    text: str
    goes_on: bool = False


@dataclass(frozen=True)
class Start:
    """The first part of a stream of text, which tells what kind of file it is.

    rest: None if this is all of it.
    """

    text: str
    rest: Iterator[str] | None

    @classmethod
    def of(cls, texts: Iterable[str], *, has_comments: bool = True) -> "Start":
        """It ends at a pause, once there is a whole line that is no comment of CoNLL-U."""
        texts, text = iter(texts), ""
        telling = re.compile(r"^[^\S\n]*[^\s#].*\n" if has_comments else r"\S.*\n", re.M)
        for piece in texts:
            text += piece
            if len(text) >= _START or (not piece and telling.search(text.lstrip("\ufeff"))):
                return cls(text, texts if piece else chain([""], texts))
        return cls(text, None)

    @property
    def lines(self) -> list[str]:
        """Without a last one that was cut short, unless it is the only one."""
        lines = split_lines(self.text)
        return lines[:-1] if self.rest and any(map(str.strip, lines[:-1])) else lines

    def texts(self) -> Iterator[str]:
        """The whole stream. It can be read only once."""
        return chain([self.text] if self.text else [], self.rest or ())


def numbered(lines: Iterable[str]) -> Iterator[Line]:
    return (Line(number, text) for number, text in enumerate(lines, 1))


def lines_of(texts: Iterable[str], *, in_parts: bool = False) -> Iterator[Line | None]:
    """The lines of decoded text. in_parts: a very long line is not held whole."""
    number, begun = 1, list[str]()
    for text in texts:
        if not text:
            yield None
            continue
        *ended, rest = text.split("\n")
        for end in ended:
            yield Line(number, "".join([*begun, end]).lstrip("\ufeff"))
            number, begun = number + 1, []
        if in_parts and sum(map(len, begun)) >= _LONG_LINE and (cut := _INSIDE_A_WORD.search(rest)):
            yield Line(number, "".join([*begun, rest[: cut.start()]]).lstrip("\ufeff"), True)
            begun, rest = [], rest[cut.start() :]
        begun.append(rest)
    yield Line(number, "".join(begun).lstrip("\ufeff"))
