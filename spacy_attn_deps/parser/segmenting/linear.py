"""A yes-or-no decision that a rule makes, and that logistic regression learns to overrule."""

import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

_RULE_LOGIT = 3.0
_ITERATIONS, _NEGLIGIBLE, _MOST_WEIGHTS = 80, 0.01, 40_000
_FOLDS, _FEW_CASES = 4, 20_000
_CASES_AT_ONCE = 2**13


class Case(NamedTuple):
    """One place in a text. All cases of a decision have equally many clues."""

    by_rule: bool
    clues: tuple[int, ...]

    @classmethod
    def of(cls, by_rule: bool, kind: str, clues: Iterable[str]) -> "Case":
        """Hash the clues by kind, so that what one kind of place learns leaves others alone."""
        seed = zlib.crc32(f"{by_rule}{kind}".encode(errors="replace"))
        numbered = (f"{number} {clue}" for number, clue in enumerate(clues))
        return cls(by_rule, tuple(zlib.crc32(c.encode(errors="replace"), seed) for c in numbered))


@dataclass(frozen=True)
class Decision:
    """Learned weights that may overrule a rule. Without any, the rule decides.

    clues: ascending hashes, each with its weight.
    """

    clues: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint32))
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float16))

    def __bool__(self) -> bool:
        return bool(len(self.clues))

    def __call__(self, cases: Sequence[Case]) -> list[bool]:
        if not self or not cases:
            return [case.by_rule for case in cases]
        by_rule = np.array([case.by_rule for case in cases])
        clues = np.array([case.clues for case in cases], np.uint32)
        return (self.logits(by_rule, clues) > 0).tolist()

    def logits(self, by_rule: np.ndarray, clues: np.ndarray) -> np.ndarray:
        """The log-odds of a yes. by_rule: (cases,). clues: (cases, clues) hashes."""
        logits = _RULE_LOGIT * (2.0 * by_rule - 1)
        for rows in _blocks(clues) if self else ():
            found = np.minimum(np.searchsorted(self.clues, clues[rows]), len(self.clues) - 1)
            is_known = self.clues[found] == clues[rows]
            logits[rows] += (self.weights[found] * is_known).sum(1, dtype=float)
        return logits


class AnsweredCases:
    """Cases with their right answers, packed, since a treebank gives several for each word."""

    def __init__(self) -> None:
        self._by_rule, self._answers, self._clues = bytearray(), bytearray(), array("I")

    def __len__(self) -> int:
        return len(self._answers)

    def add(self, cases: Sequence[Case], answers: Sequence[bool]) -> None:
        for case, answer in zip(cases, answers, strict=True):
            self._by_rule.append(case.by_rule)
            self._answers.append(answer)
            self._clues.extend(case.clues)

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rule's (cases,) answers, the (cases, clues) hashes, and the right answers."""
        clues = np.frombuffer(self._clues, np.uint32).reshape(len(self), -1)
        return np.frombuffer(self._by_rule, bool), clues, np.frombuffer(self._answers, bool)


def learn_decision(cases: AnsweredCases, penalty: float, start: Decision) -> Decision:
    """Go on from `start`. With few cases, keep it if learning does worse on held-out ones."""
    if not cases:
        return start
    by_rule, clues, right = cases.arrays()
    before = start.logits(by_rule, clues)
    if ((before > 0) == right).all():
        return start
    names, numbers = _numbered(clues)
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


def _blocks(cases: np.ndarray) -> Iterator[slice]:
    """A few rows at a time, since a float for every clue would take far more than the clues."""
    return (slice(row, row + _CASES_AT_ONCE) for row in range(0, len(cases), _CASES_AT_ONCE))


def _numbered(clues: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct clues in order, and each clue's position among them."""
    names = np.unique(np.concatenate([np.unique(clues[rows]) for rows in _blocks(clues)]))
    numbers = np.empty(clues.shape, np.int32)
    for rows in _blocks(clues):
        numbers[rows] = np.searchsorted(names, clues[rows])
    return names, numbers


@torch.enable_grad()
def _regress(
    clues: np.ndarray, size: int, prior: np.ndarray, right: np.ndarray, penalty: float
) -> np.ndarray:
    """Fit a weight for each of `size` clues. clues: (cases, clues), as numbers below that."""

    def sum_by_clue(values: np.ndarray) -> np.ndarray:
        sums = np.zeros(size)
        for rows in _blocks(clues):
            np.add.at(sums, clues[rows].ravel(), np.repeat(values[rows], clues.shape[1]))
        return sums

    # Common clues take smaller steps, without which the optimizer needs many more of them.
    scale = (penalty + 0.02 * sum_by_clue(np.ones(len(clues)))) ** -0.5
    scaled, sign = torch.zeros(size, dtype=torch.float64, requires_grad=True), 2.0 * right - 1

    def loss() -> float:
        weights = scaled.detach().numpy() * scale
        learned = np.concatenate([weights.take(clues[rows]).sum(1) for rows in _blocks(clues)])
        margins = sign * (prior + learned)
        gradient = sum_by_clue(-sign * np.exp(-np.logaddexp(0, margins))) + penalty * weights
        scaled.grad = torch.from_numpy(gradient * scale)
        return float(np.logaddexp(0, -margins).sum() + penalty * np.square(weights).sum() / 2)

    optimizer = torch.optim.LBFGS(
        [scaled],
        max_iter=_ITERATIONS,
        history_size=10,
        tolerance_change=1e-4,
        line_search_fn="strong_wolfe",
    )
    optimizer.step(loss)
    return scaled.detach().numpy() * scale
