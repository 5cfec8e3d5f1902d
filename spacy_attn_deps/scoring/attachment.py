"""Scores of a labelled parser."""

from collections.abc import Sequence

import numpy as np

from ..core.gold import Gold

_CALIBRATION_BINS = 10


def score_attachment(
    gold: Gold, governors: np.ndarray, relations: Sequence[str], confidence: np.ndarray | None
) -> dict[str, float]:
    """UAS and LAS as UD's scorer counts them: with punctuation, and without subtypes.

    confidence: (2, words), in the heads and in their labels.
    """
    words = gold.annotated
    attached = (governors == gold.governors)[words]
    labelled = [same_relation(relations[w], gold.relations[w]) for w in words]
    scores = {"uas": float(attached.mean()), "las": float((attached & labelled).mean())}
    if confidence is not None:
        head, label = confidence[:, words]
        scores["confidence"] = float(head.mean())
        scores["calibration_error"] = calibration_error(head, attached)
        scores["labelled_calibration_error"] = calibration_error(head * label, attached & labelled)
    return scores


def same_relation(first: str, second: str) -> bool:
    return first.partition(":")[0].casefold() == second.partition(":")[0].casefold()


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - correct)).sum() / len(correct))
