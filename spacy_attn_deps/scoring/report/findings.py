"""A study's results in plain words."""

from collections.abc import Iterator

from ...views.table import interval_remark, percent, tally_text
from ...wording import counted, listing
from ..record import Record
from ..significance.study import Study, System
from .comparison import comparison_findings
from .tables import distance_answers, folds_differ, smaller_is_better

_UNDERSTATES = (
    "One head understates a model that sees only leftwards, as {} does: it gives one weight to a "
    "pair of words, and cannot say which of them governs."
)
_ASK = "Heads together can, so add --ensemble 16."
_LEADS_NAMED = 3


def findings(study: Study) -> Iterator[str]:
    """Say in sentences what a study found.

    Each names its model, and each number stands in a table of the report under the same name.
    """
    best = study.best[0]
    for comparison in study.comparisons:
        yield from comparison_findings(comparison, study)
    yield headline(study)
    yield from _under_the_papers_protocol(*study.best)
    yield _against_position(study, best)
    for label, run in sorted(study.runs.items(), key=lambda item: item[0] != best):
        if label != best and run.heldout.ensemble:
            yield _ensemble(label, run)
        if run.random_outcomes:
            yield _with_random_weights(System(label, run, True))


def headline(study: Study) -> str:
    """The main finding: how well the best run's trees do.

    One head understates a causal model, so its ensemble comes first.
    """
    label, run = study.best
    single, together = _single_head(study), _ensemble(label, run)
    if not run.is_causal:
        return f"{single} {together}".strip()
    understates = _UNDERSTATES.format(label)
    return f"{together} {single} {understates}" if together else f"{single} {understates} {_ASK}"


def _lead(uuas: float, run: Record) -> str:
    return f"{percent(uuas - run.baselines.right_branching.uuas, signed=True)} points"


def _ensemble(label: str, run: Record) -> str:
    if not (found := run.heldout.ensemble):
        return ""
    text = (
        f"An ensemble of {counted(len(found.heads), 'head')} of {label} finds "
        f"{percent(found.uuas)}% of the gold arcs of {run.manifest['treebank']} (held-out UUAS; "
        f"{interval_remark(found.uuas_ci, run.counts.arcs)}; UAS {percent(found.uas)}%). Its "
        f"lead over the chain is {_lead(found.uuas, run)}."
    )
    if run.random_outcomes and (random := System(label, run, True).heldout.ensemble):
        text += f" With random weights, its ensemble finds {percent(random.uuas)}%"
        # Under a mask, one random member can be a chain, and more members then only add noise.
        if peak := smaller_is_better(random):
            text += f", and {percent(peak[1])}% at its best size, {counted(peak[0], 'head')}"
        text += ", which is what the leftward mask alone gives away." if run.is_causal else "."
    return text


def _single_head(study: Study) -> str:
    label, run = study.best
    held = run.heldout.mst
    rank = ", the highest of these models" if len(study.runs) > 1 else ""
    remark = interval_remark(held.uuas_ci, run.counts.arcs)
    score = f"{percent(held.uuas)}% of the gold arcs (held-out UUAS; {remark}){rank}"
    against = (
        f"The lead over a chain that joins each word to its neighbour is {_lead(held.uuas, run)}."
    )
    if not folds_differ(held):
        return (
            f"On {study.treebank}, head {held.name} of {label} finds {score}, when the attending "
            f"word is read as the {held.attender}. {against}"
        )
    chosen = [f"{f.name} with the {f.attender} attending" for f in dict.fromkeys(held.folds)]
    return (
        f"On {study.treebank}, single heads of {label} have a cross-validated score of {score}. "
        f"{against} It is no one head's score, since the folds chose {listing(chosen)}."
    )


def _under_the_papers_protocol(label: str, run: Record) -> Iterator[str]:
    if run.paper:
        best = run.paper.mst
        yield (
            f"Under the paper's protocol, where the attending word is the governor, the best head "
            f"of {label} ({best.name}) has a UUAS of {percent(best.uuas)}%. Its lead over the "
            f"chain is {_lead(best.uuas, run)}."
        )


def _against_position(study: Study, label: str) -> str:
    tally = tally_text(distance_answers(study, label))
    wins = [(r, lead) for r, lead in study.leads[label].items() if lead.wins]
    wins.sort(key=lambda win: win[1].baseline - win[1].score)
    leaders = [
        f"{relation} ({percent(lead.score)}% against {percent(lead.baseline)}%, "
        f"{percent(lead.score - lead.baseline, signed=True)} points)"
        for relation, lead in wins[:_LEADS_NAMED]
    ]
    return (
        f"Relations on which a held-out head of {label} beats the distance baseline, by a paired "
        f"test and also away from the sentence's ends: {tally}."
    ) + (f" Its held-out MAX accuracy leads most on {listing(leaders)}." if leaders else "")


def _with_random_weights(twin: System) -> str:
    return (
        f"With random weights, a single head of {twin.label} has a held-out UUAS of "
        f"{percent(twin.heldout.mst.uuas)}%."
    )
