"""A study's results in plain words."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..scoring.comparison import LEVEL
from ..scoring.run import Run
from ..scoring.study import Comparison, Study
from .table import p_value, percent
from .tables import head_name, interval_text

_FREQUENT = 20  # arcs; rarer relations are too noisy to single out


def points(difference: float) -> str:
    return f"{percent(abs(difference))} points {'above' if difference >= 0 else 'below'}"


def listing(items: Sequence[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)


def best_run(study: Study) -> tuple[str, Run]:
    return max(study.runs.items(), key=lambda item: item[1].metrics["heldout"]["mst"]["uuas"])


def headline(study: Study) -> str:
    label, run = best_run(study)
    held, chain = run.metrics["heldout"]["mst"], study.baselines["right_branching"]["uuas"]
    rank = f", the highest of {len(study.runs)} models" if len(study.runs) > 1 else ""
    heads = list(dict.fromkeys(head_name(fold) for fold in held["folds"]))
    varies = f" The folds chose different heads: {listing(heads)}." if len(heads) > 1 else ""
    return (
        f"On {study.treebank}, head {head_name(held)} of {label} finds {percent(held['uuas'])}% of "
        f"the gold arcs (95% interval {interval_text(held['uuas_ci'])}){rank}, when the attending "
        f"word is read as the {held['attender']}. That is {points(held['uuas'] - chain)} a chain "
        f"that joins each word to its neighbour.{varies}"
    )


def findings(study: Study) -> Iterator[str]:
    label, run = best_run(study)
    metrics, chain = run.metrics, study.baselines["right_branching"]["uuas"]
    paper = metrics["paper"]["mst"]
    yield headline(study)
    yield (
        f"Read as in the paper, with the attending word as the governor, the best head of {label} "
        f"({head_name(paper)}) finds {percent(paper['uuas'])}%: {points(paper['uuas'] - chain)} "
        "the chain."
    )
    gains = {
        relation: entry["accuracy"] - metrics["baselines"]["offset"][relation]["heldout_accuracy"]
        for relation, entry in metrics["heldout"]["max"].items()
        if entry["count"] >= _FREQUENT
    }
    ahead = sorted((r for r in gains if gains[r] > 0), key=lambda relation: -gains[relation])
    if gains:
        leaders = [_relation_text(r, metrics["heldout"]["max"][r], gains[r]) for r in ahead[:3]]
        yield (
            f"A single head scores above the offset baseline on {len(ahead)} of the {len(gains)} "
            f"relations that have {_FREQUENT} arcs or more"
            + (f", most of all on {listing(leaders)}." if leaders else ".")
        )
    if random := metrics["baselines"]["random"]:
        uuas = percent(random["heldout"]["mst"]["uuas"])
        yield f"With random weights, the same architecture finds {uuas}%."
    yield from map(comparison_text, study.comparisons)


def comparison_text(comparison: Comparison) -> str:
    uuas, relations = comparison.results["uuas"], comparison.results["relations"]
    changed = sorted(
        (r for r in relations if relations[r]["p_holm"] < LEVEL),
        key=lambda relation: -abs(relations[relation]["difference"]),
    )
    largest = [f"{r} ({percent(relations[r]['difference'], signed=True)})" for r in changed[:4]]
    return (
        f"{comparison.second} is {points(uuas['difference'])} {comparison.first} in UUAS "
        f"(95% interval {interval_text(uuas['ci'], signed=True)}, corrected p = "
        f"{p_value(uuas['p_holm'])}), which is {'' if uuas['p_holm'] < LEVEL else 'not '}"
        f"significant. Relations that differ significantly: {len(changed)} of {len(relations)}"
        + (f". Largest: {listing(largest)}." if changed else ".")
    )


def _relation_text(relation: str, entry: dict[str, Any], gain: float) -> str:
    accuracy, lead = percent(entry["accuracy"]), percent(gain, signed=True)
    return f"{relation} (head {head_name(entry)}, {accuracy}%, {lead} points)"
