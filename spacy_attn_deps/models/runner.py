"""A model with the way that it is run: whole or from disk, widened or as it is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import TypeVar

import torch
from transformers import PreTrainedModel

from ..progress import Advance
from .borrowing import borrowed, lock_of, minding_offload
from .devices import input_device, use_one_thread_after_fork
from .memory import Budget, detach_from_files
from .streaming import Stream
from .survey import Survey, Surveyor
from .widening import Widening

T = TypeVar("T")


class Runner:
    """Runs batches through a model, in float32 unless less is asked for.

    stream: how it is run if its weights stay in their files, and otherwise None.
    """

    def __init__(self, module: PreTrainedModel, stream: Stream | None = None) -> None:
        self.module, self.stream = module, stream
        self._surveyor = Surveyor()
        self._widening: Widening | None = None
        use_one_thread_after_fork()

    @classmethod
    def placing(
        cls, name: str, module: PreTrainedModel, budget: Budget, *, from_checkpoint: bool
    ) -> "Runner":
        """For a model of our own: bring it whole to its device if it fits, or else stream it.

        from_checkpoint: its weights are mapped from files that others may overwrite.
        """
        if not budget.holds(module):
            return cls(module, Stream(name, budget))
        torch.nn.Module.to(module, budget.device)
        if from_checkpoint:
            detach_from_files(module)
        return cls(module)

    @property
    def device(self) -> torch.device:
        return self.stream.budget.device if self.stream else input_device(self.module)

    def survey(self) -> Survey:
        with lock_of(self.module):
            return self._surveyor.of(self.module)

    @contextmanager
    def borrowed(self) -> Iterator[Survey]:
        """The model for this thread alone, in evaluation mode and with readable attention."""
        with lock_of(self.module), borrowed(survey := self.survey()):
            yield survey

    @contextmanager
    def computing(self, survey: Survey, *, bfloat16: bool = False) -> Iterator[None]:
        """Within `borrowed`: the model computes in float32, or multiplies in bfloat16.

        A quantised model computes as it does for its owner.
        """
        self._widening = None
        if (self.stream or bfloat16 or survey.has_other_floats) and not survey.quantisation:
            head = self.module.get_output_embeddings()
            self._widening = Widening(
                survey.buffers,
                device=self.stream.budget.device if self.stream else None,
                room=self.stream.budget.limit if self.stream else 0,
                bfloat16=bfloat16,
                head=getattr(head, "weight", None),
            )
        with ExitStack() as stack:
            stack.callback(setattr, self, "_widening", None)
            if survey.dispatched:
                stack.enter_context(minding_offload(survey, self._widening))
            if self._widening:
                stack.enter_context(self._widening)
            yield

    def groups(self, batches: Iterable[T], waiting_bytes: Callable[[T], int]) -> Iterator[list[T]]:
        """The batches that `run` should get together: one at a time, unless it is streamed."""
        if self.stream:
            return self.stream.groups(batches, waiting_bytes)
        return ([batch] for batch in batches)

    def run(self, tasks: Sequence[Callable[[], T]], *, layers: int, work: int = 0) -> list[T]:
        """Within `computing`: the result of each batch's pass through so many layers."""
        if self.stream and self._widening:
            return self.stream.run(self.module, self._widening, tasks, layers=layers, work=work)
        return [task() for task in tasks]

    @contextmanager
    def reporting(self, advance: Advance) -> Iterator[Advance]:
        """Gives the caller's own way to move its bar, which a streamed model moves by itself."""
        with self.stream.reporting(advance) if self.stream else nullcontext():
            yield (lambda steps: None) if self.stream else advance
