"""Quantises a matrix of weights to bytes, and smooths its inputs to suit them."""

import numpy as np

from ....core.compiled import vector_kernel
from .arithmetic import extremes

_LEAST = 1e-12


def smoothing_for(inputs: np.ndarray, matrices: list[np.ndarray]) -> np.ndarray:
    """Each channel's centre, and a factor that shrinks it if it is an outlier, as (2, width).

    A few channels are far larger than the rest, and would leave those only a few levels. Half of
    their excess, on a log scale, moves into the weights, as in SmoothQuant.
    inputs: (pieces, width), from typical text. matrices: the (outputs, width) that read them.
    """
    centres = inputs.mean(0)
    reach = np.abs(inputs - centres).max(0)
    sizes = np.sqrt(sum(np.einsum("ij,ij->j", matrix, matrix) for matrix in matrices))
    # A channel that was quiet in so little text may not be in the next.
    reach = np.maximum(reach, np.median(reach)) + _LEAST
    return np.stack([centres, np.sqrt((sizes + _LEAST) / reach)]).astype(np.float32)


@vector_kernel
def encode_weights(
    start: int,
    stop: int,
    weights: np.ndarray,
    smoothing: np.ndarray,
    codes: np.ndarray,
    scales: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Fill in each output's bytes, their scale, and its `columns` of Sums, which hold the bias.

    Without VNNI, a CPU adds each two neighbouring products in 16 bits, and saturates. So the scale
    keeps the sum of any two neighbouring weights within 128, and every CPU gets the exact sum.
    """
    width, centres, factors = weights.shape[1], smoothing[0], smoothing[1]
    smoothed, pairs = np.zeros(width + 1, np.float32), np.empty(width, np.float32)
    for output in range(start, stop):
        row, out, shift, total = weights[output], codes[output], np.float32(0), 0
        for index in range(width):
            smoothed[index] = row[index] / factors[index]
            shift += row[index] * centres[index]
        for index in range(width):
            pairs[index] = max(abs(smoothed[index]), abs(smoothed[index] + smoothed[index + 1]))
        scale = np.float32(extremes(pairs)[1] / 127 + _LEAST**2)  # rounding can add 1 to a pair
        for index in range(width):
            out[index] = np.int32(np.rint(smoothed[index] / scale))
            total += out[index]
        scales[output], columns[0, output] = scale, total * scale
        columns[1, output] += shift
