"""Features on disk, so that the transformer reads a sentence once and memory stays bounded."""

import math
import os
import tempfile
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ..about import SHARD_SENTENCES
from ..core.pooling import Units
from ..corpus.sentence import Sentence
from ..errors import AttnDepsError
from ..models.encoder import Encoder
from ..models.request import passages_of
from .features import Features, FeatureSpec, extract, word_vectors

_HALF_MAX = 65504.0


class FeatureStore:
    """A nameless temporary file of half-precision features, found by a sentence's words."""

    def __init__(self, spec: FeatureSpec) -> None:
        self.spec, self.unknown_words = spec, 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the store
        weakref.finalize(self, self._file.close)
        self._index: dict[Any, tuple[int, Units]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return FeatureStore, (self.spec,)

    def missing(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        return list({_key(s): s for s in sentences if _key(s) not in self._index}.values())

    def add(
        self,
        encoder: Encoder,
        sentences: Sequence[Sentence],
        advance: Callable[[int], None] = lambda steps: None,
    ) -> None:
        new = self.missing(sentences)
        advance(len(sentences) - len(new))
        for start in range(0, len(new), SHARD_SENTENCES):
            shard = new[start : start + SHARD_SENTENCES]
            for index, pooled in encoder.read(passages_of(shard), self.spec.request(encoder.grid)):
                self.unknown_words += pooled["mean"].unknown
                self._write(shard[index], *extract(pooled["mean"], self.spec))
                advance(1)

    def units(self, sentence: Sentence) -> Units:
        return self._index[_key(sentence)][1]

    def read(self, sentence: Sentence) -> Features:
        return Features(*self._read_parts(sentence, 0))

    def read_words(self, sentence: Sentence) -> torch.Tensor:
        """A vector for each word, without the much larger pairs."""
        return word_vectors(self.units(sentence), *self._read_parts(sentence, 1))

    def _read_parts(self, sentence: Sentence, first: int) -> list[torch.Tensor]:
        offset, units = self._index[_key(sentence)]
        pairs, words, hidden = self.spec.sizes
        shapes = [(len(units), len(units), pairs), (len(units), words), (len(units), hidden)]
        self._file.seek(offset + np.float16().nbytes * sum(map(math.prod, shapes[:first])))
        parts = [np.empty(shape, np.float16) for shape in shapes[first:]]
        for part in parts:
            self._file.readinto(part.reshape(-1).view(np.uint8).data)
        return list(map(torch.from_numpy, parts))

    def _write(self, sentence: Sentence, units: Units, features: Features) -> None:
        try:
            offset = self._file.seek(0, os.SEEK_END)
            for part in features:
                self._file.write(part.half().clamp_(-_HALF_MAX, _HALF_MAX).numpy().tobytes())
            self._file.flush()
        except OSError as error:
            raise AttnDepsError(
                f"Cannot cache features in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from error
        self._index[_key(sentence)] = offset, units


def _key(sentence: Sentence) -> Any:
    return sentence.words, sentence.spaces
