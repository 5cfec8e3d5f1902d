"""One ablation: which sets of heads it replaces, and its result from their scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.heads import Grid, Head
from ..scoring.ablation import Ablation, HeadRole, PairScores
from .controls import ControlSets, Heads, draw_controls
from .effects import associate, judge_changes, judge_heads
from .pairs import Pair


class SyntacticScores(NamedTuple):
    """What a run says of the heads.

    name, scores, baseline: a syntactic score, its (heads,) values, and what position alone gets.
    roles: each head's best relation, where the run has enough arcs to name one.
    """

    name: str
    scores: np.ndarray
    baseline: float
    roles: list[HeadRole | None]


@dataclass(frozen=True)
class Experiment:
    """The sets of heads that one ablation replaces, and the tests of their scores.

    chosen: may be empty with `each`. controls: how many are wanted.
    """

    grid: Grid
    chosen: Heads
    controls: int
    each: bool
    syntax: SyntacticScores | None
    seed: int

    @property
    def all_heads_are_controls(self) -> bool:
        """Whether all other heads are the controls, as when each is scored anyway."""
        return self.each and len(self.chosen) == 1

    @cached_property
    def control_sets(self) -> ControlSets:
        if not self.chosen:
            return ControlSets([], [])
        if self.all_heads_are_controls:
            return ControlSets([one for one in self._singles if one != self.chosen], [])
        return draw_controls(self.chosen, self.grid, self.controls, self.seed)

    @cached_property
    def sets(self) -> list[Heads]:
        """The distinct sets to replace, with the chosen one first."""
        return list(dict.fromkeys([*self._compared, *self._singles]))

    @property
    def _compared(self) -> list[Heads]:
        return (
            [self.chosen, *self.control_sets.controls, *self.control_sets.overlapping]
            if self.chosen
            else []
        )

    @property
    def _singles(self) -> list[Heads]:
        return [(head,) for head in self.grid.all()] if self.each else []

    def result(
        self,
        scores: np.ndarray,
        pairs: Sequence[Pair],
        manifest: dict[str, object],
        notes: list[str],
        left_out: dict[str, int],
    ) -> Ablation:
        """Test the scores, and gather them into what `ablate` returns.

        scores: (1 + sets, pairs, 2), of the whole model and then of each of `sets`.
        """
        whole, *others = scores[..., 0] - scores[..., 1]
        margins = dict(zip(self.sets, others, strict=True))
        phenomena = np.array([pair.phenomenon for pair in pairs])
        result = Ablation(
            manifest=manifest,
            notes=notes,
            pairs=len(pairs),
            left_out=left_out,
            whole=_score_pairs((), whole, phenomena),
            by_pair=self._columns(scores, pairs),
        )
        if self.chosen:
            result = self._with_chosen(result, whole, margins, phenomena)
        if self.each:
            result = self._with_each(result, whole, margins)
        return result

    def _with_chosen(
        self,
        result: Ablation,
        whole: np.ndarray,
        margins: dict[Heads, np.ndarray],
        phenomena: np.ndarray,
    ) -> Ablation:
        def scored(heads: Heads) -> PairScores:
            return _score_pairs(heads, margins[heads], phenomena)

        names, controls = list(result.whole.by_phenomenon), self.control_sets.controls
        groups = [np.ones(len(whole), bool), *(phenomena == name for name in names)]
        changed = np.array([margins[heads] for heads in self._compared])
        change, *by_phenomenon = judge_changes(whole, changed, len(controls), groups, self.seed)
        return replace(
            result,
            ablated=scored(self.chosen),
            controls=list(map(scored, controls)),
            overlapping=list(map(scored, self.control_sets.overlapping)),
            change=change,
            change_by_phenomenon=dict(zip(names, by_phenomenon, strict=True)),
        )

    def _with_each(
        self, result: Ablation, whole: np.ndarray, margins: dict[Heads, np.ndarray]
    ) -> Ablation:
        changed, syntax = np.array([margins[one] for one in self._singles]), self.syntax
        each = judge_heads(whole, changed, self.grid, self.seed)
        if syntax is None:
            return replace(result, each=each)
        each = [
            replace(effect, syntax=float(score), role=role)
            for effect, score, role in zip(each, syntax.scores, syntax.roles, strict=True)
        ]
        losses = np.reshape([-effect.margin for effect in each], self.grid.shape)
        scores = syntax.scores.reshape(self.grid.shape)
        association = associate(syntax.name, scores, losses, len(whole), self.seed)
        return replace(
            result, each=each, association=replace(association, baseline=syntax.baseline)
        )

    def _columns(
        self, scores: np.ndarray, pairs: Sequence[Pair]
    ) -> dict[str, Sequence[str | float]]:
        texts = ("good", "bad", "phenomenon", "paradigm")
        columns: dict[str, Sequence[str | float]] = {
            name: [getattr(pair, name) for pair in pairs] for name in texts
        }
        for heads, (good, bad) in zip([(), *self.sets], scores.transpose(0, 2, 1), strict=True):
            if heads in ((), self.chosen):
                name = "ablated" if heads else "whole"
                columns |= {f"{name}_good": good.tolist(), f"{name}_bad": bad.tolist()}
                columns[f"{name}_margin"] = (good - bad).tolist()
            if heads:
                columns[f"margin {' '.join(map(str, heads))}"] = (good - bad).tolist()
        return columns


def _score_pairs(heads: Sequence[Head], margins: np.ndarray, phenomena: np.ndarray) -> PairScores:
    """Sum up the (pairs,) margins that the model has with these heads replaced."""
    groups = {name: margins[phenomena == name] for name in sorted(set(phenomena.tolist()))}
    return PairScores(
        heads=list(map(str, heads)),
        accuracy=float((margins > 0).mean()),
        margin=float(margins.mean()),
        by_phenomenon={name: float((found > 0).mean()) for name, found in groups.items()},
        margin_by_phenomenon={name: float(found.mean()) for name, found in groups.items()},
    )
