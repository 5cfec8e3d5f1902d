"""A yes-or-no decision that a rule makes, and that logistic regression learns to overrule."""

import zlib
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from ...core.compiled import kernel

_RULE_LOGIT = 3.0
_ITERATIONS, _NEGLIGIBLE, _MOST_WEIGHTS = 80, 0.01, 40_000
_FOLDS, _FEW_CASES = 4, 20_000
_LEAST_COUNT = 3
_CASES_AT_ONCE = 2**13


class Case(NamedTuple):
    """One place in a text. All cases of a decision have equally many clues."""

    by_rule: bool
    clues: tuple[int, ...]

    @classmethod
    def of(cls, by_rule: bool, kind: str, clues: Iterable[str]) -> "Case":
        """Hash the clues by kind, so that what one kind of place learns leaves others alone."""
        seed = zlib.crc32(f"{by_rule}{kind}".encode(errors="replace"))
        numbered = [f"{n} {clue}".encode("utf-8", "replace") for n, clue in enumerate(clues)]
        return cls(by_rule, tuple([zlib.crc32(clue, seed) for clue in numbered]))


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
        return _RULE_LOGIT * (2.0 * by_rule - 1) + self.sums(clues)

    def sums(self, clues: np.ndarray) -> np.ndarray:
        """The total weight of each row of (cases, clues) hashes."""
        sums = np.zeros(len(clues))
        for rows in _blocks(clues) if self else ():
            found = np.minimum(np.searchsorted(self.clues, clues[rows]), len(self.clues) - 1)
            is_known = self.clues[found] == clues[rows]
            sums[rows] = (self.weights[found] * is_known).sum(1, dtype=float)
        return sums

    def plus(self, clues: np.ndarray, weights: np.ndarray, most: int) -> "Decision":
        """Add weights to these, and keep only so many of the largest."""
        clues, places = np.unique(np.concatenate([self.clues, clues]), return_inverse=True)
        weights = np.bincount(places, np.concatenate([self.weights, weights]))
        kept = np.sort(np.argsort(-np.abs(weights), kind="stable")[:most])
        kept = kept[np.abs(weights[kept]) > _NEGLIGIBLE]
        return Decision(clues[kept], weights[kept].astype(np.float16))


class AnsweredCases:
    """Cases with their right answers, packed, since a treebank gives several for each word."""

    def __init__(self) -> None:
        self._by_rule, self._answers, self._clues = bytearray(), bytearray(), array("I")
        self._shares = array("f")

    def __len__(self) -> int:
        return len(self._answers)

    def add(self, case: Case, answer: bool, share: float = 1.0) -> None:
        """share: for how many cases this one stands."""
        self._by_rule.append(case.by_rule)
        self._answers.append(answer)
        self._clues.extend(case.clues)
        self._shares.append(share)

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The rule's (cases,) answers, the (cases, clues) hashes, the right answers and shares."""
        clues = np.frombuffer(self._clues, np.uint32).reshape(len(self), -1)
        by_rule, right = np.frombuffer(self._by_rule, bool), np.frombuffer(self._answers, bool)
        return by_rule, clues, right, np.array(self._shares, float)


def learn_decision(cases: AnsweredCases, penalty: float, start: Decision) -> Decision:
    """Go on from `start`. With few cases, keep it if learning does worse on held-out ones."""
    if not cases:
        return start
    by_rule, clues, right, shares = cases.arrays()
    before = start.logits(by_rule, clues)
    is_wrong = (before > 0) != right
    if not is_wrong.any():
        return start
    names = clues_worth_a_weight(clues, is_wrong, _LEAST_COUNT)
    numbers = numbered(clues, names)

    def regress(counted: np.ndarray) -> np.ndarray:
        return _regress(numbers, len(names), before, right, counted, penalty)

    if len(cases) < _FEW_CASES:
        after, folds = before.copy(), np.arange(len(cases)) * _FOLDS // len(cases)
        for out in (folds == fold for fold in range(_FOLDS)):
            after[out] += sum_rows(regress(shares * ~out), numbers)[out]
        if ((after > 0) != right).sum() > is_wrong.sum():
            return start
    return start.plus(names, regress(shares), _MOST_WEIGHTS)


def _blocks(cases: np.ndarray) -> Iterable[slice]:
    """A few rows at a time, since a float for every clue would take far more than the clues."""
    return (slice(row, row + _CASES_AT_ONCE) for row in range(0, len(cases), _CASES_AT_ONCE))


def clues_worth_a_weight(clues: np.ndarray, chosen: np.ndarray, least: int) -> np.ndarray:
    """The clues of the chosen rows, and those that occur `least` times, in order.

    Most other clues occur once and change nothing, yet would take most of the optimizer's memory.
    """
    found = []
    for column in clues.T:
        names, counts = np.unique(column, return_counts=True)
        found += [names[counts >= least], np.unique(column[chosen])]
    return np.unique(np.concatenate(found))


def numbered(clues: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Each clue's position among the ascending names, or -1."""
    numbers = np.empty(clues.shape, np.int32)
    for position, column in enumerate(clues.T):
        distinct, places = np.unique(column, return_inverse=True)
        found = np.minimum(np.searchsorted(names, distinct), len(names) - 1)
        numbers[:, position] = np.where(names[found] == distinct, found, -1)[places]
    return numbers


@kernel
def sum_rows(weights: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The total weight of each row of (cases, clues) numbers."""
    sums = np.zeros(len(numbers))
    for row in range(len(numbers)):
        for number in numbers[row]:
            if number >= 0:
                sums[row] += weights[number]
    return sums


@kernel
def sum_by_clue(values: np.ndarray, numbers: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` clues, the total value of the rows that have it."""
    sums = np.zeros(size)
    for row in range(len(numbers)):
        for number in numbers[row]:
            if number >= 0:
                sums[number] += values[row]
    return sums


def _regress(
    numbers: np.ndarray,
    size: int,
    prior: np.ndarray,
    right: np.ndarray,
    shares: np.ndarray,
    penalty: float,
) -> np.ndarray:
    sign = 2.0 * right - 1

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = sign * (prior + sum_rows(weights, numbers))
        losses = np.logaddexp(0, -margins)
        slopes = shares * sign * np.expm1(-losses)
        return float((shares * losses).sum()), sum_by_clue(slopes, numbers, size)

    return minimise(loss, 0.02 * sum_by_clue(shares, numbers, size), penalty, _ITERATIONS)


@torch.inference_mode(False)
def minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    curvature: np.ndarray,
    penalty: float,
    iterations: int,
) -> np.ndarray:
    """The weights with the least loss and L2 penalty. `loss` gives its gradient too.

    curvature: a guess for each weight. Common clues need smaller steps, or many more of them.
    """
    scale = (penalty + curvature) ** -0.5
    scaled = torch.zeros(len(scale), dtype=torch.float64, requires_grad=True)

    def penalised() -> float:
        weights = scaled.detach().numpy() * scale
        value, gradient = loss(weights)
        scaled.grad = torch.from_numpy((gradient + penalty * weights) * scale)
        return float(value + penalty * np.square(weights).sum() / 2)

    optimizer = torch.optim.LBFGS(
        [scaled],
        max_iter=iterations,
        history_size=8,
        tolerance_change=1e-3,
        line_search_fn="strong_wolfe",
    )
    optimizer.step(penalised)
    return scaled.detach().numpy() * scale
