"""Chooses and weights the members of an ensemble, by the likelihood of the gold governors.

Each word has a softmax over its candidate governors, of a weighted sum of the members' features.
Members are added one at a time, and all weights are refitted by Newton's method after each.
All that is needed is a sum over words, so a large sample is worked through block by block.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

import numpy as np

from ...core.trees import ROOT, UNANNOTATED
from .folds import fold_of

_SHORTLIST = 16
_NEWTON_STEPS, _CONVERGED = 12, 1e-4
_RIDGE = 0.01
# Up to so many pairs are one block, whose members' columns are kept between steps. That takes 300
# bytes a pair, so more are cut into small blocks, whose columns are gathered as they are needed.
_PAIRS_AT_ONCE, _PAIRS_A_BLOCK = 600_000, 20_000


@dataclass(frozen=True)
class WordPairs:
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
        cls,
        features: Iterable[np.ndarray],
        trees: Sequence[np.ndarray],
        numbers: Sequence[int],
        dtype: type[np.floating],
    ) -> "WordPairs":
        """Lay out all pairs of words of these trees.

        features: (heads, words, words) for each tree. numbers: of the trees' sentences.
        """
        sizes = np.array([len(tree) for tree in trees])
        starts, table, reverse, gold = np.cumsum([0, *sizes**2]), None, [], []
        for start, tree, matrices in zip(starts[:-1], trees, features, strict=True):
            if table is None:
                table = np.empty((len(matrices), starts[-1]), dtype)
            words = np.arange(len(tree))
            cells = start + np.arange(len(tree) ** 2).reshape(len(tree), -1)
            table[:, start : start + cells.size] = matrices.reshape(len(matrices), -1)
            reverse.append(cells.T.ravel().astype(np.int32))
            found = cells[words, np.where(tree <= ROOT, words, tree)]
            gold.append(np.where(tree == UNANNOTATED, -1, found))
        assert table is not None
        lengths, sentence = np.repeat(sizes, sizes), np.repeat(numbers, sizes)
        return cls(table, np.concatenate(reverse), lengths, np.concatenate(gold), sentence)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    def columns(self, candidates: Sequence[int]) -> np.ndarray:
        """These candidates' features as (candidates, pairs), by dependent.

        A candidate is `attender * heads + head`.
        """
        columns = np.empty((len(candidates), len(self.reverse)), np.float32)
        for column, candidate in zip(columns, candidates, strict=True):
            is_reversed, head = divmod(candidate, len(self.features))
            row = self.features[head]
            column[:] = row.take(self.reverse) if is_reversed else row
        return columns

    def by_word(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, axis=-1)


@dataclass(frozen=True)
class Sample:
    """The sentences that members are chosen on."""

    blocks: list[WordPairs]

    @classmethod
    def of(
        cls, features: Iterator[np.ndarray], trees: Sequence[np.ndarray], numbers: Sequence[int]
    ) -> "Sample":
        """Lay out these trees' pairs of words in blocks, with `WordPairs.of`.

        Features come in half precision, so small blocks lose nothing in it.
        """
        ends = np.cumsum([len(tree) ** 2 for tree in trees])
        if ends[-1] <= _PAIRS_AT_ONCE:
            return cls([WordPairs.of(features, trees, numbers, np.float32)])
        _, firsts = np.unique(ends // _PAIRS_A_BLOCK, return_index=True)
        return cls(
            [
                WordPairs.of(islice(features, b - a), trees[a:b], numbers[a:b], np.float16)
                for a, b in pairwise([*firsts.tolist(), len(trees)])
            ]
        )

    @cached_property
    def spread(self) -> np.ndarray:
        """The standard deviation of each candidate's feature."""
        rows = (
            np.concatenate([block.features[head] for block in self.blocks], dtype=np.float32)
            for head in range(len(self.blocks[0].features))
        )
        return np.tile([row.std() + 1e-6 for row in rows], 2)


def grow(
    sample: Sample, size: int, *, without_fold: int | None = None
) -> list[tuple[list[int], np.ndarray]]:
    """Add members greedily, and give the candidates and weights at each size up to `size`."""
    fit, path = _Fit(sample, without_fold), []
    for _ in range(size):
        fit.add(fit.best_addition())
        path.append((fit.members.copy(), fit.weights.copy()))
    return path


class _BlockTerms:
    """One block's terms of the likelihood. chances: (pairs,), under the fit's weights."""

    def __init__(self, pairs: WordPairs, without_fold: int | None, *, keeps_columns: bool) -> None:
        self.pairs, self.used = pairs, pairs.gold >= 0
        if without_fold is not None:
            self.used &= fold_of(pairs.sentence) != without_fold
        self.gold = pairs.gold[self.used]
        self.members: list[int] = []
        self.chances = np.empty(0, np.float32)
        self._kept = pairs.columns([]) if keeps_columns else None

    def add(self, candidate: int) -> None:
        self.members.append(candidate)
        if self._kept is not None:
            self._kept = np.vstack([self._kept, self.pairs.columns([candidate])])

    def evaluate(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and each pair's chance, which is zero for the words that are not used."""
        pairs, scores = self.pairs, weights.astype(np.float32) @ self._columns()
        scores -= np.repeat(np.maximum.reduceat(scores, pairs.starts), pairs.lengths)
        chances = np.exp(scores)
        totals = pairs.by_word(chances)
        loss = (np.log(totals[self.used]) - scores[self.gold]).sum(dtype=float)
        chances *= np.repeat(self.used / totals, pairs.lengths)
        return loss, chances

    def gradient_of_all(self) -> np.ndarray:
        """The likelihood's gradient for every candidate, whether a member or not."""
        pairs, residual = self.pairs, self._residual()
        both_ways = np.stack([residual, residual.take(pairs.reverse)], 1)
        return (np.asarray(pairs.features, np.float32) @ both_ways).T.ravel()

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The members' gradient and curvature."""
        columns = self._columns()
        return columns @ self._residual(), self._curvature(columns)

    def curvature_with(self, candidates: Sequence[int]) -> np.ndarray:
        return self._curvature(np.vstack([self._columns(), self.pairs.columns(candidates)]))

    def _columns(self) -> np.ndarray:
        return self.pairs.columns(self.members) if self._kept is None else self._kept

    def _residual(self) -> np.ndarray:
        residual = -self.chances
        residual[self.gold] += 1
        return residual

    def _curvature(self, columns: np.ndarray) -> np.ndarray:
        weighted = columns * self.chances
        means = self.pairs.by_word(weighted)
        return (weighted @ columns.T - means @ means.T).astype(float)


class _Fit:
    """The members so far, with the weights that give the sample its greatest likelihood."""

    def __init__(self, sample: Sample, without_fold: int | None) -> None:
        self.spread, is_whole = sample.spread, len(sample.blocks) == 1
        self.terms = [_BlockTerms(b, without_fold, keeps_columns=is_whole) for b in sample.blocks]
        self.words = sum(len(block.gold) for block in self.terms)
        self.members: list[int] = []
        self.weights, self.loss = np.empty(0), np.inf
        self._take_if_better(self.weights)

    def best_addition(self) -> int:
        """The candidate to add: of the steepest, the one that adds most to the members."""
        gradient, known = _total(s.gradient_of_all() for s in self.terms), len(self.members)
        steepness = np.abs(gradient) / self.spread
        steepness[self.members] = -1
        listed = np.argsort(-steepness, kind="stable")[: min(_SHORTLIST, len(gradient) - known)]
        curvature = _with_ridge(_total(s.curvature_with(listed.tolist()) for s in self.terms))
        shared = curvature[:known, known:]
        explained = (shared * np.linalg.solve(curvature[:known, :known], shared)).sum(0)
        gains = gradient[listed] ** 2 / (curvature.diagonal()[known:] - explained)
        return int(listed[gains.argmax()])

    def add(self, candidate: int) -> None:
        self.members.append(candidate)
        self.weights = np.append(self.weights, 0)
        for block in self.terms:
            block.add(candidate)
        for _ in range(_NEWTON_STEPS):
            gradients, curvatures = zip(*(s.derivatives() for s in self.terms), strict=True)
            gradient = _total(gradients) - _RIDGE * self.weights
            step = np.linalg.solve(_with_ridge(_total(curvatures)), gradient)
            if gradient @ step < _CONVERGED * self.words:
                return
            for length in 0.5 ** np.arange(10):
                if self._take_if_better(self.weights + length * step):
                    break

    def _take_if_better(self, weights: np.ndarray) -> bool:
        losses, chances = zip(*(block.evaluate(weights) for block in self.terms), strict=True)
        loss = sum(losses) + _RIDGE / 2 * weights @ weights
        if not loss < self.loss:
            return False
        self.loss, self.weights = loss, weights
        for block, found in zip(self.terms, chances, strict=True):
            block.chances = found
        return True


def _total(terms: Iterable[np.ndarray]) -> np.ndarray:
    """Sum in double precision, and give the result in the terms' own."""
    stack = np.stack(list(terms))
    return stack.sum(0, dtype=float).astype(stack.dtype)


def _with_ridge(curvature: np.ndarray) -> np.ndarray:
    return curvature + _RIDGE * np.eye(len(curvature))
