"""Masks single cells of chosen heads' attention, before the softmax, as an attention mask does."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from ...core.heads import Head
from ...errors import ModelError
from ...models.language_model import LanguageModel
from ...models.running.forward import forward_whole
from ..softmaxes import Softmax, Softmaxes, is_attention


@dataclass
class _MaskedPass:
    """hidden: (rows, attending, attended). softmaxes: how many the pass has computed so far."""

    hidden: Tensor
    softmaxes: int = 0


class AttentionMasks:
    """Hides attention in some heads of a model, for one forward pass at a time."""

    def __init__(self, model: LanguageModel, heads: Sequence[Head]) -> None:
        self._name, size = model.encoder.name, model.encoder.grid.heads
        self._heads = {
            number: torch.tensor([Head(layer, head) in heads for head in range(size)])
            for number, layer in _attention_softmaxes(model).items()
            if any(head.layer == layer for head in heads)
        }
        # Each batch of a streamed model has a context of its own.
        self._current: ContextVar[_MaskedPass | None] = ContextVar("masked_pass", default=None)

    def installed(self) -> AbstractContextManager[object]:
        """Watch the model's softmaxes. `hiding` goes inside this."""
        return Softmaxes(self._compute)

    @contextmanager
    def hiding(self, hidden: Tensor) -> Iterator[None]:
        """A pass in which the heads cannot see the (rows, attending, attended) cells."""
        token = self._current.set(one := _MaskedPass(hidden))
        try:
            yield
        finally:
            self._current.reset(token)
        if one.softmaxes <= max(self._heads):
            raise _uncuttable(self._name)

    def _compute(self, softmax: Softmax, scores: Tensor) -> Tensor:
        if (one := self._current.get()) is None:
            return softmax(scores)
        heads, one.softmaxes = self._heads.get(one.softmaxes), one.softmaxes + 1
        if heads is None:
            return softmax(scores)
        rows, pieces, _ = one.hidden.shape
        if scores.shape[:-1].numel() != rows * len(heads) * pieces or scores.shape[-1] < pieces:
            raise _uncuttable(self._name)
        masked = scores.reshape(rows, len(heads), pieces, -1).clone()
        cells = one.hidden[:, None] & heads[:, None, None]
        masked[..., :pieces].masked_fill_(cells.to(masked.device), torch.finfo(masked.dtype).min)
        return softmax(masked.reshape(scores.shape))


def _attention_softmaxes(model: LanguageModel) -> dict[int, int]:
    """Find by a trial which softmaxes of a pass give attention: the layer of each, by its place."""
    encoder, results = model.encoder, list[Tensor]()

    def record(softmax: Softmax, scores: Tensor) -> Tensor:
        results.append(softmax(scores))
        return results[-1]

    engine, numbers, layers = encoder.engine, encoder.grid.numbers, dict[int, int]()
    trial = partial(forward_whole, encoder.module, [model.trial_ids], hidden_states=False)
    with engine.eval_mode() as structure, engine.upcasting(structure), Softmaxes(record):
        (output,) = engine.run([trial], layers=len(numbers))
    for place, found in enumerate(results):
        if len(layers) < len(numbers) and is_attention(found, output.attentions[len(layers)][0]):
            layers[place] = numbers[len(layers)]
    if len(layers) < len(numbers):
        raise _uncuttable(encoder.name)
    return layers


def _uncuttable(name: str) -> ModelError:
    return ModelError(
        f"--arcs cannot cut the attention of {name}, since not every layer's weights are one "
        "softmax over the word pieces. Use another model."
    )
