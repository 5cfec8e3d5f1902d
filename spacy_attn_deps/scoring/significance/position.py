"""Whether a head finds a relation better than position alone would."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...core.bootstrap import LEVEL
from ...wording import Answer
from ..accuracy.baselines import distance_hits
from ..protocols import HELDOUT
from ..record import Record
from .paired import answer, holm, sign_flip_p

MARGIN = 0.05


class Lead(NamedTuple):
    """A held-out MAX head against the distance that is best on the scored sentences.

    inner: its lead on the arcs that touch neither end of their sentence.
    """

    score: float
    baseline: float
    inner: float
    p_holm: float
    outcome: Answer

    @property
    def wins(self) -> bool:
        return self.outcome == "shown"


def leads_over_distance(
    runs: Mapping[str, Record], relations: Sequence[str]
) -> dict[tuple[str, str], Lead]:
    """Test each run's lead on each relation, with all the tests as one family."""
    tests = {(label, r): _measure(run, r) for label, run in runs.items() for r in relations}
    leads, adjusted = {}, holm([p for *_, p in tests.values()])
    for (label, relation), p in zip(tests, adjusted, strict=True):
        score, baseline, inner, _ = tests[label, relation]
        # A head that looks at the last word finds every full stop's arc, and one that looks a
        # fixed way ahead must look elsewhere near the end. So it has to lead inside, too.
        wins, gold = score > baseline and p < LEVEL and inner >= MARGIN, runs[label].gold
        outcome = answer(wins, gold.per_sentence(gold.by_relation[relation]), len(tests))
        leads[label, relation] = Lead(score, baseline, inner, p, outcome)
    return leads


def _measure(run: Record, relation: str) -> tuple[float, float, float, float]:
    """A lead's score, baseline and inner lead, and its p before any correction."""
    gold, arcs = run.gold, run.gold.by_relation[relation]
    found, guessed = run.outcomes[HELDOUT.name].max_found(relation), distance_hits(gold, arcs)
    ends = np.stack([gold.position[arcs], gold.governors[arcs]])
    inside = (ends.min(0) > 0) & (ends.max(0) < gold.lengths[gold.sentence[arcs]] - 1)
    inner = found[inside].mean() - distance_hits(gold, arcs[inside]).mean() if inside.any() else 0
    differences = np.bincount(gold.sentence[arcs], found.astype(int) - guessed)
    return float(found.mean()), float(guessed.mean()), float(inner), sign_flip_p(differences)
