"""Reading and replacing the output of single heads, which is a slice of a projection's input."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from greenlet import getcurrent
from transformers import PreTrainedModel

from ..core.heads import Grid, Head
from ..errors import ModelError
from .borrowing import shadowed
from .streaming import for_this_pass

_PROJECTION = re.compile(
    r"((?:.*\.)?[a-z_]+)\.([0-9]+)\.(attention\.(output\.dense|out_lin|dense)|attn\.(c_proj|Wo)"
    r"|(self_)?attn\.(o_proj|out_proj))"
)


class HeadOutputs:
    """The output projection of each layer's attention, in a model without its task head."""

    def __init__(self, name: str, module: PreTrainedModel, grid: Grid) -> None:
        matches = [(_PROJECTION.fullmatch(key), part) for key, part in module.named_modules()]
        found = [(match, part) for match, part in matches if match]
        self.name, self.grid = name, grid
        if tuple(int(match[2]) for match, _ in found) != grid.numbers:
            raise self._unknown()
        self._projections = {int(match[2]): part for match, part in found}
        self._layers = list(module.get_submodule(found[0][0][1]).children())

    @contextmanager
    def watching(
        self, layers: Sequence[int], see: Callable[[int, torch.Tensor], torch.Tensor | None]
    ) -> Iterator[None]:
        """`see` gets a layer and its (rows, pieces, heads, size) output, and may replace that."""
        reached = set()

        def hook(
            layer: int, _module: object, inputs: tuple[torch.Tensor, ...]
        ) -> tuple[torch.Tensor, ...] | None:
            if inputs[0].ndim != 3 or inputs[0].shape[-1] % self.grid.heads:
                raise self._unknown()
            reached.add(layer)
            changed = see(layer, inputs[0].unflatten(-1, (self.grid.heads, -1)))
            return None if changed is None else (changed.flatten(-2), *inputs[1:])

        with ExitStack() as hooks:
            for layer in layers:
                hooks.enter_context(
                    self._projections[layer].register_forward_pre_hook(
                        for_this_pass(partial(hook, layer))
                    )
                )
            yield
        if reached != set(layers):  # the model multiplies by the weights without calling the module
            raise self._unknown()

    def replaced(
        self, heads: Sequence[Head], means: Mapping[int, torch.Tensor] | None
    ) -> AbstractContextManager[None]:
        """A context in which the heads give their (heads, size) means, or else zeros."""

        def replace(layer: int, outputs: torch.Tensor) -> torch.Tensor:
            own, outputs = [head for number, head in heads if number == layer], outputs.clone()
            outputs[:, :, own] = 0 if means is None else means[layer][own].to(outputs)
            return outputs

        return self.watching(sorted({head.layer for head in heads}), replace)

    @contextmanager
    def remembering_below(self, layer: int) -> Iterator[None]:
        """Within it, the layers under `layer` run once for each batch, and are then replayed.

        Only the last one's output is kept, since each merely hands its own to the next.
        """
        kept: dict[object, object] = {}

        def once(
            forward: Callable[..., object], is_last: bool, *given: Any, **named: Any
        ) -> object:
            if getcurrent() in kept:
                return kept[getcurrent()]
            output = forward(*given, **named)
            if is_last:
                kept[getcurrent()] = output
            return output

        with ExitStack() as undo:
            for number, part in enumerate(self._layers[:layer], 1):
                replay = partial(once, part.forward, number == layer)
                undo.enter_context(shadowed(part, "forward", replay))
            yield

    def _unknown(self) -> ModelError:
        return ModelError(
            f"Cannot find where the heads of {self.name} give their output, so none can be "
            "switched off. Use a model like BERT, RoBERTa, DistilBERT, GPT-2, GPT-NeoX or Llama."
        )
