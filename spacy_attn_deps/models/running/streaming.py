"""Runs many batches through one layer before the next, for a model that is read from disk.

Each batch takes the model's own forward pass, in a greenlet that stops before every layer until
the others have come as far. So a layer is read and upcast once for all of them.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Generic, TypeVar

from greenlet import getcurrent, greenlet
from torch.nn import Module

from ...progress import Advance, Progress
from ..memory import Budget
from ..parts import layers_in
from .upcasting import Upcasting

T = TypeVar("T")

# What a waiting batch holds of each piece: the embeddings, a layer's input, and its positions.
STATES_BETWEEN_LAYERS = 3
_LEAST_BYTES, _MOST_BYTES = 2**26, 2**31  # for the states and the attention of batches that wait
_LAYERS_WORTH_A_BAR = 2**26  # bytes; a smaller model is through them in a moment


class _Batch(greenlet, Generic[T]):
    """One batch on its way through the model."""

    def __init__(self, task: Callable[[], T]) -> None:
        super().__init__()
        self._task = task

    def run(self) -> None:  # type: ignore[override]
        self.result = self._task()


class Stream:
    """Runs a model layer by layer while its weights stay in their files, and shows the progress."""

    def __init__(self, name: str, budget: Budget) -> None:
        self.name, self.budget = name, budget
        self._advance: Advance | None = None

    @contextmanager
    def reporting(self, advance: Advance) -> Iterator[None]:
        """Move the caller's progress bar with each layer, and show none of our own."""
        self._advance = advance
        try:
            yield
        finally:
            self._advance = None

    def groups(self, batches: Iterable[T], waiting_bytes: Callable[[T], int]) -> Iterator[list[T]]:
        """Group as many batches as can wait in half as much memory as the weights may take."""
        room = min(max(self.budget.limit // 2, _LEAST_BYTES), _MOST_BYTES)
        group: list[T] = []
        taken = 0
        for batch in batches:
            if group and taken + waiting_bytes(batch) > room:
                yield group
                group, taken = [], 0
            group.append(batch)
            taken += waiting_bytes(batch)
        if group:
            yield group

    def run(
        self,
        module: Module,
        upcasting: Upcasting,
        tasks: Sequence[Callable[[], T]],
        *,
        layers: int,
        work: int,
    ) -> list[T]:
        """Run the tasks in step, layer by layer, and return their results.

        layers: how many each task enters. work: their steps on the caller's progress bar.
        """
        passes = [_Batch(task) for task in tasks]
        with ExitStack() as undo:
            for layer in layers_in(module):
                hook = layer.register_forward_pre_hook(self.wait_for_other_batches, prepend=True)
                undo.enter_context(hook)
            for one in passes:
                undo.callback(one.throw)  # after an error, each takes its own hooks away
            show = undo.enter_context(self._showing(layers, work))
            entered = 0
            while waiting := [one for one in passes if not one.dead]:
                for one in waiting:
                    one.switch()
                upcasting.clear_cache()
                show(min(entered / layers, 1))
                entered += 1
            show(1)
        return [one.result for one in passes]

    def wait_for_other_batches(self, *_: object) -> None:
        """Pause this batch before a layer. A pass that `run` did not start goes straight on."""
        if isinstance(current := getcurrent(), _Batch) and current.parent is not None:
            current.parent.switch()

    @contextmanager
    def _showing(self, layers: int, work: int) -> Iterator[Callable[[float], None]]:
        with ExitStack() as stack:
            advance, total, shown = self._advance, work, 0
            if advance is None:
                is_slow = self.budget.limit >= _LAYERS_WORTH_A_BAR
                bar = Progress(is_slow and _is_free_terminal()).bar(f"{self.name}, layers", layers)
                advance, total = stack.enter_context(bar), layers

            def show(share: float) -> None:
                nonlocal shown
                advance(int(share * total) - shown)
                shown = int(share * total)

            yield show


def _is_free_terminal() -> bool:
    """Whether a bar can be shown. While another one is, rich stands in for the stream."""
    return sys.stderr is sys.__stderr__ and os.isatty(2)
