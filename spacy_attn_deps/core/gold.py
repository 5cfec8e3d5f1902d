"""A treebank's gold arcs as flat arrays, with one entry for each word."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .bootstrap import FREQUENT
from .trees import UNANNOTATED

LENGTH_BINS = {"1": (1, 1), "2": (2, 2), "3-4": (3, 4), "5-9": (5, 9), "10+": (10, np.inf)}


def is_punct(relation: str) -> bool:
    return relation.lower().partition(":")[0] == "punct"


@dataclass(frozen=True)
class Gold:
    """The gold trees of many sentences, as flat arrays.

    lengths: (sentences,). governors, relations: (words,), with positions in the sentence.
    punctuation: (words,), for a scheme that has no `punct` relation to tell it by.
    """

    lengths: np.ndarray
    governors: np.ndarray
    relations: np.ndarray
    punctuation: np.ndarray | None = None

    def __post_init__(self) -> None:
        if not self.lengths.sum() == len(self.governors) == len(self.relations):
            raise ValueError("Gold arrays need one governor and one relation for each word.")

    @classmethod
    def join(cls, governors: Sequence[np.ndarray], relations: Sequence[Sequence[str]]) -> "Gold":
        return cls(
            np.array([len(tree) for tree in governors]),
            np.concatenate(governors),
            np.array([relation for labels in relations for relation in labels]),
        )

    @cached_property
    def sentence(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def position(self) -> np.ndarray:
        return np.arange(len(self.governors)) - self.starts[self.sentence]

    @cached_property
    def offsets(self) -> np.ndarray:
        """Each governor's position minus its dependent's. It means nothing outside `arcs`."""
        return self.governors - self.position

    @cached_property
    def annotated(self) -> np.ndarray:
        """The words that count for UAS."""
        return np.flatnonzero(self.governors != UNANNOTATED)

    @cached_property
    def arcs(self) -> np.ndarray:
        """The words that count for UUAS: annotated, and not a root."""
        return np.flatnonzero(self.governors >= 0)

    @cached_property
    def arcs_without_punctuation(self) -> np.ndarray:
        marks = self.punctuation
        if marks is None:
            marks = np.isin(self.relations, list(filter(is_punct, set(self.relations.tolist()))))
        return self.arcs[~marks[self.arcs]]

    @cached_property
    def by_relation(self) -> dict[str, np.ndarray]:
        """The arcs of each relation, the most frequent relation first."""
        labels = self.relations[self.arcs]
        groups = {str(label): self.arcs[labels == label] for label in np.unique(labels)}
        return dict(sorted(groups.items(), key=lambda group: -len(group[1])))

    @cached_property
    def by_frequent_relation(self) -> dict[str, np.ndarray]:
        """As `by_relation`, for the relations with enough arcs to be singled out."""
        return {r: arcs for r, arcs in self.by_relation.items() if len(arcs) >= FREQUENT}

    @cached_property
    def by_length(self) -> dict[str, np.ndarray]:
        length = np.abs(self.offsets[self.arcs])
        groups = {
            name: self.arcs[(low <= length) & (length <= high)]
            for name, (low, high) in LENGTH_BINS.items()
        }
        return {name: arcs for name, arcs in groups.items() if len(arcs)}

    def words_of(self, sentence: int) -> slice:
        return slice(self.starts[sentence], self.starts[sentence] + self.lengths[sentence])

    def match(self, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `match_arcs`, for the (words, ...) links of all sentences."""
        column = (slice(None), *[None] * (links.ndim - 1))
        back = links[self.starts[self.sentence] + self.governors.clip(0)]
        is_arc = self.governors >= 0
        return links == self.governors[column], (back == self.position[column]) & is_arc[column]

    def per_sentence(self, words: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """Sum (len(words), ...) counts, or ones, into (sentences, ...). `words` ascends."""
        if values is None:
            values = np.ones(len(words), bool)
        sums = np.zeros((len(self.lengths), *values.shape[1:]), np.int32)
        sentences, firsts = np.unique(self.sentence[words], return_index=True)
        for sentence, part in zip(sentences, np.split(values, firsts[1:]), strict=False):
            sums[sentence] = part.sum(0, dtype=np.int32)
        return sums
