"""Whether a head finds a relation better than position alone would."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...core.bootstrap import LEVEL
from ...core.decoding import MAX
from ...core.gold import Gold
from ...wording import Answer
from ..ablation import HeadRole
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
    tests = {
        (label, r): _measure(run.gold, r, run.outcomes[HELDOUT.name].max_found(r))
        for label, run in runs.items()
        for r in relations
    }
    adjusted = holm([lead.p_holm for lead in tests.values()])
    return {
        (label, relation): _judged(lead, p, runs[label].gold, relation, len(tests))
        for ((label, relation), lead), p in zip(tests.items(), adjusted, strict=True)
    }


def head_roles(run: Record) -> list[HeadRole | None]:
    """Test each head's lead on its best relation, corrected for the relations to choose from."""
    hits, gold, roles = run.outcomes[HELDOUT.name].hits, run.gold, list[HeadRole | None]()
    tests = len(gold.by_frequent_relation)
    for head, relation in enumerate(run.best_relations):
        if relation is None:
            roles.append(None)
            continue
        found = hits.found_by(gold.by_relation[relation], np.array(head), MAX)
        lead = _measure(gold, relation, found)
        lead = _judged(lead, lead.p_holm * tests, gold, relation, tests)
        roles.append(HeadRole(relation, lead.score, lead.baseline, lead.outcome))
    return roles


def _judged(lead: Lead, p: float, gold: Gold, relation: str, tests: int) -> Lead:
    # A head that looks at the last word finds every full stop's arc, and one that looks a fixed
    # way ahead must look elsewhere near the end. So it has to lead inside, too.
    wins = lead.score > lead.baseline and p < LEVEL and lead.inner >= MARGIN
    outcome = answer(wins, gold.per_sentence(gold.by_relation[relation]), tests)
    return lead._replace(p_holm=p, outcome=outcome)


def _measure(gold: Gold, relation: str, found: np.ndarray) -> Lead:
    """The lead of a head that has `found` these arcs, with its p before any correction."""
    arcs = gold.by_relation[relation]
    guessed = distance_hits(gold, arcs)
    ends = np.stack([gold.position[arcs], gold.governors[arcs]])
    inside = (ends.min(0) > 0) & (ends.max(0) < gold.lengths[gold.sentence[arcs]] - 1)
    inner = found[inside].mean() - distance_hits(gold, arcs[inside]).mean() if inside.any() else 0
    differences = np.bincount(gold.sentence[arcs], found.astype(int) - guessed)
    p = sign_flip_p(differences)
    return Lead(float(found.mean()), float(guessed.mean()), float(inner), p, "not tested")
