"""MST decoding, by a compiled Chu-Liu-Edmonds that is quadratic in the words.

The graph is contracted to a single node with no root in it. The record of contractions holds
the best tree for every root at once, so a single root, given or free, is exact.

Scores become fixed-point integers with the arc's two ends in the low bits. Sums are then exact,
one integer maximum finds both an arc and its ends, and ties break the same way everywhere.
"""

import math

import numpy as np

from ..errors import AttnDepsError
from .compiled import kernel
from .trees import ROOT

_INSIDE = -(2**62)  # an arc from a node to itself
_LONGEST = 2**15  # beyond this the two ends leave too few bits for the score
NOT_FINITE = (
    "The arc scores hold NaN or infinity, so no tree is the best. "
    "Check the model's weights, and run it in float32."
)


def check_words(words: int) -> None:
    if not 0 < words <= _LONGEST:
        raise AttnDepsError(f"A tree needs 1 to {_LONGEST} words, and there are {words}.")


def decode_mst(
    scores: np.ndarray, *, root: int | None = None, root_scores: np.ndarray | None = None
) -> np.ndarray:
    """The best single-rooted tree of each matrix.

    scores: (..., dependent, governor). The diagonal is ignored.
    root: the word that must be the root. Without it the best root wins.
    root_scores: (..., words), what a word adds to the total by being the root.
    Returns (..., words) governors, with ROOT for the root.

    Among equal arcs the earlier governor wins, then the earlier dependent; among equal roots,
    the earlier. Scores are resolved to 2**-(60 - 2 * ceil(log2(words))) of the largest.
    """
    scores = np.asarray(scores)
    if scores.ndim < 2 or scores.shape[-1] != scores.shape[-2]:
        raise AttnDepsError(f"Scores have shape {scores.shape}. Give square matrices.")
    words = scores.shape[-1]
    check_words(words)
    if root is not None and not 0 <= root < words:
        raise AttnDepsError(f"Root {root} is not a word. Choose from 0 to {words - 1}.")
    dtype = np.float32 if scores.dtype == np.float32 else np.float64
    stack = np.ascontiguousarray(scores.reshape(-1, words, words), dtype)
    bonus = np.zeros(scores.shape[:-1])
    if root_scores is not None:
        bonus += root_scores
    trees = np.empty((len(stack), words), np.int32)
    if not fill_trees(stack, bonus.reshape(-1, words), ROOT if root is None else int(root), trees):
        raise AttnDepsError(NOT_FINITE)
    return trees.reshape(scores.shape[:-1])


@kernel
def fill_trees(scores: np.ndarray, root_scores: np.ndarray, root: int, trees: np.ndarray) -> bool:
    """`decode_mst` for kernels, with ROOT for a free root. Returns whether all was finite."""
    words = scores.shape[1]
    bits = 1
    while 1 << bits < words:
        bits += 1
    arcs = np.empty((words, words), np.int64)
    work = np.empty((6, 2 * words), np.int64)
    parent, entering = work[0], work[1]
    for index in range(len(scores)):
        largest = _largest(scores[index], root_scores[index])
        if not largest < np.inf:
            return False
        scale = math.ldexp(1.0, min(60 - 2 * bits - math.frexp(largest)[1], 1000))
        _pack(scores[index], scale, bits, arcs)
        top = _contract(arcs, bits, parent, entering, work[2], work[3], work[4], work[5])
        best = root
        if root < 0:
            best = _best_root(root_scores[index], scale, bits, top, parent, entering, work[2])
        _expand(best, bits, top, parent, entering, work[2], trees[index])
    return True


@kernel
def _largest(scores: np.ndarray, root_scores: np.ndarray) -> float:
    """The largest magnitude off the diagonal, or infinity if there is a NaN."""
    largest = 0.0
    for dependent in range(len(scores)):
        for governor in range(len(scores)):
            own = governor == dependent
            size = abs(root_scores[dependent] if own else scores[dependent, governor])
            if not size <= largest:
                if size != size:
                    return np.inf
                largest = size
    return largest


@kernel
def _pack(scores: np.ndarray, scale: float, bits: int, arcs: np.ndarray) -> None:
    last = (1 << bits) - 1
    for dependent in range(len(scores)):
        for governor in range(len(scores)):
            ends = (last - governor) << bits | (last - dependent)
            weight = np.int64(scores[dependent, governor] * scale)
            arcs[dependent, governor] = weight << 2 * bits | ends
        arcs[dependent, dependent] = _INSIDE


@kernel
def _contract(
    arcs: np.ndarray,
    bits: int,
    parent: np.ndarray,
    entering: np.ndarray,
    row_of: np.ndarray,
    node_of: np.ndarray,
    path: np.ndarray,
    on_path: np.ndarray,
) -> int:
    """Follow best arcs backwards, and fold each cycle into a new node. Returns the last node."""
    words, last = len(arcs), (1 << bits) - 1
    score_bits = -1 << 2 * bits
    for node in range(2 * words):
        parent[node], on_path[node] = -1, 0
        row_of[node] = node_of[node] = node
    top, depth, remaining = words - 1, 0, words
    path[0], on_path[0] = 0, 1
    while remaining > 1:
        node = path[depth]
        row = row_of[node]
        best = _INSIDE
        for word in range(words):
            best = max(best, arcs[row, word])
        entering[node] = best
        source = node_of[last - (best >> bits & last)]
        if not on_path[source]:
            depth += 1
            path[depth], on_path[source] = source, 1
            continue
        top += 1
        parent[node] = top
        for word in range(words):
            arcs[row, word] -= best & score_bits
        while node != source:
            depth -= 1
            remaining -= 1
            node = path[depth]
            parent[node] = top
            other, displaced = row_of[node], entering[node] & score_bits
            for word in range(words):
                arcs[row, word] = max(arcs[row, word], arcs[other, word] - displaced)
        for word in range(words):
            if parent[node_of[word]] == top:
                node_of[word], arcs[row, word] = top, _INSIDE
        path[depth], on_path[top], row_of[top] = top, 1, row
    return top


@kernel
def _best_root(
    root_scores: np.ndarray,
    scale: float,
    bits: int,
    top: int,
    parent: np.ndarray,
    entering: np.ndarray,
    cost: np.ndarray,
) -> int:
    """A root costs the arcs that enter the nodes around it."""
    cost[top] = 0
    for node in range(top - 1, -1, -1):
        cost[node] = cost[parent[node]] + (entering[node] >> 2 * bits)
    best = 0
    for word in range(len(root_scores)):
        cost[word] -= np.int64(root_scores[word] * scale)
        if cost[word] < cost[best]:
            best = word
    return best


@kernel
def _expand(
    root: int,
    bits: int,
    top: int,
    parent: np.ndarray,
    entering: np.ndarray,
    entered: np.ndarray,
    tree: np.ndarray,
) -> None:
    """Undo the contractions of cycles.

    From the outside in, each node keeps its own arc unless an outer arc already enters it.
    """
    last = (1 << bits) - 1
    entered[: top + 1] = 0
    for node in range(top, -1, -1):
        if entered[node]:
            continue
        inner = root if node == top else last - (entering[node] & last)
        tree[inner] = ROOT if node == top else last - (entering[node] >> bits & last)
        while inner != node:
            entered[inner] = 1
            inner = parent[inner]
