"""Every head of a model against gold trees, in one streaming pass."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.decoding import decode_protocols
from ..core.heads import Grid
from ..core.pooling import POOLINGS, Pooling
from ..core.trees import ATTENDERS, find_root, match_arcs
from ..formats.sentence import Sentence
from ..models.encoder import Encoder
from ..models.request import Passage, Request
from .hits import DECODINGS, flag_hits

_HELDOUT_TREES = slice(DECODINGS.index("heldout_dependent"), None)

Advance = Callable[[int], None]


@dataclass(frozen=True)
class Tally:
    """What is kept of some sentences once their attention is gone.

    flags: (words, heads). trees: (words, attenders * heads), the `heldout` governors.
    shown: all (DECODINGS, heads, words) links of a few sentences, by position in the treebank.
    """

    grid: Grid
    flags: np.ndarray
    trees: np.ndarray
    shown: dict[int, np.ndarray]


def passages_of(sentences: Sequence[Sentence]) -> list[Passage]:
    return [Passage.from_words(sentence.words, sentence.spaces) for sentence in sentences]


def tally_shard(
    encoder: Encoder,
    sentences: Sequence[Sentence],
    *,
    start: int = 0,
    show: Collection[int] = (),
    advance: Advance | None = None,
) -> Tally:
    """`start` is the position of the first sentence in its treebank."""
    borders = np.cumsum([0, *map(len, sentences)])
    heads, smallest = encoder.grid.size, np.min_scalar_type(-max(map(len, sentences)))
    flags = np.empty((borders[-1], heads), np.uint8)
    trees = np.empty((borders[-1], len(ATTENDERS) * heads), smallest)
    shown = {}
    request = Request(encoder.grid.all(), POOLINGS)
    for index, pooled in encoder.read(passages_of(sentences), request):
        gold, words = sentences[index].governors, slice(borders[index], borders[index + 1])
        links = decode_protocols(pooled["merge"], pooled["mean"], find_root(gold))
        flags[words] = flag_hits(links, gold)
        trees[words] = links[_HELDOUT_TREES].reshape(-1, len(gold)).T
        if start + index in show:
            shown[start + index] = links.astype(smallest)
        if advance:
            advance(1)
    return Tally(encoder.grid, flags, trees, shown)


def best_heads(
    encoder: Encoder, sentences: Sequence[Sentence], poolings: tuple[Pooling, ...] = POOLINGS
) -> dict[str, dict[str, dict[str, Any]]]:
    """By pooling and attender: the head whose free-rooted trees find most arcs, and its UUAS."""
    found = np.zeros((len(poolings), len(ATTENDERS), encoder.grid.size), int)
    request = Request(encoder.grid.all(), poolings)
    for index, pooled in encoder.read(passages_of(sentences), request):
        gold = sentences[index].governors
        trees = np.array([[pooled[p].trees(attender) for attender in ATTENDERS] for p in poolings])
        found += np.logical_or(*match_arcs(trees, gold))[..., gold >= 0].sum(-1)
    arcs = sum(int((sentence.governors >= 0).sum()) for sentence in sentences)
    return {
        pooling: {
            attender: {"head": str(encoder.grid.head(row.argmax())), "uuas": int(row.max()) / arcs}
            for attender, row in zip(ATTENDERS, rows, strict=True)
        }
        for pooling, rows in zip(poolings, found, strict=True)
    }
