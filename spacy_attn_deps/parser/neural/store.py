"""Training examples, whose features wait on disk until a batch needs them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from ...about import SHARD_SENTENCES
from ...core.pooling import Units
from ...core.spool import Spool
from ...core.trees import ROOT
from ...corpus.sentence import Sentence
from ...errors import DataError
from ...models.encoder import Encoder
from ...models.request import passages_of
from ..evaluation.attachment import base_relation
from .features import Features, FeatureSpec, extract, pad, word_vectors

UNKNOWN = -100  # torch's losses ignore it
_LONGEST = 128  # a longer sentence is learned in parts, since memory grows with the square
_NOT_LABELS = ("_", "root")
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
        return list({_key(s): s for s in sentences if _key(s) not in self._spool}.values())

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
        return self._spool.units(_key(sentence))

    def read(self, sentence: Sentence) -> Features:
        return Features(*map(torch.from_numpy, self._spool.read(_key(sentence))))

    def read_words(self, sentence: Sentence) -> torch.Tensor:
        """A vector for each word, without the much larger pairs."""
        words, hidden = map(torch.from_numpy, self._spool.read(_key(sentence), skip=1))
        return word_vectors(self.units(sentence), words, hidden)

    def _write(self, sentence: Sentence, units: Units, features: Features) -> None:
        halves = (part.half().clamp_(-_HALF_MAX, _HALF_MAX).numpy() for part in features)
        self._spool.write(_key(sentence), units, halves)


def _key(sentence: Sentence) -> _Key:
    return sentence.words, sentence.spaces


@dataclass(frozen=True)
class ArcExample:
    """Some units of a sentence. governors, labels: (units,). A root is its own governor."""

    sentence: Sentence
    units: slice
    governors: np.ndarray
    labels: np.ndarray


class Batch(NamedTuple):
    features: Features
    mask: torch.Tensor
    governors: torch.Tensor
    labels: torch.Tensor


def find_labels(sentences: Sequence[Sentence]) -> list[str]:
    """The relations of the annotated arcs, or `dep` where none has one."""
    found = {s.relations[word] for s in sentences for word in np.flatnonzero(s.governors >= 0)}
    return sorted(found.difference(_NOT_LABELS)) or ["dep"]


def without_subtypes(sentence: Sentence) -> Sentence:
    return replace(sentence, relations=tuple(map(base_relation, sentence.relations)))


def make_examples(
    store: FeatureStore, sentences: Sequence[Sentence], labels: Sequence[str]
) -> list[ArcExample]:
    numbers = {label.casefold(): number for number, label in enumerate(labels)}
    numbers.update(dict.fromkeys(_NOT_LABELS, UNKNOWN))
    examples = []
    for sentence in sentences:
        units = store.units(sentence)
        for start in range(0, len(units), _LONGEST):
            part = slice(start, start + _LONGEST)
            words = units.first[part].tolist()
            position = {word: index for index, word in enumerate(words)}
            governors, relations = np.full((2, len(words)), UNKNOWN)
            for index, word in enumerate(words):
                governor, relation = int(sentence.governors[word]), sentence.relations[word]
                governors[index] = index if governor == ROOT else position.get(governor, UNKNOWN)
                if governor in position and relation.casefold() not in numbers:
                    raise DataError(
                        f"{sentence.origin}: the parser has no relation {relation!r}. "
                        "Initialize it with examples that have all the relations."
                    )
                relations[index] = numbers[relation.casefold()] if governor in position else UNKNOWN
            if (governors != UNKNOWN).any():
                examples.append(ArcExample(sentence, part, governors, relations))
    return examples


def load_batch(store: FeatureStore, examples: Sequence[ArcExample], device: torch.device) -> Batch:
    features, mask = pad([store.read(e.sentence).crop(e.units) for e in examples], device)
    governors, labels = (
        pad_sequence([torch.from_numpy(row) for row in rows], True, UNKNOWN).to(device)
        for rows in ([e.governors for e in examples], [e.labels for e in examples])
    )
    return Batch(features, mask, governors, labels)


def standardising_sample(sentences: Sequence[Sentence]) -> Sequence[Sentence]:
    return sentences[:: max(len(sentences) // _STANDARDISING_SENTENCES, 1)]
