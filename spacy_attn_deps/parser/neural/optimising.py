"""The training loop of both networks."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
import torch

UNKNOWN = -100  # a target that torch's losses ignore
TYPICAL_WORDS = 16  # losses are per word of a typical sentence, so that every word weighs alike
_WARM_UP_STEPS, _GRADIENT_NORM = 20, 5.0
_MOST_AVERAGINGS = 1000

Network = TypeVar("Network", bound=torch.nn.Module)


class Schedule(Protocol):
    """The hyperparameters that the training loop reads."""

    @property
    def steps(self) -> int: ...
    @property
    def batch_size(self) -> int: ...
    @property
    def learning_rate(self) -> float: ...
    @property
    def weight_decay(self) -> float: ...


@dataclass(frozen=True)
class TrainingRun:
    """The seed and the device of one network's training. advance: is told of each step."""

    seed: int = 0
    device: torch.device | None = None
    advance: Callable[[int], None] | None = None

    @contextmanager
    def seeded(self) -> Iterator[None]:
        """Draw from the seed, and leave the caller's random state as it was."""
        is_cuda = self.device is not None and self.device.type == "cuda"
        with torch.random.fork_rng(devices=[self.device] if is_cuda else []):
            torch.manual_seed(self.seed)
            yield


def interpolate(
    size: int, sizes: Sequence[int], settings: Mapping[str, Sequence[float]]
) -> dict[str, Any]:
    """Each setting's value for this much data, on a log scale."""
    values = {name: np.interp(np.log(size), np.log(sizes), row) for name, row in settings.items()}
    return {
        name: round(float(value)) if name in ("steps", "batch_size") else float(value)
        for name, value in values.items()
    }


@contextmanager
def with_gradients() -> Iterator[None]:
    """Let a network learn, even if the caller is in `torch.no_grad` or `torch.inference_mode`."""
    with torch.inference_mode(False), torch.enable_grad():
        yield


def optimise(
    network: Network,
    summed_loss: Callable[[Sequence[int]], torch.Tensor],
    lengths: Sequence[int],
    schedule: Schedule,
    run: TrainingRun,
    groups: Sequence[int] | None = None,
) -> Network:
    """Train a network, and return a moving average of its weights.

    summed_loss: of the examples with these numbers. lengths: of all examples.
    groups: of all examples, where a batch must stay within one.
    """
    average, steps = copy.deepcopy(network).eval(), schedule.steps
    parameters = list(network.parameters())
    optimizer = torch.optim.AdamW(
        parameters, betas=(0.9, 0.98), weight_decay=schedule.weight_decay, fused=True
    )
    generator = np.random.default_rng(run.seed)
    batches = _endless_batches(np.array(lengths), groups, schedule.batch_size, generator)
    interval = steps // _MOST_AVERAGINGS + 1
    for step, batch in zip(range(steps), batches, strict=False):
        pace = min((step + 1) / _WARM_UP_STEPS, 1 - 0.9 * step / steps)
        optimizer.param_groups[0]["lr"] = schedule.learning_rate * pace
        (summed_loss(batch) / (len(batch) * TYPICAL_WORDS)).backward()
        torch.nn.utils.clip_grad_norm_(parameters, _GRADIENT_NORM, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        if step % interval == 0:
            for mean, weights in zip(average.parameters(), parameters, strict=True):
                mean.data.lerp_(weights.data, min(7 * interval / steps, 1))
        if run.advance:
            run.advance(1)
    return average


def _endless_batches(
    lengths: np.ndarray, groups: Sequence[int] | None, size: int, generator: np.random.Generator
) -> Iterator[list[int]]:
    """Batches of roughly equal length, to spare padding, and different in every epoch."""
    group_of = np.zeros(len(lengths)) if groups is None else np.array(groups)
    while True:
        order = np.argsort(lengths * generator.lognormal(0, 0.15, len(lengths)))
        parts = (order[group_of[order] == group].tolist() for group in np.unique(group_of))
        batches = [part[at : at + size] for part in parts for at in range(0, len(part), size)]
        yield from (batches[number] for number in generator.permutation(len(batches)))
