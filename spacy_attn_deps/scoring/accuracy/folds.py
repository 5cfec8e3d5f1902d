"""Held-out choice of heads: on dev data, or else by cross-validation."""

from dataclasses import dataclass

import numpy as np

from ...core.decoding import MAX
from ...core.trees import ATTENDERS
from .hits import REVERSED, SAME, Hits

FOLDS = 5


def fold_of(sentences: np.ndarray) -> np.ndarray:
    return sentences % FOLDS


def evidence(found: np.ndarray, sentences: np.ndarray, *, dev: bool) -> np.ndarray:
    """Sum (rows, candidates) counts into the (FOLDS, candidates) that each fold may choose on."""
    total = found.sum(0)
    if dev:
        return np.tile(total, (FOLDS, 1))
    return np.stack([total - found[fold_of(sentences) == fold].sum(0) for fold in range(FOLDS)])


def most_chosen(choices: np.ndarray) -> int:
    return int(np.bincount(choices).argmax())


@dataclass(frozen=True)
class HeadChoices:
    """The head that each fold chose: for whole trees, and for each relation.

    Each is a candidate, numbered `attender * heads + head`. The earlier one wins a tie.
    """

    mst: np.ndarray
    max: dict[str, np.ndarray]


def choose_heads(scored: Hits, dev: Hits | None = None) -> HeadChoices:
    """Choose the MST head by UUAS, and each relation's MAX head by accuracy.

    A relation with no arc to choose on gets the MST head.
    """
    source, on_dev = dev or scored, dev is not None
    gold, heads = source.gold, source.grid.size
    mst = evidence(source.trees_per_sentence, np.arange(len(gold.lengths)), dev=on_dev).argmax(1)
    readings = np.array([ATTENDERS.index(attender) for attender in source.protocol.attenders])
    fallback, by_relation = readings[mst // heads] * heads + mst % heads, {}
    for relation in scored.gold.by_relation:
        arcs = gold.by_relation.get(relation, gold.arcs[:0])
        counts = evidence(source.found(arcs, MAX), gold.sentence[arcs], dev=on_dev)
        ways = np.hstack([source.found(arcs, MAX, way) for way in (SAME, REVERSED)])
        directed = evidence(ways, gold.sentence[arcs], dev=on_dev)
        head = counts.argmax(1)
        attender = directed.reshape(FOLDS, 2, heads)[np.arange(FOLDS), :, head].argmax(1)
        by_relation[relation] = np.where(counts.any(1), attender * heads + head, fallback)
    return HeadChoices(mst, by_relation)
