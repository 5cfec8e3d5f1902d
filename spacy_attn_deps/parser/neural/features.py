"""The networks' input: a sentence's attention weights and hidden states.

A unit is a word, with any words after it that have no word piece.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch

from ...about import FEATURE_SETS
from ...core.decoding import Blocks, WordAttention
from ...core.heads import Grid
from ...core.pooling import Units
from ...errors import ModelError, check_choice
from ...models.concurrency import lock_of
from ...models.encoder import Encoder
from ...models.identity import Hashes
from ...models.request import Passage, Request
from .passages import folded_passage

_ROWS_AT_ONCE = 16


@dataclass(frozen=True)
class LongPairs:
    """Stands for the (1, units, units, heads) pairs of a long sentence, a few rows at a time."""

    blocks: Blocks
    causal: bool
    device: torch.device | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, self.blocks.size, self.blocks.size, self.blocks.heads

    def weights(self, rows: slice, *, transposed: bool = False) -> torch.Tensor:
        """The (heads, rows, units) attention weights of some rows."""
        if self.causal:
            return torch.from_numpy(self.blocks.mirrored_rows(rows))
        return torch.from_numpy(self.blocks.rows(rows, transposed=transposed))

    def __getitem__(self, index: tuple[slice, ...]) -> torch.Tensor:
        """`[:, rows]` or `[:, :, columns]`."""
        by_column = len(index) == 3
        roots = self.weights(index[-1], transposed=by_column).sqrt_()
        return roots.permute((2, 1, 0) if by_column else (1, 2, 0))[None].to(self.device)


class Features(NamedTuple):
    """The networks' input, for one sentence or with a leading axis for a padded batch.

    Weights are square roots.
    pairs: (attending unit, attended unit, heads), or LongPairs, which is indexed alike.
    words: (units, 3 * heads): weight on the word itself, outside the sentence, and received.
    hidden: (units, layers * width).
    """

    pairs: torch.Tensor | Any
    words: torch.Tensor
    hidden: torch.Tensor

    def crop(self, units: slice) -> "Features":
        """The features of some of the units."""
        return Features(self.pairs[units, units], self.words[units], self.hidden[units])


@dataclass(frozen=True)
class FeatureSpec:
    """Says which transformer a parser's features come from, and which parts of its output.

    weights_hash: of all its weights; version 1 has only the fingerprint of a sample.
    attention: false for the control that sees hidden states alone.
    start_token: what the model read before each sentence, which is empty unless it is causal.
        It is None for a parser that was fitted before version 4.
    own_pieces: the model read folded text, in which no two words share a word piece. It is false
        for a parser that was fitted before version 5.
    """

    model: str
    fingerprint: str
    layers: int
    heads: int
    width: int
    hidden_layers: Sequence[int]
    weights_hash: str | None = None
    attention: bool = True
    start_token: str | None = None
    own_pieces: bool = False

    @classmethod
    def of(cls, encoder: Encoder, features: str) -> "FeatureSpec":
        """The spec for an encoder. features: one of FEATURE_SETS."""
        check_choice("features", features, FEATURE_SETS)
        depth = encoder.grid.layers
        hidden = sorted({round(depth / 3), round(2 * depth / 3)}) if features == "all" else []
        return cls(
            encoder.name,
            encoder.hashes.fingerprint,
            *encoder.grid.shape,
            encoder.width,
            hidden,
            encoder.hashes.weights,
            start_token=encoder.start_token or "",
            own_pieces=True,
        )

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The last axis of each part of Features."""
        heads = self.layers * self.heads
        return heads, 3 * heads, self.width * len(self.hidden_layers)

    def request(self, grid: Grid, *, blocks: bool = False, precision: str = "float32") -> Request:
        """What to ask of the encoder, to get these features."""
        return Request(
            grid.all(),
            hidden_layers=tuple(self.hidden_layers),
            precision=precision,
            blocks=blocks,
            own_pieces=self.own_pieces,
        )

    def passage(self, words: Sequence[str], spaces: Sequence[bool], lang: str) -> Passage:
        """The text that the encoder must read for these words."""
        if self.own_pieces:
            return folded_passage(words, spaces, lang)
        return Passage.from_words(words, spaces)


def extract(attention: WordAttention, spec: FeatureSpec) -> tuple[Units, Features]:
    """Turn a sentence's attention into its features. This overwrites the weights."""
    pairs: Any
    if attention.blocks:
        pairs = LongPairs(attention.blocks, attention.causal)
        own, received = torch.zeros(2, *attention.outside.shape)
        for start in range(0, attention.blocks.size, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            weights = pairs.weights(rows)
            own[:, rows] = weights.diagonal(start, 1, 2)
            received += weights.sum(1)
    else:
        weights = torch.from_numpy(attention.arc_weights)
        own, received = weights.diagonal(dim1=1, dim2=2).clone(), weights.sum(1)
        pairs = weights.sqrt_().permute(1, 2, 0)
    words = torch.cat([own, torch.from_numpy(attention.outside), received - own])
    if not spec.attention:
        pairs, words = torch.zeros_like(pairs), torch.zeros_like(words)
    hidden = attention.hidden
    if not hidden.size:  # also where no word has a piece
        hidden = np.zeros((len(hidden), spec.sizes[2]), np.float32)
    return attention.units, Features(pairs, words.clamp_min(0).sqrt().T, torch.from_numpy(hidden))


def word_vectors(units: Units, words: torch.Tensor, hidden: torch.Tensor) -> torch.Tensor:
    """The tagger's (words, size) input. A word without a piece gets that of the word before."""
    return torch.cat([words, hidden], 1)[torch.from_numpy(units.of_word)]


def pad(sentences: Sequence[Features], device: torch.device) -> tuple[Features, torch.Tensor]:
    """Pad sentences' features into a batch, and return it with its (sentences, units) mask."""
    lengths = torch.tensor([len(sentence.words) for sentence in sentences])
    longest = int(lengths.max())
    mask = (torch.arange(longest) < lengths[:, None]).to(device)
    if isinstance(pairs := sentences[0].pairs, LongPairs):
        words, hidden = (part[None].to(device) for part in sentences[0][1:])
        return Features(replace(pairs, device=device), words, hidden), mask
    if len(sentences) == 1:
        return Features(*(part[None].to(device, torch.float32) for part in sentences[0])), mask
    batch = Features(
        *(
            torch.zeros(len(sentences), *[longest] * (part.ndim - 1), part.shape[-1])
            for part in sentences[0]
        )
    )
    for row, sentence in enumerate(sentences):
        for target, part in zip(batch, sentence, strict=True):
            target[row][tuple(map(slice, part.shape))] = part
    return Features(*(part.to(device) for part in batch)), mask


def check_transformer(spec: FeatureSpec, name: str, hashes: Hashes) -> None:
    """Refuse a transformer whose weights are not those that the parser learned from."""
    if not hashes.matches(spec.fingerprint, spec.weights_hash):
        raise ModelError(
            f"These parser weights belong to {spec.model}, and the weights of {name} differ from "
            "that model's. Use that model, or train a parser for this one with `attn-deps fit`."
        )


def check_input(spec: FeatureSpec, encoder: Encoder) -> None:
    """Refuse a transformer that is known to read other pieces than the parser learned from."""
    learned, now = spec.start_token, encoder.start_token or ""
    if learned is None:
        if getattr(encoder.tokenizer.backend_tokenizer, "fix_mistral_regex", False):
            raise ModelError(
                f"This parser was fitted by an earlier release, which cut text for {encoder.name} "
                "by the wrong pattern that its tokenizer was published with. That is now "
                "corrected, so the model reads other pieces. Fit again with `attn-deps fit`."
            )
        learned = _unrecorded_start_token(encoder) if encoder.causal else ""
    if learned != now:
        raise ModelError(
            f"This parser learned from sentences after the start token {learned!r}, and "
            f"{encoder.name} now reads {now!r} there. Fit again with `attn-deps fit`."
        )


def _unrecorded_start_token(encoder: Encoder) -> str:
    """What a causal model read before version 4: the tokenizer's own start, or its bos or eos."""
    tokenizer = encoder.tokenizer
    with lock_of(encoder.module):  # a tokenizer's settings change with each call
        encoded = tokenizer("a", return_special_tokens_mask=True)
    prefix = encoded["input_ids"][: encoded["special_tokens_mask"].index(0)]
    own = "".join(tokenizer.convert_ids_to_tokens(prefix))
    return str(own or tokenizer.bos_token or tokenizer.eos_token)
