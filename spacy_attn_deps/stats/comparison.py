"""The differences between two runs on the same data."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from enum import Enum, auto
from itertools import combinations
from typing import TypeVar, cast

import numpy as np

from ..core.decoding import MAX
from ..errors import DataError
from ..scoring.folds import FOLDS
from ..scoring.metrics import describe_candidate
from ..scoring.protocols import HELDOUT, PAPER
from ..scoring.record import Outcome, Record
from .significance import Contender, holm, max_statistic_p, paired_difference
from .study import Comparison, Differences, HeadChange, Study, Tested, differing_settings

_RESAMPLES = 5000
Name = TypeVar("Name")
Contest = tuple[Contender, Contender, np.ndarray]


class _Trees(Enum):
    """What is tested beside the relations, whose names may be any."""

    HEAD = auto()
    ENSEMBLE = auto()


def check_same_data(runs: Sequence[Record], names: Sequence[str]) -> None:
    for run, name in zip(runs, names, strict=True):
        if run.manifest["data_hash"] != runs[0].manifest["data_hash"]:
            raise DataError(
                f"{name} was scored on {_describe_data(run)}, and {names[0]} on "
                f"{_describe_data(runs[0])}. A paired comparison needs the same data: evaluate "
                "both on one treebank, with the same --limit."
            )


def check_same_start(runs: Sequence[Record], names: Sequence[str]) -> None:
    """A causal model's heads change with the token that it starts from, whatever its weights."""
    for (first, name), (second, other) in combinations(zip(runs, names, strict=True), 2):
        tokens = [run.manifest.get("start_token") for run in (first, second)]
        is_one_family = first.manifest["architecture"] == second.manifest["architecture"]
        if is_one_family and None not in tokens and tokens[0] != tokens[1]:
            raise DataError(
                f"{name} was read after the start token {tokens[0]!r}, and {other} after "
                f"{tokens[1]!r}, which alone changes the heads. Evaluate both with one --tokenizer."
            )


def _describe_data(run: Record) -> str:
    sentences, digest = run.counts.sentences, run.manifest["data_hash"]
    return f"{run.manifest['treebank']} ({sentences} sentences, hash {digest[:8]})"


def _heldout(run: Record) -> Outcome:
    return run.outcomes[HELDOUT.name]


def max_contender(run: Record, relation: str) -> Contender:
    arcs, outcome = run.gold.by_relation[relation], _heldout(run)
    found = run.gold.per_sentence(arcs, outcome.hits.found(arcs, MAX))
    heads = outcome.chosen.max[relation] % run.grid.size
    return Contender(found, heads, cross_validated=run.manifest["dev"] is None)


def mst_contender(run: Record) -> Contender:
    found, choices = _heldout(run).hits.trees_per_sentence, _heldout(run).chosen.mst
    return Contender(found, choices, cross_validated=run.manifest["dev"] is None)


def _ensemble(run: Record) -> Contender:
    """Its members stay as they were chosen: to choose them again for each resample is too slow."""
    gold, trees = run.gold, _heldout(run).ensemble
    assert trees is not None
    found = gold.per_sentence(gold.arcs, np.logical_or(*gold.match(trees))[gold.arcs])
    return Contender(found[:, None], np.zeros(FOLDS, int), cross_validated=False)


def judge_family(
    names: Sequence[Name], contest: Callable[[Name], Contest], seed: int = 0
) -> dict[Name, Tested]:
    """Test each contest, and correct for their number."""
    least = 0.01 / len(names)  # so that a corrected p can reach 0.01
    results = [
        paired_difference(*contest(name), resamples=_RESAMPLES, seed=seed, least_p=least)
        for name in names
    ]
    adjusted = holm([result.p for result in results])
    return {
        key: cast(Tested, {**asdict(result), "p_holm": p})
        for key, result, p in zip(names, results, adjusted, strict=True)
    }


def compare_runs(first: Record, second: Record, *, seed: int = 0) -> Differences:
    """Held-out UUAS and each relation's MAX accuracy are one family; the arc lengths another."""
    gold = first.gold

    def by_relation(relation: str | _Trees) -> Contest:
        if relation is _Trees.ENSEMBLE:
            return _ensemble(first), _ensemble(second), gold.per_sentence(gold.arcs)
        if relation is _Trees.HEAD:
            return mst_contender(first), mst_contender(second), gold.per_sentence(gold.arcs)
        totals = gold.per_sentence(gold.by_relation[relation])
        return max_contender(first, relation), max_contender(second, relation), totals

    def by_length(name: str) -> Contest:
        arcs = gold.by_length[name]
        before, after = (
            Contender(gold.per_sentence(arcs, o.hits.trees_found(arcs)), o.chosen.mst, False)
            for o in map(_heldout, (first, second))
        )
        return before, after, gold.per_sentence(arcs)

    both = [_Trees.ENSEMBLE] if first.heldout.ensemble and second.heldout.ensemble else []
    family: list[str | _Trees] = [_Trees.HEAD, *both, *gold.by_relation]
    results = judge_family(family, by_relation, seed)
    return {
        "differing_settings": list(differing_settings({"first": first, "second": second})),
        "uuas": results[_Trees.HEAD],
        "ensemble": results.get(_Trees.ENSEMBLE),
        "relations": {relation: results[relation] for relation in gold.by_relation},
        "by_length": judge_family(list(gold.by_length), by_length, seed),
        "difference_map": _difference_map(first, second),
        "heads": changed_heads(first, second, seed=seed),
    }


def _difference_map(first: Record, second: Record) -> dict[str, list[list[float]]] | None:
    if first.manifest["architecture"] != second.manifest["architecture"]:
        return None
    before, after = (
        {**({PAPER.name: run.paper.mst.by_head} if run.paper else {}), **run.heldout.mst.by_head}
        for run in (first, second)
    )
    return {
        view: np.subtract(after[view], before[view]).tolist() for view in before if view in after
    }


def changed_heads(first: Record, second: Record, *, seed: int = 0) -> list[HeadChange] | None:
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


def compare_pair(study: Study, first: str, second: str, seed: int = 0) -> Comparison:
    return Comparison(first, second, compare_runs(study.runs[first], study.runs[second], seed=seed))


def against_first(study: Study, seed: int = 0) -> Study:
    first, *others = study.runs
    return replace(study, comparisons=[compare_pair(study, first, other, seed) for other in others])
