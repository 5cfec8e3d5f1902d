"""Scores that need no model: fixed offsets and branching chains."""

from typing import Any

import numpy as np

from ..core.gold import Gold
from ..core.trees import ROOT
from .selection import evidence, fold_of


def share(found: np.ndarray) -> float | None:
    """The mean, or None where there is nothing to score."""
    return float(found.mean()) if len(found) else None


def score_baselines(gold: Gold, dev: Gold | None = None) -> dict[str, Any]:
    return {
        "offset": {relation: _score_offset(gold, relation, dev) for relation in gold.by_relation},
        "right_branching": _score_chain(gold, -1),
        "left_branching": _score_chain(gold, +1),
    }


def chain_hits(gold: Gold, arcs: np.ndarray) -> np.ndarray:
    """The arcs that either chain finds, in one direction or the other."""
    return np.abs(gold.offsets[arcs]) == 1


def offset_hits(gold: Gold, relation: str, dev: Gold | None = None) -> np.ndarray:
    """The relation's arcs that lie at an offset chosen on other sentences."""
    source, arcs = dev or gold, gold.by_relation[relation]
    seen = source.by_relation.get(relation, source.arcs[:0])
    candidates = _candidate_offsets(source.offsets[seen])
    found = source.offsets[seen, None] == candidates
    chosen = candidates[evidence(found, source.sentence[seen], dev=dev is not None).argmax(1)]
    return gold.offsets[arcs] == chosen[fold_of(gold.sentence[arcs])]


def _candidate_offsets(offsets: np.ndarray) -> np.ndarray:
    """Nearest first, then rightward first: the order in which ties break."""
    return np.array(sorted({1, *offsets.tolist()}, key=lambda offset: (abs(offset), -offset)))


def _score_offset(gold: Gold, relation: str, dev: Gold | None) -> dict[str, Any]:
    offsets = gold.offsets[gold.by_relation[relation]]
    candidates = _candidate_offsets(offsets)
    best = candidates[(offsets[:, None] == candidates).sum(0).argmax()]
    return {
        "offset": int(best),
        "accuracy": share(offsets == best),
        "heldout_accuracy": share(offset_hits(gold, relation, dev)),
    }


def _score_chain(gold: Gold, step: int) -> dict[str, Any]:
    governors = gold.position + step
    governors[(governors < 0) | (governors == gold.lengths[gold.sentence])] = ROOT
    return {
        "uuas": share(chain_hits(gold, gold.arcs)),
        "uuas_no_punct": share(chain_hits(gold, gold.arcs_without_punctuation)),
        "uas": share((governors == gold.governors)[gold.annotated]),
        "by_relation": {r: share(chain_hits(gold, arcs)) for r, arcs in gold.by_relation.items()},
        "by_length": {n: share(chain_hits(gold, arcs)) for n, arcs in gold.by_length.items()},
    }
