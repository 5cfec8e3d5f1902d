"""MAX decoding: each word links to the other word it attends to most."""

import numpy as np

from ..errors import AttnDepsError
from .compiled import kernel
from .trees import ROOT


def decode_max(attention: np.ndarray) -> np.ndarray:
    """Turn (..., attending, attended) weights into (..., words) links.

    The earlier word wins a tie. A word that is alone gets ROOT.
    """
    words = attention.shape[-1]
    dtype = np.float32 if attention.dtype == np.float32 else np.float64
    links = np.empty(attention.shape[:-1], np.intp)
    stack = np.ascontiguousarray(attention.reshape(-1, words, words), dtype)
    if not _decode(stack, links.reshape(-1, words)):
        raise AttnDepsError(
            "The attention holds NaN. Check the model's weights, and run it in float32."
        )
    return links


@kernel
def _decode(attention: np.ndarray, links: np.ndarray) -> bool:
    has_nan = False
    for matrix in range(len(attention)):
        for word in range(attention.shape[1]):
            row = attention[matrix, word]
            best = 1 if word == 0 and len(row) > 1 else 0
            most = row[best]
            for other in range(len(row)):
                has_nan |= row[other] != row[other]
                if (row[other] > most) & (other != word):
                    best, most = other, row[other]
            links[matrix, word] = ROOT if best == word else best
    return not has_nan
