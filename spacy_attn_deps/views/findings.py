"""A study's results in plain words."""

from collections.abc import Iterator

from ..scoring.position import leads_over_distance
from ..scoring.run import Run
from ..scoring.significance import LEVEL
from ..scoring.study import Comparison, Study, System
from ..scoring.wording import interval_text, listing, points
from .table import p_value, percent
from .tables import folds_differ

_FREQUENT = 20  # arcs; rarer relations are too noisy to single out


def best_run(study: Study) -> tuple[str, Run]:
    return max(study.runs.items(), key=lambda item: item[1].heldout.mst.uuas)


def headline(study: Study) -> str:
    label, run = best_run(study)
    held, chain = run.heldout.mst, run.baselines.right_branching.uuas
    rank = f", the highest of {len(study.runs)} models" if len(study.runs) > 1 else ""
    score = f"{percent(held.uuas)}% of the gold arcs (95% interval {interval_text(held.uuas_ci)})"
    against = f"That is {points(held.uuas - chain)} a chain that joins each word to its neighbour."
    if not folds_differ(held):
        return (
            f"On {study.treebank}, head {held.name} of {label} finds {score}{rank}, when the "
            f"attending word is read as the {held.attender}. {against}"
        )
    chosen = [f"{f.name} with the {f.attender} attending" for f in dict.fromkeys(held.folds)]
    return (
        f"On {study.treebank}, single heads of {label} have a cross-validated score of {score}"
        f"{rank}. {against} It is no one head's score, since the folds chose {listing(chosen)}."
    )


def findings(study: Study) -> Iterator[str]:
    label, run = best_run(study)
    yield headline(study)
    if run.paper:
        paper, chain = run.paper.mst, run.baselines.right_branching.uuas
        yield (
            f"Under the paper's protocol, where the attending word is the governor, the best head "
            f"of {label} ({paper.name}) finds {percent(paper.uuas)}%: "
            f"{points(paper.uuas - chain)} the chain."
        )
    yield from _against_position(label, run)
    if run.random_outcomes:
        uuas = percent(System(label, run, True).heldout.mst.uuas)
        yield f"With random weights, the same architecture finds {uuas}%."
    yield from map(comparison_text, study.comparisons)


def _against_position(label: str, run: Run) -> Iterator[str]:
    frequent = [relation for relation, e in run.heldout.max.items() if e.count >= _FREQUENT]
    if not frequent:
        return
    leads = leads_over_distance({label: run}, frequent)
    gains = {r: lead.score - lead.baseline for (_, r), lead in leads.items() if lead.wins}
    leaders = [
        f"{r} ({percent(run.heldout.max[r].accuracy)}%, {percent(gains[r], signed=True)} points)"
        for r in sorted(gains, key=lambda relation: -gains[relation])[:3]
    ]
    yield (
        f"Held-out heads beat the best distance baseline on {len(gains)} of the {len(frequent)} "
        f"relations that have {_FREQUENT} arcs or more, by a paired test with Holm's correction "
        "and also away from the sentence's ends"
        + (f". They lead most on {listing(leaders)}." if leaders else ".")
    )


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
