"""The training loop of both networks."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

import numpy as np
import torch

TYPICAL_WORDS = 16  # losses are per word of a typical sentence, so that every word weighs alike
_WARM_UP_STEPS, _GRADIENT_NORM = 20, 5.0

Network = TypeVar("Network", bound=torch.nn.Module)


class Schedule(Protocol):
    @property
    def steps(self) -> int: ...
    @property
    def batch_size(self) -> int: ...
    @property
    def learning_rate(self) -> float: ...
    @property
    def weight_decay(self) -> float: ...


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


@contextmanager
def seeded(seed: int, device: torch.device | None) -> Iterator[None]:
    with torch.random.fork_rng(devices=[device] if device and device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


def optimise(
    network: Network,
    summed_loss: Callable[[Sequence[int]], torch.Tensor],
    lengths: Sequence[int],
    schedule: Schedule,
    seed: int,
    advance: Callable[[int], None],
) -> Network:
    """Returns a moving average of the weights. summed_loss: of the examples with these numbers."""
    average, steps = copy.deepcopy(network).eval(), schedule.steps
    optimizer = torch.optim.AdamW(
        network.parameters(), betas=(0.9, 0.98), weight_decay=schedule.weight_decay, fused=True
    )
    batches = _endless_batches(np.array(lengths), schedule.batch_size, np.random.default_rng(seed))
    for step, batch in zip(range(steps), batches, strict=False):
        pace = min((step + 1) / _WARM_UP_STEPS, 1 - 0.9 * step / steps)
        optimizer.param_groups[0]["lr"] = schedule.learning_rate * pace
        (summed_loss(batch) / (len(batch) * TYPICAL_WORDS)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), _GRADIENT_NORM, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        for mean, weights in zip(average.parameters(), network.parameters(), strict=True):
            mean.data.lerp_(weights.data, min(7 / steps, 1))
        advance(1)
    return average


def _endless_batches(
    lengths: np.ndarray, size: int, generator: np.random.Generator
) -> Iterator[list[int]]:
    """Of roughly equal length, to spare padding, and different in every epoch."""
    while True:
        order = np.argsort(lengths * generator.lognormal(0, 0.15, len(lengths)))
        for start in generator.permutation(range(0, len(order), size)):
            yield order[start : start + size].tolist()
