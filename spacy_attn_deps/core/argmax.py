"""MAX decoding: each word links to the other word it attends to most."""

import numpy as np

from ..errors import AttnDepsError
from .compiled import kernel
from .trees import ROOT

HAS_NAN = "The attention holds NaN. Check the model's weights, and run it in float32."


def decode_max(attention: np.ndarray) -> np.ndarray:
    """Turn (..., attending, attended) weights into (..., words) links.

    The earlier word wins a tie. A word that is alone gets ROOT.
    """
    words = attention.shape[-1]
    dtype = np.float32 if attention.dtype == np.float32 else np.float64
    links = np.empty(attention.shape[:-1], np.intp)
    stack = np.ascontiguousarray(attention.reshape(-1, words, words), dtype)
    if not fill_max_links(stack, links.reshape(-1, words)):
        raise AttnDepsError(HAS_NAN)
    return links


@kernel
def fill_max_links(attention: np.ndarray, links: np.ndarray) -> bool:
    """`decode_max` for kernels. Returns whether the weights were free of NaN.

    The greatest weight comes first and then its place: neither loop has a branch to mispredict.
    """
    words, has_nan = attention.shape[1], False
    for matrix in range(len(attention)):
        for word in range(words):
            row = attention[matrix, word]
            stand_in = row[word - 1 if word else words - 1]
            most, best = stand_in, words
            for other in range(words):
                has_nan |= row[other] != row[other]
                most = max(most, stand_in if other == word else row[other])
            for other in range(words):
                best = min(best, other if (row[other] == most) & (other != word) else words)
            links[matrix, word] = ROOT if best == words else best
    return not has_nan
