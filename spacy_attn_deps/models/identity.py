"""Hashes of a model's weights, the same under any name or folder."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from .checkpoint import text_encoder

_STRIDE = 61  # a prime below a head's width, so that every head is sampled


class Hashes(NamedTuple):
    """fingerprint: of a sample of the weights, as version 1 stored it. weights: of them all."""

    fingerprint: str
    weights: str

    def matches(self, fingerprint: str, weights: str | None) -> bool:
        return fingerprint == self.fingerprint and weights in (None, self.weights)


class HashCache:
    """Hashes again once an optimizer, or a move to another device, has touched the weights."""

    def __init__(self) -> None:
        self._known: tuple[Any, Hashes] | None = None

    def of(self, module: Any) -> Hashes:
        stamp = [(weights.data_ptr(), weights._version) for weights in module.parameters()]
        if self._known is None or self._known[0] != stamp:
            self._known = stamp, Hashes(fingerprint(module), weights_hash(module))
        return self._known[1]


def fingerprint(module: Any, stride: int = _STRIDE) -> str:
    samples = (weights.flatten()[::stride].float().cpu() for weights in _weights(module))
    digests = sorted(hashlib.sha256(sample.numpy().tobytes()).digest() for sample in samples)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:32]


def weights_hash(module: Any) -> str:
    """Exact sums of the bits of every row and column: any weight counts, at a tenth of the time."""
    digest = hashlib.sha256()
    for weights in _weights(module):
        bits = weights.float().cpu().contiguous().view(torch.int32).numpy().view("uint32")
        table = bits.reshape(len(bits), -1) if bits.ndim else bits.reshape(1, 1)
        for axis in (0, 1):
            digest.update(table.sum(axis, dtype="uint32").tobytes())
    return digest.hexdigest()[:32]


def _weights(module: Any) -> Iterator[torch.Tensor]:
    for name, weights in text_encoder(module).named_parameters():
        if not name.startswith("pooler."):  # random where the checkpoint has none
            yield weights.detach()
