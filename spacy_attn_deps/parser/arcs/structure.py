"""Features of a soft tree, which the scorer's second pass reads."""

import torch
from torch.nn import functional

STRUCTURE_SIZE = 6


def describe_structure(arcs: torch.Tensor, root: torch.Tensor) -> torch.Tensor:
    """Describe each pair's place in a soft tree, as (batch, dependent, governor, 6) figures.

    arcs, root: (batch, dependent, governor) and (batch, units) probabilities. The figures are
    the chance that the governor is the dependent's child, grandparent, sibling or
    grandchild; the number of arcs that this one would cross; and the governor's chance as root.
    """
    two_up = arcs @ arcs
    parts = [arcs.mT, two_up, arcs @ arcs.mT, two_up.mT, expected_crossings(arcs).log1p()]
    return torch.stack([*parts, root[:, None].expand_as(arcs)], -1)


def expected_crossings(arcs: torch.Tensor) -> torch.Tensor:
    """The (batch, dependent, governor) expected number of arcs that each one would cross."""
    words = arcs.shape[-1]
    sums = functional.pad((arcs + arcs.mT).cumsum(1).cumsum(2), (1, 0, 1, 0))
    position = torch.arange(words, device=arcs.device)
    left, right = position[:, None].minimum(position), position[:, None].maximum(position)
    first_inside = (left + 1).minimum(right)

    def from_inside_to_before(end: torch.Tensor | int) -> torch.Tensor:
        return sums[:, right, end] - sums[:, first_inside, end]

    within = from_inside_to_before(right + 1) - from_inside_to_before(left)
    return (from_inside_to_before(words) - within).clamp_min(0)
