"""Hooks that read or change one forward pass, and leave other threads and batches alone."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch import Tensor
from torch.nn import Module
from torch.utils._pytree import tree_map_only
from torch.utils.hooks import RemovableHandle

from ..parts import layers_in
from ..patches import wrapping_forward

Hook = Callable[..., Any]

# Each thread has a context of its own, and so has each batch of a streamed model.
_own_hooks: ContextVar[tuple[Hook, ...]] = ContextVar("own_hooks", default=())


@contextmanager
def local_hook(register: Callable[[Hook], RemovableHandle], hook: Hook) -> Iterator[None]:
    """Hook a module for the caller's own passes, and not for those of other threads or batches.

    register: the module's `register_forward_hook` or `register_forward_pre_hook`.
    """

    def guarded(*arguments: object) -> Any:
        return hook(*arguments) if hook in _own_hooks.get() else None

    token = _own_hooks.set((*_own_hooks.get(), hook))
    try:
        with register(guarded):
            yield
    finally:
        _own_hooks.reset(token)


class Site(NamedTuple):
    """One call of a module. step: the layers entered so far, since ALBERT's are all one module."""

    module: Module
    step: int


@dataclass
class Pass:
    """What to read, change and skip in one forward pass.

    see: gets each watched module's input, and may return another.
    outputs: by step, the layers' outputs. A pass fills in those that are None.
    skipped: so many layers do not run, and give the last one's entry in `outputs`.
    """

    see: Callable[[Site, Tensor], Tensor | None] = lambda site, given: None
    outputs: dict[int, object] = field(default_factory=dict)
    skipped: int = 0
    step: int = 0


class LayerHooks:
    """Hooks that carry out each batch's own `Pass`, and leave other threads' passes alone."""

    def __init__(self, module: Module) -> None:
        self._layers = list(dict.fromkeys(layers_in(module)))
        self._current: ContextVar[Pass | None] = ContextVar("pass", default=None)

    @contextmanager
    def watching(self, modules: Iterable[Module]) -> Iterator[None]:
        """Install the hooks, on every layer and on the modules whose inputs are to be seen."""
        with ExitStack() as undo:
            for layer in self._layers:
                undo.enter_context(wrapping_forward(layer, self._enter))
            for module in dict.fromkeys(modules):
                undo.enter_context(module.register_forward_pre_hook(self._show))
            yield

    @contextmanager
    def during(self, one: Pass) -> Iterator[None]:
        """Apply a `Pass` to this batch's next forward pass. Use it within `watching`."""
        token = self._current.set(one)
        try:
            yield
        finally:
            self._current.reset(token)

    def _enter(self, forward: Callable[..., object], /, *given: object, **named: object) -> object:
        if (one := self._current.get()) is None:
            return forward(*given, **named)
        one.step += 1
        if one.step <= one.skipped:
            return _copy(one.outputs[one.skipped])
        output = forward(*given, **named)
        if one.step in one.outputs and one.outputs[one.step] is None:
            one.outputs[one.step] = _copy(output)
        return output

    def _show(self, module: Module, given: tuple[object, ...]) -> tuple[object, ...] | None:
        one = self._current.get()
        if one is None or not given or not isinstance(given[0], Tensor):
            return None
        changed = one.see(Site(module, one.step), given[0])
        return None if changed is None else (changed, *given[1:])


def _copy(output: object) -> object:
    """Clone a layer's output, since the next layer may write into its input."""
    return tree_map_only(Tensor, Tensor.clone, output)
