"""A yes-or-no decision that a rule makes, and that logistic regression learns to overrule."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

_RULE_LOGIT = 3.0
_ITERATIONS, _NEGLIGIBLE, _MOST_WEIGHTS = 80, 0.01, 40_000
_FOLDS, _FEW_CASES = 4, 20_000


class Case(NamedTuple):
    """One place in a text. All cases of a decision have equally many clues."""

    by_rule: bool
    clues: tuple[int, ...]

    @classmethod
    def of(cls, by_rule: bool, kind: str, clues: Iterable[str]) -> "Case":
        """What is learned at one kind of place never changes another kind."""
        seed = zlib.crc32(f"{by_rule}{kind}".encode(errors="replace"))
        numbered = (f"{number} {clue}" for number, clue in enumerate(clues))
        return cls(by_rule, tuple(zlib.crc32(c.encode(errors="replace"), seed) for c in numbered))


@dataclass(frozen=True)
class Decision:
    """clues: ascending hashes, each with its weight. Without any, the rule decides."""

    clues: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint32))
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float16))

    def __bool__(self) -> bool:
        return bool(len(self.clues))

    def __call__(self, cases: Sequence[Case]) -> list[bool]:
        return (self.logits(cases) > 0).tolist()

    def logits(self, cases: Sequence[Case]) -> np.ndarray:
        prior = _RULE_LOGIT * np.array([2.0 * case.by_rule - 1 for case in cases])
        if not self or not cases:
            return prior
        clues = np.array([case.clues for case in cases], np.uint32)
        found = np.minimum(np.searchsorted(self.clues, clues), len(self.clues) - 1)
        return prior + (self.weights[found] * (self.clues[found] == clues)).sum(1, dtype=float)


def learn_decision(
    cases: Sequence[Case], answers: Sequence[bool], penalty: float, start: Decision
) -> Decision:
    """Go on from `start`. With few cases, keep it if learning does worse on held-out ones."""
    right = np.array(answers, bool)
    before = start.logits(cases)
    if ((before > 0) == right).all():
        return start
    clues = np.array([case.clues for case in cases], np.uint32)
    names, numbers = np.unique(clues, return_inverse=True)
    if len(cases) < _FEW_CASES:
        after, folds = before.copy(), np.arange(len(cases)) * _FOLDS // len(cases)
        for out in (folds == fold for fold in range(_FOLDS)):
            weights = _regress(numbers[~out], len(names), before[~out], right[~out], penalty)
            after[out] += weights[numbers[out]].sum(1)
        if ((after > 0) == right).sum() < ((before > 0) == right).sum():
            return start
    weights = _regress(numbers, len(names), before, right, penalty)
    names, places = np.unique(np.concatenate([start.clues, names]), return_inverse=True)
    weights = np.bincount(places, np.concatenate([start.weights, weights]))
    kept = np.sort(np.argsort(-np.abs(weights), kind="stable")[:_MOST_WEIGHTS])
    kept = kept[np.abs(weights[kept]) > _NEGLIGIBLE]
    return Decision(names[kept], weights[kept].astype(np.float16))


@torch.enable_grad()
def _regress(
    clues: np.ndarray, size: int, prior: np.ndarray, right: np.ndarray, penalty: float
) -> np.ndarray:
    """clues: (cases, clues), as numbers below `size`."""
    # Common clues take smaller steps, without which the optimizer needs many more of them.
    scale = (penalty + 0.02 * np.bincount(clues.ravel(), minlength=size)) ** -0.5
    scaled, sign = torch.zeros(size, dtype=torch.float64, requires_grad=True), 2.0 * right - 1

    def loss() -> float:
        weights = scaled.detach().numpy() * scale
        margins = sign * (prior + weights[clues].sum(1))
        slopes = np.repeat(-sign * np.exp(-np.logaddexp(0, margins)), clues.shape[1])
        gradient = np.bincount(clues.ravel(), slopes, size) + penalty * weights
        scaled.grad = torch.from_numpy(gradient * scale)
        return float(np.logaddexp(0, -margins).sum() + penalty * np.square(weights).sum() / 2)

    options = {"history_size": 10, "tolerance_change": 1e-4, "line_search_fn": "strong_wolfe"}
    torch.optim.LBFGS([scaled], max_iter=_ITERATIONS, **options).step(loss)  # type: ignore[arg-type]
    return scaled.detach().numpy() * scale
