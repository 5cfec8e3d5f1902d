"""Starts a scorer from one that learned other trees, such as those of another language."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...corpus.sentence import Sentence
from ...errors import ModelError
from ...models.encoder import Encoder
from ...models.identity import Hashes
from ..neural.features import FeatureSpec, check_input
from ..neural.optimising import interpolate
from ..neural.transfer import with_rows
from .examples import count_arcs
from .network import Recipe, Scorer

# The more of the new arcs a start already gets right, the less it is disturbed. Chosen on the last
# hundred sentences of each PUD treebank.
_START_ACCURACY = (0.55, 0.78, 0.88)
_LEARNING_RATE, _DROPOUT_FACTOR, _DECAY_FACTOR = (2e-3, 1e-3, 3e-4), (0.5, 1, 1), (4, 1, 1)
_TEMPERATURE = 2.0
# For a start of the same language: its share of the final weights, by the count of new arcs. The
# first was chosen on held-out sentences of five treebanks, as they are and with labels changed.
_NEW_ARCS, _START_SHARE = (350, 20_000), (0.35, 0.0)
_OWN_TEMPERATURE = 1.7
_ONE_ROW_A_LABEL = ("relation.", "probe.")


def check_start(start: Scorer, spec: FeatureSpec, encoder: Encoder) -> None:
    """Refuse a start that learned other features than `spec`, which are the encoder's."""
    hashes = Hashes(spec.fingerprint, str(spec.weights_hash))
    if not hashes.matches(start.spec.fingerprint, start.spec.weights_hash):
        raise ModelError(
            f"The starting parser was trained on {start.spec.model}, and the weights of "
            f"{spec.model} differ. Give the former as --model, or start from another parser."
        )
    if list(start.spec.hidden_layers) != list(spec.hidden_layers):
        features = "all" if start.spec.hidden_layers else "attention"
        raise ModelError(
            f"The starting parser was trained with --features {features}. Use those features, "
            "or start from another parser."
        )
    check_input(start.spec, encoder)


def adapt_recipe(recipe: Recipe, start: Scorer, accuracy: float) -> Recipe:
    """The recipe for going on from a start, which has this accuracy on the new trees.

    The start's gains stay, since they scale its weights.
    """
    rate, dropout, decay = (
        float(np.interp(accuracy, _START_ACCURACY, row))
        for row in (_LEARNING_RATE, _DROPOUT_FACTOR, _DECAY_FACTOR)
    )
    return replace(
        recipe,
        units=start.recipe.units,
        word_gain=start.recipe.word_gain,
        hidden_gain=start.recipe.hidden_gain,
        learning_rate=rate,
        head_dropout=dropout * recipe.head_dropout,
        word_dropout=dropout * recipe.word_dropout,
        hidden_dropout=dropout * recipe.hidden_dropout,
        unit_dropout=dropout * recipe.unit_dropout,
        weight_decay=decay * recipe.weight_decay,
        temperature=_TEMPERATURE,
    )


def keep_dropouts(recipe: Recipe, start: Scorer) -> Recipe:
    """The recipe with the start's own dropouts, for a start of the same language.

    The heavy dropout that suits few trees would only disturb it.
    """
    names = ("head_dropout", "word_dropout", "hidden_dropout", "unit_dropout")
    dropouts = {name: getattr(start.recipe, name) for name in names}
    return replace(recipe, temperature=_OWN_TEMPERATURE, **dropouts)


def blend(trained: Scorer, initial: Scorer, sentences: Sequence[Sentence]) -> Scorer:
    """Move trained weights part of the way back to the initial ones.

    A few trees teach little about the rest of the language.
    """
    share = interpolate(count_arcs(sentences), _NEW_ARCS, {"share": _START_SHARE})["share"]
    for weights, before in zip(trained.parameters(), initial.parameters(), strict=True):
        weights.data.lerp_(before.data.to(weights.device), share)
    return trained


def adapt_scorer(start: Scorer, spec: FeatureSpec, labels: Sequence[str], recipe: Recipe) -> Scorer:
    """Copy a start's weights into a scorer that also has `labels`.

    The start's subtypes are dropped unless they are among them, since they belong to a language.
    A new subtype begins as its relation, and any other new label at random.
    """
    universal = {label for label in start.labels if ":" not in label}
    scorer = Scorer(spec, sorted(universal.union(labels)), recipe)
    rows = {label: row for row, label in enumerate(start.labels)}
    fresh, state = scorer.state_dict(), start.state_dict()
    sources = [rows.get(label, rows.get(label.partition(":")[0])) for label in scorer.labels]
    for name in [name for name in state if name.startswith(_ONE_ROW_A_LABEL)]:
        state[name] = with_rows(fresh[name], state[name], sources)
    scorer.load_state_dict(state)
    return scorer
