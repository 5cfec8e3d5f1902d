"""Where the two sentences of a minimal pair differ."""

from collections.abc import Sequence
from os.path import commonprefix

from ..corpus.scripts import has_unspaced


def differing_pieces(own: Sequence[int], other: Sequence[int]) -> set[int]:
    """The positions in `own` of the pieces in which it differs from `other`.

    With unequal lengths, that is all between their common start and their common end. Where only
    the other sentence has pieces there, the piece that stands in their place counts.
    """
    if len(own) == len(other):
        return {at for at, (a, b) in enumerate(zip(own, other, strict=True)) if a != b}
    start = _shared_start(own, other)
    end = len(own) - _shared_start(own[start:][::-1], other[start:][::-1])
    return set(range(start, min(max(end, start + 1), len(own))))


def _shared_start(first: Sequence[int], second: Sequence[int]) -> int:
    unequal = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(unequal, min(len(first), len(second)))


def word_follows(good: str, bad: str) -> bool:
    """Whether a word comes after the last word that differs. Punctuation is no word."""
    ending = commonprefix([good[::-1], bad[::-1]])[::-1]
    rest_of_word, _, after = ending.partition(" ")
    return any(map(str.isalnum, ending if has_unspaced(rest_of_word) else after))
