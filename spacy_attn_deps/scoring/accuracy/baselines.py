"""Scores that need no model: fixed offsets, fixed distances and branching chains."""

from collections.abc import Callable

import numpy as np

from ...core.gold import Gold
from ...core.trees import ROOT
from ..results import Baselines, Chain, DistanceBaseline, OffsetBaseline
from .folds import evidence, fold_of

Measure = Callable[[np.ndarray], np.ndarray]


def share(found: np.ndarray) -> float | None:
    """The mean, or None where there is nothing to score."""
    return float(found.mean()) if len(found) else None


def score_baselines(gold: Gold, dev: Gold | None = None) -> Baselines:
    offsets = {}
    for relation in gold.by_relation:
        best, accuracy, held_out = _score_guess(gold, relation, dev, np.positive)
        offsets[relation] = OffsetBaseline(
            offset=best, accuracy=accuracy, heldout_accuracy=held_out
        )
    return Baselines(
        offset=offsets,
        distance=score_distances(gold, dev),
        right_branching=_score_chain(gold, -1),
        left_branching=_score_chain(gold, +1),
    )


def score_distances(gold: Gold, dev: Gold | None = None) -> dict[str, DistanceBaseline]:
    scores = {relation: _score_guess(gold, relation, dev, np.abs) for relation in gold.by_relation}
    return {
        relation: DistanceBaseline(distance=best, accuracy=accuracy, heldout_accuracy=held_out)
        for relation, (best, accuracy, held_out) in scores.items()
    }


def distance_hits(gold: Gold, arcs: np.ndarray) -> np.ndarray:
    """For each of these arcs, whether it spans their commonest distance."""
    distances = np.abs(gold.offsets[arcs])
    return distances == _commonest(distances)


def _score_guess(
    gold: Gold, relation: str, dev: Gold | None, measure: Measure
) -> tuple[int, float, float]:
    """The commonest value, its accuracy, and the accuracy of values chosen as heads are."""
    source, arcs = dev or gold, gold.by_relation[relation]
    values, seen = measure(gold.offsets[arcs]), source.by_relation.get(relation, source.arcs[:0])
    known = measure(source.offsets[seen])
    candidates = _candidates(known)
    counts = evidence(known[:, None] == candidates, source.sentence[seen], dev=dev is not None)
    chosen, best = candidates[counts.argmax(1)], _commonest(values)
    held_out = values == chosen[fold_of(gold.sentence[arcs])]
    return best, float((values == best).mean()), float(held_out.mean())


def _candidates(values: np.ndarray) -> np.ndarray:
    """The values to guess from, in the order in which ties break: nearest, then rightward."""
    return np.array(sorted({1, *values.tolist()}, key=lambda value: (abs(value), -value)))


def _commonest(values: np.ndarray) -> int:
    candidates = _candidates(values)
    return int(candidates[(values[:, None] == candidates).sum(0).argmax()])


def _score_chain(gold: Gold, step: int) -> Chain:
    governors = gold.position + step
    governors[(governors < 0) | (governors == gold.lengths[gold.sentence])] = ROOT
    found = np.abs(gold.offsets) == 1
    return Chain(
        uuas=float(found[gold.arcs].mean()),
        uuas_no_punct=share(found[gold.arcs_without_punctuation]),
        uas=float((governors == gold.governors)[gold.annotated].mean()),
        by_relation={r: float(found[arcs].mean()) for r, arcs in gold.by_relation.items()},
        by_length={name: float(found[arcs].mean()) for name, arcs in gold.by_length.items()},
    )
