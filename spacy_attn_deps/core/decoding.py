"""From pooled attention to links between words. The component and `evaluate` both come here."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .argmax import decode_max
from .blocks import Blocks
from .mst import decode_mst
from .pooling import Units, mirror_causal
from .trees import ROOT, Attender, orient

_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class WordAttention:
    """One sentence as the model saw it.

    weights: (heads, attending unit, attended unit).
    outside: (heads, units), the weight on special tokens and on anything else but the sentence.
    hidden: (units, layers * width) hidden states, with no columns unless they were asked for.
    causal: each word sees only those before it. unknown: how many words the vocabulary lacks.
    blocks: the weights of a long sentence, if it was asked for in that form. `weights` is empty.
    """

    units: Units
    weights: np.ndarray
    outside: np.ndarray
    hidden: np.ndarray
    causal: bool = False
    unknown: int = 0
    blocks: Blocks | None = None

    @property
    def arc_weights(self) -> np.ndarray:
        """What trees are decoded from. In a causal model, one weight serves both directions."""
        return self._both_ways(self.weights)

    def max_links(self) -> np.ndarray:
        """(heads, words)."""
        return self._decode(_decode_leftward if self.causal else decode_max)

    def trees(self, attender: Attender, root: int | None = None) -> np.ndarray:
        """(heads, words). `root` is a word; its unit becomes the root."""
        unit = None if root is None else int(self.units.of_word[root])
        return self._decode(lambda w: decode_mst(orient(self._both_ways(w), attender), root=unit))

    def _both_ways(self, weights: np.ndarray) -> np.ndarray:
        return mirror_causal(weights) if self.causal else weights

    def _decode(self, decode: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Decoders copy their input, so a long sentence goes a few heads at a time."""
        step = max(_CELLS_AT_ONCE // len(self.units) ** 2, 1)
        parts = [decode(self.weights[i : i + step]) for i in range(0, len(self.weights), step)]
        return self.units.word_links(np.concatenate(parts))


def _decode_leftward(weights: np.ndarray) -> np.ndarray:
    """The first word sees no other, so it links to none."""
    links = decode_max(np.tril(weights))
    links[..., 0] = ROOT
    return links
