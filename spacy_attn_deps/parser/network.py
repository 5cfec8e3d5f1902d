"""The scorer: two passes over all pairs of words, of which the second sees the first's tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from .features import Features, FeatureSpec
from .structure import STRUCTURE_SIZE, describe_structure

_DISTANCE_BORDERS = (0, 1, 2, 3, 4, 6, 9, 14)
_PAIRS_AT_ONCE = 2**14
_IMPOSSIBLE = -1e4


@dataclass(frozen=True)
class Recipe:
    """How a scorer is built and trained. Word-level inputs overfit first, so gains damp them."""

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


class Scores(NamedTuple):
    """arcs: for each pass, (batch, dependent, governor), with root scores on the diagonal.

    labels: given gold governors, the (batch, units, labels) scores of each pass and of the probe.
    best_labels: otherwise, the best label of each (batch, dependent, governor).
    """

    arcs: list[torch.Tensor]
    labels: list[torch.Tensor]
    best_labels: torch.Tensor | None


class Standardise(nn.Module):
    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))

    def fit(self, samples: torch.Tensor) -> None:
        if samples.numel():
            self.mean, self.spread = samples.mean(0), samples.std(0, correction=0) + 1e-3

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self.mean) / self.spread


class Scorer(nn.Module):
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

    def forward(
        self, batch: Features, mask: torch.Tensor, gold: torch.Tensor | None = None
    ) -> Scores:
        """mask, gold: (batch, units). A root is its own gold governor."""
        word_vectors, probe = self._read_words(batch)
        dependent, governor, as_root = word_vectors.chunk(3, -1)
        size, length = mask.shape
        # Training needs the whole graph at once. Long sentences are parsed in blocks of rows.
        step = length if gold is not None else max(_PAIRS_AT_ONCE // (size * length), 1)
        blocks = [slice(start, start + step) for start in range(0, length, step)]
        first_states = self._first_states(batch.pairs, dependent, governor, once=len(blocks) == 1)

        # Filled in place: small results kept between large temporaries would fragment the heap.
        first, second, soft_tree = (dependent.new_empty(size, length, length) for _ in range(3))
        above, labels = torch.empty_like(dependent), []
        below, root_scores = torch.zeros_like(dependent), self._score_roots(0, as_root)
        for rows in blocks:
            states = first_states(rows)
            relations = self.relation[0](states)
            first[:, rows] = scores = _score_arcs(relations, root_scores, mask, rows)
            soft_tree[:, rows] = chances = scores.detach().softmax(-1) * mask[:, rows, None]
            weighted = states * (chances * ~_diagonal(mask, rows))[..., None]
            above[:, rows] = weighted.sum(2)
            below = below + weighted.sum(1)
            if gold is not None:
                labels.append(_at(relations, gold))

        arcs = soft_tree * ~_diagonal(mask, slice(None))
        structure = describe_structure(arcs, soft_tree.diagonal(dim1=1, dim2=2)).mul_(3)
        dependent, governor, as_root_too = self._read_tree(arcs, above, below)
        root_scores = self._score_roots(1, as_root + as_root_too)
        best = torch.empty_like(first, dtype=torch.int16) if gold is None else None
        for rows in blocks:
            states = self.revise(first_states(rows)) + self.structure(structure[:, rows])
            relations = self.relation[1](self._activate(states, dependent[:, rows], governor))
            second[:, rows] = _score_arcs(relations, root_scores, mask, rows)
            if gold is not None:
                labels += [_at(relations, gold), *probe]
            elif best is not None:
                best[:, rows] = sum((p[:, rows, None] for p in probe), relations).argmax(-1)
        return Scores([first, second], labels, best)

    def _read_words(self, batch: Features) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """Each word's vectors and, with hidden states, a linear guess at its relation."""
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

    def _first_states(
        self, pairs: torch.Tensor, dependent: torch.Tensor, governor: torch.Tensor, *, once: bool
    ) -> Callable[[slice], torch.Tensor]:
        """Gives (batch, rows, governor, units), which is too large to keep for a long sentence."""
        position = torch.arange(pairs.shape[1], device=self.device)
        borders = torch.tensor(_DISTANCE_BORDERS, device=self.device)

        def states(rows: slice) -> torch.Tensor:
            toward = self._drop(self.standardise[0](pairs[:, rows]), self.recipe.head_dropout, 2)
            back = toward if once else self.standardise[0](pairs[:, :, rows])
            offset = position - position[rows, None]
            bucket = torch.bucketize(offset.abs(), borders) * offset.sign() + len(borders)
            total = (
                self.attends(toward) + self.attended(back).transpose(1, 2) + self.distance(bucket)
            )
            return self._activate(total, dependent[:, rows], governor)

        if not once:
            return states
        whole = states(slice(None))
        return lambda rows: whole

    def _read_tree(
        self, arcs: torch.Tensor, above: torch.Tensor, below: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        """New word vectors, from the arcs of each word, its children, siblings and neighbours."""
        before, after = (functional.pad(above, (0, 0, shift, -shift)) for shift in (1, -1))
        context = torch.cat([above, 0.5 * below, 0.3 * (arcs @ below), before, after], -1)
        return self.neighbours(self._drop(context, self.recipe.unit_dropout)).chunk(3, -1)

    def _activate(
        self, states: torch.Tensor, dependent: torch.Tensor, governor: torch.Tensor
    ) -> torch.Tensor:
        states = functional.gelu(states + dependent[:, :, None] + governor[:, None])
        return self._drop(states, self.recipe.unit_dropout, 1)

    def _score_roots(self, stage: int, vectors: torch.Tensor) -> torch.Tensor:
        return self.root[stage](self._drop(functional.gelu(vectors), self.recipe.unit_dropout))

    def _drop(self, values: torch.Tensor, rate: float, shared_axes: int = 0) -> torch.Tensor:
        """Dropout, with one mask along the `shared_axes` axes before the last."""
        if not self.training:
            return values
        shape = [*values.shape[: -1 - shared_axes], *[1] * shared_axes, values.shape[-1]]
        return values * ((torch.rand(shape, device=values.device) > rate) / (1 - rate))


def _diagonal(mask: torch.Tensor, rows: slice) -> torch.Tensor:
    position = torch.arange(mask.shape[1], device=mask.device)
    return position[rows, None] == position


def _score_arcs(
    relations: torch.Tensor, root_scores: torch.Tensor, mask: torch.Tensor, rows: slice
) -> torch.Tensor:
    scores = relations.logsumexp(-1).masked_fill(~mask[:, None], _IMPOSSIBLE)
    return torch.where(_diagonal(mask, rows), root_scores[:, rows], scores)


def _at(relations: torch.Tensor, governors: torch.Tensor) -> torch.Tensor:
    return relations.take_along_dim(governors[..., None, None], 2)[:, :, 0]
