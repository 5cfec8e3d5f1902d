"""Logistic regression over hashed features, which learns where to overrule a yes-or-no rule."""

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
_FOLDS, _FEW_INSTANCES = 4, 20_000
_LEAST_COUNT = 3
_ROWS_AT_ONCE = 2**13


class Instance(NamedTuple):
    """One place in a text: what the rule says there, and a fixed number of hashed features."""

    by_rule: bool
    features: tuple[int, ...]

    @classmethod
    def of(cls, by_rule: bool, kind: str, features: Iterable[str]) -> "Instance":
        """Hash the features. Each kind of place has its own hashes, and so its own weights."""
        seed = zlib.crc32(f"{by_rule}{kind}".encode(errors="replace"))
        numbered = [
            f"{n} {feature}".encode("utf-8", "replace") for n, feature in enumerate(features)
        ]
        return cls(by_rule, tuple([zlib.crc32(feature, seed) for feature in numbered]))


@dataclass(frozen=True)
class BinaryClassifier:
    """A yes-or-no classifier whose weights may overrule a rule. Without any, the rule decides.

    features: ascending hashes, each with its weight.
    """

    features: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint32))
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float16))

    def __bool__(self) -> bool:
        return bool(len(self.features))

    def __call__(self, instances: Sequence[Instance]) -> list[bool]:
        if not self or not instances:
            return [instance.by_rule for instance in instances]
        by_rule = np.array([instance.by_rule for instance in instances])
        features = np.array([instance.features for instance in instances], np.uint32)
        return (self.logits(by_rule, features) > 0).tolist()

    def logits(self, by_rule: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The log-odds of a yes. by_rule: (rows,). features: (rows, features) hashes."""
        return _RULE_LOGIT * (2.0 * by_rule - 1) + self.sums(features)

    def sums(self, features: np.ndarray) -> np.ndarray:
        """The total weight of each row of (instances, features) hashes."""
        sums = np.zeros(len(features))
        for rows in _blocks(features) if self else ():
            found = np.minimum(
                np.searchsorted(self.features, features[rows]), len(self.features) - 1
            )
            is_known = self.features[found] == features[rows]
            sums[rows] = (self.weights[found] * is_known).sum(1, dtype=float)
        return sums

    def plus(self, features: np.ndarray, weights: np.ndarray, most: int) -> "BinaryClassifier":
        """Add weights to these, and keep only so many of the largest."""
        features, places = np.unique(np.concatenate([self.features, features]), return_inverse=True)
        weights = np.bincount(places, np.concatenate([self.weights, weights]))
        kept = np.sort(np.argsort(-np.abs(weights), kind="stable")[:most])
        kept = kept[np.abs(weights[kept]) > _NEGLIGIBLE]
        return BinaryClassifier(features[kept], weights[kept].astype(np.float16))


class TrainingSet:
    """Labelled instances. They are packed, since a treebank gives several for each word."""

    def __init__(self) -> None:
        self._by_rule, self._labels, self._features = bytearray(), bytearray(), array("I")
        self._shares = array("f")

    def __len__(self) -> int:
        return len(self._labels)

    def add(self, instance: Instance, label: bool, share: float = 1.0) -> None:
        """share: for how many instances this one stands."""
        self._by_rule.append(instance.by_rule)
        self._labels.append(label)
        self._features.extend(instance.features)
        self._shares.append(share)

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The rule's (rows,) answers, the (rows, features) hashes, the labels and the shares."""
        features = np.frombuffer(self._features, np.uint32).reshape(len(self), -1)
        by_rule, right = np.frombuffer(self._by_rule, bool), np.frombuffer(self._labels, bool)
        return by_rule, features, right, np.array(self._shares, float)


def train_classifier(
    instances: TrainingSet, penalty: float, start: BinaryClassifier
) -> BinaryClassifier:
    """Train a classifier, going on from `start`.

    With few instances, `start` is kept if cross-validation shows that training does harm.
    """
    if not instances:
        return start
    by_rule, features, right, shares = instances.arrays()
    before = start.logits(by_rule, features)
    is_wrong = (before > 0) != right
    if not is_wrong.any():
        return start
    names = features_worth_a_weight(features, is_wrong, _LEAST_COUNT)
    numbers = numbered(features, names)

    def regress(counted: np.ndarray) -> np.ndarray:
        return _regress(numbers, len(names), before, right, counted, penalty)

    if len(instances) < _FEW_INSTANCES:
        after, folds = before.copy(), np.arange(len(instances)) * _FOLDS // len(instances)
        for out in (folds == fold for fold in range(_FOLDS)):
            after[out] += sum_rows(regress(shares * ~out), numbers)[out]
        if ((after > 0) != right).sum() > is_wrong.sum():
            return start
    return start.plus(names, regress(shares), _MOST_WEIGHTS)


def _blocks(instances: np.ndarray) -> Iterable[slice]:
    """Slices of a few rows, since a float for every feature would take too much memory."""
    return (slice(row, row + _ROWS_AT_ONCE) for row in range(0, len(instances), _ROWS_AT_ONCE))


def features_worth_a_weight(features: np.ndarray, chosen: np.ndarray, least: int) -> np.ndarray:
    """The features of the chosen rows, and those that occur `least` times, in order.

    Most others occur once and change nothing, yet would take most of the optimizer's memory.
    """
    found = []
    for column in features.T:
        names, counts = np.unique(column, return_counts=True)
        found += [names[counts >= least], np.unique(column[chosen])]
    return np.unique(np.concatenate(found))


def numbered(features: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Each feature's position among the ascending names, or -1."""
    numbers = np.empty(features.shape, np.int32)
    for position, column in enumerate(features.T):
        distinct, places = np.unique(column, return_inverse=True)
        found = np.minimum(np.searchsorted(names, distinct), len(names) - 1)
        numbers[:, position] = np.where(names[found] == distinct, found, -1)[places]
    return numbers


@kernel
def sum_rows(weights: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The total weight of each row of (instances, features) numbers."""
    sums = np.zeros(len(numbers))
    for row in range(len(numbers)):
        for number in numbers[row]:
            if number >= 0:
                sums[row] += weights[number]
    return sums


@kernel
def sum_by_feature(values: np.ndarray, numbers: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` features, the total value of the rows that have it."""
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
        return float((shares * losses).sum()), sum_by_feature(slopes, numbers, size)

    return minimise(loss, 0.02 * sum_by_feature(shares, numbers, size), penalty, _ITERATIONS)


@torch.inference_mode(False)
def minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    curvature: np.ndarray,
    penalty: float,
    iterations: int,
) -> np.ndarray:
    """The weights with the least loss and L2 penalty. `loss` gives its gradient too.

    curvature: a guess for each weight. Common features need smaller steps, or many more of them.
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
