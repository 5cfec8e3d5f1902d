"""From pooled attention to links between words. The component and `evaluate` both come here."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .argmax import decode_max
from .mst import decode_mst
from .pooling import Units, mirror_causal
from .trees import ROOT, Attender, orient

_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Blocks:
    """A (heads, size, size) array as a sum of parts, each with its rows and its columns."""

    heads: int
    size: int
    parts: list[tuple[slice, slice, np.ndarray]]

    def rows(self, wanted: slice, *, transposed: bool = False) -> np.ndarray:
        """Dense (heads, rows, size)."""
        start, stop, _ = wanted.indices(self.size)
        dense = np.zeros((self.heads, stop - start, self.size), np.float32)
        for rows, columns, part in self.parts:
            if transposed:
                rows, columns, part = columns, rows, part.swapaxes(1, 2)
            low, high = max(start, rows.start), min(stop, rows.stop)
            if low < high:
                inside = part[:, low - rows.start : high - rows.start]
                dense[:, low - start : high - start, columns] += inside
        return dense

    def mirrored_rows(self, wanted: slice) -> np.ndarray:
        """The same rows of `mirror_causal` of the whole."""
        start = wanted.indices(self.size)[0]
        return np.tril(self.rows(wanted), start) + np.triu(
            self.rows(wanted, transposed=True), start + 1
        )

    def row_sums(self) -> np.ndarray:
        sums = np.zeros((self.heads, self.size), np.float32)
        for rows, _, part in self.parts:
            sums[:, rows] += part.sum(-1)
        return sums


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
