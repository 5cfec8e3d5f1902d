"""What the scorer sees of a sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from ..core.decoding import WordAttention
from ..core.heads import Grid
from ..core.pooling import Units
from ..errors import check_choice
from ..models.encoder import Encoder
from ..models.request import Request

FEATURE_SETS = ("all", "attention")


class Features(NamedTuple):
    """For one sentence, or with a leading axis for a padded batch. Weights are square roots.

    pairs: (attending unit, attended unit, heads).
    words: (units, 3 * heads): weight on the word itself, outside the sentence, and received.
    hidden: (units, layers * width).
    """

    pairs: torch.Tensor
    words: torch.Tensor
    hidden: torch.Tensor

    def crop(self, units: slice) -> "Features":
        return Features(self.pairs[units, units], self.words[units], self.hidden[units])


@dataclass(frozen=True)
class FeatureSpec:
    """The transformer whose output the features are, and which parts of it."""

    model: str
    fingerprint: str
    layers: int
    heads: int
    width: int
    hidden_layers: Sequence[int]

    @classmethod
    def of(cls, encoder: Encoder, features: str) -> "FeatureSpec":
        check_choice("features", features, FEATURE_SETS)
        depth = encoder.grid.layers
        hidden = sorted({round(depth / 3), round(2 * depth / 3)}) if features == "all" else []
        return cls(encoder.name, encoder.fingerprint, *encoder.grid, encoder.width, hidden)

    @property
    def grid(self) -> Grid:
        return Grid(self.layers, self.heads)

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The last axis of each part of Features."""
        return self.grid.size, 3 * self.grid.size, self.width * len(self.hidden_layers)

    @property
    def request(self) -> Request:
        return Request(self.grid.all(), hidden_layers=tuple(self.hidden_layers))


def extract(attention: WordAttention, spec: FeatureSpec) -> tuple[Units, Features]:
    """This overwrites the weights, which can take a gigabyte for a long sentence."""
    weights = torch.from_numpy(attention.weights)
    own = weights.diagonal(dim1=1, dim2=2)
    words = torch.cat([own, torch.from_numpy(attention.outside), weights.sum(1) - own])
    hidden = attention.hidden
    if not hidden.size:  # also where no word has a piece
        hidden = np.zeros((len(hidden), spec.sizes[2]), np.float32)
    pairs = weights.sqrt_().permute(1, 2, 0)
    return attention.units, Features(pairs, words.clamp_min(0).sqrt().T, torch.from_numpy(hidden))


def pad(sentences: Sequence[Features], device: torch.device) -> tuple[Features, torch.Tensor]:
    """A batch, and its (sentences, units) mask."""
    lengths = torch.tensor([len(sentence.words) for sentence in sentences], device=device)
    longest = int(lengths.max())
    mask = torch.arange(longest, device=device) < lengths[:, None]
    if len(sentences) == 1:
        return Features(*(part[None].to(device, torch.float32) for part in sentences[0])), mask
    batch = Features(
        *(
            torch.zeros(len(sentences), *[longest] * (part.ndim - 1), part.shape[-1], device=device)
            for part in sentences[0]
        )
    )
    for row, sentence in enumerate(sentences):
        for target, part in zip(batch, sentence, strict=True):
            target[row][tuple(map(slice, part.shape))] = part
    return batch, mask
