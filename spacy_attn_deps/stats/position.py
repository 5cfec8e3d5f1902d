"""Whether a head finds a relation better than position alone would."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.bootstrap import LEVEL
from ..scoring.baselines import distance_hits
from ..scoring.protocols import HELDOUT
from ..scoring.record import Record
from .significance import holm, sign_flip_p

MARGIN = 0.05


class Lead(NamedTuple):
    """A held-out MAX head against the distance that is best on the scored sentences.

    inner: its lead on the arcs that touch neither end of their sentence.
    """

    score: float
    baseline: float
    inner: float
    p_holm: float

    @property
    def wins(self) -> bool:
        """A head that looks at the last word finds every full stop's arc, and one that looks a
        fixed way ahead must look elsewhere near the end. So it has to lead inside, too.
        """
        return self.score > self.baseline and self.p_holm < LEVEL and self.inner >= MARGIN


def leads_over_distance(
    runs: Mapping[str, Record], relations: Sequence[str]
) -> dict[tuple[str, str], Lead]:
    """By run and relation. All the tests are one family."""
    tests = {(label, r): _test(run, r) for label, run in runs.items() for r in relations}
    adjusted = holm([lead.p_holm for lead in tests.values()])
    return {key: tests[key]._replace(p_holm=p) for key, p in zip(tests, adjusted, strict=True)}


def _test(run: Record, relation: str) -> Lead:
    gold, arcs = run.gold, run.gold.by_relation[relation]
    found, guessed = run.outcomes[HELDOUT.name].max_found(relation), distance_hits(gold, arcs)
    ends = np.stack([gold.position[arcs], gold.governors[arcs]])
    inside = (ends.min(0) > 0) & (ends.max(0) < gold.lengths[gold.sentence[arcs]] - 1)
    inner = found[inside].mean() - distance_hits(gold, arcs[inside]).mean() if inside.any() else 0
    differences = np.bincount(gold.sentence[arcs], found.astype(int) - guessed)
    return Lead(float(found.mean()), float(guessed.mean()), float(inner), sign_flip_p(differences))
