"""Whether a run's trees beat the chain, and whether one reading of a model beats another."""

from dataclasses import replace

import numpy as np

from ...core.bootstrap import LEVEL, ratio_interval
from ...core.gold import Gold
from ..protocols import HELDOUT
from ..record import Reading, Record
from ..results import Gap
from .paired import answer, holm, sign_flip_p


def chain_found(gold: Gold) -> np.ndarray:
    """How many of each sentence's arcs the chain finds."""
    return gold.per_sentence(gold.arcs, np.abs(gold.offsets[gold.arcs]) == 1)


def trees_found(run: Record, reading: Reading = "head") -> np.ndarray:
    return run.outcomes[HELDOUT.name].trees_found(reading)


def gap_between(run: Record, found: np.ndarray, other: np.ndarray) -> Gap:
    """Test the difference between two (sentences,) counts of a run's gold arcs."""
    totals, p = run.gold.per_sentence(run.gold.arcs), sign_flip_p(found - other)
    bounds = ratio_interval(found - other, totals, seed=run.manifest["seed"])
    return Gap(float((found - other).sum() / totals.sum()), bounds, p, answer(p < LEVEL, totals))


def gaps_to_chain(run: Record, head_p: float | None = None) -> dict[Reading, Gap]:
    """Test each of a run's readings against the chain, as one family.

    head_p: the best head's p, if it was already corrected in another family.
    """
    chain, totals = chain_found(run.gold), run.gold.per_sentence(run.gold.arcs)
    gaps = {reading: gap_between(run, trees_found(run, reading), chain) for reading in run.readings}
    corrected = dict(zip(gaps, holm([gap.p for gap in gaps.values()]), strict=True))
    if head_p is not None:
        corrected["head"] = head_p
    return {
        reading: replace(gaps[reading], p=p, outcome=answer(p < LEVEL, totals, len(gaps)))
        for reading, p in corrected.items()
    }


def probe_against_attention(run: Record) -> tuple[Reading, Gap]:
    """The better reading of a run's attention, and the probe's lead over it."""
    readings = {name: trees.uuas for name, trees in run.readings.items() if name != "probe"}
    best = max(readings, key=lambda name: readings[name])
    return best, gap_between(run, trees_found(run, "probe"), trees_found(run, best))
