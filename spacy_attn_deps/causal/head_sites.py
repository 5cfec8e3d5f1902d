"""Where each layer's heads give their output, found by a trial and not by a module's name.

The trial multiplies each head's attention by a factor of its own. The site is the next input of a
module in which each head's slice has grown by just that factor. The trial then puts the former
input back, so the model's result must be unchanged: the heads act through nothing else.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import Dropout

from ..errors import ModelError
from ..models.encoder import Encoder
from ..models.running.forward import forward_whole
from ..models.running.hooks import LayerHooks, Pass, Site
from .softmaxes import Softmax, Softmaxes, is_attention, is_close


class _Trial:
    """Two passes over one text: as the model is, and with its attention scaled."""

    def __init__(self, encoder: Encoder, ids: Sequence[int]) -> None:
        self._run = partial(forward_whole, encoder.module, [ids], hidden_states=False)
        self._heads, self._pieces = encoder.grid.heads, len(ids)
        numbers = torch.arange(self._heads)
        self._factors = (2 + numbers / self._heads) * (-1) ** numbers  # neighbours are far apart
        self._inputs: dict[Site, Tensor] = {}
        self._attentions: Sequence[Tensor] = ()
        self._is_looking = False
        self.sites: list[Site] = []

    def succeeds(self, watcher: LayerHooks) -> bool:
        with watcher.during(Pass(self._record)):
            plain = self._run()
        self._attentions = plain.attentions
        with watcher.during(Pass(self._restore)), Softmaxes(self._scale):
            restored = self._run()
        is_same = is_close(restored.last_hidden_state, plain.last_hidden_state)
        return is_same and len(self.sites) == len(self._attentions)

    def _record(self, site: Site, given: Tensor) -> None:
        if given.shape[:2] == (1, self._pieces) and given[0, 0].numel() % self._heads == 0:
            self._inputs.setdefault(site, given.clone())

    def _scale(self, softmax: Softmax, scores: Tensor) -> Tensor:
        """Scale each head's weights, if this softmax gives the next layer's attention."""
        found = softmax(scores)
        if self._is_looking or len(self.sites) == len(self._attentions):
            return found
        if not is_attention(found, self._attentions[len(self.sites)][0]):
            return found
        self._is_looking = True
        by_head = found.reshape(self._heads, self._pieces, -1)
        return (by_head * self._factors.to(found)[:, None, None]).reshape(found.shape)

    def _restore(self, site: Site, given: Tensor) -> Tensor | None:
        before = self._inputs.pop(site, None)
        if not self._is_looking or before is None or before.shape != given.shape:
            return None
        by_head = before.reshape(self._pieces, self._heads, -1)
        if not is_close(given.reshape(by_head.shape), by_head * self._factors.to(before)[:, None]):
            return None
        self.sites.append(site)
        self._is_looking = False
        return before


def find_sites(encoder: Encoder, ids: Sequence[int], watcher: LayerHooks) -> dict[int, Site]:
    """Find each attending layer's module input that holds its heads side by side."""
    trial, engine, numbers = _Trial(encoder, ids), encoder.engine, encoder.grid.numbers
    parts = [part for part in encoder.module.modules() if not isinstance(part, Dropout)]
    with engine.eval_mode() as structure, engine.upcasting(structure), watcher.watching(parts):
        (succeeds,) = engine.run([partial(trial.succeeds, watcher)], layers=2 * len(numbers))
    if not succeeds:
        raise inseparable(encoder.name, numbers[min(len(trial.sites), len(numbers) - 1)])
    return dict(zip(numbers, trial.sites, strict=True))


def inseparable(name: str, layer: int) -> ModelError:
    return ModelError(
        f"In layer {layer} of {name}, no module is given the heads' outputs side by side, so one "
        "head cannot be changed alone. The model mixes its heads first, or multiplies by the "
        "weights itself, as BLOOM does with slow_but_exact. Turn that off, or use another model."
    )
