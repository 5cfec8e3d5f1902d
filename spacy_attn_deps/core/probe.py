"""The structural probe of Hewitt and Manning (2019), "A Structural Probe for Finding Syntax".

It is a linear map of hidden states, under which the squared distance between two words is near the
number of arcs between them. The tree that it gives is the minimum spanning tree of those distances.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .mst import decode_mst

RANK = 64
# These were chosen on a split of EWT dev, with BERT-base and GPT-2.
_BATCH, _EPOCHS, _STEPS = 16, 10, (100, 5000)
_RATE, _DECAY_AN_EPOCH, _MOST_DECAY = 0.02, 0.5, 0.03
_MOMENTUM, _SMOOTHING = 0.9, 0.99


class ProbeExample(NamedTuple):
    """One sentence to learn from.

    states: (words, width). distances: (words, words), from `tree_distances`.
    """

    states: np.ndarray
    distances: np.ndarray


def tree_distances(governors: np.ndarray) -> np.ndarray:
    """The (words, words) numbers of arcs between words, with 0 where annotation gives no path."""
    words = np.arange(len(governors))
    ancestors, above = np.zeros((len(words), len(words)), np.float32), words
    while len(words):
        ancestors[words, above] = 1
        goes_on = governors[above] >= 0
        words, above = words[goes_on], governors[above][goes_on]
    shared, depths = ancestors @ ancestors.T, ancestors.sum(1)
    return np.where(shared > 0, depths[:, None] + depths - 2 * shared, 0)


def probe_tree(states: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """The (words,) governors in a probe's tree. Its arcs have no true direction."""
    return decode_mst(-_squared_distances(states @ probe), root=0)


def learn_probes(
    read: Callable[[int], ProbeExample], learns: np.ndarray, spread: np.ndarray, seed: int
) -> np.ndarray:
    """Learn several probes at once by Adam, each from its own share of the sentences.

    learns: (sentences, probes), whether a probe may learn from a sentence.
    spread: (probes, width), the standard deviation of each dimension in those sentences.
    Returns (probes, width, rank).
    """
    (count, width), generator = spread.shape, np.random.default_rng(seed)
    rank, scale = min(RANK, width), (1 / spread.T[:, :, None]).astype(np.float32)
    start = generator.standard_normal((width, 1, rank), np.float32) * (0.3 / (width * rank) ** 0.5)
    weights = np.repeat(start, count, 1)
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    usable = np.flatnonzero(learns.any(1))
    steps = int(np.clip(_EPOCHS * len(usable) // _BATCH, *_STEPS)) if len(usable) else 0
    decay = min(_DECAY_AN_EPOCH * _BATCH / max(len(usable), 1), _MOST_DECAY)
    for step, batch in zip(range(1, steps + 1), _batches(usable, generator), strict=False):
        gradient = _gradient(weights * scale, list(map(read, batch)), learns[batch])
        gradient *= scale
        mean += (1 - _MOMENTUM) * (gradient - mean)
        square += (1 - _SMOOTHING) * (gradient**2 - square)
        unbiased = (1 - _SMOOTHING**step) ** 0.5 / (1 - _MOMENTUM**step)
        share = 1 - (step - 1) / steps
        weights *= 1 - decay * share
        weights -= _RATE / width**0.5 * share * unbiased * mean / (np.sqrt(square) + 1e-12)
    return np.ascontiguousarray((weights * scale).swapaxes(0, 1))


def _batches(sentences: np.ndarray, generator: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(generator.permutation(sentences), -(-len(sentences) // _BATCH))


def _gradient(maps: np.ndarray, batch: Sequence[ProbeExample], learns: np.ndarray) -> np.ndarray:
    """The gradient of the mean absolute error in each sentence's squared distances.

    maps: (width, probes, rank). learns: (sentences, probes).
    """
    states = np.concatenate([example.states for example in batch], dtype=np.float32)
    points = (states @ maps.reshape(len(maps), -1)).reshape(-1, *maps.shape[1:])
    pulls, start = np.empty_like(points), 0
    for (_, distances), is_learned in zip(batch, learns, strict=True):
        words = slice(start, start := start + len(distances))
        own, is_known = points[words].swapaxes(0, 1), distances > 0
        signs = np.sign(_squared_distances(own) - distances) * is_known
        signs *= (is_learned / max(is_known.sum(), 1))[:, None, None]
        pulls[words] = (signs.sum(-1)[..., None] * own - signs @ own).swapaxes(0, 1)
    return (states.T @ pulls.reshape(len(states), -1)).reshape(maps.shape)


def _squared_distances(points: np.ndarray) -> np.ndarray:
    """From (..., words, rank) to (..., words, words)."""
    products = points @ points.swapaxes(-1, -2)
    norms = np.diagonal(products, axis1=-2, axis2=-1)
    return norms[..., None] + norms[..., None, :] - 2 * products
