"""How much likelier each pair's good sentence is, with the whole model or without some heads."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch

from ..core.heads import Head
from ..corpus.pairs import Pair
from ..progress import Advance
from .interventions import HeadOutputs
from .language_model import LanguageModel, Row, batches

Condition = Callable[[list[Row]], AbstractContextManager[None]]
_STATES_BETWEEN_LAYERS = 4  # the embeddings, a layer's input, its positions, and what is replayed


class Margins:
    """Scores pairs, each as its good sentence's log-probability minus its bad one's."""

    def __init__(self, model: LanguageModel, pairs: Sequence[Pair]) -> None:
        self.model = model
        self._sentences, self._pairs, self.unknown = model.encode(pairs)
        self._rows = model.rows(self._sentences, self._pairs)
        self.steps = sum(len(row.reads) for row in self._rows)

    def whole(self, advance: Advance = lambda steps: None) -> np.ndarray:
        return self._score(self._rows, [lambda batch: nullcontext()], nullcontext, advance)[0]

    def whole_with_means(
        self, outputs: HeadOutputs, layers: Sequence[int], advance: Advance
    ) -> tuple[np.ndarray, dict[int, torch.Tensor]]:
        """The margins, and these layers' mean outputs over all pieces of the sentences."""
        rows = self.model.rows(self._sentences, self._pairs, to_the_end=True)
        sums: dict[int, Any] = dict.fromkeys(layers, 0)

        def summing(batch: list[Row]) -> AbstractContextManager[None]:
            counts = self.model.counts(batch)

            def see(layer: int, found: torch.Tensor) -> None:
                sums[layer] += torch.einsum("rp,rphs->hs", counts.to(found.device), found.float())

            return outputs.watching(layers, see)

        (margins,) = self._score(rows, [summing], nullcontext, advance)
        pieces = sum(sum(row.counts) for row in rows)
        return margins, {layer: total / pieces for layer, total in sums.items()}

    def without(
        self,
        outputs: HeadOutputs,
        sets: Sequence[Sequence[Head]],
        means: dict[int, torch.Tensor] | None,
        advance: Advance,
    ) -> np.ndarray:
        """The (sets, pairs) margins without each set of heads. Lower layers run only once."""
        first = min(head.layer for heads in sets for head in heads)
        changes = [lambda batch, heads=heads: outputs.replaced(heads, means) for heads in sets]
        return self._score(self._rows, changes, lambda: outputs.remembering_below(first), advance)

    def _score(
        self,
        rows: list[Row],
        conditions: Sequence[Condition],
        for_each_group: Callable[[], AbstractContextManager[None]],
        advance: Advance,
    ) -> np.ndarray:
        """(conditions, pairs). Each batch runs under every condition in turn."""
        totals, runner = np.zeros((len(conditions), len(self._sentences))), self.model.runner

        def score(batch: list[Row], step: Advance) -> None:
            inputs = self.model.inputs(batch)
            sentences = [read[2] for row in batch for read in row.reads]
            for total, condition in zip(totals, conditions, strict=True):
                with condition(batch):
                    np.add.at(total, sentences, self.model.log_probabilities(batch, inputs))
                step(len(sentences))

        layers = len(conditions) * self.model.encoder.grid.layers
        with runner.reporting(advance) as step:
            for group in runner.groups(batches(rows), self._waiting):
                work = len(conditions) * sum(len(row.reads) for batch in group for row in batch)
                with runner.borrowed() as survey, runner.computing(survey), for_each_group():
                    tasks = [partial(score, batch, step) for batch in group]
                    runner.run(tasks, layers=layers, work=work)
        return totals[:, self._pairs[:, 0]] - totals[:, self._pairs[:, 1]]

    def _waiting(self, batch: list[Row]) -> int:
        """About how many bytes a batch holds while the others pass through a layer."""
        pieces = len(batch) * len(batch[-1].ids)
        return 4 * pieces * _STATES_BETWEEN_LAYERS * self.model.encoder.width
