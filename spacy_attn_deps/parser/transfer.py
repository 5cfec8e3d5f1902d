"""Starts a scorer from one that learned other trees, such as those of another language."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..errors import ModelError
from ..models.identity import Hashes
from .features import FeatureSpec
from .network import Recipe, Scorer

# Chosen on French PUD, starting from English on multilingual BERT.
_SETTINGS: dict[str, Any] = {"learning_rate": 1e-3, "temperature": 2.5, "label_temperature": 2.5}
_ONE_ROW_A_LABEL = ("relation.", "probe.")


def check_start(start: Scorer, spec: FeatureSpec) -> None:
    hashes = Hashes(spec.fingerprint, str(spec.weights_hash))
    if not hashes.matches(start.spec.fingerprint, start.spec.weights_hash):
        raise ModelError(
            f"The starting parser was trained on {start.spec.model}, and the weights of "
            f"{spec.model} differ. Give --model {start.spec.model}, or start from another parser."
        )
    if list(start.spec.hidden_layers) != list(spec.hidden_layers):
        features = "all" if start.spec.hidden_layers else "attention"
        raise ModelError(
            f"The starting parser was trained with --features {features}. Use those features, "
            "or start from another parser."
        )


def adapt_recipe(recipe: Recipe, start: Scorer) -> Recipe:
    """Gains scale the weights' outputs, so they must stay as the start learned them."""
    return replace(
        recipe,
        units=start.recipe.units,
        word_gain=start.recipe.word_gain,
        hidden_gain=start.recipe.hidden_gain,
        **_SETTINGS,
    )


def adapt_scorer(start: Scorer, spec: FeatureSpec, labels: Sequence[str], recipe: Recipe) -> Scorer:
    """A copy with `labels` and the start's relations, less subtypes, which belong to a language.

    A new subtype begins as its relation, and any other new label at random.
    """
    universal = {label for label in start.labels if ":" not in label}
    scorer = Scorer(spec, sorted(universal.union(labels)), recipe)
    rows = {label: row for row, label in enumerate(start.labels)}
    fresh, state = scorer.state_dict(), start.state_dict()
    for name in [name for name in state if name.startswith(_ONE_ROW_A_LABEL)]:
        for row, label in enumerate(scorer.labels):
            if (source := rows.get(label, rows.get(label.partition(":")[0]))) is not None:
                fresh[name][row] = state[name][source]
        state[name] = fresh[name]
    scorer.load_state_dict(state)
    return scorer
