"""Small parts of the scorer and the tagger."""

import math

import torch
from torch import nn
from torch.nn import functional

IMPOSSIBLE = -1e4
_WORDS_FOR_HALF_A_SHIFT = 100
STRUCTURE_SIZE = 6


class Standardise(nn.Module):
    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))

    def fit(self, samples: torch.Tensor) -> None:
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


def describe_structure(arcs: torch.Tensor, root: torch.Tensor) -> torch.Tensor:
    """Turn (batch, dependent, governor) and (batch, units) chances into six figures for each pair.

    They are the chance that the governor is the dependent's child, grandparent, sibling or
    grandchild; the number of arcs that this one would cross; and the governor's chance as root.
    """
    two_up = arcs @ arcs
    parts = [arcs.mT, two_up, arcs @ arcs.mT, two_up.mT, expected_crossings(arcs).log1p()]
    return torch.stack([*parts, root[:, None].expand_as(arcs)], -1)


def expected_crossings(arcs: torch.Tensor) -> torch.Tensor:
    """For each pair, the arcs with one end strictly between its words and one strictly outside."""
    words = arcs.shape[-1]
    sums = functional.pad((arcs + arcs.mT).cumsum(1).cumsum(2), (1, 0, 1, 0))
    position = torch.arange(words, device=arcs.device)
    left, right = position[:, None].minimum(position), position[:, None].maximum(position)
    first_inside = (left + 1).minimum(right)

    def from_inside_to_before(end: torch.Tensor | int) -> torch.Tensor:
        return sums[:, right, end] - sums[:, first_inside, end]

    within = from_inside_to_before(right + 1) - from_inside_to_before(left)
    return (from_inside_to_before(words) - within).clamp_min(0)
