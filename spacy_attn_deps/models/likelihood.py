"""How much likelier each pair's good sentence is, with the whole model or without some heads."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch

from ..core.heads import Head
from ..corpus.pairs import Pair
from ..progress import Advance
from .borrowing import borrowed
from .interventions import HeadOutputs
from .language_model import LanguageModel
from .rows import Row, batches


class Margins:
    """Each result is (pairs,): the good sentence's log-probability minus the bad one's."""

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
        """Also these layers' mean outputs, over all pieces of the distinct sentences."""
        rows = self.model.rows(self._sentences, self._pairs, to_the_end=True)
        sums: dict[int, Any] = dict.fromkeys(layers, 0)

        def summing(batch: list[Row]) -> Any:
            counts = self.model.counts(batch).to(self.model.module.device)

            def see(layer: int, found: torch.Tensor) -> None:
                sums[layer] += torch.einsum("rp,rphs->hs", counts, found)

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
        """(sets, pairs). The layers below every changed one run once for all the sets."""
        first = min(head.layer for heads in sets for head in heads)
        changes = [lambda batch, heads=heads: outputs.replaced(heads, means) for heads in sets]
        return self._score(self._rows, changes, lambda: outputs.remembering_below(first), advance)

    def _score(
        self,
        rows: list[Row],
        conditions: Sequence[Callable[..., Any]],
        for_each_batch: Callable[[], Any],
        advance: Advance,
    ) -> np.ndarray:
        totals = np.zeros((len(conditions), len(self._sentences)))
        for batch in batches(rows):
            inputs, sentences = (
                self.model.inputs(batch),
                [read[2] for row in batch for read in row.reads],
            )
            with borrowed(self.model.module), for_each_batch():
                for total, condition in zip(totals, conditions, strict=True):
                    with condition(batch):
                        np.add.at(total, sentences, self.model.log_probabilities(batch, inputs))
                    advance(len(sentences))
        return totals[:, self._pairs[:, 0]] - totals[:, self._pairs[:, 1]]
