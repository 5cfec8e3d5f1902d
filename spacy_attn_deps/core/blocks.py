"""The attention of a long sentence, which is zero outside the windows that the model read."""

from dataclasses import dataclass

import numpy as np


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
