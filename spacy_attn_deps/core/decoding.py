"""From pooled attention to links between words. The component and `evaluate` both come here."""

from dataclasses import dataclass

import numpy as np

from .argmax import decode_max
from .mst import decode_mst
from .pooling import Units
from .trees import ATTENDERS, Attender, orient


@dataclass(frozen=True)
class WordAttention:
    """One sentence as the model saw it.

    weights: (heads, attending unit, attended unit).
    outside: (heads, units), the weight on special tokens and on anything else but the sentence.
    hidden: (units, layers * width) hidden states, with no columns unless they were asked for.
    """

    units: Units
    weights: np.ndarray
    outside: np.ndarray
    hidden: np.ndarray

    def max_links(self) -> np.ndarray:
        """(heads, words)."""
        return self.units.word_links(decode_max(self.weights))

    def trees(self, attender: Attender, root: int | None = None) -> np.ndarray:
        """(heads, words). `root` is a word; its unit becomes the root."""
        unit = None if root is None else int(self.units.of_word[root])
        return self.units.word_links(decode_mst(orient(self.weights, attender), root=unit))


def decode_protocols(merge: WordAttention, mean: WordAttention, root: int | None) -> np.ndarray:
    """(DECODINGS, heads, words) links under both protocols."""
    paper = [merge.max_links(), merge.trees("governor", root)]
    return np.stack([*paper, mean.max_links(), *(mean.trees(attender) for attender in ATTENDERS)])
