"""The arguments of a read of attention: the passages, and the heads and states that are wanted."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..about import PRECISIONS
from ..core.decoding import WordAttention
from ..core.heads import Head
from ..core.pooling import Pooling
from ..corpus.sentence import Sentence
from ..errors import check_choice

Pooled = dict[Pooling, WordAttention]


@dataclass(frozen=True)
class Passage:
    """One sentence's text. word_spans: (words, 2) character offsets into it."""

    text: str
    word_spans: np.ndarray

    @classmethod
    def from_words(cls, words: Sequence[str], spaces: Sequence[bool]) -> "Passage":
        """Join words into a passage, in composed Unicode and with single spaces."""
        words = [unicodedata.normalize("NFC", word) for word in words]
        spaced = [word + " " * space for word, space in zip(words, spaces, strict=True)]
        starts = np.cumsum([0, *map(len, spaced[:-1])])
        ends = starts + [len(word) for word in words]
        return cls("".join(spaced[:-1]) + words[-1], np.stack([starts, ends], 1))

    def parted(self, after: Collection[int]) -> "Passage":
        """The same passage with a space after each of these words too."""
        starts, ends = self.word_spans.T
        gaps = [*(starts[1:] > ends[:-1]), False]
        words = [self.text[start:end] for start, end in self.word_spans]
        return self.from_words(words, [bool(gap) or i in after for i, gap in enumerate(gaps)])


def passages_of(sentences: Sequence[Sentence]) -> list[Passage]:
    return [Passage.from_words(sentence.words, sentence.spaces) for sentence in sentences]


@dataclass(frozen=True)
class Request:
    """Which attention and hidden states a caller wants from a model, and in what form.

    heads: in order of layer. average: return their mean as a single matrix.
    hidden_layers: ascending; layer k is the state after k layers, and 0 the embeddings.
    precision: the one that is asked for. A source that cannot gain from int8 uses float32.
    blocks: give a sentence that needs several windows as Blocks, which take far less memory.
    own_pieces: cut the text so that no two words share a word piece.
    special: also give each word's weight on each special token.
    """

    heads: tuple[Head, ...]
    poolings: tuple[Pooling, ...] = ("mean",)
    average: bool = False
    hidden_layers: tuple[int, ...] = ()
    precision: str = "float32"
    blocks: bool = False
    own_pieces: bool = False
    special: bool = False

    def __post_init__(self) -> None:
        check_choice("precision", self.precision, PRECISIONS)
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
