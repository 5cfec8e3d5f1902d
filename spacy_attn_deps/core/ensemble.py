"""One tree from several heads: a weighted sum of the fourth roots of their attention."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import AttnDepsError
from .argmax import decode_max
from .decoding import WordAttention
from .heads import Head, parse_heads
from .mst import decode_mst
from .pooling import Units
from .trees import ATTENDERS, Attender, orient


class Member(NamedTuple):
    head: Head
    attender: Attender
    weight: float

    @classmethod
    def from_json(cls, entry: object) -> "Member":
        match entry:
            case {"head": str(name), "attender": attender, "weight": float(weight) | int(weight)}:
                ((layer, head),) = parse_heads([name])
                if head is not None and attender in ATTENDERS and np.isfinite(weight):
                    return cls(Head(layer, head), attender, float(weight))
        raise AttnDepsError(
            f"An ensemble's member is {entry!r}. Give one such as "
            '{"head": "7-10", "attender": "dependent", "weight": 2.5}.'
        )

    def to_json(self) -> dict[str, object]:
        return {"head": str(self.head), "attender": self.attender, "weight": self.weight}


def features_of(attention: WordAttention) -> np.ndarray:
    """The features that an ensemble weights.

    (heads, attending unit, attended unit), in the half precision in which they wait on disk.
    A causal model's weights are not mirrored: a member's attender says which side it serves.
    """
    roots = np.sqrt(np.tril(attention.weights) if attention.causal else attention.weights)
    return np.sqrt(roots, out=roots).astype(np.float16)


@dataclass(frozen=True)
class EnsembleArcs:
    """What an ensemble makes of one sentence.

    scores: (..., dependent unit, governor unit), with each unit's score as root on the diagonal.
    """

    units: Units
    scores: np.ndarray

    @classmethod
    def of(
        cls, attention: WordAttention, heads: Sequence[Head], members: Sequence[Member]
    ) -> "EnsembleArcs":
        """The ensemble's scores for one sentence.

        heads: those whose weights `attention` holds, in its order.
        """
        rows = [heads.index(member.head) for member in members]
        return cls(attention.units, combine(features_of(attention)[rows], members))

    def chances(self) -> np.ndarray:
        """How likely each word's governors are, as (..., dependent word, governor word)."""
        odds = np.exp(self.scores - self.scores.max(-1, keepdims=True))
        return self.units.word_matrix(odds / odds.sum(-1, keepdims=True))

    def max_links(self) -> np.ndarray:
        """Each word's likeliest governor, as (..., words)."""
        return self.units.word_links(decode_max(self.scores))

    def tree(self) -> np.ndarray:
        """Each word's governor in the best tree, as (..., words)."""
        as_root = self.scores.diagonal(axis1=-2, axis2=-1)
        return self.units.word_links(decode_mst(self.scores, root_scores=as_root))


def combine(features: np.ndarray, members: Sequence[Member]) -> np.ndarray:
    """Turn the members' own features into [dependent, governor] scores, roots on the diagonal."""
    parts = zip(features.astype(np.float32), members, strict=True)
    return np.sum([member.weight * orient(part, member.attender) for part, member in parts], 0)
