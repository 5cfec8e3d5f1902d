"""A profile of each head: how widely and how far it attends, and which relation it finds best."""

import numpy as np

from ...core.decoding import MAX, WordAttention
from .baselines import distance_hits
from .hits import Hits

_TINY = np.float32(1e-30)
# The columns of a profile. One for each special token follows them.
_WORDS, _ENTROPY, _ON_OTHER_WORDS, _DISTANCE, _SPECIAL = range(5)


def best_relations(hits: Hits) -> list[str | None]:
    """For each head, the relation on which it is furthest ahead of the distance baseline.

    It is None if no relation has enough arcs to be named.
    """
    frequent = hits.gold.by_frequent_relation
    if not frequent:
        return [None] * hits.grid.size
    accuracy = np.array([hits.found(arcs, MAX).mean(0) for arcs in frequent.values()])
    baseline = np.array([distance_hits(hits.gold, arcs).mean() for arcs in frequent.values()])
    names = list(frequent)
    return [names[row] for row in (accuracy - baseline[:, None]).argmax(0)]


def profile_sums(attention: WordAttention) -> np.ndarray:
    """One sentence's (heads, columns) sums over its words, which add up to a treebank's."""
    weights, special, words = attention.weights, attention.special, attention.units.first
    assert special is not None
    cells, distances = weights.reshape(len(weights), -1), abs(words[:, None] - words).ravel()
    outcomes = (cells, special.reshape(len(weights), -1))
    entropy = -sum(np.einsum("hc,hc->h", p, np.log(np.maximum(p, _TINY))) for p in outcomes)
    reach = np.einsum("hc,kc->kh", cells, np.stack([distances > 0, distances], dtype=np.float32))
    count = np.full(len(weights), len(words))
    return np.column_stack([count, entropy, *reach, special.sum(1)]).astype(float)


def profile_means(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each head's mean entropy, its mean distance, and its (heads, tokens) special weights."""
    with np.errstate(invalid="ignore"):  # a head may never attend to another word
        distance = sums[:, _DISTANCE] / sums[:, _ON_OTHER_WORDS]
    return sums[:, _ENTROPY] / sums[:, _WORDS], distance, sums[:, _SPECIAL:] / sums[:, [_WORDS]]
