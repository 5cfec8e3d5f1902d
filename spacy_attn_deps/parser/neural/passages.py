"""A sentence as the parser's transformer reads it: the same, whatever its typography."""

from collections.abc import Sequence
from itertools import pairwise

import regex

from ...corpus.scripts import has_unspaced
from ...models.request import Passage
from ..folding import fold_word

_OPENING_QUOTES, _CLOSING_QUOTES = frozenset("«‹„“"), frozenset("»›”")
_QUOTES = _OPENING_QUOTES | _CLOSING_QUOTES | {'"'}
_OPENING = regex.compile(r"[\p{Ps}¿¡]+")
_CLOSING = regex.compile(r"[\p{Pe}\p{Terminal_Punctuation}…%]+")
_NEEDING_A_SPACE = frozenset(",;!?،؛؟")
_WIDE = regex.compile(r"[\p{P}&&[\p{ea=W}\p{ea=F}]]+", regex.V1)


def folded_passage(words: Sequence[str], spaces: Sequence[bool], lang: str) -> Passage:
    """The folded words, with one kind of quotation mark and the usual spaces around marks."""
    words = [fold_word(word, lang) for word in words]
    opens = _opening_quotes(words, spaces)
    usual = []
    for position, (word, following) in enumerate(pairwise(words)):
        leans_right = opens.get(position, _OPENING.fullmatch(word))
        leans_left = not opens.get(position + 1, not _CLOSING.fullmatch(following))
        if leans_right or leans_left or _WIDE.fullmatch(word) or _WIDE.fullmatch(following):
            usual.append(False)
        else:
            is_needed = word in _NEEDING_A_SPACE and following[0].isalpha()
            usual.append(spaces[position] or (is_needed and not has_unspaced(following)))
    plain = ['"' if word in _QUOTES else word for word in words]
    return Passage.from_words(plain, [*usual, False])


def _opening_quotes(words: Sequence[str], spaces: Sequence[bool]) -> dict[int, bool]:
    """For each quotation mark's position, whether it opens a quotation.

    Stored weights depend on this, so it cannot follow the rules in `corpus.boundaries`.
    """
    opens, is_open = {}, False
    for position, word in enumerate(words):
        if word not in _QUOTES:
            continue
        before, after = not position or spaces[position - 1], spaces[position]
        if position == len(words) - 1:
            is_open = False
        elif before != after and not _CLOSING.fullmatch(words[position + 1]):
            is_open = before
        else:
            is_open = not is_open and word not in _CLOSING_QUOTES
        opens[position] = is_open
    return opens
