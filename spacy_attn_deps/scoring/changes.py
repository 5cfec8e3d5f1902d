"""Which heads changed, between two runs of one architecture."""

from typing import Any

from .metrics import describe_candidate
from .protocols import HELDOUT
from .run import Run
from .significance import max_statistic_p


def changed_heads(first: Run, second: Run, *, seed: int = 0) -> list[dict[str, Any]] | None:
    """Every head with each attender: the change in its trees' UUAS, and the corrected p."""
    if first.manifest["architecture"] != second.manifest["architecture"]:
        return None
    before, after = (run.outcomes[HELDOUT.name].hits.trees_per_sentence for run in (first, second))
    changes = (after - before).sum(0) / len(first.gold.arcs)
    return [
        {
            **describe_candidate(candidate, first.grid),
            "difference": float(changes[candidate]),
            "p": p,
        }
        for candidate, p in enumerate(max_statistic_p(after - before, seed=seed).tolist())
    ]
