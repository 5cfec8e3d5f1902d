"""What every head got right under one protocol. Every score is a count of these marks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.compiled import kernel
from ...core.gold import Gold
from ...core.heads import Grid
from ..protocols import Protocol

# Each decoding has two bits: the word's gold arc was found as it is, or reversed.
SAME, REVERSED = 1, 2
EITHER = SAME | REVERSED


def mark_hits(links: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Turn one sentence's (decodings, heads, words) links into (words, heads) marks."""
    if links.ndim != 3 or links.shape[-1] != len(gold) or gold.max() >= len(gold):
        raise ValueError("Links and gold governors must be those of one sentence's words.")
    marks = np.zeros(links.shape[1:], np.uint8)
    _fill_marks(np.ascontiguousarray(links, np.int32), gold.astype(np.int32), marks)
    return marks.T


@kernel
def _fill_marks(links: np.ndarray, gold: np.ndarray, marks: np.ndarray) -> None:
    """Mark the links that match gold arcs, in (heads, words) marks, without the GIL."""
    for decoding in range(len(links)):
        for head in range(len(marks)):
            found = links[decoding, head]
            for word, governor in enumerate(gold):
                same = found[word] == governor
                opposite = governor >= 0 and found[governor] == word
                marks[head, word] |= (SAME * same | REVERSED * opposite) << 2 * decoding


@dataclass(frozen=True)
class Hits:
    """Which gold arcs each head finds under one protocol.

    marks: (words, heads), for the words of `gold` and the heads of `grid`.
    """

    protocol: Protocol
    gold: Gold
    grid: Grid
    marks: np.ndarray

    def __post_init__(self) -> None:
        if self.marks.shape != (len(self.gold.governors), self.grid.size):
            raise ValueError("Hits need one row for each word and one column for each head.")

    def found(self, words: np.ndarray, decoding: str, way: int = EITHER) -> np.ndarray:
        """Whether each head finds each of these words' arcs, as (words, heads)."""
        return (self.marks[words] & self._mask(decoding, way)) != 0

    def counts(self, words: np.ndarray, decoding: str) -> np.ndarray:
        """How many of these words' arcs each head finds in either direction, as (heads,)."""
        return self.found(words, decoding).sum(0)

    def found_by(
        self, words: np.ndarray, heads: np.ndarray, decoding: str, way: int = EITHER
    ) -> np.ndarray:
        """Whether each word's arc is found by the one head that is given for it."""
        return (self.marks[words, heads] & self._mask(decoding, way)) != 0

    def trees_found(self, words: np.ndarray, way: int = EITHER) -> np.ndarray:
        """Whether each candidate's tree has each word's arc, as (words, candidates).

        The candidates are all heads with the first attender, and then with the next.
        """
        return np.hstack([self.found(words, a, way) for a in self.protocol.attenders])

    def trees_found_by(
        self, words: np.ndarray, candidates: np.ndarray, way: int = EITHER
    ) -> np.ndarray:
        """Whether each word's arc is in the tree of the one candidate given for it."""
        attender, heads = np.divmod(candidates, self.grid.size)
        masks = np.array([self._mask(a, way) for a in self.protocol.attenders])
        return (self.marks[words, heads] & masks[attender]) != 0

    @cached_property
    def trees_per_sentence(self) -> np.ndarray:
        """How many arcs each candidate's trees find, as (sentences, candidates)."""
        return self.gold.per_sentence(self.gold.arcs, self.trees_found(self.gold.arcs))

    def _mask(self, decoding: str, way: int) -> int:
        return way << 2 * self.protocol.decodings.index(decoding)
