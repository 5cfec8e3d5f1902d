"""A study's results in plain words."""

from collections.abc import Iterator

from ..scoring.metrics import FREQUENT
from ..scoring.position import leads_over_distance
from ..scoring.run import Run
from ..scoring.study import Study, System
from ..scoring.wording import listing, points
from .comparing import comparison_text
from .table import interval_remark, percent
from .tables import folds_differ

_UNDERSTATES = (
    "One head understates a model that sees only leftwards: it gives one weight to a pair of "
    "words, and cannot say which of them governs."
)
_ASK = "Heads together can, so add --ensemble 16."


def best_run(study: Study) -> tuple[str, Run]:
    return max(study.runs.items(), key=lambda item: item[1].heldout.mst.uuas)


def headline(study: Study) -> str:
    """One head understates a causal model, so its ensemble comes first."""
    label, run = best_run(study)
    single, together = _single_head(study), _ensemble(study.treebank, label, run)
    if not run.is_causal:
        return f"{single} {together}".strip()
    return f"{together} {single} {_UNDERSTATES}" if together else f"{single} {_UNDERSTATES} {_ASK}"


def _ensemble(treebank: str, label: str, run: Run) -> str:
    if not (found := run.heldout.ensemble):
        return ""
    chain = run.baselines.right_branching.uuas
    text = (
        f"An ensemble of {len(found.heads)} heads of {label} finds {percent(found.uuas)}% of the "
        f"gold arcs of {treebank}, held out "
        f"({interval_remark(found.uuas_ci, run.counts.arcs)}; UAS {percent(found.uas)}%), "
        f"which is {points(found.uuas - chain)} the chain."
    )
    if run.random_outcomes and (random := System(label, run, True).heldout.ensemble):
        mask = ", which is what the leftward mask alone gives away" if run.is_causal else ""
        text += f" The same procedure on random weights finds {percent(random.uuas)}%{mask}."
    return text


def _single_head(study: Study) -> str:
    label, run = best_run(study)
    held, chain = run.heldout.mst, run.baselines.right_branching.uuas
    rank = f", the highest of {len(study.runs)} models" if len(study.runs) > 1 else ""
    remark = interval_remark(held.uuas_ci, run.counts.arcs)
    score = f"{percent(held.uuas)}% of the gold arcs ({remark})"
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
    yield from (comparison_text(comparison, study) for comparison in study.comparisons)
    yield headline(study)
    if run.paper:
        paper, chain = run.paper.mst, run.baselines.right_branching.uuas
        yield (
            f"Under the paper's protocol, where the attending word is the governor, the best head "
            f"of {label} ({paper.name}) finds {percent(paper.uuas)}%: "
            f"{points(paper.uuas - chain)} the chain."
        )
    others = (_ensemble(study.treebank, n, other) for n, other in study.runs.items() if n != label)
    yield from filter(None, others)
    yield from _against_position(label, run)
    if run.random_outcomes:
        uuas = percent(System(label, run, True).heldout.mst.uuas)
        yield f"With random weights, the same architecture finds {uuas}%."


def _against_position(label: str, run: Run) -> Iterator[str]:
    frequent = [relation for relation, e in run.heldout.max.items() if e.count >= FREQUENT]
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
        f"relations that have {FREQUENT} arcs or more, by a paired test with Holm's correction "
        "and also away from the sentence's ends"
        + (f". They lead most on {listing(leaders)}." if leaders else ".")
    )
