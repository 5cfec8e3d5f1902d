"""The scores of both protocols, as they stand in metrics.json."""

from typing import Any

import numpy as np

from ..core.heads import Grid
from ..core.trees import ATTENDERS
from .baselines import share
from .bootstrap import ratio_interval
from .hits import (
    MAX_DIRECTED,
    MAX_UNDIRECTED,
    MST_DIRECTED,
    MST_UNDIRECTED,
    PAPER_MAX,
    PAPER_MST,
    Hits,
)
from .selection import Choices, fold_of, most_chosen


def score_paper(hits: Hits) -> dict[str, Any]:
    """Every figure is that of the best head on the scored data."""
    gold, grid = hits.gold, hits.grid

    def best_head(arcs: np.ndarray, mask: int) -> dict[str, Any]:
        accuracy = hits.found(arcs, mask).mean(0)
        head = grid.head(int(accuracy.argmax()))
        return {"accuracy": float(accuracy.max()), "count": len(arcs), **head._asdict()}

    uuas = hits.found(gold.arcs, PAPER_MST).mean(0)
    best = int(uuas.argmax())
    found = (hits.flags[:, best] & PAPER_MST) > 0
    return {
        "max": {r: best_head(arcs, PAPER_MAX) for r, arcs in gold.by_relation.items()},
        "mst": {
            "uuas": float(uuas[best]),
            "uuas_no_punct": share(found[gold.arcs_without_punctuation]),
            **grid.head(best)._asdict(),
            "by_layer": uuas.reshape(grid).max(1).tolist(),
            "by_head": uuas.reshape(grid).tolist(),
            "by_relation": {r: best_head(arcs, PAPER_MST) for r, arcs in gold.by_relation.items()},
        },
    }


def score_heldout(hits: Hits, choices: Choices, *, seed: int = 0) -> dict[str, Any]:
    """Each sentence is scored with heads that were chosen without it."""
    gold, grid = hits.gold, hits.grid
    fold = fold_of(gold.sentence)
    words = np.arange(len(fold))
    found = hits.found_by(words, choices.mst[fold], *MST_UNDIRECTED)
    attached = hits.found_by(words, choices.mst[fold], *MST_DIRECTED)
    uuas = (hits.mst_per_sentence.sum(0) / len(gold.arcs)).reshape(2, *grid)

    def score_max(relation: str, arcs: np.ndarray) -> dict[str, Any]:
        chosen = choices.max[relation][fold[arcs]]
        return {
            "accuracy": share(hits.found_by(arcs, chosen, MAX_UNDIRECTED, MAX_UNDIRECTED)),
            "directed": share(hits.found_by(arcs, chosen, *MAX_DIRECTED)),
            "count": len(arcs),
            **describe_candidate(most_chosen(choices.max[relation]), grid),
        }

    return {
        "max": {r: score_max(r, arcs) for r, arcs in gold.by_relation.items()},
        "mst": {
            "uuas": share(found[gold.arcs]),
            "uuas_no_punct": share(found[gold.arcs_without_punctuation]),
            "uuas_ci": ratio_interval(
                gold.per_sentence(gold.arcs, found[gold.arcs]),
                gold.per_sentence(gold.arcs),
                seed=seed,
            ),
            "uas": share(attached[gold.annotated]),
            **describe_candidate(most_chosen(choices.mst), grid),
            "folds": [describe_candidate(choice, grid) for choice in choices.mst],
            "by_relation": {
                r: {"accuracy": share(found[a]), "directed": share(attached[a]), "count": len(a)}
                for r, a in gold.by_relation.items()
            },
            "by_length": {
                name: {"accuracy": share(found[arcs]), "count": len(arcs)}
                for name, arcs in gold.by_length.items()
            },
            # These two describe every head on the scored data; nothing in them is held out.
            "by_layer": uuas.max((0, 2)).tolist(),
            "by_head": dict(zip(ATTENDERS, uuas.tolist(), strict=True)),
        },
    }


def describe_candidate(candidate: int, grid: Grid) -> dict[str, Any]:
    attender, position = divmod(int(candidate), grid.size)
    return {**grid.head(position)._asdict(), "attender": ATTENDERS[attender]}
