"""Chooses and weights the members of an ensemble, by the likelihood of the gold governors.

Each word has a softmax over its candidate governors, of a weighted sum of the members' features.
Members are added one at a time, and all weights are refitted by Newton's method after each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.trees import ROOT, UNANNOTATED

_SHORTLIST = 16
_NEWTON_STEPS, _CONVERGED = 12, 1e-4
_RIDGE = 0.01


@dataclass(frozen=True)
class Pairs:
    """All pairs of words of some sentences, in runs that share their first word.

    features: (heads, pairs), from the first word to the second. A word's pair with itself stands
        for its being the root.
    reverse: (pairs,), where the same two words stand the other way round.
    lengths, gold, sentence: (words,), each word's run, its gold pair or -1, and its sentence.
    """

    features: np.ndarray
    reverse: np.ndarray
    lengths: np.ndarray
    gold: np.ndarray
    sentence: np.ndarray

    @classmethod
    def of(
        cls, features: Iterator[np.ndarray], trees: Sequence[np.ndarray], numbers: Sequence[int]
    ) -> "Pairs":
        """features: (heads, words, words) for each tree."""
        sizes = np.array([len(tree) for tree in trees])
        starts, table, reverse, gold = np.cumsum([0, *sizes**2]), None, [], []
        for start, tree, block in zip(starts, trees, features, strict=False):
            if table is None:
                table = np.empty((len(block), starts[-1]), np.float32)
            words = np.arange(len(tree))
            cells = start + np.arange(len(tree) ** 2).reshape(len(tree), -1)
            table[:, start : start + cells.size] = block.reshape(len(block), -1)
            reverse.append(cells.T.ravel())
            found = cells[words, np.where(tree <= ROOT, words, tree)]
            gold.append(np.where(tree == UNANNOTATED, -1, found))
        assert table is not None
        lengths, sentence = np.repeat(sizes, sizes), np.repeat(numbers, sizes)
        return cls(table, np.concatenate(reverse), lengths, np.concatenate(gold), sentence)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def spread(self) -> np.ndarray:
        return np.tile([row.std() + 1e-6 for row in self.features], 2)

    def columns(self, candidates: Sequence[int]) -> np.ndarray:
        """(candidates, pairs), by dependent. A candidate is `attender * heads + head`."""
        rows = (divmod(candidate, len(self.features)) for candidate in candidates)
        return np.stack(
            [self.features[h][self.reverse] if a else self.features[h] for a, h in rows]
        )

    def by_word(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, axis=-1)


def grow(pairs: Pairs, used: np.ndarray, size: int) -> list[tuple[list[int], np.ndarray]]:
    """The candidates and weights of each size up to `size`. used: (words,), to learn from."""
    fit, members, path = _Fit(pairs, used & (pairs.gold >= 0)), list[int](), []
    for _ in range(size):
        members.append(fit.best_addition(members))
        fit.add(pairs.columns(members[-1:]))
        path.append((members.copy(), fit.weights.copy()))
    return path


class _Fit:
    def __init__(self, pairs: Pairs, used: np.ndarray) -> None:
        self.pairs, self.used = pairs, used
        self.gold = pairs.gold[used]
        self.columns = np.empty((0, len(pairs.reverse)), np.float32)
        self.weights = np.empty(0)
        self.loss, self.chances = self._evaluate(self.weights)

    def best_addition(self, members: list[int]) -> int:
        """Of those with the steepest gradient, the one that adds most beyond the members."""
        pairs, residual = self.pairs, self._residual()
        both_ways = np.stack([residual, residual[pairs.reverse]], 1)
        gradient = (pairs.features @ both_ways).T.ravel()
        steepness = np.abs(gradient) / pairs.spread
        steepness[members] = -1
        listed = np.argsort(-steepness, kind="stable")[
            : min(_SHORTLIST, len(gradient) - len(members))
        ]
        curvature, known = (
            self._curvature(np.vstack([self.columns, pairs.columns(listed.tolist())])),
            len(members),
        )
        shared = curvature[:known, known:]
        explained = (shared * np.linalg.solve(curvature[:known, :known], shared)).sum(0)
        return int(
            listed[(gradient[listed] ** 2 / (curvature.diagonal()[known:] - explained)).argmax()]
        )

    def add(self, column: np.ndarray) -> None:
        self.columns, self.weights = np.vstack([self.columns, column]), np.append(self.weights, 0)
        for _ in range(_NEWTON_STEPS):
            gradient = self.columns @ self._residual() - _RIDGE * self.weights
            step = np.linalg.solve(self._curvature(self.columns), gradient)
            if gradient @ step < _CONVERGED * len(self.gold):
                return
            for length in 0.5 ** np.arange(10):
                loss, chances = self._evaluate(self.weights + length * step)
                if loss < self.loss:
                    self.loss, self.chances, self.weights = (
                        loss,
                        chances,
                        self.weights + length * step,
                    )
                    break

    def _evaluate(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and each pair's chance, which is zero for the words that are not used."""
        pairs, scores = self.pairs, weights.astype(np.float32) @ self.columns
        scores -= np.repeat(np.maximum.reduceat(scores, pairs.starts), pairs.lengths)
        chances = np.exp(scores)
        totals = pairs.by_word(chances)
        loss = (np.log(totals[self.used]) - scores[self.gold]).sum(dtype=float)
        chances *= np.repeat(self.used / totals, pairs.lengths)
        return loss + _RIDGE / 2 * weights @ weights, chances

    def _residual(self) -> np.ndarray:
        residual = -self.chances
        residual[self.gold] += 1
        return residual

    def _curvature(self, columns: np.ndarray) -> np.ndarray:
        weighted = columns * self.chances
        means = self.pairs.by_word(weighted)
        return (weighted @ columns.T - means @ means.T).astype(float) + _RIDGE * np.eye(
            len(columns)
        )
