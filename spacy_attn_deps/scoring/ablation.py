"""What switching heads off does to a model's minimal pairs, beside random other heads."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from ..core.bootstrap import LEVEL, ratio_interval
from ..core.heads import Grid, Head
from ..output.records import Manifest


@dataclass(frozen=True)
class PairScores:
    """How a model does on minimal pairs, with `heads` switched off.

    Attributes:
        accuracy: The share of pairs whose good sentence is the likelier. A tie is not a win.
        margin: The mean of the good sentence's log-probability minus the bad one's.
        by_phenomenon: The accuracy on each phenomenon.
    """

    heads: list[str]
    accuracy: float
    margin: float
    by_phenomenon: dict[str, float]
    margin_by_phenomenon: dict[str, float]


@dataclass(frozen=True)
class Effect:
    """The change in one measure.

    Attributes:
        difference: With the heads off, minus the whole model.
        ci: Its 95% interval, from a paired bootstrap over pairs.
        controls: The same difference for each distinct control.
        p: The share of those, counting the chosen heads too, that lose at least as much.
        exceeds_controls: Whether the interval is below zero, and `p` is 0.05 or less.
    """

    difference: float
    ci: list[float]
    controls: list[float]
    p: float | None
    exceeds_controls: bool


@dataclass(frozen=True)
class Change:
    """The effects on `accuracy` and on the `margin`, over `pairs` pairs."""

    pairs: int
    accuracy: Effect
    margin: Effect


@dataclass(frozen=True, repr=False)
class Ablation:
    """What `ablate` returns, and `ablation.json` holds. `change` is over all pairs."""

    manifest: dict[str, object]
    notes: list[str]
    whole: PairScores
    ablated: PairScores
    controls: list[PairScores]
    change: Change
    change_by_phenomenon: dict[str, Change]

    def __repr__(self) -> str:
        before, after = self.whole.accuracy, self.ablated.accuracy
        return f"Ablation({before:.1%} whole, {after:.1%} without {', '.join(self.ablated.heads)})"


def draw_controls(
    heads: Sequence[Head], grid: Grid, count: int, seed: int
) -> list[tuple[Head, ...]]:
    """Random sets of as many other heads from each layer, or none if a layer has too few."""
    generator, wanted = np.random.default_rng(seed), Counter(head.layer for head in heads)
    others = {n: [h for h in range(grid.heads) if Head(n, h) not in heads] for n in sorted(wanted)}
    if any(len(others[layer]) < wanted[layer] for layer in others):
        return []
    drawn = [
        tuple(
            Head(layer, head)
            for layer, free in others.items()
            for head in sorted(generator.choice(free, wanted[layer], replace=False).tolist())
        )
        for _ in range(20 * count)
    ]
    return [*dict.fromkeys(drawn), *drawn][:count]  # a set repeats only if there are no more


def judge_ablation(
    whole: np.ndarray,
    changed: Mapping[tuple[Head, ...], np.ndarray],
    controls: Sequence[tuple[Head, ...]],
    phenomena: np.ndarray,
    manifest: Manifest,
    notes: list[str],
) -> Ablation:
    """whole: (pairs,) margins. changed: the same without each set of heads, the chosen first."""
    scores = {heads: score_pairs(heads, found, phenomena) for heads, found in changed.items()}
    ablated, margins = next(iter(scores.values())), np.stack([*changed.values()])
    seed = cast(int, manifest["seed"])
    return Ablation(
        manifest=manifest,
        notes=notes,
        whole=score_pairs((), whole, phenomena),
        ablated=ablated,
        controls=[scores[heads] for heads in controls],
        change=measure_change(whole, margins, seed),
        change_by_phenomenon={
            name: measure_change(whole[phenomena == name], margins[:, phenomena == name], seed)
            for name in ablated.by_phenomenon
        },
    )


def score_pairs(heads: Sequence[Head], margins: np.ndarray, phenomena: np.ndarray) -> PairScores:
    groups = {name: margins[phenomena == name] for name in sorted(set(phenomena.tolist()))}
    return PairScores(
        heads=list(map(str, heads)),
        accuracy=float((margins > 0).mean()),
        margin=float(margins.mean()),
        by_phenomenon={name: float((found > 0).mean()) for name, found in groups.items()},
        margin_by_phenomenon={name: float(found.mean()) for name, found in groups.items()},
    )


def measure_change(whole: np.ndarray, changed: np.ndarray, seed: int) -> Change:
    """whole: (pairs,) margins. changed: (sets, pairs), the chosen heads and then each control."""
    accuracy = _effect((changed > 0) * 1.0 - (whole > 0), seed)
    return Change(len(whole), accuracy, _effect(changed - whole, seed))


def _effect(differences: np.ndarray, seed: int) -> Effect:
    own, *controls = differences.mean(1).tolist()
    interval = ratio_interval(differences[0], np.ones(differences.shape[1]), seed=seed)
    p = (
        (1 + sum(control <= own for control in controls)) / (1 + len(controls))
        if controls
        else None
    )
    return Effect(own, interval, controls, p, p is not None and p <= LEVEL and interval[1] < 0)
