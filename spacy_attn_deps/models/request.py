"""What a caller gives to a source of attention, and what it asks of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.decoding import WordAttention
from ..core.heads import Head
from ..core.pooling import Pooling

Pooled = dict[Pooling, WordAttention]


@dataclass(frozen=True)
class Passage:
    """One sentence's text. word_spans: (words, 2) character offsets into it."""

    text: str
    word_spans: np.ndarray

    @classmethod
    def from_words(cls, words: Sequence[str], spaces: Sequence[bool]) -> "Passage":
        spaced = [word + " " * space for word, space in zip(words, spaces, strict=True)]
        starts = np.cumsum([0, *map(len, spaced[:-1])])
        ends = starts + [len(word) for word in words]
        return cls("".join(spaced[:-1]) + words[-1], np.stack([starts, ends], 1))


@dataclass(frozen=True)
class Request:
    """heads: in order of layer. average: return their mean as a single matrix.

    hidden_layers: ascending; layer k is the state after k layers, and 0 the embeddings.
    """

    heads: tuple[Head, ...]
    poolings: tuple[Pooling, ...] = ("mean",)
    average: bool = False
    hidden_layers: tuple[int, ...] = ()
    precision: str = "float32"

    def __post_init__(self) -> None:
        if not self.heads or list(self.heads) != sorted(set(self.heads)):
            raise ValueError("A request needs distinct heads, in order of layer.")

    @cached_property
    def by_layer(self) -> dict[int, list[int]]:
        layers: dict[int, list[int]] = {}
        for layer, head in self.heads:
            layers.setdefault(layer, []).append(head)
        return layers

    @property
    def depth(self) -> int:
        """How many layers must be entered."""
        return max([self.heads[-1].layer + 1, *self.hidden_layers])
