"""Which word pieces belong to which words, in each window that the model reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Window:
    """Links between the positions of one model input and the words of one sentence.

    Link i joins position `pieces[i]` to word `words[i]`; both arrays ascend. Every link receives
    attention. Where windows overlap, a piece attends in one of them, marked by `attending`.
    """

    pieces: np.ndarray
    words: np.ndarray
    attending: np.ndarray

    def __post_init__(self) -> None:
        if not len(self.pieces) == len(self.words) == len(self.attending):
            raise ValueError("A window needs a piece, a word and a mark for each link.")


def link_offsets(piece_spans: np.ndarray, word_spans: np.ndarray) -> Window:
    """Link each piece to the words whose characters it overlaps.

    Both arrays are (count, 2) character offsets. Special tokens and spaces link to nothing.
    """
    first = np.searchsorted(word_spans[:, 1], piece_spans[:, 0], side="right")
    stop = np.searchsorted(word_spans[:, 0], piece_spans[:, 1], side="left")
    counts = np.where(piece_spans[:, 1] > piece_spans[:, 0], np.maximum(stop - first, 0), 0)
    pieces = np.repeat(np.arange(len(counts)), counts)
    words = first[pieces] + np.arange(len(pieces)) - (np.cumsum(counts) - counts)[pieces]
    return Window(pieces, words, np.ones(len(pieces), bool))


def cut_windows(links: Window, n_pieces: int, width: int, shift: int) -> list[tuple[slice, Window]]:
    """Cover the pieces with windows that overlap by half, and leave out any without a word.

    A piece attends in the window whose middle is nearest. `shift` counts the special tokens
    that will precede each window's pieces.
    """
    starts = [*range(0, n_pieces - width, max(width // 2, 1)), max(n_pieces - width, 0)]
    borders = [0, *((a + b + width) // 2 for a, b in zip(starts, starts[1:], strict=False))]
    windows = []
    for start, low, high in zip(starts, borders, [*borders[1:], n_pieces], strict=True):
        inside = slice(*np.searchsorted(links.pieces, [start, start + width]))
        pieces = links.pieces[inside]
        attending = (low <= pieces) & (pieces < high)
        if attending.any():
            window = Window(pieces - start + shift, links.words[inside], attending)
            windows.append((slice(start, start + width), window))
    return windows


def share_out_words(windows: Sequence[Window], n_words: int) -> list[Window]:
    """For windows cut elsewhere: let each word attend where it sees most of its sentence."""
    margins = np.full((len(windows), n_words), -1)
    for margin, window in zip(margins, windows, strict=True):
        first, last = window.words[0], window.words[-1]
        before = window.words - first if first > 0 else n_words
        after = last - window.words if last < n_words - 1 else n_words
        margin[window.words] = np.minimum(before, after)
    return [
        replace(window, attending=margins.argmax(0)[window.words] == number)
        for number, window in enumerate(windows)
    ]
