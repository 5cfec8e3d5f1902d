"""When an arc and its label are right, for every scorer of a labelled parser."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.gold import Gold
from ...core.trees import UNANNOTATED
from ..rules import same_relation

_CALIBRATION_BINS = 10


class RightArcs(NamedTuple):
    """For each gold word, whether it has the right governor, and the right relation as well."""

    attached: np.ndarray
    labelled: np.ndarray


def judge_arcs(
    gold_governors: np.ndarray,
    gold_relations: Sequence[str] | np.ndarray,
    governors: np.ndarray,
    relations: Sequence[str],
) -> RightArcs:
    """Judge arcs as UD's scorer does: with punctuation, and without subtypes.

    All have one entry for each gold word, and both number the governors in the same way.
    """
    attached = (governors == gold_governors) & (gold_governors != UNANNOTATED)
    same = [same_relation(*pair) for pair in zip(gold_relations, relations, strict=True)]
    return RightArcs(attached, attached & np.array(same, bool))


def score_attachment(
    gold: Gold, governors: np.ndarray, relations: Sequence[str], confidence: np.ndarray | None
) -> dict[str, float]:
    """UAS and LAS on the gold words, and how well the parser knows when it is right.

    confidence: (2, words), in the heads and in their labels.
    """
    right = judge_arcs(gold.governors, gold.relations, governors, relations)
    attached, labelled = right.attached[gold.annotated], right.labelled[gold.annotated]
    scores = {"uas": float(attached.mean()), "las": float(labelled.mean())}
    if confidence is not None:
        head, label = confidence[:, gold.annotated]
        scores["confidence"] = float(head.mean())
        scores["calibration_error"] = calibration_error(head, attached)
        scores["labelled_calibration_error"] = calibration_error(head * label, labelled)
    return scores


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - correct)).sum() / len(correct))
