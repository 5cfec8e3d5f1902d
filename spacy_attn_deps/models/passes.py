"""Watching a model's own forward pass, and starting it from a layer that an earlier one reached."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from greenlet import getcurrent
from torch import Tensor
from torch.nn import Module
from torch.utils._pytree import tree_map_only

from .borrowing import shadowed
from .memory import layers_in


class Site(NamedTuple):
    """One call of a module. step: the layers entered so far, since ALBERT's are all one module."""

    module: Module
    step: int


@dataclass
class Pass:
    """What happens in one forward pass.

    see: gets each watched module's input, and may return another.
    outputs: by step, the layers' outputs. A pass fills in those that are None.
    skipped: so many layers do not run, and give the last one's entry in `outputs`.
    """

    see: Callable[[Site, Tensor], Tensor | None] = lambda site, given: None
    outputs: dict[int, object] = field(default_factory=dict)
    skipped: int = 0
    step: int = 0


class Watcher:
    """Hooks that serve each batch's own `Pass`, and leave other threads' passes alone."""

    def __init__(self, module: Module) -> None:
        self._layers = list(dict.fromkeys(layers_in(module)))
        self._passes: dict[object, Pass] = {}

    @contextmanager
    def watching(self, modules: Iterable[Module]) -> Iterator[None]:
        with ExitStack() as undo:
            for layer in self._layers:
                undo.enter_context(shadowed(layer, "forward", partial(self._enter, layer.forward)))
            for module in dict.fromkeys(modules):
                undo.enter_context(module.register_forward_pre_hook(self._show))
            yield

    @contextmanager
    def during(self, one: Pass) -> Iterator[None]:
        """Within `watching`: the next forward pass of this batch."""
        owner = getcurrent()
        self._passes[owner] = one
        try:
            yield
        finally:
            del self._passes[owner]

    def _enter(self, forward: Callable[..., object], /, *given: object, **named: object) -> object:
        if (one := self._passes.get(getcurrent())) is None:
            return forward(*given, **named)
        one.step += 1
        if one.step <= one.skipped:
            return _copy(one.outputs[one.skipped])
        output = forward(*given, **named)
        if one.step in one.outputs and one.outputs[one.step] is None:
            one.outputs[one.step] = _copy(output)
        return output

    def _show(self, module: Module, given: tuple[object, ...]) -> tuple[object, ...] | None:
        one = self._passes.get(getcurrent())
        if one is None or not given or not isinstance(given[0], Tensor):
            return None
        changed = one.see(Site(module, one.step), given[0])
        return None if changed is None else (changed, *given[1:])


def _copy(output: object) -> object:
    """The next layer may write into its input."""
    return tree_map_only(Tensor, Tensor.clone, output)
