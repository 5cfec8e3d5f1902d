"""Self-training: a first scorer parses raw text, and a second learns from that and the gold."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..core.trees import UNANNOTATED
from ..corpus.sentence import Sentence
from ..corpus.treebank import Treebank
from ..corpus.vetting import unseen
from ..errors import DataError
from .inference import parse_stored
from .model import Parser
from .network import Recipe, Scorer
from .store import FeatureStore
from .training import train_scorer

# Chosen on a split of EWT dev.
_RAW_EPOCHS, _RAW_FOR_EACH_GOLD, _SMALLEST_BATCH = 3, 5, 8
_LEAST_CONFIDENCE = 0.5
_TEMPERATURE = 2.5


def without_gold(raw: Treebank, gold: Sequence[Sentence]) -> list[Sentence]:
    """The raw text often still holds the sentences that have been annotated."""
    rest = unseen(raw.sentences, gold)
    if not rest:
        raise DataError(
            f"Every sentence of {raw.name} is among the training trees, or is scored. "
            "Give --raw other text."
        )
    return rest


def self_train(
    first: Parser,
    store: FeatureStore,
    gold: Sequence[Sentence],
    raw: Sequence[Sentence],
    *,
    start: Scorer | None = None,
    seed: int = 0,
    advance: Callable[[int], None] = lambda steps: None,
) -> Scorer:
    """`first` was trained on `gold`, from `start`. Any trees that `raw` has are not read."""
    parsed = [
        replace(
            sentence,
            governors=np.where(parse.confidence > _LEAST_CONFIDENCE, parse.governors, UNANNOTATED),
            relations=tuple(parse.relations),
        )
        for sentence, parse in zip(raw, parse_stored(first, store, raw), strict=True)
    ]
    repeats = max(round(len(raw) / len(gold) / _RAW_FOR_EACH_GOLD), 1)
    return train_scorer(
        store,
        [*gold] * repeats + parsed,
        start=start,
        recipe=second_recipe(first.scorer.recipe, len(raw)),
        seed=seed,
        device=first.scorer.device,
        advance=advance,
    )


def second_recipe(first: Recipe, raw_sentences: int) -> Recipe:
    batch_size = max(first.batch_size, _SMALLEST_BATCH)
    return replace(
        first,
        steps=first.steps + _RAW_EPOCHS * raw_sentences // batch_size,
        batch_size=batch_size,
        temperature=_TEMPERATURE,
    )
