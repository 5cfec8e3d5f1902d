"""Reading and replacing the output of single heads, without running the layers below them again."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial

import numpy as np
from torch import Tensor

from ..core.heads import Head
from ..models.language_model import LanguageModel
from ..models.patches import quiet
from ..models.rows import causal_row
from ..models.running.hooks import LayerHooks, Pass, Site
from .head_sites import find_sites, inseparable

# Gets a layer and its (rows, pieces, heads, size) output, and may return another.
See = Callable[[int, Tensor], Tensor | None]
# What a batch's pass through the whole model leaves for its passes with heads replaced.
Memory = dict[int, object]


class HeadOutputs:
    """Reads and replaces the outputs of a language model's heads.

    starts: the layers in which some pass will first differ from the whole model's.
    """

    def __init__(self, model: LanguageModel, starts: Collection[int]) -> None:
        self._model, self._watcher = model, LayerHooks(model.encoder.module)
        self._sites = find_sites(model.encoder, model.trial_ids, self._watcher)
        self._skips = {layer: max(self._sites[layer].step - 1, 0) for layer in starts}
        if not self._can_skip():
            self._skips = dict.fromkeys(starts, 0)

    def installed(self) -> AbstractContextManager[None]:
        """Hook into the model, which must be in eval mode. The other contexts go inside this."""
        return self._watcher.watching(site.module for site in self._sites.values())

    def reading(self, layers: Collection[int], see: See) -> AbstractContextManager[None]:
        return self._passing(layers, see, Pass())

    def remembering(self, memory: Memory) -> AbstractContextManager[None]:
        """A pass of the whole model, which fills `memory`."""
        memory.update(dict.fromkeys(filter(None, self._skips.values())))
        return self._watcher.during(Pass(outputs=memory))

    def replacing(
        self,
        heads: Sequence[Head],
        values: Mapping[int, Tensor] | None,
        memory: Memory,
        where: Tensor | None = None,
    ) -> AbstractContextManager[None]:
        """A pass in which the heads give their (..., heads, size) values, or else zeros.

        where: the (rows, pieces) positions at which they do so, if not all.
        """

        def replace(layer: int, outputs: Tensor) -> Tensor:
            own, changed = [head for number, head in heads if number == layer], outputs.clone()
            changed[:, :, own] = 0 if values is None else values[layer][..., own, :].to(outputs)
            if where is None:
                return changed
            return changed.where(where[..., None, None].to(outputs.device), outputs)

        layers = {head.layer for head in heads}
        resumed = Pass(outputs=memory, skipped=self._skips[min(layers)])
        return self._passing(layers, replace, resumed)

    @contextmanager
    def _passing(self, layers: Collection[int], see: See, one: Pass) -> Iterator[None]:
        waiting, encoder = {self._sites[layer]: layer for layer in layers}, self._model.encoder

        def by_head(site: Site, given: Tensor) -> Tensor | None:
            if site not in waiting:
                return None
            outputs = given.reshape(*given.shape[:2], encoder.grid.heads, -1)
            changed = see(waiting.pop(site), outputs)
            return None if changed is None else changed.reshape(given.shape)

        one.see = by_head
        with self._watcher.during(one):
            yield
        if waiting:
            raise inseparable(encoder.name, min(waiting.values()))

    def _can_skip(self) -> bool:
        """Whether a pass can start from a remembered layer, without running those below.

        It cannot if layers hand on more than their output, as Gemma 3n's do with their keys.
        """
        model, memory = self._model, Memory()
        batch = [causal_row([(0, model.trial_ids)], to_the_end=True)]
        score = partial(model.log_probabilities, model.reads(batch), model.inputs(batch))
        skips = set(filter(None, self._skips.values()))

        def is_same_from(skipped: int, expected: np.ndarray) -> bool:
            with self._watcher.during(Pass(outputs=memory, skipped=skipped)):
                try:
                    return np.allclose(score(), expected, rtol=0, atol=1e-5)
                except Exception:  # what a layer raises for what it misses is its own affair
                    return False

        def trial() -> bool:
            with self.remembering(memory):
                expected = score()
            return all(is_same_from(skipped, expected) for skipped in skips)

        engine, layers = model.engine, (1 + len(skips)) * model.encoder.grid.layers
        with (
            engine.eval_mode() as structure,
            engine.upcasting(structure),
            self.installed(),
            quiet(),
        ):
            return engine.run([trial], layers=layers)[0]
