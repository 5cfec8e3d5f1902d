"""What every head got right: one byte of flags for each word and head.

Every score is a count of these flags, so they are all that a run needs to keep.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.gold import Gold
from ..core.heads import Grid
from ..core.trees import match_arcs

# Run directories store these bits. The pairs are for the attenders, dependent then governor.
PAPER_MAX, PAPER_MST = 1, 2
MAX_DIRECTED = (4, 8)
MST_DIRECTED = (16, 32)
MST_UNDIRECTED = (64, 128)
MAX_UNDIRECTED = MAX_DIRECTED[0] | MAX_DIRECTED[1]

# The order of a sentence's decoded links.
DECODINGS = ("paper_max", "paper_mst", "heldout_max", "heldout_dependent", "heldout_governor")


def flag_hits(links: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Turn (DECODINGS, heads, words) links into (words, heads) flags."""
    same, opposite = match_arcs(links, gold)
    either = same | opposite
    flags = either[0] * PAPER_MAX + either[1] * PAPER_MST
    flags += same[2] * MAX_DIRECTED[0] + opposite[2] * MAX_DIRECTED[1]
    for attender in range(2):
        flags += same[3 + attender] * MST_DIRECTED[attender]
        flags += either[3 + attender] * MST_UNDIRECTED[attender]
    return flags.T.astype(np.uint8, order="C")


@dataclass(frozen=True)
class Hits:
    """flags: (words, heads), for the words of `gold` and the heads of `grid`."""

    gold: Gold
    grid: Grid
    flags: np.ndarray

    def __post_init__(self) -> None:
        if self.flags.shape != (len(self.gold.governors), self.grid.size):
            raise ValueError("Hits need one row for each word and one column for each head.")

    def found(self, words: np.ndarray, *masks: int) -> np.ndarray:
        """(len(words), candidates): all heads under the first mask, then under the next."""
        found = np.empty((len(words), len(masks), self.grid.size), bool)
        flags = self.flags[words]
        for position, mask in enumerate(masks):
            np.bitwise_and(flags, mask, out=found[:, position], casting="unsafe")
        return found.reshape(len(words), len(masks) * self.grid.size)

    def found_by(self, words: np.ndarray, candidates: np.ndarray, *masks: int) -> np.ndarray:
        """(len(words),): as `found`, with one candidate for each word."""
        mask, head = np.divmod(candidates, self.grid.size)
        return (self.flags[words, head] & np.array(masks)[mask]) > 0

    def per_sentence(self, words: np.ndarray, *masks: int) -> np.ndarray:
        """(sentences, candidates) counts."""
        return self.gold.per_sentence(words, self.found(words, *masks))

    @cached_property
    def mst_per_sentence(self) -> np.ndarray:
        return self.per_sentence(self.gold.arcs, *MST_UNDIRECTED)
