"""Turns a stream of text into numbered lines, among which None stands for a pause in a pipe."""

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
    """A line of text with its number, which counts from 1.

    is_partial: this is only a part of a very long line, and the next part follows directly.
    """

    number: int
    text: str
    is_partial: bool = False


@dataclass(frozen=True)
class Preview:
    """The first part of a stream of text, which tells what kind of file it is.

    rest: None if this is all of it.
    """

    text: str
    rest: Iterator[str] | None

    @classmethod
    def of(cls, texts: Iterable[str], *, has_comments: bool = True) -> "Preview":
        """Read the start of a stream.

        It ends at a pause, once there is a whole line that is no comment of CoNLL-U.
        """
        texts, text = iter(texts), ""
        first = r"[^\s#]" if has_comments else r"\S"
        telling = re.compile(rf"^[^\S\n]*+{first}.*+\n", re.M)
        for piece in texts:
            text += piece
            if len(text) >= _START or (not piece and telling.search(text.lstrip("\ufeff"))):
                return cls(text, texts if piece else chain([""], texts))
        return cls(text, None)

    @property
    def lines(self) -> list[str]:
        """The lines of the start, without a last one that was cut short unless it is alone."""
        lines = split_lines(self.text)
        return lines[:-1] if self.rest and any(map(str.strip, lines[:-1])) else lines

    def texts(self) -> Iterator[str]:
        """The whole stream. It can be read only once."""
        return chain([self.text] if self.text else [], self.rest or ())


def numbered(lines: Iterable[str]) -> Iterator[Line]:
    """Lines that are already split, with their numbers."""
    return (Line(number, text) for number, text in enumerate(lines, 1))


def stream_lines(texts: Iterable[str], *, in_parts: bool = False) -> Iterator[Line | None]:
    """The numbered lines of a stream of decoded text, with None for each pause.

    in_parts: a very long line is given in parts, and is never held whole.
    """
    number, begun, length = 1, list[str](), 0
    for text in texts:
        if not text:
            yield None
            continue
        *ended, rest = text.split("\n")
        for end in ended:
            yield Line(number, "".join([*begun, end]).lstrip("\ufeff"))
            number, begun, length = number + 1, [], 0
        if in_parts and length >= _LONG_LINE and (cut := _INSIDE_A_WORD.search(rest)):
            yield Line(number, "".join([*begun, rest[: cut.start()]]).lstrip("\ufeff"), True)
            begun, length, rest = [], 0, rest[cut.start() :]
        begun.append(rest)
        length += len(rest)
    yield Line(number, "".join(begun).lstrip("\ufeff"))
