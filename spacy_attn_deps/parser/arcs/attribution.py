"""Finds the attention heads that each relation relies on, by gradient times input."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from ...core.heads import Grid
from ...corpus.sentence import Sentence
from ..neural.optimising import UNKNOWN
from ..neural.store import FeatureStore
from .examples import load_batch, make_examples, without_subtypes
from .network import Scorer

_SENTENCES, _TOP_HEADS = 500, 3


@dataclass(frozen=True)
class Attribution:
    """The `heads` that one relation relies on most, with their shares, over `count` gold arcs."""

    count: int
    heads: dict[str, float]


def attribute_to_heads(
    scorer: Scorer, store: FeatureStore, sentences: Sequence[Sentence], grid: Grid
) -> dict[str, Attribution]:
    """For each relation, the heads that raise the scores of its gold arcs most.

    A head's part is gradient times input, for its two weights between the arc's words, measured
    from its mean weight. Its share is of the sum of all positive parts.
    """
    mean = scorer.get_buffer("standardise.0.mean")
    parts = torch.zeros(len(scorer.labels), grid.size)
    counts = torch.zeros(len(scorer.labels), dtype=torch.long)
    sample = sentences[:: max(len(sentences) // _SENTENCES, 1)]
    if not any(":" in label for label in scorer.labels):
        sample = list(map(without_subtypes, sample))
    for example in make_examples(store, sample, scorer.labels):
        batch = load_batch(store, [example], scorer.device)
        words = (batch.labels[0] != UNKNOWN).nonzero()[:, 0]
        governors, labels = batch.governors[0, words], batch.labels[0, words]
        pairs = batch.features.pairs.requires_grad_()
        gold = batch.governors.clamp_min(0)
        scores = scorer.score_sampled(
            batch.features, batch.mask, gold, len(example.governors)
        ).labels[1]
        (gradient,) = torch.autograd.grad(scores[0, words, labels].sum(), pairs)
        effect = (gradient * (pairs.detach() - mean))[0]
        parts.index_add_(
            0, labels.cpu(), (effect[words, governors] + effect[governors, words]).cpu()
        )
        counts += labels.cpu().bincount(minlength=len(counts))
    shares = parts.clamp_min(0) / parts.clamp_min(0).sum(1, keepdim=True).clamp_min(1e-12)
    return {
        scorer.labels[label]: Attribution(
            int(counts[label]),
            {
                str(grid.head(head)): round(float(shares[label, head]), 4)
                for head in shares[label].argsort(descending=True)[:_TOP_HEADS].tolist()
            },
        )
        for label in counts.argsort(descending=True, stable=True).tolist()
        if counts[label]
    }
