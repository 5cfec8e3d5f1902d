"""A series of runs over training: each one's scores, and when the last one's heads took over."""

from dataclasses import dataclass

from .results import Gap

SETTLED = 0.9


@dataclass(frozen=True)
class Estimate:
    """An `accuracy` and its 95% interval."""

    accuracy: float
    ci: list[float]


@dataclass(frozen=True)
class ProbeEstimate(Estimate):
    """A probe's UUAS as its `accuracy`, and the `layer` that it reads."""

    layer: int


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
    probe: ProbeEstimate | None = None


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
    """What `trace` returns, and `trace.json` holds. `points` are in order of step.

    Where the checkpoints' names give no steps on one scale, the manifest has `numbered`, and a
    step is only a checkpoint's place in the series, from 0. `change` is that of the held-out UUAS,
    from the first checkpoint to the last.
    """

    manifest: dict[str, object]
    notes: list[str]
    points: list[Point]
    roles: list[Role]
    chain_baseline: float
    distance_baselines: dict[str, float | None]
    change: Gap | None = None

    def __repr__(self) -> str:
        return f"Trace({', '.join(f'{point.step}: {point.uuas:.1%}' for point in self.points)})"
