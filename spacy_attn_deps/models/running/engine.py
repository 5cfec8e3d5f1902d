"""Runs batches through a model, whole or layer by layer, and leaves the model as it was."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import TypeVar

import torch
from transformers import PreTrainedModel

from ...progress import Advance
from ..concurrency import lock_of, use_one_thread_after_fork
from ..devices import input_device
from ..memory import Budget, detach_from_files
from ..patches import (
    eager_attention,
    guarding_offload_hooks,
    has_capture_hooks,
    remove_capture_hooks,
)
from .forward import gives_weights
from .streaming import Stream
from .structure import ModelStructure, StructureCache
from .upcasting import Upcasting

T = TypeVar("T")


class InferenceEngine:
    """Runs batches through a model, in float32 unless less is asked for.

    A caller enters `eval_mode`, then `upcasting`, and then calls `run`.
    stream: how the model is run if its weights stay in their files, and otherwise None.
    """

    def __init__(self, module: PreTrainedModel, stream: Stream | None = None) -> None:
        self.module, self.stream = module, stream
        self._structures = StructureCache()
        self._upcasting: Upcasting | None = None
        use_one_thread_after_fork()

    @classmethod
    def place(
        cls, name: str, module: PreTrainedModel, budget: Budget, *, files_may_change: bool
    ) -> "InferenceEngine":
        """Bring a model that we loaded to its device if it fits, or else stream it from disk.

        files_may_change: its weights are mapped from files that others may overwrite.
        """
        if not budget.fits(module):
            return cls(module, Stream(name, budget))
        torch.nn.Module.to(module, budget.device)
        if files_may_change:
            detach_from_files(module)
        return cls(module)

    @property
    def device(self) -> torch.device:
        return self.stream.budget.device if self.stream else input_device(self.module)

    def structure(self) -> ModelStructure:
        with lock_of(self.module):
            return self._structures.of(self.module)

    @contextmanager
    def eval_mode(self) -> Iterator[ModelStructure]:
        """Lock the model for this thread, in eval mode and with attention that can be read.

        Another thread, another pipe or its owner's training may use the model too. So all of this
        is undone afterwards, also after an error.
        """
        with lock_of(self.module), ExitStack() as undo, torch.no_grad():
            structure = self.structure()
            for part in structure.training:
                undo.callback(setattr, part, "training", True)
                part.training = False
            if not gives_weights(self.module.config._attn_implementation):
                undo.enter_context(eager_attention(self.module, structure.parts))
            if not _is_capturing(structure):
                undo.callback(_stop_capturing, structure)
            for kind in ("cpu", "cuda", "mps"):
                if torch.is_autocast_enabled(kind):
                    undo.enter_context(torch.autocast(kind, enabled=False))
            yield structure

    @contextmanager
    def upcasting(self, structure: ModelStructure, *, bfloat16: bool = False) -> Iterator[None]:
        """Make the model compute in float32, or multiply in bfloat16. Use it within `eval_mode`.

        A quantised model computes as it does for its owner.
        """
        self._upcasting = None
        if (self.stream or bfloat16 or structure.has_other_floats) and not structure.quantisation:
            head = self.module.get_output_embeddings()
            self._upcasting = Upcasting(
                structure.buffers,
                device=self.stream.budget.device if self.stream else None,
                room=self.stream.budget.limit if self.stream else 0,
                bfloat16=bfloat16,
                head=getattr(head, "weight", None),
            )
        parts = structure.dispatched
        with ExitStack() as stack:
            stack.callback(setattr, self, "_upcasting", None)
            if mode := self._upcasting:
                if parts:
                    stack.enter_context(
                        guarding_offload_hooks(parts, mode.paused, mode.add_buffers)
                    )
                stack.enter_context(mode)
            elif parts:
                stack.enter_context(guarding_offload_hooks(parts))
            yield

    def groups(self, batches: Iterable[T], waiting_bytes: Callable[[T], int]) -> Iterator[list[T]]:
        """The batches that `run` should get together: one at a time, unless it is streamed."""
        if self.stream:
            return self.stream.groups(batches, waiting_bytes)
        return ([batch] for batch in batches)

    def run(self, tasks: Sequence[Callable[[], T]], *, layers: int, work: int = 0) -> list[T]:
        """Run each batch's pass and return the results. Use it within `upcasting`.

        layers: how many each pass enters. work: their steps on the caller's progress bar.
        """
        if self.stream and self._upcasting:
            return self.stream.run(self.module, self._upcasting, tasks, layers=layers, work=work)
        return [task() for task in tasks]

    def before_layer(self) -> None:
        """Mark the start of a layer, in a pass that does not call the model's own layers."""
        if self.stream:
            self.stream.wait_for_other_batches()

    @contextmanager
    def reporting(self, advance: Advance) -> Iterator[Advance]:
        """Yield the function by which the caller should move its progress bar.

        A streamed model moves the bar itself, layer by layer, so that function then does nothing.
        """
        with self.stream.reporting(advance) if self.stream else nullcontext():
            yield (lambda steps: None) if self.stream else advance


def _is_capturing(structure: ModelStructure) -> bool:
    return any(map(has_capture_hooks, structure.models))


def _stop_capturing(structure: ModelStructure) -> None:
    if _is_capturing(structure):
        remove_capture_hooks(structure.module)
