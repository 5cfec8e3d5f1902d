"""Adds up a sentence's windows into word-level attention, on the device that holds them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from ..core.alignment import Window
from ..core.decoding import Blocks, WordAttention
from ..core.pooling import Pooling, Projection, plan_pooling
from ..errors import ModelError
from .request import Pooled, Request


class PieceOutput(NamedTuple):
    """For one window. attention: (heads, pieces, pieces). hidden: (pieces, layers * width)."""

    attention: torch.Tensor
    hidden: torch.Tensor | None = None


def is_causal(attention: torch.Tensor) -> bool:
    """Whether no head of (heads, pieces, pieces) looks ahead."""
    return attention.shape[-1] > 1 and not bool(attention.triu(1).any())


def _matrices(part: Projection, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.from_numpy(part.rows).to(device), torch.from_numpy(part.columns).to(device)


def _add_window(weights: torch.Tensor, part: Projection, attention: torch.Tensor) -> None:
    if attention.is_cpu:
        part.add_to(weights.numpy(), attention.detach().numpy())
    else:
        rows, columns = _matrices(part, attention.device)
        pooled = rows @ (attention[:, part.pieces, part.pieces] @ columns.T)
        weights[:, part.units, part.units] += pooled


class SentenceBuilder:
    def __init__(self, windows: Sequence[Window], n_words: int, request: Request) -> None:
        self.request = request
        self.waiting = len(windows)
        self._plans = {name: plan_pooling(windows, n_words, name) for name in request.poolings}
        self._weights: dict[Pooling, torch.Tensor] = {}
        self._in_blocks = request.blocks and len(windows) > 1
        self._blocks: dict[Pooling, Blocks] = {}
        self._hidden: dict[Pooling, torch.Tensor] = {}

    def add(self, window: int, output: PieceOutput) -> None:
        attention = output.attention.float()
        if self.request.average:
            attention = attention.mean(0, keepdim=True)
        for name, (units, projections) in self._plans.items():
            part = projections[window]
            if self._in_blocks:
                self._add_block(name, len(units), part, attention)
            else:
                if name not in self._weights:
                    self._weights[name] = attention.new_zeros(len(attention), *[len(units)] * 2)
                _add_window(self._weights[name], part, attention)
            if output.hidden is not None:
                if name not in self._hidden:
                    self._hidden[name] = attention.new_zeros(len(units), output.hidden.shape[1])
                rows = torch.from_numpy(part.rows).to(attention.device)
                self._hidden[name][part.units] += rows @ output.hidden[part.pieces].float()
        self.waiting -= 1

    def _add_block(
        self, name: Pooling, size: int, part: Projection, attention: torch.Tensor
    ) -> None:
        """Only the middle of a window attends, and one head at a time needs little scratch."""
        rows, columns = _matrices(part, attention.device)
        attending = np.flatnonzero(part.rows.any(1))
        if len(attending):
            first, stop = int(attending[0]), int(attending[-1]) + 1
            block = np.empty((len(attention), stop - first, len(columns)), np.float32)
            for pooled, head in zip(block, attention, strict=True):
                pooled[:] = (rows[first:stop] @ head[part.pieces, part.pieces] @ columns.T).cpu()
            where = slice(part.units.start + first, part.units.start + stop)
            blocks = self._blocks.setdefault(name, Blocks(len(attention), size, []))
            blocks.parts.append((where, part.units, block))

    def finish(self, *, causal: bool, unknown: int = 0) -> Pooled:
        pooled = {}
        for name, (units, _) in self._plans.items():
            blocks = self._blocks.pop(name, None)
            if blocks:
                weights = np.zeros((blocks.heads, 0, 0), np.float32)
            elif name in self._weights:
                weights = self._weights.pop(name).cpu().numpy()
            else:  # no word has a piece, so there is one unit and nothing to decide
                heads = 1 if self.request.average else len(self.request.heads)
                weights = np.zeros((heads, 1, 1), np.float32)
            hidden = self._hidden.pop(name, torch.zeros(len(units), 0)).cpu().numpy()
            outside = 1 - (blocks.row_sums() if blocks else weights.sum(-1))
            if not (np.isfinite(outside).all() and np.isfinite(hidden).all()):
                raise ModelError(
                    "The model gives NaN for a sentence. Check its weights: training may have "
                    "diverged."
                )
            pooled[name] = WordAttention(units, weights, outside, hidden, causal, unknown, blocks)
        return pooled
