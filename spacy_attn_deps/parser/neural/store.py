"""Keeps sentences' features on disk until a batch needs them."""

from collections.abc import Callable, Sequence

import torch

from ...about import SHARD_SENTENCES
from ...core.pooling import Units
from ...core.spool import Spool
from ...corpus.sentence import Sentence
from ...models.encoder import Encoder
from .features import Features, FeatureSpec, extract, word_vectors

_STANDARDISING_SENTENCES = 200
_HALF_MAX = 65504.0

_Key = tuple[Sequence[str], Sequence[bool]]


class FeatureStore:
    """Keeps sentences' features, found by their words, so that the transformer reads each once."""

    def __init__(self, spec: FeatureSpec) -> None:
        self.spec, self.unknown_words = spec, 0
        self._spool: Spool[_Key] = Spool()

    def __reduce__(self) -> tuple[type["FeatureStore"], tuple[FeatureSpec]]:
        return FeatureStore, (self.spec,)

    def missing(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """The distinct sentences that it does not hold yet."""
        return list({_key(s): s for s in sentences if _key(s) not in self._spool}.values())

    def add(
        self,
        encoder: Encoder,
        sentences: Sequence[Sentence],
        lang: str,
        advance: Callable[[int], None] = lambda steps: None,
    ) -> None:
        """Run the transformer on the sentences that it lacks, and keep their features."""
        new = self.missing(sentences)
        advance(len(sentences) - len(new))
        for start in range(0, len(new), SHARD_SENTENCES):
            shard = new[start : start + SHARD_SENTENCES]
            passages = [self.spec.passage(s.words, s.spaces, lang) for s in shard]
            for index, pooled in encoder.read(passages, self.spec.request(encoder.grid)):
                self.unknown_words += pooled["mean"].unknown
                self._write(shard[index], *extract(pooled["mean"], self.spec))
                advance(1)

    def units(self, sentence: Sentence) -> Units:
        return self._spool.units(_key(sentence))

    def read(self, sentence: Sentence) -> Features:
        """A sentence's features, in half precision."""
        return Features(*map(torch.from_numpy, self._spool.read(_key(sentence))))

    def read_words(self, sentence: Sentence) -> torch.Tensor:
        """A sentence's (words, size) vectors, without the much larger pairs."""
        words, hidden = map(torch.from_numpy, self._spool.read(_key(sentence), [1, 2]))
        return word_vectors(self.units(sentence), words, hidden)

    def _write(self, sentence: Sentence, units: Units, features: Features) -> None:
        halves = (part.half().clamp_(-_HALF_MAX, _HALF_MAX).numpy() for part in features)
        self._spool.write(_key(sentence), units, halves)


def _key(sentence: Sentence) -> _Key:
    return sentence.words, sentence.spaces


def standardising_sample(sentences: Sequence[Sentence]) -> Sequence[Sentence]:
    """A few hundred evenly spaced sentences, from which to measure the features' scale."""
    return sentences[:: max(len(sentences) // _STANDARDISING_SENTENCES, 1)]
