"""Fits a scorer, with settings that follow from the amount of data."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from ...corpus.sentence import Sentence
from ...errors import DataError
from ..neural.optimising import UNKNOWN, TrainingRun, interpolate, optimise
from ..neural.store import FeatureStore, standardising_sample
from .examples import Batch, count_arcs, find_labels, load_batch, make_examples
from .network import Recipe, Scorer

_NEGATIVES = 6
_NOTHING_SEEN = "The model sees none of the annotated words. Give sentences of text."
# Between these counts of annotated words, settings are interpolated on a log scale. They were
# chosen on EWT dev. The last column is extrapolated, and only its temperatures were checked.
_WORDS = (350, 1750, 20_000, 250_000)
_SETTINGS = {
    "steps": (300, 600, 2000, 6500),
    "batch_size": (4, 8, 16, 24),
    "word_gain": (0.3, 0.3, 0.5, 0.5),
    "hidden_gain": (0.3, 0.3, 0.5, 1.0),
    "head_dropout": (0.3, 0.2, 0.1, 0.05),
    "word_dropout": (0.5, 0.5, 0.3, 0.2),
    "hidden_dropout": (0.6, 0.6, 0.4, 0.2),
    "unit_dropout": (0.4, 0.3, 0.25, 0.1),
    "weight_decay": (0.5, 0.3, 0.05, 0.02),
    "temperature": (1.5, 2.2, 2.6, 2.0),
    "label_temperature": (2.5, 2.5, 2.5, 2.4),
}


def choose_recipe(sentences: Sequence[Sentence]) -> Recipe:
    """The hyperparameters that suit this many annotated arcs."""
    arcs = count_arcs(sentences)
    if not arcs:
        raise DataError("The sentences have no annotated arc. Give trees to learn from.")
    return Recipe(**interpolate(arcs, _WORDS, _SETTINGS))


def new_scorer(
    store: FeatureStore, sentences: Sequence[Sentence], recipe: Recipe | None = None
) -> Scorer:
    """An untrained scorer, with the labels of the sentences and the scale of their features."""
    scorer = Scorer(store.spec, find_labels(sentences), recipe or choose_recipe(sentences))
    examples = make_examples(store, standardising_sample(sentences), scorer.labels)
    if not examples:
        raise DataError(_NOTHING_SEEN)
    samples: list[list[torch.Tensor]] = [[], [], []]
    for example in examples:
        for kept, part in zip(
            samples, store.read(example.sentence).crop(example.units), strict=True
        ):
            kept.append(part.flatten(0, -2)[:2048].float())
    for layer, kept in zip(scorer.standardise, samples, strict=True):
        layer.fit(torch.cat(kept))  # type: ignore[operator]
    return scorer


def summed_loss(scorer: Scorer, batch: Batch) -> torch.Tensor:
    """Cross-entropy over governors and labels, for both passes and the annotated words alone."""
    choices = scorer.score_sampled(
        batch.features, batch.mask, batch.governors.clamp_min(0), _NEGATIVES
    )
    own = torch.arange(batch.mask.shape[1], device=scorer.device)
    right = (batch.governors != own).long().masked_fill(batch.governors == UNKNOWN, UNKNOWN)
    terms = [(arcs, right) for arcs in choices.arcs]
    terms += [(labels, batch.labels) for labels in choices.labels]
    losses = [
        functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="sum")
        for logits, targets in terms
    ]
    return torch.stack(losses).sum()


def train_scorer(
    store: FeatureStore, sentences: Sequence[Sentence], scorer: Scorer, run: TrainingRun
) -> Scorer:
    """Train a scorer by its recipe, on sentences that the store holds."""
    examples = make_examples(store, sentences, scorer.labels)
    if not examples:
        raise DataError(_NOTHING_SEEN)

    def loss(numbers: Sequence[int]) -> torch.Tensor:
        batch = load_batch(store, [examples[number] for number in numbers], scorer.device)
        return summed_loss(scorer, batch)

    lengths = [len(example.governors) for example in examples]
    return optimise(scorer.to(run.device), loss, lengths, scorer.recipe, run)
