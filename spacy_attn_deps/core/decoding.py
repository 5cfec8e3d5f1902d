"""From pooled attention to links between words. The component and `evaluate` both come here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import AttnDepsError
from .argmax import HAS_NAN, fill_max_links
from .compiled import kernel
from .mst import NOT_FINITE, check_words, fill_trees
from .pooling import Units, mirror_causal
from .trees import ATTENDERS, ROOT, Attender

MAX = "max"
_DECODINGS = (MAX, *ATTENDERS)  # the kernels know them by position
_MAX, _DEPENDENT, _GOVERNOR = range(len(_DECODINGS))


@dataclass(frozen=True)
class Blocks:
    """A (heads, size, size) array as a sum of parts, each with its rows and its columns."""

    heads: int
    size: int
    parts: list[tuple[slice, slice, np.ndarray]]

    def rows(self, wanted: slice, *, transposed: bool = False) -> np.ndarray:
        """The weights of some rows, as a dense (heads, rows, size) array."""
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
    special: (heads, units, special tokens), the weight on each, if it was asked for.
    """

    units: Units
    weights: np.ndarray
    outside: np.ndarray
    hidden: np.ndarray
    causal: bool = False
    unknown: int = 0
    blocks: Blocks | None = None
    special: np.ndarray | None = None

    @property
    def arc_weights(self) -> np.ndarray:
        """What trees are decoded from. In a causal model, one weight serves both directions."""
        return mirror_causal(self.weights) if self.causal else self.weights

    def max_links(self) -> np.ndarray:
        """Each word's MAX link under each head, as (heads, words)."""
        return self.links([MAX])[0]

    def trees(self, attender: Attender, root: int | None = None) -> np.ndarray:
        """Each head's MST tree, as (heads, words)."""
        return self.links([attender], root)[0]

    def links(self, decodings: Sequence[str], root: int | None = None) -> np.ndarray:
        """Every head's links under each decoding.

        (decodings, heads, words). One kernel does it all, so threads gain from calling this.
        decodings: each is MAX, or the attender of a tree. root: a word, whose unit roots the trees.
        """
        if set(decodings) != {MAX}:
            check_words(len(self.units))
        dtype = np.float32 if self.weights.dtype == np.float32 else np.float64
        weights = np.ascontiguousarray(self.weights, dtype)
        kinds = np.array([_DECODINGS.index(decoding) for decoding in decodings])
        unit = ROOT if root is None else int(self.units.of_word[root])
        links = np.empty((len(kinds), *weights.shape[:2]), np.int32)
        done = _fill_links(weights, bool(self.causal), kinds, unit, links)
        if done < len(decodings):
            raise AttnDepsError(HAS_NAN if decodings[done] == MAX else NOT_FINITE)
        return self.units.word_links(links)


@kernel
def _fill_links(
    weights: np.ndarray, causal: bool, kinds: np.ndarray, root: int, links: np.ndarray
) -> int:
    """Decode every head's links into the output array.

    Returns how many decodings were done before one met a weight that it cannot use.
    """
    heads, units, _ = weights.shape
    scratch, root_scores = np.empty((1, units, units), weights.dtype), np.zeros((1, units))
    for number, kind in enumerate(kinds):
        for head in range(heads):
            scores, found = weights[head : head + 1], links[number, head : head + 1]
            if causal or kind == _GOVERNOR:
                _rearrange(weights[head], causal, kind, scratch[0])
                scores = scratch
            if kind == _MAX:
                is_sound = fill_max_links(scores, found)
                if causal:  # the first word sees no other, so it links to none
                    found[0, 0] = ROOT
            else:
                is_sound = fill_trees(scores, root_scores, root, found)
            if not is_sound:
                return number
    return len(kinds)


@kernel
def _rearrange(weights: np.ndarray, causal: bool, kind: int, scores: np.ndarray) -> None:
    """Transpose the weights, or mirror causal ones for a tree and mask them for MAX."""
    for row in range(len(weights)):
        for column in range(len(weights)):
            if causal and column <= row:
                scores[row, column] = weights[row, column]
            elif kind == _MAX:
                scores[row, column] = 0
            else:
                scores[row, column] = weights[column, row]
