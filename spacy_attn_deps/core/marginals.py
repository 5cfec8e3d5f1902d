"""The probability of each arc over all single-rooted trees, by the matrix-tree theorem."""

import numpy as np

_FLOOR = -20.0  # below a word's best score; it keeps the Laplacian well conditioned


def arc_marginals(scores: np.ndarray) -> np.ndarray:
    """Turn [dependent, governor] log-weights, with root scores on the diagonal, into chances.

    Each row of the result sums to one. The determinant is that of Koo et al. (2007).
    """
    scores = scores.astype(np.float64)
    weights = np.exp(np.maximum(scores - scores.max(1, keepdims=True), _FLOOR))
    root = weights.diagonal().copy()
    np.fill_diagonal(weights, 0)
    laplacian = np.diag(weights.sum(1)) - weights
    laplacian[:, 0] = root
    gradient = np.linalg.inv(laplacian).T  # of the log-determinant
    root_marginals = root * gradient[:, 0]
    gradient[:, 0] = 0  # that column holds the root weights, and no arcs
    marginals = weights * (gradient.diagonal()[:, None] - gradient)
    np.fill_diagonal(marginals, root_marginals)
    return marginals.clip(0, 1)
