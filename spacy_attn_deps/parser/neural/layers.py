"""Small layers for the scorer and the tagger."""

import math

import torch
from torch import nn

IMPOSSIBLE = -1e4
_WORDS_FOR_HALF_A_SHIFT = 100


class Standardise(nn.Module):
    """Gives each input, on the last axis, a mean of 0 and a standard deviation of 1."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))

    def fit(self, samples: torch.Tensor) -> None:
        """Take the mean and the spread from (samples, size) inputs."""
        if samples.numel():
            samples = samples.to(self.mean.device)
            self.mean, self.spread = samples.mean(0), samples.std(0, correction=0) + 1e-3

    def recentre(self, samples: torch.Tensor) -> None:
        """Take out the shift by which a multilingual model sets each language apart."""
        share = len(samples) / (len(samples) + _WORDS_FOR_HALF_A_SHIFT)
        self.mean = self.mean.lerp(samples.float().mean(0).to(self.mean.device), share)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self.mean).div_(self.spread)


def dropout(values: torch.Tensor, rate: float, shared_axes: int = 0) -> torch.Tensor:
    """Drop values at random, with one mask along the `shared_axes` axes before the last."""
    shape = [*values.shape[: -1 - shared_axes], *[1] * shared_axes, values.shape[-1]]
    count, threshold = math.prod(shape), round(256 * rate)
    # Random numbers are slow on a CPU, so each one gives eight bytes.
    draws = torch.empty(count // 8 + 1, dtype=torch.int64, device=values.device)
    kept = draws.random_(-(2**63), None).view(torch.uint8)[:count].view(shape) >= threshold
    return values * kept.view(torch.uint8).to(values.dtype).mul_(256 / (256 - threshold))
