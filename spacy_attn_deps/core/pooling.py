"""Pooling of attention over pieces into attention over words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .alignment import Window
from .compiled import kernel
from .trees import ROOT

Pooling = Literal["mean", "merge"]
POOLINGS: tuple[Pooling, ...] = ("mean", "merge")
_Cells = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Units:
    """The rows of a pooled matrix. A unit is one word, with any words that follow it.

    A word follows when it has no piece, or when `merge` joins it to the word before.
    first: (units,) the word that stands for each unit. of_word: (words,) each word's unit.
    """

    first: np.ndarray
    of_word: np.ndarray

    def __len__(self) -> int:
        return len(self.first)

    @classmethod
    def led_by(cls, leads: np.ndarray) -> "Units":
        """Group words into units.

        leads: (words,), whether each word starts a unit.
        """
        return cls(np.flatnonzero(leads), np.maximum(np.cumsum(leads) - 1, 0))

    def word_links(self, links: np.ndarray) -> np.ndarray:
        """Turn (..., units) links into (..., words) links; followers link to their first word."""
        if len(self.first) == len(self.of_word):
            return links
        words = np.tile(self.first[self.of_word], (*links.shape[:-1], 1))
        words[..., self.first] = np.where(links == ROOT, ROOT, self.first[links])
        return words

    def word_matrix(self, matrix: np.ndarray) -> np.ndarray:
        """Turn (..., units, units) weights into (..., words, words), zero for followers."""
        if len(self.first) == len(self.of_word):
            return matrix
        words = np.zeros((*matrix.shape[:-2], *[len(self.of_word)] * 2), matrix.dtype)
        words[..., self.first[:, None], self.first] = matrix
        return words


@dataclass(frozen=True)
class Projection:
    """The matrices that pool one window's attention from pieces into units.

    `rows @ attention[pieces, pieces] @ columns.T` is a window's part of `[units, units]`.
    """

    pieces: slice
    units: slice
    rows: np.ndarray
    columns: np.ndarray

    def add_to(self, pooled: np.ndarray, attention: np.ndarray) -> None:
        """Add that part of (heads, pieces, pieces) to (heads, units, units)."""
        rows, columns = (self._cells(matrix) for matrix in (self.rows, self.columns))
        _add_pooled(np.ascontiguousarray(attention), rows, columns, pooled)

    def _cells(self, matrix: np.ndarray) -> _Cells:
        """The few that are not zero: their units, their pieces and their shares."""
        units, pieces = matrix.nonzero()
        places = (units + self.units.start, pieces + self.pieces.start)
        return places[0].astype(np.uint32), places[1].astype(np.uint32), matrix[units, pieces]


@kernel
def _add_pooled(attention: np.ndarray, rows: _Cells, columns: _Cells, pooled: np.ndarray) -> None:
    (row_units, row_pieces, row_shares), (units, pieces, shares) = rows, columns
    for head in range(len(attention)):
        for row in range(len(row_units)):
            given, out = attention[head, row_pieces[row]], pooled[head, row_units[row]]
            row_share = row_shares[row]
            for column in range(len(units)):
                out[units[column]] += row_share * shares[column] * given[pieces[column]]


def plan_pooling(
    windows: Sequence[Window], n_words: int, pooling: Pooling
) -> tuple[Units, list[Projection]]:
    """Group a sentence's words into units, and give one projection for each window."""
    units = _find_units(windows, n_words, pooling)
    rows_of_word = np.zeros(n_words)
    for window in windows:
        rows_of_word += np.bincount(window.words[window.attending], minlength=n_words)
    projections = []
    for window in windows:
        unit = units.of_word[window.words]
        pieces = slice(int(window.pieces.min()), int(window.pieces.max()) + 1)
        covered = slice(int(unit.min()), int(unit.max()) + 1)
        cell = unit - covered.start, window.pieces - pieces.start
        shape = covered.stop - covered.start, pieces.stop - pieces.start
        rows, columns = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        if pooling == "merge":
            rows[cell], columns[cell] = window.attending, 1
        else:
            rows[cell] = window.attending / np.maximum(rows_of_word[window.words], 1)
            columns[cell] = 1 / np.bincount(window.pieces)[window.pieces]
        projections.append(Projection(pieces, covered, rows, columns))
    return units, projections


def _find_units(windows: Sequence[Window], n_words: int, pooling: Pooling) -> Units:
    leads = np.zeros(n_words, bool)
    for window in windows:
        leads[window.words] = True
    if pooling == "merge":
        for window in windows:
            leads[window.words[1:][window.pieces[1:] == window.pieces[:-1]]] = False
    if not leads.any():
        leads[0] = True
    return Units.led_by(leads)


def mirror_causal(attention: np.ndarray) -> np.ndarray:
    """Give both directions of a pair the one weight a causal mask allows: later to earlier."""
    return np.tril(attention) + np.tril(attention, -1).swapaxes(-1, -2)
