"""Fits a scorer, with settings that follow from the amount of data."""

import copy
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch.nn import functional

from ..errors import DataError
from ..formats.sentence import Sentence
from .examples import Batch, Example, find_labels, load_batch, make_examples
from .network import Recipe, Scorer
from .store import FeatureStore
from .transfer import adapt_recipe, adapt_scorer

_WARM_UP_STEPS, _GRADIENT_NORM = 20, 5.0
_STANDARDISING_SENTENCES = 200
_NOTHING_SEEN = "The model sees none of the annotated words. Give sentences of text."
_TYPICAL_WORDS = 16  # losses are per word of a typical sentence, so that every word weighs alike

# Chosen on a split of EWT dev. Between these counts of annotated words, settings are
# interpolated on a log scale. The last column is extrapolated.
_WORDS = (350, 1750, 20_000, 250_000)
_SETTINGS = {
    "steps": (300, 600, 2000, 8000),
    "batch_size": (4, 8, 16, 24),
    "word_gain": (0.3, 0.3, 0.5, 0.5),
    "hidden_gain": (0.3, 0.3, 0.5, 1.0),
    "head_dropout": (0.3, 0.2, 0.1, 0.05),
    "word_dropout": (0.5, 0.5, 0.3, 0.2),
    "hidden_dropout": (0.6, 0.6, 0.4, 0.2),
    "unit_dropout": (0.4, 0.3, 0.25, 0.1),
    "weight_decay": (0.5, 0.3, 0.05, 0.02),
    "temperature": (1.7, 2.35, 2.6, 2.0),
}


def choose_recipe(sentences: Sequence[Sentence], start: Scorer | None = None) -> Recipe:
    arcs = sum(int((sentence.governors >= 0).sum()) for sentence in sentences)
    if not arcs:
        raise DataError("The sentences have no annotated arc. Give trees to learn from.")
    size, known = np.log(arcs), np.log(_WORDS)
    values = {name: float(np.interp(size, known, row)) for name, row in _SETTINGS.items()}
    steps, batch_size = round(values.pop("steps")), round(values.pop("batch_size"))
    recipe = Recipe(steps, batch_size, units=128, **values)
    return adapt_recipe(recipe, start) if start else recipe


def new_scorer(
    store: FeatureStore, sentences: Sequence[Sentence], recipe: Recipe | None = None
) -> Scorer:
    """Untrained, but with the labels of the sentences and the scale of their features."""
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


def standardising_sample(sentences: Sequence[Sentence]) -> Sequence[Sentence]:
    return sentences[:: max(len(sentences) // _STANDARDISING_SENTENCES, 1)]


def batch_loss(scorer: Scorer, batch: Batch) -> torch.Tensor:
    """Cross-entropy over governors and labels, for both passes and the annotated words alone."""
    scores = scorer(batch.features, batch.mask, batch.governors.clamp_min(0))
    terms = [(arcs, batch.governors) for arcs in scores.arcs]
    terms += [(labels, batch.labels) for labels in scores.labels]
    losses = [
        functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="sum")
        for logits, targets in terms
    ]
    return torch.stack(losses).sum() / (len(batch.mask) * _TYPICAL_WORDS)


def train_scorer(
    store: FeatureStore,
    sentences: Sequence[Sentence],
    *,
    start: Scorer | None = None,
    recipe: Recipe | None = None,
    seed: int = 0,
    device: torch.device | None = None,
    advance: Callable[[int], None] = lambda steps: None,
) -> Scorer:
    """Returns a moving average of the weights. The store must hold the sentences."""
    recipe = recipe or choose_recipe(sentences, start)
    with torch.random.fork_rng(devices=[device] if device and device.type == "cuda" else []):
        torch.manual_seed(seed)
        if start:
            scorer = adapt_scorer(start, store.spec, find_labels(sentences), recipe).to(device)
        else:
            scorer = new_scorer(store, sentences, recipe).to(device)
        average = copy.deepcopy(scorer).eval()
        optimizer = torch.optim.AdamW(
            scorer.parameters(), betas=(0.9, 0.98), weight_decay=recipe.weight_decay, fused=True
        )
        examples = make_examples(store, sentences, scorer.labels)
        if not examples:
            raise DataError(_NOTHING_SEEN)
        batches = _endless_batches(examples, recipe.batch_size, np.random.default_rng(seed))
        for step in range(recipe.steps):
            pace = min((step + 1) / _WARM_UP_STEPS, 1 - 0.9 * step / recipe.steps)
            optimizer.param_groups[0]["lr"] = recipe.learning_rate * pace
            batch_loss(scorer, load_batch(store, next(batches), scorer.device)).backward()
            torch.nn.utils.clip_grad_norm_(scorer.parameters(), _GRADIENT_NORM, foreach=True)
            optimizer.step()
            optimizer.zero_grad()
            for mean, weights in zip(average.parameters(), scorer.parameters(), strict=True):
                mean.data.lerp_(weights.data, min(7 / recipe.steps, 1))
            advance(1)
    return average


def _endless_batches(
    examples: Sequence[Example], size: int, generator: np.random.Generator
) -> Iterator[list[Example]]:
    """Of roughly equal length, to spare padding, and different in every epoch."""
    lengths = np.array([len(example.governors) for example in examples])
    while True:
        order = np.argsort(lengths * generator.lognormal(0, 0.15, len(lengths)))
        for start in generator.permutation(range(0, len(order), size)):
            yield [examples[index] for index in order[start : start + size]]
