"""A series of runs over training: each one's scores, and when the last one's heads took over."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .bootstrap import ratio_interval
from .protocols import HELDOUT, MAX
from .results import Candidate
from .run import Run
from .selection import fold_of

SETTLED = 0.9


@dataclass(frozen=True)
class Estimate:
    """An `accuracy` and its 95% interval."""

    accuracy: float
    ci: list[float]


@dataclass(frozen=True)
class Point:
    """One checkpoint's held-out scores. `relations` are by MAX, and `folder` is its run's."""

    step: int
    model: str
    folder: str
    uuas: float
    uuas_ci: list[float]
    uas: float
    head: str
    relations: dict[str, Estimate]
    pairs: Estimate | None


@dataclass(frozen=True)
class Role:
    """A head that is the last checkpoint's best, for whole trees or for one `relation`.

    Attributes:
        scores: Its own score at each checkpoint, which is not held out.
        settled_at: The step from which it keeps at least 90% of its last score.
        best_from: The step from which no other head is above it, if there is one.
    """

    relation: str | None
    head: str
    scores: list[float]
    settled_at: int
    best_from: int | None


@dataclass(frozen=True, repr=False)
class Trace:
    """What `trace` returns, and `trace.json` holds. `points` are in order of step."""

    manifest: dict[str, object]
    notes: list[str]
    points: list[Point]
    roles: list[Role]
    chain_baseline: float
    distance_baselines: dict[str, float | None]

    def __repr__(self) -> str:
        return f"Trace({', '.join(f'{point.step}: {point.uuas:.1%}' for point in self.points)})"


def relation_estimate(run: Run, relation: str) -> Estimate:
    gold, outcome, arcs = run.gold, run.outcomes[HELDOUT.name], run.gold.by_relation[relation]
    heads = outcome.chosen.max[relation][fold_of(gold.sentence[arcs])] % run.grid.size
    found = gold.per_sentence(arcs, outcome.hits.found_by(arcs, heads, MAX))
    return Estimate(
        run.heldout.max[relation].accuracy, ratio_interval(found, gold.per_sentence(arcs))
    )


def find_role(runs: Sequence[Run], steps: Sequence[int], relation: str | None) -> Role:
    last = runs[-1]
    chosen: Candidate = last.heldout.mst if relation is None else last.heldout.max[relation]
    arcs = last.gold.arcs if relation is None else last.gold.by_relation[relation]
    decoding = chosen.attender if relation is None else MAX
    every = np.array(
        [run.outcomes[HELDOUT.name].hits.found(arcs, decoding).mean(0) for run in runs]
    )
    own = every[:, last.grid.position(*last.grid.expand([chosen.name]))]
    settled = _first_of_the_last_stretch(own >= SETTLED * own[-1], steps)
    assert settled is not None
    return Role(
        relation,
        chosen.name,
        own.tolist(),
        settled,
        _first_of_the_last_stretch(own >= every.max(1), steps),
    )


def _first_of_the_last_stretch(holds: np.ndarray, steps: Sequence[int]) -> int | None:
    since = np.logical_and.accumulate(holds[::-1])[::-1]
    return steps[int(since.argmax())] if since.any() else None
