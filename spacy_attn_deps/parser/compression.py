"""Stores a language's weights in few bytes, by how they differ from those that all share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

Tensors = Mapping[str, torch.Tensor]

# Rounding to fewer steps than a byte holds lets the wheel's zip compress them.
_STEPS, _FACTOR_STEPS = 63, 15
_RANK, _SMALLEST_FACTORED = 40, 128
_FACTORS = ("left", "right")


class Compressed(NamedTuple):
    """Tensors whose tables are in bytes.

    scales: what each such table must be multiplied by.
    shares: for each large table, how much of the shared one it holds. The rest is the product of
        the tables `NAME.left` and `NAME.right`.
    """

    tensors: dict[str, torch.Tensor]
    scales: dict[str, float]
    shares: dict[str, float]


def compress(own: Tensors, shared: Tensors) -> Compressed:
    """Round each table, and keep of a large one only its main differences from the shared one."""
    found = Compressed({}, {}, {})

    def add_rounded(name: str, table: torch.Tensor, steps: int) -> None:
        found.scales[name] = float(table.abs().max()) / steps or 1.0
        found.tensors[name] = (table / found.scales[name]).round().to(torch.int8).contiguous()

    for name, tensor in own.items():
        if not (tensor.is_floating_point() and tensor.ndim == 2) or name.startswith("segmenter/"):
            found.tensors[name] = tensor
        elif _can_factor(tensor, shared.get(name)):
            table, common = tensor.float(), shared[name].float()
            found.shares[name] = float((table * common).sum() / common.square().sum())
            factors = _low_rank(table - found.shares[name] * common)
            for side, factor in zip(_FACTORS, factors, strict=True):
                add_rounded(f"{name}.{side}", factor, _FACTOR_STEPS)
        else:
            add_rounded(name, tensor.float(), _STEPS)
    return found


def decompress(own: Tensors, record: Mapping[str, Any], shared: Tensors) -> dict[str, torch.Tensor]:
    """The inverse of `compress`. record: holds the scales and, from version 5, the shares."""
    tensors = {**own, **{name: own[name].float() * n for name, n in record["scales"].items()}}
    for name, share in record.get("shares", {}).items():
        left, right = (tensors.pop(f"{name}.{side}") for side in _FACTORS)
        tensors[name] = share * shared[name].float() + left @ right
    return tensors


def _can_factor(table: torch.Tensor, shared: torch.Tensor | None) -> bool:
    is_alike = shared is not None and shared.shape == table.shape
    return is_alike and min(table.shape) >= _SMALLEST_FACTORED


def _low_rank(table: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The (rows, rank) and (rank, columns) factors whose product is nearest to the table."""
    squares, directions = torch.linalg.eigh(table @ table.T)
    main, sizes = directions[:, -_RANK:], squares[-_RANK:].clamp_min(1e-12) ** 0.25
    return main * sizes, (main / sizes).T @ table
