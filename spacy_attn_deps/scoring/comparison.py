"""The differences between two runs on the same data."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ..errors import DataError
from .hits import MAX_UNDIRECTED, MST_UNDIRECTED
from .run import Run, Scored
from .significance import Contender, holm, paired_difference

LEVEL = 0.05
_RESAMPLES = 5000

Contest = tuple[Contender, Contender, np.ndarray]


def check_same_data(runs: Sequence[Run], names: Sequence[str]) -> None:
    for run, name in zip(runs, names, strict=True):
        if run.manifest["data_hash"] != runs[0].manifest["data_hash"]:
            raise DataError(
                f"{name} was scored on {_describe_data(run)}, and {names[0]} on "
                f"{_describe_data(runs[0])}. A paired comparison needs the same data: evaluate "
                "both on one treebank, with the same --limit."
            )


def _describe_data(run: Run) -> str:
    sentences, digest = run.metrics["counts"]["sentences"], run.manifest["data_hash"]
    return f"{run.manifest['treebank']} ({sentences} sentences, hash {digest[:8]})"


def max_contender(run: Run, scored: Scored, relation: str) -> Contender:
    found = scored.hits.per_sentence(run.gold.by_relation[relation], MAX_UNDIRECTED)
    heads = scored.choices.max[relation] % run.grid.size
    return Contender(found, heads, cross_validated=run.manifest["dev"] is None)


def mst_contender(run: Run) -> Contender:
    found, choices = run.scored.hits.mst_per_sentence, run.scored.choices.mst
    return Contender(found, choices, cross_validated=run.manifest["dev"] is None)


def judge_family(contests: Mapping[Any, Contest], seed: int = 0) -> dict[Any, dict[str, Any]]:
    """Test each contest, and correct for their number."""
    resamples = max(_RESAMPLES, 100 * len(contests))  # so that a corrected p can fall below 0.01
    results = [paired_difference(*c, resamples=resamples, seed=seed) for c in contests.values()]
    adjusted = holm([result.p for result in results])
    return {
        key: {**asdict(result), "p_holm": p}
        for key, result, p in zip(contests, results, adjusted, strict=True)
    }


def compare_runs(first: Run, second: Run, *, seed: int = 0) -> dict[str, Any]:
    """Held-out UUAS and each relation's MAX accuracy are one family; the arc lengths another."""
    gold = first.gold
    contests: dict[str | None, Contest] = {
        None: (mst_contender(first), mst_contender(second), gold.per_sentence(gold.arcs))
    }
    for relation, arcs in gold.by_relation.items():
        before, after = (max_contender(run, run.scored, relation) for run in (first, second))
        contests[relation] = before, after, gold.per_sentence(arcs)
    results = judge_family(contests, seed)

    def on_arcs(run: Run, arcs: np.ndarray) -> Contender:
        found = run.scored.hits.per_sentence(arcs, *MST_UNDIRECTED)
        return Contender(found, run.scored.choices.mst, cross_validated=False)

    lengths = {
        name: (on_arcs(first, arcs), on_arcs(second, arcs), gold.per_sentence(arcs))
        for name, arcs in gold.by_length.items()
    }
    return {
        "uuas": results.pop(None),
        "relations": results,
        "by_length": judge_family(lengths, seed),
        "difference_map": _difference_map(first, second),
    }


def _difference_map(first: Run, second: Run) -> dict[str, Any] | None:
    if first.manifest["architecture"] != second.manifest["architecture"]:
        return None
    before, after = (
        {
            "paper": run.metrics["paper"]["mst"]["by_head"],
            **run.metrics["heldout"]["mst"]["by_head"],
        }
        for run in (first, second)
    )
    return {view: np.subtract(after[view], before[view]).tolist() for view in before}
