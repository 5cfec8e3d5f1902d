"""Hashes that identify a model's weights under any name or folder, and in any type of float."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np
import torch
from torch.nn import Module
from transformers import PreTrainedModel

from .devices import real_weights
from .parts import text_encoder
from .running.structure import ModelStructure

_STRIDE = 61  # a prime below a head's width, so that every head is sampled
_VALUES_AT_ONCE = 2**20  # so that no whole matrix is upcast


class Hashes(NamedTuple):
    """A model's identity, as a run or a parser stores it.

    fingerprint: of a sample of the weights, as version 1 stored it. weights: of them all.
    """

    fingerprint: str
    weights: str

    def matches(self, fingerprint: str, weights: str | None) -> bool:
        return fingerprint == self.fingerprint and weights in (None, self.weights)


class HashCache:
    """Keeps a model's hashes until an optimizer, or a move to another device, changes a weight."""

    def __init__(self) -> None:
        self._known: tuple[object, Hashes] | None = None

    def of(self, structure: ModelStructure) -> Hashes:
        versions, module = structure.weight_versions(), structure.module
        if self._known is None or self._known[0] != versions:
            self._known = versions, Hashes(fingerprint(module), weights_hash(module))
        return self._known[1]


def fingerprint(module: Module, stride: int = _STRIDE) -> str:
    """A hash of every so many values of each weight."""
    digests = []
    for weights in _weights(module):
        digest = hashlib.sha256()
        for part in weights.flatten()[::stride].split(_VALUES_AT_ONCE):
            digest.update(part.float().cpu().numpy().tobytes())
        digests.append(digest.digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:32]


def weights_hash(module: Module) -> str:
    """A hash of all the weights, in a tenth of the time that hashing every byte would take.

    It hashes exact sums of the bits of every row and column, so any one weight counts.
    """
    digest = hashlib.sha256()
    for weights in _weights(module):
        table = weights.reshape(len(weights), -1) if weights.ndim else weights.reshape(1, 1)
        columns, rows = np.zeros(table.shape[1], np.uint32), []
        for part in table.split(max(_VALUES_AT_ONCE // table.shape[1], 1)):
            bits = part.float().cpu().contiguous().view(torch.int32).numpy().view("uint32")
            columns += bits.sum(0, dtype="uint32")
            rows.append(bits.sum(1, dtype="uint32"))
        digest.update(columns.tobytes())
        digest.update(np.concatenate(rows).tobytes())
    return digest.hexdigest()[:32]


def _weights(module: Module) -> Iterator[torch.Tensor]:
    for name, _, values in real_weights(text_encoder(cast(PreTrainedModel, module))):
        if not name.startswith("pooler."):  # random where the checkpoint has none
            yield values
