"""The differences between two runs on the same data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from ...core.bootstrap import FREQUENT, LEVEL
from ...core.decoding import MAX
from ...errors import DataError
from ...wording import counted
from ..accuracy.folds import FOLDS
from ..accuracy.metrics import describe_candidate
from ..protocols import HELDOUT, PAPER
from ..record import Outcome, Record
from .paired import Difference, HeldoutCounts, answer, holm, max_statistic_p, paired_difference
from .study import (
    Comparison,
    Differences,
    HeadChange,
    SameHead,
    SameHeads,
    Study,
    differing_settings,
)

_RESAMPLES = 5000
Name = TypeVar("Name")
PairedCounts = tuple[HeldoutCounts, HeldoutCounts, np.ndarray]
Chooser = Literal["first", "second", "both"]


class _Measure(NamedTuple):
    """A score on some arcs: MAX accuracy for a relation, and else UUAS."""

    kind: Literal["head", "ensemble", "probe", "relation", "length"]
    name: str = ""

    def arcs(self, run: Record) -> np.ndarray:
        groups = {"relation": run.gold.by_relation, "length": run.gold.by_length}
        return groups[self.kind][self.name] if self.kind in groups else run.gold.arcs

    def totals(self, run: Record) -> np.ndarray:
        return run.gold.per_sentence(self.arcs(run))

    def found(self, run: Record) -> np.ndarray:
        """How many of the arcs each candidate finds, as (sentences, candidates)."""
        hits, arcs = _heldout(run).hits, self.arcs(run)
        if self.kind == "head":
            return hits.trees_per_sentence
        found = hits.found(arcs, MAX) if self.kind == "relation" else hits.trees_found(arcs)
        return run.gold.per_sentence(arcs, found)

    def choices(self, run: Record) -> np.ndarray:
        """Each fold's candidate, as a column of `found`.

        MAX finds the same arcs whichever word is said to attend.
        """
        chosen = _heldout(run).chosen
        return chosen.max[self.name] % run.grid.size if self.kind == "relation" else chosen.mst


_TREES, _ENSEMBLE, _PROBE = _Measure("head"), _Measure("ensemble"), _Measure("probe")


def check_same_data(runs: Sequence[Record], names: Sequence[str]) -> None:
    for run, name in zip(runs, names, strict=True):
        if run.manifest["data_hash"] != runs[0].manifest["data_hash"]:
            raise DataError(
                f"{name} was scored on {_describe_data(run)}, and {names[0]} on "
                f"{_describe_data(runs[0])}. A paired comparison needs the same data: evaluate "
                "both on one treebank, with the same --limit."
            )


def check_same_start(runs: Sequence[Record], names: Sequence[str]) -> None:
    """Refuse runs of one architecture that were read after different start tokens.

    A causal model's heads change with the token that it starts from, whatever its weights.
    A token that the user chose is a setting like any other, which a comparison names.
    """
    for (first, name), (second, other) in combinations(zip(runs, names, strict=True), 2):
        tokens = [run.manifest.get("start_token") for run in (first, second)]
        is_one_family = first.manifest["architecture"] == second.manifest["architecture"]
        is_chosen = any("usual_start_token" in run.manifest for run in (first, second))
        if is_one_family and not is_chosen and None not in tokens and tokens[0] != tokens[1]:
            raise DataError(
                f"{name} was read after the start token {tokens[0]!r}, and {other} after "
                f"{tokens[1]!r}, which alone changes the heads. Give both one --start-token."
            )


def _describe_data(run: Record) -> str:
    sentences, digest = run.counts.sentences, run.manifest["data_hash"]
    return f"{run.manifest['treebank']} ({counted(sentences, 'sentence')}, hash {digest[:8]})"


def _heldout(run: Record) -> Outcome:
    return run.outcomes[HELDOUT.name]


def _own_choice(run: Record, measure: _Measure) -> HeldoutCounts:
    """A run's counts on one measure, with the heads that it chose itself.

    An arc length chooses no head of its own, so its score is given the chosen heads.
    Ensembles and probes stay as they were learned, since each resample cannot learn them again.
    """
    if measure.kind in ("ensemble", "probe"):
        found = _heldout(run).trees_found(measure.kind)
        return HeldoutCounts(found[:, None], np.zeros(FOLDS, int), cross_validated=False)
    chooses = run.manifest["dev"] is None and measure.kind != "length"
    return HeldoutCounts(measure.found(run), measure.choices(run), cross_validated=chooses)


def compare_family(
    names: Sequence[Name], counts_of: Callable[[Name], PairedCounts], seed: int = 0
) -> dict[Name, Difference]:
    """Test the difference in each named pair of counts, and correct for their number."""
    results, totals = {}, {}
    for name in names:
        first, second, totals[name] = counts_of(name)
        least = 0.01 / len(names)  # so that a corrected p can reach 0.01
        results[name] = paired_difference(
            first, second, totals[name], resamples=_RESAMPLES, seed=seed, least_p=least
        )
    for name, p in zip(names, holm([row["p"] for row in results.values()]), strict=True):
        results[name]["p_holm"] = p
        results[name]["outcome"] = answer(p < LEVEL, totals[name], len(names))
    return results


def compare_runs(first: Record, second: Record, *, seed: int = 0) -> Differences:
    """Test every difference between two runs on the same data.

    UUAS and the relations are one family, the arc lengths another, the same heads a third.
    """
    relations = [_Measure("relation", name) for name in first.gold.by_relation]
    lengths = [_Measure("length", name) for name in first.gold.by_length]
    both = [m for m in (_ENSEMBLE, _PROBE) if m.kind in first.readings.keys() & second.readings]

    def counts_of(measure: _Measure) -> PairedCounts:
        return _own_choice(first, measure), _own_choice(second, measure), measure.totals(first)

    rows = compare_family([_TREES, *both, *relations], counts_of, seed)
    rows |= compare_family(lengths, counts_of, seed)
    results: Differences = {
        "differing_settings": list(differing_settings({"first": first, "second": second})),
        "uuas": rows[_TREES],
        "ensemble": rows.get(_ENSEMBLE),
        "probe": rows.get(_PROBE),
        "relations": {measure.name: rows[measure] for measure in relations},
        "by_length": {measure.name: rows[measure] for measure in lengths},
        "difference_map": None,
        "heads": None,
        "same_head": None,
    }
    if first.manifest["architecture"] != second.manifest["architecture"]:
        return results
    same = _same_heads(first, second, [_TREES, *relations, *lengths], seed)
    for measure, heads in same.items():
        _find_cause(rows[measure], heads)
    results["difference_map"] = _difference_map(first, second)
    results["heads"] = changed_heads(first, second, seed=seed)
    results["same_head"] = SameHeads(
        uuas=same[_TREES],
        relations={measure.name: same[measure] for measure in relations},
        by_length={measure.name: same[measure] for measure in lengths},
    )
    return results


def _same_heads(
    first: Record, second: Record, measures: Sequence[_Measure], seed: int
) -> dict[_Measure, list[SameHead]]:
    """Score each run's head in both runs, on the sentences that it was not chosen on."""
    runs: dict[Chooser, Record] = {"first": first, "second": second, "both": first}
    family: list[tuple[_Measure, Chooser]] = []
    for measure in measures:
        if len(measure.arcs(first)) >= FREQUENT:
            agree = np.array_equal(measure.choices(first), measure.choices(second))
            family += [(measure, "both")] if agree else [(measure, "first"), (measure, "second")]

    def counts_of(test: tuple[_Measure, Chooser]) -> PairedCounts:
        measure, chooser = test[0], runs[test[1]]
        own = _own_choice(chooser, _TREES if measure.kind == "length" else measure)
        before, after = (
            replace(own, found=measure.found(run), chosen_by=own.found) for run in (first, second)
        )
        return before, after, measure.totals(first)

    heads: dict[_Measure, list[SameHead]] = {measure: [] for measure in measures}
    for (measure, chooser), row in compare_family(family, counts_of, seed).items():
        run, scores = runs[chooser], runs[chooser].heldout
        named = scores.max[measure.name] if measure.kind == "relation" else scores.mst
        heads[measure].append(
            {
                "layer": named.layer,
                "head": named.head,
                "attender": named.attender,
                "chosen_by": chooser,
                "folds_differ": len(set(measure.choices(run))) > 1,
                **row,
            }
        )
    return heads


def _find_cause(row: Difference, heads: Sequence[SameHead]) -> None:
    """Record whether a significant difference comes from a changed head or from the choice.

    Two near-equal heads can be good at different arcs, and which one wins is then luck.
    So a difference counts only if one of the heads is shown to have moved half as far that way.
    """
    if row["outcome"] != "shown":
        return
    shares = [h["difference"] / row["difference"] for h in heads if h["outcome"] == "shown"]
    if len(heads) == 1 or max(shares, default=0) >= 0.5:
        row["cause"] = "head"
    else:
        row["cause"], row["outcome"] = "choice", "not shown"


def _difference_map(first: Record, second: Record) -> dict[str, list[list[float]]]:
    before, after = (
        {**({PAPER.name: run.paper.mst.by_head} if run.paper else {}), **run.heldout.mst.by_head}
        for run in (first, second)
    )
    return {
        view: np.subtract(after[view], before[view]).tolist() for view in before if view in after
    }


def changed_heads(first: Record, second: Record, *, seed: int = 0) -> list[HeadChange]:
    """Test the change in UUAS of every head, with each attender."""
    before, after = (run.outcomes[HELDOUT.name].hits.trees_per_sentence for run in (first, second))
    changes = (after - before).sum(0) / len(first.gold.arcs)
    totals = _TREES.totals(first)
    return [
        {
            **describe_candidate(candidate, first.grid),
            "difference": float(changes[candidate]),
            "p": p,
            "outcome": answer(p < LEVEL, totals),
        }
        for candidate, p in enumerate(max_statistic_p(after - before, seed=seed).tolist())
    ]


def compare_pair(study: Study, first: str, second: str, seed: int = 0) -> Comparison:
    return Comparison(first, second, compare_runs(study.runs[first], study.runs[second], seed=seed))


def against_first(study: Study, seed: int = 0) -> Study:
    first, *others = study.runs
    return replace(study, comparisons=[compare_pair(study, first, other, seed) for other in others])
