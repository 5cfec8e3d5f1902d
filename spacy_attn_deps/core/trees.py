"""Conventions for trees, which are arrays that give each word's governor."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

ROOT = -1
UNANNOTATED = -2
ELSEWHERE = -3  # a predicted governor that is no gold word, or that of a word that was not found

Attender = Literal["dependent", "governor"]
ATTENDERS: tuple[Attender, ...] = ("dependent", "governor")


def orient(attention: np.ndarray, attender: Attender) -> np.ndarray:
    """Turn (..., attending, attended) weights into (..., dependent, governor) scores."""
    return attention if attender == "dependent" else attention.swapaxes(-1, -2)


def find_root(governors: np.ndarray) -> int | None:
    roots = np.flatnonzero(governors == ROOT)
    return int(roots[0]) if len(roots) else None


def find_cycle(governors: Sequence[int]) -> list[int]:
    """The words of one cycle, or nothing."""
    reached_from = [-1] * len(governors)
    for start in range(len(governors)):
        path, word = [], start
        while word >= 0 and reached_from[word] < 0:
            reached_from[word] = start
            path.append(word)
            word = governors[word]
        if word >= 0 and reached_from[word] == start:
            return path[path.index(word) :]
    return []


def match_arcs(links: np.ndarray, gold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find each word's gold arc among (..., words) links: as it is, and reversed.

    The first result also marks a correct root. Unannotated words match nothing.
    """
    reversed_arc = (links[..., np.maximum(gold, 0)] == np.arange(len(gold))) & (gold >= 0)
    return links == gold, reversed_arc
