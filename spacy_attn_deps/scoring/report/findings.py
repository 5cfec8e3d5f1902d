"""What runs found, in plain words. The first finding of a list answers the user's question."""

from collections.abc import Iterator, Sequence

from ...views.table import interval_remark, percent
from ...wording import counted, listing, standing
from ..record import Reading, Record, readings_of
from ..results import Gap, ProbeScores
from ..significance.readings import probe_against_attention
from ..significance.study import Study, System, data_names
from .comparison import comparison_findings
from .tables import folds_differ, reading_name, smaller_is_better

_LEADS_NAMED = 3


def findings(study: Study) -> list[str]:
    """The findings on one treebank. Each of their numbers stands in a table of the report."""
    found = [claims_answer(study)] if study.verdicts else []
    for comparison in study.comparisons:
        found += comparison_findings(comparison, study)
    found += answers(study)
    if study.comparisons:  # the question was how the runs differ, and each has its own report
        return found
    label, run = study.best
    return [
        *found,
        *_relations(study, label),
        *_controls(label, run),
        *_as_in_the_paper(label, run),
    ]


def answers(study: Study) -> list[str]:
    """How well the best run's trees do. What the user asked for beyond one head comes first."""
    label, run = study.best
    found = [_against_the_chain(study, reading) for reading in run.readings if reading != "probe"]
    if run.is_causal:
        found.reverse()
        advice = "" if run.heldout.ensemble else " Several heads can, so try --ensemble 16."
        found.append(
            f"{label} attends only to earlier words, so one head cannot say which of two words "
            f"governs.{advice}"
        )
    if probe := run.heldout.probe:
        return [_probe_or_attention(study), _probe_layers(label, probe), *found]
    return found


def claims_answer(study: Study) -> str:
    return f"We test the claims of the paper on {study.data_name}. " + " ".join(
        f"“{claim}”: {outcome[0].lower()}{outcome[1:]}." for claim, outcome, _ in study.verdicts
    )


def across_treebanks(studies: Sequence[Study]) -> Iterator[str]:
    """For each model, on which treebanks its best head beats the chain."""
    names = data_names([study.treebank for study in studies])
    for label in dict.fromkeys(label for study in studies for label in study.runs):
        own = {name: s for name, s in zip(names, studies, strict=True) if label in s.runs}
        by_standing: dict[str, list[str]] = {}
        for name, study in own.items():
            gap = study.gaps[label]["head"]
            by_standing.setdefault(standing(gap.difference, gap.outcome), []).append(name)
        scores = {name: study.runs[label].heldout.mst.uuas for name, study in own.items()}
        low, high = (pick(scores, key=lambda name: scores[name]) for pick in (min, max))
        text = ". It is ".join(
            f"{how} the chain on {listing(on)}" for how, on in by_standing.items()
        )
        yield f"The best head of {label} is {text}." + (
            f" Its held-out UUAS ranges from {percent(scores[low])}% on {low} to "
            f"{percent(scores[high])}% on {high}."
        ) * (low != high)


def gap_remark(gap: Gap, run: Record) -> str:
    remark = interval_remark(gap.ci, run.counts.arcs, signed=True)
    return f"{percent(gap.difference, signed=True)} points ({remark})"


def _against_the_chain(study: Study, reading: Reading) -> str:
    label, run = study.best
    trees, gap, held = run.readings[reading], study.gaps[label][reading], run.heldout.mst
    subject = f"an {reading_name(trees)} of {label}"
    if reading == "head":
        subject = f"the best head of {label}" + ("" if folds_differ(held) else f", {held.name},")
    chain = f"the chain of neighbours, which finds {percent(run.baselines.right_branching.uuas)}%"
    verdict = f"That is {'significantly ' * (gap.outcome == 'shown')}"
    verdict += f"{standing(gap.difference, gap.outcome)} {chain}."
    if gap.outcome == "not tested":
        verdict = f"There is too little data to test that against {chain}."
    text = (
        f"On {study.data_name}, {subject} finds {percent(trees.uuas)}% of the gold arcs (held-out "
        f"UUAS). {verdict} The difference is {gap_remark(gap, run)}."
    )
    if reading == "head" and len(study.runs) > 1:
        text += " No other model here has a higher score."
    if reading == "head" and folds_differ(held):
        text += f" The folds chose different heads, and {held.name} most often."
    return text


def _probe_or_attention(study: Study) -> str:
    label, run = study.best
    assert (probe := run.heldout.probe)
    reading, gap = probe_against_attention(run)
    verdict = {
        "shown": f"a probe of the hidden states of {label} finds significantly "
        f"{'more' if gap.difference > 0 else 'less'} of the tree than its attention does",
        "not shown": f"the hidden states and the attention of {label} do not differ significantly",
        "not tested": f"the data are too few to compare the states and the attention of {label}",
    }[gap.outcome]
    scores = [f"the best head {percent(run.heldout.mst.uuas)}%"]
    if run.heldout.ensemble:
        scores.insert(0, f"the ensemble {percent(run.heldout.ensemble.uuas)}%")
    scores.append(f"the chain {percent(run.baselines.right_branching.uuas)}%")
    return (
        f"On {study.data_name}, {verdict}. The probe finds {percent(probe.uuas)}% of the gold "
        f"arcs, {listing(scores)}. The probe's lead over the "
        f"{'best head' if reading == 'head' else reading} is {gap_remark(gap, run)}."
    )


def _probe_layers(label: str, probe: ProbeScores) -> str:
    learned = counted(probe.learned_from, "sentence", commas=True)
    return (
        f"The probe of {label} learned from {learned}, and "
        f"{'mostly ' * (len(set(probe.folds)) > 1)}reads layer {probe.layer}. On the embeddings "
        f"alone, which know nothing of the other words, a probe finds "
        f"{percent(probe.by_layer[0])}%."
    )


def _relations(study: Study, label: str) -> Iterator[str]:
    leads = {r: lead for r, lead in study.leads[label].items() if lead.outcome != "not tested"}
    wins = [(relation, lead) for relation, lead in leads.items() if lead.wins]
    wins.sort(key=lambda win: win[1].baseline - win[1].score)
    leaders = [
        f"{relation} ({percent(lead.score)}% against {percent(lead.baseline)}%)"
        for relation, lead in wins[:_LEADS_NAMED]
    ]
    if leads:
        yield (
            f"For {len(wins)} of {counted(len(leads), 'relation')}, a head of {label} beats the "
            "distance baseline."
        ) + (f" It leads most on {listing(leaders)}." if leaders else "")


def _controls(label: str, run: Record) -> Iterator[str]:
    if not run.random_outcomes:
        return
    random = System(label, run, True).heldout
    names = {"head": "best head", "ensemble": "ensemble", "probe": "probe"}
    scores = [f"the {names[r]} finds {percent(t.uuas)}%" for r, t in readings_of(random).items()]
    text = f"As a control, we give {label} random weights. Then {listing(scores)}."
    # Under a mask, one random member can be a chain, and more members then only add noise.
    if peak := smaller_is_better(random.ensemble):
        text += f" A smaller ensemble of {counted(peak[0], 'head')} finds {percent(peak[1])}%."
    yield text


def _as_in_the_paper(label: str, run: Record) -> Iterator[str]:
    if not run.paper:
        return
    best, way = run.paper.mst, ""
    if not run.is_causal:
        way = (
            "The paper always reads the attending word as the governor, while the held-out head "
            f"reads it as the {run.heldout.mst.attender}. "
        ) * (run.heldout.mst.attender != "governor")
    yield (
        f"{way}Under the paper's protocol, the best head of {label} is {best.name}, and finds "
        f"{percent(best.uuas)}% of the arcs."
    )
