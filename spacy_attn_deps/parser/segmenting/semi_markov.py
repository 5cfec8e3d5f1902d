"""Sums and maximises over all the ways to cut a row of units into words.

scores: (units, longest), for the word that starts at a unit, by its length less one.
"""

import numpy as np

from ...core.compiled import kernel

IMPOSSIBLE = -1e9


@kernel
def forward_backward(scores: np.ndarray) -> tuple[float, np.ndarray]:
    """The log partition function, and each word's (units, longest) marginal probability."""
    count, longest = scores.shape
    before, after = np.full(count + 1, -np.inf), np.full(count + 1, -np.inf)
    before[0] = after[count] = 0.0
    for first in range(count):
        for extra in range(min(longest, count - first)):
            if scores[first, extra] > IMPOSSIBLE:
                end = first + extra + 1
                before[end] = np.logaddexp(before[end], before[first] + scores[first, extra])
    shares = np.zeros((count, longest))
    for first in range(count - 1, -1, -1):
        for extra in range(min(longest, count - first)):
            if scores[first, extra] > IMPOSSIBLE:
                onward = scores[first, extra] + after[first + extra + 1]
                after[first] = np.logaddexp(after[first], onward)
                shares[first, extra] = np.exp(before[first] + onward - before[count])
    return float(before[count]), shares


def viterbi(scores: np.ndarray) -> list[int]:
    """The first unit of each word of the best segmentation, and then the number of units."""
    totals, ends = [0.0] * (len(scores) + scores.shape[1]), [0] * len(scores)
    for first, row in reversed(list(enumerate(scores.tolist()))):
        options = [(score + totals[end], end) for end, score in enumerate(row, first + 1)]
        totals[first], ends[first] = max(options)
    cuts = [0]
    while cuts[-1] < len(scores):
        cuts.append(ends[cuts[-1]])
    return cuts
