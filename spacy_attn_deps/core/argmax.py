"""MAX decoding: each word links to the other word it attends to most."""

import numpy as np

from ..errors import AttnDepsError
from .trees import ROOT


def decode_max(attention: np.ndarray) -> np.ndarray:
    """Turn (..., attending, attended) weights into (..., words) links.

    The earlier word wins a tie. A word that is alone gets ROOT.
    """
    words = attention.shape[-1]
    if np.isnan(attention).any():
        raise AttnDepsError(
            "The attention holds NaN. Check the model's weights, and run it in float32."
        )
    if words == 1:
        return np.full(attention.shape[:-1], ROOT)
    return np.where(np.eye(words, dtype=bool), -np.inf, attention).argmax(-1)
