"""From pooled attention to links between words. The component and `evaluate` both come here."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .argmax import decode_max
from .mst import decode_mst
from .pooling import Units
from .trees import ATTENDERS, Attender, orient

_CELLS_AT_ONCE = 2**22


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
        return self._decode(decode_max)

    def trees(self, attender: Attender, root: int | None = None) -> np.ndarray:
        """(heads, words). `root` is a word; its unit becomes the root."""
        unit = None if root is None else int(self.units.of_word[root])
        return self._decode(lambda weights: decode_mst(orient(weights, attender), root=unit))

    def _decode(self, decode: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Decoders copy their input, so a long sentence goes a few heads at a time."""
        step = max(_CELLS_AT_ONCE // len(self.units) ** 2, 1)
        parts = [decode(self.weights[i : i + step]) for i in range(0, len(self.weights), step)]
        return self.units.word_links(np.concatenate(parts))


def decode_protocols(merge: WordAttention, mean: WordAttention, root: int | None) -> np.ndarray:
    """(DECODINGS, heads, words) links under both protocols."""
    paper = [merge.max_links(), merge.trees("governor", root)]
    return np.stack([*paper, mean.max_links(), *(mean.trees(attender) for attender in ATTENDERS)])
