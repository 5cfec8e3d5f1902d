"""Pools the attention of a sentence's windows from word pieces into words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from ...core.alignment import Window
from ...core.decoding import Blocks, WordAttention
from ...core.pooling import Pooling, Projection, plan_pooling
from ...errors import ModelError
from ..request import Pooled, Request


class PieceOutput(NamedTuple):
    """One window's attention (heads, pieces, pieces) and states (pieces, layers * width)."""

    attention: torch.Tensor
    hidden: torch.Tensor | None = None


def is_causal(attention: torch.Tensor) -> bool:
    """Whether no head of (heads, pieces, pieces) looks ahead."""
    return attention.shape[-1] > 1 and not bool(attention.triu(1).any())


def to_cpu(outputs: Sequence[PieceOutput]) -> list[PieceOutput]:
    """Bring a batch's outputs to the CPU in float32. From a GPU they come in one copy."""
    tensors = [tensor.float() for output in outputs for tensor in output if tensor is not None]
    arrived = iter(tensors if all(tensor.is_cpu for tensor in tensors) else copy_at_once(tensors))
    return [
        PieceOutput(next(arrived), None if output.hidden is None else next(arrived))
        for output in outputs
    ]


def copy_at_once(tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    joined = torch.cat([tensor.flatten() for tensor in tensors]).cpu()
    parts = joined.split([tensor.numel() for tensor in tensors])
    return [part.view(tensor.shape) for part, tensor in zip(parts, tensors, strict=True)]


class SentencePooler:
    """Pools one sentence's attention as its windows come, each in float32 on the CPU.

    special: the positions of the special tokens in a window. Those at its end are negative.
    """

    def __init__(
        self, windows: Sequence[Window], n_words: int, request: Request, special: Sequence[int] = ()
    ) -> None:
        self.request = request
        self.waiting = len(windows)
        self._plans = {name: plan_pooling(windows, n_words, name) for name in request.poolings}
        self._weights: dict[Pooling, torch.Tensor] = {}
        self._in_blocks = request.blocks and len(windows) > 1
        self._blocks: dict[Pooling, Blocks] = {}
        self._hidden: dict[Pooling, torch.Tensor] = {}
        self._special_positions = list(special)
        self._special = {
            name: np.zeros((len(request.heads), len(units), len(special)), np.float32)
            for name, (units, _) in self._plans.items()
            if request.special
        }

    def add(self, window: int, output: PieceOutput) -> None:
        attention = output.attention.detach()
        if self.request.average:
            attention = attention.mean(0, keepdim=True)
        for name, (units, projections) in self._plans.items():
            part = projections[window]
            if self._in_blocks:
                self._add_block(name, len(units), part, attention)
            else:
                if name not in self._weights:
                    self._weights[name] = attention.new_zeros(len(attention), *[len(units)] * 2)
                part.add_to(self._weights[name].numpy(), attention.numpy())
            if name in self._special:
                on_special = attention.numpy()[:, part.pieces, self._special_positions]
                self._special[name][:, part.units] += part.rows @ on_special
            if output.hidden is not None:
                if name not in self._hidden:
                    self._hidden[name] = attention.new_zeros(len(units), output.hidden.shape[1])
                rows = torch.from_numpy(part.rows)
                self._hidden[name][part.units] += rows @ output.hidden[part.pieces]
        self.waiting -= 1

    def _add_block(
        self, name: Pooling, size: int, part: Projection, attention: torch.Tensor
    ) -> None:
        """Keep the rows of the window's middle, which alone attends, one head at a time."""
        rows, columns = torch.from_numpy(part.rows), torch.from_numpy(part.columns)
        attending = np.flatnonzero(part.rows.any(1))
        if len(attending):
            first, stop = int(attending[0]), int(attending[-1]) + 1
            block = np.empty((len(attention), stop - first, len(columns)), np.float32)
            for pooled, head in zip(block, attention, strict=True):
                pooled[:] = rows[first:stop] @ head[part.pieces, part.pieces] @ columns.T
            where = slice(part.units.start + first, part.units.start + stop)
            blocks = self._blocks.setdefault(name, Blocks(len(attention), size, []))
            blocks.parts.append((where, part.units, block))

    def finish(self, *, causal: bool, unknown: int = 0, width: int = 0) -> Pooled:
        """The pooled sentence. width: that of a hidden state, for a sentence with no piece."""
        pooled, columns = {}, width * len(self.request.hidden_layers)
        for name, (units, _) in self._plans.items():
            blocks = self._blocks.pop(name, None)
            if blocks:
                weights = np.zeros((blocks.heads, 0, 0), np.float32)
            elif name in self._weights:
                weights = self._weights.pop(name).numpy()
            else:  # no word has a piece, so there is one unit and nothing to decide
                heads = 1 if self.request.average else len(self.request.heads)
                weights = np.zeros((heads, 1, 1), np.float32)
            hidden = self._hidden.pop(name, torch.zeros(len(units), columns)).numpy()
            outside = 1 - (blocks.row_sums() if blocks else weights.sum(-1))
            if not (np.isfinite(outside).all() and np.isfinite(hidden).all()):
                raise ModelError(
                    "The model gives NaN for a sentence. Check its weights: training may have "
                    "diverged."
                )
            special = self._special.pop(name, None)
            pooled[name] = WordAttention(
                units, weights, outside, hidden, causal, unknown, blocks, special
            )
        return pooled
