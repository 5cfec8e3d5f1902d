"""The scorer's training examples: gold governors and labels, as numbers, and in batches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from ...core.trees import ROOT
from ...corpus.sentence import Sentence
from ...errors import DataError
from ..neural.features import Features, pad
from ..neural.optimising import UNKNOWN
from ..neural.store import FeatureStore
from ..rules import base_relation

_LONGEST = 128  # a longer sentence is learned in parts, since memory grows with the square
_NOT_LABELS = ("_", "root")


@dataclass(frozen=True)
class ArcExample:
    """A sentence, or a part of a long one, with its gold arcs.

    governors, labels: (units,) numbers, or UNKNOWN. A root is its own governor.
    """

    sentence: Sentence
    units: slice
    governors: np.ndarray
    labels: np.ndarray


class Batch(NamedTuple):
    """Padded examples. mask, governors, labels: (batch, units)."""

    features: Features
    mask: torch.Tensor
    governors: torch.Tensor
    labels: torch.Tensor


def count_arcs(sentences: Sequence[Sentence]) -> int:
    """The number of annotated arcs, not counting roots."""
    return sum(int((sentence.governors >= 0).sum()) for sentence in sentences)


def find_labels(sentences: Sequence[Sentence]) -> list[str]:
    """The relations of the annotated arcs, or `dep` where none has one."""
    found = {s.relations[word] for s in sentences for word in np.flatnonzero(s.governors >= 0)}
    return sorted(found.difference(_NOT_LABELS)) or ["dep"]


def without_subtypes(sentence: Sentence) -> Sentence:
    """The sentence with `nsubj` for `nsubj:pass`, and so on."""
    return replace(sentence, relations=tuple(map(base_relation, sentence.relations)))


def make_examples(
    store: FeatureStore, sentences: Sequence[Sentence], labels: Sequence[str]
) -> list[ArcExample]:
    """Number the gold arcs of sentences that the store holds, by the scorer's `labels`."""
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
    """Read the examples' features from the store, and pad them into a batch."""
    features, mask = pad([store.read(e.sentence).crop(e.units) for e in examples], device)
    governors, labels = (
        pad_sequence([torch.from_numpy(row) for row in rows], True, UNKNOWN).to(device)
        for rows in ([e.governors for e in examples], [e.labels for e in examples])
    )
    return Batch(features, mask, governors, labels)
