"""Paired tests between two systems on the same sentences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import erfc, sqrt
from typing import Literal, NotRequired, TypedDict

import numpy as np

from ...core.bootstrap import FREQUENT, LEVEL, interval, resample
from ...wording import Answer
from ..accuracy.folds import fold_of

_FLIPS_AT_ONCE = 250


@dataclass(frozen=True)
class HeldoutCounts:
    """One side of a paired test: the arcs that each head finds, and the heads chosen.

    found: (sentences, candidates) counts. choices: (FOLDS,), each fold's held-out candidate.
    cross_validated: the choices came from these sentences, so each resample must make them anew.
    chosen_by: the counts that they came from, if those are not `found`.
    """

    found: np.ndarray
    choices: np.ndarray
    cross_validated: bool
    chosen_by: np.ndarray | None = None

    def held_out(self, sentences: np.ndarray) -> np.ndarray:
        return self.found[sentences, self.choices[fold_of(sentences)]]

    def resampled(self, sentences: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        """The arcs found in each resample.

        Copies of a sentence stay in its fold, so none chooses its own head.
        """
        if not self.cross_validated:
            return drawn @ self.held_out(sentences).astype(np.float32)
        evidence = (self.found if self.chosen_by is None else self.chosen_by)[sentences]
        # On a rare relation, most candidates find the same arcs, and the first stands for them all.
        distinct: dict[bytes, int] = {}
        for candidate, column in enumerate(evidence.T):
            distinct.setdefault(column.tobytes(), candidate)
        kept, folds = list(distinct.values()), fold_of(sentences)
        evidence = evidence[:, kept].astype(np.float32)
        found = self.found[sentences][:, kept].astype(np.float32)
        parts = [folds == fold for fold in np.unique(folds)]
        by_fold = [drawn[:, part] @ evidence[part] for part in parts]
        total, sums = np.sum(by_fold, axis=0), np.zeros(len(drawn), np.float32)
        for part, own in zip(parts, by_fold, strict=True):
            picks = (total - own).argmax(1)
            if self.chosen_by is not None:  # few candidates are ever picked, so score only those
                picked, picks = np.unique(picks, return_inverse=True)
                own = drawn[:, part] @ found[part][:, picked]
            sums += own[np.arange(len(drawn)), picks]
        return sums


class Difference(TypedDict):
    """Two held-out scores on `count` arcs, as `comparison.json` holds them.

    difference, ci: `score - first`, and its 95% interval. p_holm: `p`, corrected for its family.
    outcome: whether the scores are shown to differ.
    cause: where they do in two runs of one architecture, a changed head or the choice of another.
    """

    count: int
    first: float
    score: float
    difference: float
    ci: list[float]
    p: float
    p_holm: float
    outcome: Answer
    cause: NotRequired[Literal["head", "choice"]]


def answer(is_shown: bool, totals: np.ndarray, tests: int = 1) -> Answer:
    """The outcome of a test. It is "not tested" where the data is too little for any result.

    totals: (sentences,), the gold arcs in question. tests: how many the correction covers.
    """
    if totals.sum() < FREQUENT:
        return "not tested"
    if is_shown:
        return "shown"
    # Signs that all agree are the most that sentences can say.
    least_p = tests * 0.5 ** (np.count_nonzero(totals) - 1)
    return "not shown" if least_p < LEVEL else "not tested"


def paired_difference(
    first: HeldoutCounts,
    second: HeldoutCounts,
    totals: np.ndarray,
    *,
    resamples: int,
    seed: int = 0,
    least_p: float = 1,
) -> Difference:
    """Test the difference between two held-out scores, by a bootstrap over sentences.

    totals: (sentences,), the gold arcs in question. Sentences without one play no part.
    least_p: how far down a normal tail may take a p that is too small for the resamples to show.
    """
    sentences = np.flatnonzero(totals)
    count = int(totals.sum())
    before, after = first.held_out(sentences), second.held_out(sentences)
    difference = float((after - before).sum() / count)
    gain_of = _resampler(first, second, totals)
    estimates = np.concatenate(
        [
            gain_of(drawn) / (drawn @ totals[sentences])
            for drawn in resample(len(sentences), resamples, seed)
        ]
    )
    errors = estimates - estimates.mean()
    beyond = (np.abs(errors) >= abs(difference) - 1e-9).sum()
    p = (1 + beyond) / (1 + resamples)
    if not beyond:
        p = min(p, max(erfc(abs(difference) / (errors.std() * sqrt(2) + 1e-12)), least_p))
    # With few sentences the bootstrap is too sure of itself, and the sign-flip test is not.
    p = max(float(p), sign_flip_p(after - before))
    # If nearly all resamples tie, the few others shift them all away from the difference itself.
    low, high = interval(np.clip(difference + errors, -1, 1))
    return Difference(
        count=count,
        first=float(before.sum() / count),
        score=float(after.sum() / count),
        difference=difference,
        ci=[min(low, difference), max(high, difference)],
        p=p,
        p_holm=p,
        outcome=answer(p < LEVEL, totals),
    )


def _resampler(
    first: HeldoutCounts, second: HeldoutCounts, totals: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """From each resample's draws to the second's gain in arcs, give or take a constant share."""
    sentences = np.flatnonzero(totals)
    if first.chosen_by is None or first.chosen_by is not second.chosen_by:
        return lambda drawn: second.resampled(sentences, drawn) - first.resampled(sentences, drawn)
    # One head in two runs. A resample may choose another, whose own true change is no error.
    gains = second.found - first.found
    errors = gains - np.outer(totals, gains.sum(0) / totals.sum())
    return partial(replace(first, found=errors).resampled, sentences)


def sign_flip_p(differences: np.ndarray) -> float:
    """The exact chance of so large a sum, if each whole difference could have either sign."""
    sizes = np.abs(differences[differences != 0]).astype(int)
    chances = np.zeros(sizes.sum() + 1)
    chances[0] = 1
    for size in sizes:
        chances[size:] = chances[size:] + chances[:-size]
        chances /= 2
    sums = 2 * np.arange(len(chances)) - sizes.sum()
    return float(min(chances[np.abs(sums) >= abs(differences.sum())].sum(), 1))


def max_statistic_p(differences: np.ndarray, *, flips: int = 5000, seed: int = 0) -> np.ndarray:
    """P-values for (sentences, tests) paired differences, corrected as one family.

    Each sentence's differences change sign together, which keeps the tests' correlation, and each
    studentised sum is set against the largest of every such permutation (Westfall and Young).
    """
    scaled = differences / np.sqrt((differences.astype(float) ** 2).sum(0).clip(1))
    generator, largest = np.random.default_rng(seed), []
    for start in range(0, flips, _FLIPS_AT_ONCE):
        signs = generator.choice([-1.0, 1.0], (min(_FLIPS_AT_ONCE, flips - start), len(scaled)))
        largest.append(np.abs(signs @ scaled).max(1))
    beyond = np.concatenate(largest)[:, None] >= np.abs(scaled.sum(0)) - 1e-9
    return (1 + beyond.sum(0)) / (1 + flips)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values by Holm's method, which bounds the chance of any false finding."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(
        np.array(p_values)[order] * np.arange(len(order), 0, -1)
    )
    return np.minimum(adjusted, 1).tolist()
