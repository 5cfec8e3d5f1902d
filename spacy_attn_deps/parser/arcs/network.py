"""The scorer: a network that scores every arc twice, the second time in view of its first tree.

The same weights are run in two ways. `Scorer.forward` parses: it scores all pairs of words, a block
of rows at a time, and folds the standardisation into the weights. `Scorer.score_sampled` trains:
it scores a few governors for each word, and drops out heads after standardising them. Parsing in
the second way takes up to twice as long, needs all pairs in memory and rounds differently, and
training on all pairs takes up to three times as long. A test holds the two equal.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ..neural.features import Features, FeatureSpec
from ..neural.layers import IMPOSSIBLE, Standardise, dropout
from .structure import STRUCTURE_SIZE, describe_structure

_DISTANCE_BORDERS = (0, 1, 2, 3, 4, 6, 9, 14)
_PAIRS_AT_ONCE, _PAIRS_IN_CACHE = 2**14, 2**11
_NEGATIVE_NOISE = 2.0
_ALL = slice(None)


@dataclass(frozen=True)
class Recipe:
    """The hyperparameters of a scorer and of its training.

    word_gain, hidden_gain: factors that damp the word-level inputs, which overfit first.
    temperature, label_temperature: divide the scores, so that confidences are calibrated.
    """

    steps: int
    batch_size: int
    word_gain: float
    hidden_gain: float
    head_dropout: float
    word_dropout: float
    hidden_dropout: float
    unit_dropout: float
    weight_decay: float
    temperature: float
    units: int = 128
    learning_rate: float = 3e-3
    label_temperature: float = 2.5


class BatchScores(NamedTuple):
    """The scores of every pair of words in a batch, for parsing.

    arcs: (batch, dependent, governor), with root scores on the diagonal.
    labels: gives a dependent's (batch, governor, labels) scores. Those of a long sentence are too
    many to keep, so they are computed again.
    """

    arcs: torch.Tensor
    labels: Callable[[int], np.ndarray]


class SampledScores(NamedTuple):
    """The scores of each gold arc and its negatives, which are wrong governors, for training.

    arcs: for each pass, (batch, dependent, 1 + negatives): as root, then under each negative.
    labels: the (batch, dependent, labels) scores of the gold arc, by each pass and by the probe.
    """

    arcs: list[torch.Tensor]
    labels: list[torch.Tensor]


class Scorer(nn.Module):
    """Scores each word's possible governors and relations."""

    def __init__(self, spec: FeatureSpec, labels: Sequence[str], recipe: Recipe) -> None:
        super().__init__()
        self.spec, self.labels, self.recipe = spec, list(labels), recipe
        (heads, words, hidden), units = spec.sizes, recipe.units
        self.standardise = nn.ModuleList(Standardise(size) for size in spec.sizes)
        self.attends = nn.Linear(heads, units, bias=False)
        self.attended = nn.Linear(heads, units, bias=False)
        self.distance = nn.Embedding(2 * len(_DISTANCE_BORDERS) + 1, units)
        # Each word gets three vectors: as dependent, as governor and as root.
        self.words = nn.Linear(words, 3 * units)
        self.neighbours = nn.Linear(5 * units, 3 * units)
        self.structure = nn.Linear(STRUCTURE_SIZE, units)
        self.revise = nn.Linear(units, units)
        self.relation = nn.ModuleList(nn.Linear(units, len(labels)) for _ in range(2))
        self.root = nn.ModuleList(nn.Linear(units, 1) for _ in range(2))
        self.distance.weight.data *= 0.3
        if hidden:
            self.hidden = nn.Linear(hidden, 3 * units)
            self.probe = nn.Linear(hidden, len(labels))
            self.hidden.weight.data *= 0.3
            self.probe.weight.data.zero_()

    @property
    def device(self) -> torch.device:
        return self.words.weight.device

    def forward(self, batch: Features, mask: torch.Tensor) -> BatchScores:
        """Score every pair of words, for parsing. mask: (batch, units), false for padding."""
        word_vectors, probe = self._read_words(batch)
        dependent, governor, as_root = word_vectors.chunk(3, -1)
        size, length = mask.shape
        step = max(_PAIRS_AT_ONCE // (size * length), 1)
        blocks = [slice(start, start + step) for start in range(0, length, step)]

        @lru_cache(1)
        def first_states(block: int) -> torch.Tensor:
            return self._all_states(batch.pairs, dependent, governor, blocks[block])

        # Filled in place: small results kept between large temporaries would fragment the heap.
        second, soft_tree = (dependent.new_empty(size, length, length) for _ in range(2))
        above, below = torch.empty_like(dependent), torch.zeros_like(dependent)
        root_scores = self._score_roots(0, as_root)
        for block, rows in enumerate(blocks):
            states = first_states(block)
            scores = _score_arcs(self.relation[0](states), root_scores, mask, rows)
            soft_tree[:, rows] = probabilities = scores.softmax(-1) * mask[:, rows, None]
            weighted = states * (probabilities * ~_diagonal(mask, rows))[..., None]
            above[:, rows] = weighted.sum(2)
            below += weighted.sum(1)

        arcs = soft_tree * ~_diagonal(mask, _ALL)
        structure = describe_structure(arcs, soft_tree.diagonal(dim1=1, dim2=2)).mul_(3)
        as_child, as_parent, as_root_too = self._read_tree(arcs, above, below)
        root_scores = self._score_roots(1, as_root + as_root_too)

        @lru_cache(1)
        def relations(block: int) -> torch.Tensor:
            rows = blocks[block]
            states = self.revise(first_states(block)).add_(self.structure(structure[:, rows]))
            states.add_(as_child[:, rows, None]).add_(as_parent[:, None])
            return self.relation[1](functional.gelu(states))

        @lru_cache(1)
        @torch.no_grad()
        def labels(block: int) -> np.ndarray:
            return sum((p[:, blocks[block], None] for p in probe), relations(block)).cpu().numpy()

        for block, rows in enumerate(blocks):
            second[:, rows] = _score_arcs(relations(block), root_scores, mask, rows)
        return BatchScores(second, lambda unit: labels(unit // step)[:, unit % step])

    def score_sampled(
        self, batch: Features, mask: torch.Tensor, gold: torch.Tensor, negatives: int
    ) -> SampledScores:
        """Score each word's gold governor, which comes first, and its hardest negatives.

        Nearly all pairs are hopeless and teach nothing, so training leaves them out.
        mask, gold: (batch, units). A root is its own gold governor.
        """
        word_vectors, probe = self._read_words(batch)
        dependent, governor, as_root = word_vectors.chunk(3, -1)
        size, length = mask.shape
        chosen = self._sample_negatives(batch.pairs, dependent, governor, mask, gold, negatives)
        own = torch.arange(length, device=self.device)[:, None]
        first_row = length * torch.arange(size, device=self.device)[:, None, None]
        heads, pair = first_row + chosen, (first_row + own) * length + chosen
        absent = ~mask.flatten()[heads] | (chosen == own)

        def score(stage: int, states: torch.Tensor, roots: torch.Tensor) -> list[torch.Tensor]:
            relations = self.relation[stage](states)
            arcs = relations.logsumexp(-1).masked_fill(absent, IMPOSSIBLE)
            return [torch.cat([self._score_roots(stage, roots), arcs], -1), relations[:, :, 0]]

        both_ways = self.standardise[0](
            _pick(batch.pairs, torch.stack([pair, heads * length + own], -1))
        )
        both_ways = self._drop(both_ways, self.recipe.head_dropout, 3).flatten(-2)
        weights = torch.cat([self.attends.weight, self.attended.weight], 1)
        states = functional.linear(both_ways, weights)
        states.add_(_pick(self.distance.weight, _bucket(chosen - own)))
        states = self._activate(states, dependent, _pick(governor, heads))
        first, first_labels = score(0, states, as_root)

        root, probabilities = (first.detach().softmax(-1) * mask[..., None]).tensor_split([1], -1)
        arcs = probabilities.new_zeros(size, length, length).scatter_(2, chosen, probabilities)
        weighted = states * probabilities[..., None]
        below = weighted.new_zeros(size * length, weighted.shape[-1])
        below = below.index_add(0, heads.flatten(), weighted.flatten(0, 2)).view_as(dependent)
        dependent, governor, as_root_too = self._read_tree(arcs, weighted.sum(2), below)
        structure = _pick(describe_structure(arcs, root[..., 0]), pair).mul_(3)
        states = self.revise(states) + self.structure(structure)
        states = self._activate(states, dependent, _pick(governor, heads))
        second, second_labels = score(1, states, as_root + as_root_too)
        return SampledScores([first, second], [first_labels, second_labels, *probe])

    @torch.no_grad()
    def _sample_negatives(
        self,
        pairs: torch.Tensor,
        dependent: torch.Tensor,
        governor: torch.Tensor,
        mask: torch.Tensor,
        gold: torch.Tensor,
        count: int,
    ) -> torch.Tensor:
        """Choose (batch, units, count) governors: the gold one, then the best-scoring others.

        Noise gives each weak one an occasional turn.
        """
        size, length = mask.shape
        scores = dependent.new_zeros(size, length, length)
        if length > count + 1:
            step = max(_PAIRS_IN_CACHE // length**2, 1)
            for start in range(0, size, step):
                some = slice(start, start + step)
                states = self._all_states(pairs[some], dependent[some], governor[some], _ALL)
                scores[some] = self.relation[0](states).amax(-1)
            scores -= _NEGATIVE_NOISE * torch.empty_like(scores).exponential_().log_()
        scores.scatter_(2, gold[..., None], torch.inf)
        scores.masked_fill_(~mask[:, None] | _diagonal(mask, _ALL), -torch.inf)
        return scores.topk(min(count, length), -1).indices

    def _read_words(self, batch: Features) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """The (batch, units, 3 * width) word vectors, and a probe's guess at each relation.

        The guess is (batch, units, labels). The list is empty without hidden states.
        """
        recipe = self.recipe
        words = self._drop(self.standardise[1](batch.words), recipe.word_dropout)
        vectors = self.words(words) * recipe.word_gain
        if not self.spec.hidden_layers:
            return vectors, []
        hidden = self.standardise[2](batch.hidden)
        vectors = (
            vectors + self.hidden(self._drop(hidden, recipe.hidden_dropout)) * recipe.hidden_gain
        )
        return vectors, [0.3 * self.probe(self._drop(hidden, recipe.hidden_dropout))]

    def _all_states(
        self, pairs: torch.Tensor, dependent: torch.Tensor, governor: torch.Tensor, rows: slice
    ) -> torch.Tensor:
        """The first pass's (batch, rows, governor, width) states, for some dependents."""
        mean, spread = (self.standardise[0].get_buffer(name) for name in ("mean", "spread"))
        toward, back = self.attends.weight / spread, self.attended.weight / spread
        position = torch.arange(pairs.shape[1], device=self.device)
        near = self.distance.weight - (toward + back) @ mean
        states = functional.linear(pairs[:, rows], toward)
        states.add_(functional.linear(pairs[:, :, rows], back).transpose(1, 2))
        states.add_(_pick(near, _bucket(position - position[rows, None])))
        return functional.gelu(states.add_(dependent[:, rows, None]).add_(governor[:, None]))

    def _read_tree(
        self, arcs: torch.Tensor, above: torch.Tensor, below: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        """Make new word vectors from the arcs of each word, its children, siblings and neighbours.

        arcs: (batch, dependent, governor) probabilities. above, below: (batch, units, width), the
        expected state of each word's own arc, and the sum of those of its children.
        """
        before, after = (functional.pad(above, (0, 0, shift, -shift)) for shift in (1, -1))
        context = torch.cat([above, 0.5 * below, 0.3 * (arcs @ below), before, after], -1)
        return self.neighbours(self._drop(context, self.recipe.unit_dropout)).chunk(3, -1)

    def _activate(
        self, states: torch.Tensor, dependent: torch.Tensor, governor: torch.Tensor
    ) -> torch.Tensor:
        states = functional.gelu(states.add_(dependent[:, :, None]).add_(governor))
        return self._drop(states, self.recipe.unit_dropout, 1)

    def _score_roots(self, stage: int, vectors: torch.Tensor) -> torch.Tensor:
        return self.root[stage](self._drop(functional.gelu(vectors), self.recipe.unit_dropout))

    def _drop(self, values: torch.Tensor, rate: float, shared_axes: int = 0) -> torch.Tensor:
        return dropout(values, rate, shared_axes) if self.training else values


def _bucket(offsets: torch.Tensor) -> torch.Tensor:
    """Number signed distances by their bucket, which is the row of their embedding."""
    borders = torch.tensor(_DISTANCE_BORDERS, device=offsets.device)
    return torch.bucketize(offsets.abs(), borders) * offsets.sign() + len(borders)


def _pick(vectors: torch.Tensor, numbers: torch.Tensor) -> torch.Tensor:
    """Vectors by their numbers, counting through all axes but the last."""
    return vectors.flatten(0, -2).index_select(0, numbers.flatten()).unflatten(0, numbers.shape)


def _diagonal(mask: torch.Tensor, rows: slice) -> torch.Tensor:
    position = torch.arange(mask.shape[1], device=mask.device)
    return position[rows, None] == position


def _score_arcs(
    relations: torch.Tensor, root_scores: torch.Tensor, mask: torch.Tensor, rows: slice
) -> torch.Tensor:
    """Sum (batch, rows, governor, labels) scores over labels, with roots on the diagonal."""
    scores = relations.logsumexp(-1).masked_fill(~mask[:, None], IMPOSSIBLE)
    return torch.where(_diagonal(mask, rows), root_scores[:, rows], scores)
