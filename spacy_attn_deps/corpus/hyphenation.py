"""Joins the words that a hyphen divides at the end of a line, with or without that hyphen."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import regex

from .aliases import usual_code
from .dictionary import dictionary_name
from .prose import TextBlock

_HYPHENS = "-\u2010"
_LONGEST_WORD = 60
_COMPOUNDS_REMEMBERED = 20_000
_WORD = rf"\w+(?:[{_HYPHENS}]\w+)*"
_FIRST_HALF = regex.compile(rf"(?r)({_WORD})[{_HYPHENS}] ")
_SECOND_HALF = regex.compile(rf"([{_HYPHENS}]?)({_WORD})")
_INNER_HYPHEN = regex.compile(rf"[{_HYPHENS}](?<=(\w{{1,{_LONGEST_WORD}}}).)(?=(\w+))")
_HYPHEN = regex.compile(f"[{_HYPHENS}]")
# These languages write a compound of two words as one word.
_CLOSED_COMPOUNDS = ("af", "da", "de", "et", "fi", "hu", "is", "lb", "nb", "nl", "nn", "sv")
# The dictionaries hold these as words, but lack many of the adverbs that end in them.
_SUFFIXES = ("ly", "ment", "mente")
# A hyphen before one of these stands for a part that two words share: "Ein- und Ausgang".
_CONJUNCTIONS_ANYWHERE = ("und", "oder", "sowie", "bzw", "och", "eller")
_CONJUNCTIONS = {
    "af": "en of tot",
    "da": "og samt til",
    "de": "beziehungsweise bis als wie noch u",
    "en": "and or nor to",
    "et": "ja või ning ega kui",
    "fi": "ja tai sekä että eikä vai",
    "fr": "et ou",
    "hu": "és vagy illetve",
    "is": "og eða",
    "lb": "an a oder",
    "nb": "og samt til",
    "nl": "en of tot als noch",
    "nn": "og samt til",
    "pl": "i lub oraz albo",
    "ru": "и или",
    "sv": "samt till",
    "uk": "і й та або",
}


class Dehyphenator:
    """Joins the divided words of one text, which it must be given in order.

    The hyphen of "well-known" stays and that of "commit-tee" goes. The evidence is how the text
    has spelled the word so far, and then a dictionary, if there is one for the language.
    """

    def __init__(self, lang: str) -> None:
        self._lang = usual_code(lang)
        self._conjunctions = {*_CONJUNCTIONS_ANYWHERE, *_CONJUNCTIONS.get(self._lang, "").split()}
        self._compounds: dict[tuple[str, str], None] = {}  # the most recent ones, oldest first

    def joined(self, block: TextBlock) -> TextBlock:
        """The block with its divided words whole, and its lines still where they were."""
        text, end = block.text + block.ahead, len(block.text)
        parts, starts, done, removed = [], [0], 0, 0
        for start in block.own_line_starts()[1:]:
            if text[start - 1] == " " and text[start - 2] in _HYPHENS:
                self._remember(text[done : start - 2])
                count = self._to_remove(text, start)
                parts.append(text[done : start - count])
                done, removed = start, removed + count
            starts.append(start - removed)
        self._remember(text[done:end])
        if not removed:
            return block
        whole = "".join([*parts, text[done:end]])
        first_line = block.line_at(0)
        return replace(block, text=whole, first_line=first_line, line_starts=starts, offset=0)

    def _remember(self, text: str) -> None:
        for compound in _compounds_in(text):
            self._compounds.pop(compound, None)
            self._compounds[compound] = None
            if len(self._compounds) > _COMPOUNDS_REMEMBERED:
                del self._compounds[next(iter(self._compounds))]

    def _to_remove(self, text: str, start: int) -> int:
        """How many characters go before a line's start: none, the space, or the hyphen too."""
        before = _FIRST_HALF.match(text, max(start - _LONGEST_WORD, 0), start)
        after = _SECOND_HALF.match(text, start, start + _LONGEST_WORD)
        if not (before and after):
            return 0
        if after[1]:  # Portuguese and Polish repeat a word's own hyphen on the next line
            return 2
        first, second = before[1], after[2]
        left, right = _HYPHEN.split(first)[-1], _HYPHEN.split(second)[0]
        if (left.lower(), right.lower()) in self._compounds:
            return 1
        if second in self._conjunctions:
            return 2 if _may_be_one_word(left, right) and self._knows(left + right) else 0
        if not _may_be_one_word(left, right) or self._knows(f"{first}-{second}"):
            return 1
        if self._knows(left + right):
            return 2
        is_chain = (left, right) != (first, second)  # typesetters break those at a hyphen
        return 1 if is_chain or self._is_compound(left, right) else 2

    def _is_compound(self, left: str, right: str) -> bool:
        """Whether two halves that make no known word are likely to be words of their own."""
        if len(left) == 1:
            return True
        if self._lang in _CLOSED_COMPOUNDS or right in _SUFFIXES:
            return False
        return self._knows(left) and self._knows(right)

    def _knows(self, word: str) -> bool:
        return _is_known(word.replace("\u2010", "-"), self._lang)


def _compounds_in(text: str) -> Iterator[tuple[str, str]]:
    """The words on both sides of each hyphen, in lower case."""
    if any(hyphen in text for hyphen in _HYPHENS):
        for left, right in _INNER_HYPHEN.findall(text):
            yield left.lower(), right[:_LONGEST_WORD].lower()


def _may_be_one_word(left: str, right: str) -> bool:
    """Whether the halves fit together. A digit or a change of case shows a word's own hyphen.

    So does a script without case, since Arabic, Hebrew and Korean do not divide words this way.
    """
    if left.isupper() and len(left) > 1:
        return right.isupper() and left[-1].isalpha() and right[0].isalpha()
    return left[-1].lower().islower() and right[0].islower()


@lru_cache(2**12)
def _is_known(word: str, lang: str) -> bool:
    from simplemma import is_known  # few texts need it

    if not (name := dictionary_name(lang)):
        return False
    return is_known(word.lower() if word.isupper() else word, name, low_memory=True)
