"""The test of whether cutting a relation's arcs costs more than cutting their controls."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...core.bootstrap import FREQUENT, LEVEL, ratio_interval
from ...scoring.ablation import ArcEffect
from ...scoring.significance.paired import answer
from ..effects import loss_p


class ArcChanges(NamedTuple):
    """What cutting did to each of the (arcs,).

    change, control, same_offset: in log-probability, as `ArcEffect` describes them.
    """

    sentence: np.ndarray
    relation: np.ndarray
    change: np.ndarray
    control: np.ndarray
    same_offset: np.ndarray


def judge_arcs(
    arcs: ArcChanges, left_out: Mapping[str, dict[str, int]], seed: int
) -> dict[str, ArcEffect]:
    """Test each relation of `left_out`, with all of them as one family.

    A model that only prefers near words would beat a control that is further away. So an arc must
    also cost more than a cut at exactly its offset, from another word.
    """
    _, sentence = np.unique(arcs.sentence, return_inverse=True)
    masks = {relation: arcs.relation == relation for relation in left_out}

    def sums(values: np.ndarray) -> np.ndarray:
        """Add up the arcs of each sentence, since they are not independent."""
        return np.bincount(sentence, values)

    tested = [r for r, mask in masks.items() if mask.sum() >= FREQUENT]
    differences = arcs.change - arcs.control, arcs.change - arcs.same_offset
    families = [[sums(values * masks[r]) for r in tested] for values in differences]
    corrected = np.max([loss_p(np.array(f), seed) for f in families], axis=0) if tested else []
    p_of = dict(zip(tested, map(float, corrected), strict=True))

    def effect(relation: str, mask: np.ndarray) -> ArcEffect:
        count, p = int(mask.sum()), p_of.get(relation)

        def mean(values: np.ndarray) -> float | None:
            return float(values[mask].mean()) if count else None

        is_used = p is not None and p <= LEVEL and arcs.change[mask].mean() < 0
        outcome = answer(bool(is_used), sums(mask), len(tested))
        return ArcEffect(
            count=count,
            left_out=left_out[relation],
            change=mean(arcs.change),
            ci=ratio_interval(sums(arcs.change * mask), sums(mask), seed=seed) if count else None,
            control=mean(arcs.control),
            same_offset=mean(arcs.same_offset),
            p_corrected=None if outcome == "not tested" else p,
            outcome=outcome,
        )

    return {relation: effect(relation, mask) for relation, mask in masks.items()}
