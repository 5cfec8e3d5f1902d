"""From features to labelled trees with a confidence for each arc."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ..core.marginals import arc_marginals
from ..core.mst import decode_mst
from ..core.pooling import Units
from ..core.trees import ROOT
from ..formats.sentence import Sentence
from .features import Features, LongPairs, pad
from .network import Scorer
from .store import FeatureStore

_PAIRS_IN_BATCH = 2**13

Item = tuple[int, tuple[Units, Features]]


@dataclass(frozen=True)
class Parse:
    """One entry for each word. A word that the model cannot see is `dep`, with confidence 0."""

    governors: np.ndarray
    relations: list[str]
    confidence: np.ndarray


def parse_stream(scorer: Scorer, items: Iterable[Item]) -> Iterator[tuple[int, Parse]]:
    """Parse numbered sentences. It is quickest when they come sorted by length."""
    scorer.eval()
    batch: list[Item] = []
    longest = 0
    for item in items:
        is_long = isinstance(item[1][1].pairs, LongPairs)
        length = _PAIRS_IN_BATCH if is_long else len(item[1][0])  # so that it goes alone
        if batch and (len(batch) + 1) * max(longest, length) ** 2 > _PAIRS_IN_BATCH:
            yield from _parse_batch(scorer, batch)
            batch, longest = [], 0
        batch.append(item)
        longest = max(longest, length)
    if batch:
        yield from _parse_batch(scorer, batch)


def parse_stored(scorer: Scorer, store: FeatureStore, sentences: Sequence[Sentence]) -> list[Parse]:
    by_length = sorted(enumerate(sentences), key=lambda item: len(item[1]))
    items = ((index, (store.units(s), store.read(s))) for index, s in by_length)
    parses = dict(parse_stream(scorer, items))
    return [parses[index] for index in range(len(sentences))]


def _parse_batch(scorer: Scorer, batch: list[Item]) -> Iterator[tuple[int, Parse]]:
    with torch.no_grad():
        scores = scorer(*pad([features for _, (_, features) in batch], scorer.device))
    arcs, labels = scores.arcs[-1].cpu().numpy(), scores.best_labels.cpu().numpy()
    for row, (index, (units, _)) in enumerate(batch):
        matrix = arcs[row, : len(units), : len(units)] / scorer.recipe.temperature
        tree, own = decode_mst(matrix, root_scores=matrix.diagonal()), np.arange(len(units))
        chosen = own, np.where(tree == ROOT, own, tree)
        confidence = np.zeros(len(units.of_word))
        confidence[units.first] = arc_marginals(matrix)[chosen]
        relations = ["dep"] * len(units.of_word)
        for word, governor, label in zip(units.first, tree, labels[row][chosen], strict=True):
            relations[word] = "root" if governor == ROOT else scorer.labels[label]
        yield index, Parse(units.word_links(tree), relations, confidence)
