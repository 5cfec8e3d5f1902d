"""The claims of Htut et al. (2019), judged on a study's runs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.bootstrap import FREQUENT, LEVEL
from ...wording import counted, interval_text, listing, p_remark, percent_text, points
from ..protocols import PAPER
from .comparison import compare_pair
from .paired import holm
from .position import MARGIN, leads_over_distance
from .study import Comparison, Study, Verdict

_FAR = 0.10  # "far above the chain" means ten points of UUAS or more
_NOT_TESTED = "Not tested"


def judge_paper(study: Study, *, cola: tuple[str, str], mnli: tuple[str, str]) -> Study:
    """Add the paper's two comparisons to a study, and a verdict on each of its claims.

    cola, mnli: the labels of the runs before and after tuning on that task.
    """
    on_cola, on_mnli = compare_pair(study, *cola), compare_pair(study, *mnli)
    verdicts = [beats_random(study), beats_position(study), mnli_helps(on_mnli), near_chain(study)]
    return replace(study, comparisons=[on_cola, on_mnli], verdicts=verdicts)


def beats_random(study: Study) -> Verdict:
    random = next(system for system in study.systems if system.random)
    baseline, relations = random.under(PAPER.name).max, study.main_relations
    margins = {
        (label, relation): entry.accuracy - baseline[relation].accuracy
        for label, run in study.runs.items()
        for relation, entry in run.scores(PAPER.name).max.items()
    }
    main = {key: margin for key, margin in margins.items() if key[1] in relations}
    (label, relation), least = min(main.items(), key=lambda item: item[1])
    evidence = [
        f"We compare each model with {random.label} on each relation of the paper's Table 1, "
        f"without a test. The trained model is ahead in {sum(m > 0 for m in main.values())} of "
        f"{counted(len(main), 'case')}. The closest is {label} on {relation}, which is "
        f"{points(least)} the random model."
    ]
    behind = sorted({r for (_, r), margin in margins.items() if margin <= 0} - set(relations))
    if behind:
        names = listing([f"{r} ({counted(baseline[r].count, 'arc')})" for r in behind])
        evidence.append(f"Outside that table, a trained model is not ahead on {names}.")
    holds = "Holds for the paper's relations" if behind else "Holds"
    outcome = holds if least > 0 else "Does not hold"
    if all(baseline[relation].count < FREQUENT for relation in relations):
        outcome = _NOT_TESTED
        evidence.append(f"No relation of that table has {FREQUENT} arcs. Score more sentences.")
    return Verdict("Trained models beat random ones on every relation", outcome, evidence)


def beats_position(study: Study) -> Verdict:
    relations = study.main_relations
    leads = leads_over_distance(study.runs, relations)
    evidence = [
        "A held-out head wins on a relation if it is significantly above the distance baseline. "
        f"It must also lead by {100 * MARGIN:.0f} points on the arcs that touch neither end of the "
        "sentence."
    ]
    for label in study.runs:
        own = {relation: leads[label, relation] for relation in relations}
        wins = [relation for relation in relations if own[relation].wins]
        line = f"{label} is ahead on {len(wins)} of {counted(len(relations), 'relation')}."
        if wins:
            best = max(wins, key=lambda relation: own[relation].score - own[relation].baseline)
            score, baseline = percent_text(own[best].score), percent_text(own[best].baseline)
            line += f" Its largest lead is on {best}, with {score}% against {baseline}%."
        for other, words in (("not shown", "no clear lead"), ("not tested", "too few arcs")):
            if wins and (rest := [r for r in relations if own[r].outcome == other]):
                line += f" It has {words} on {listing(rest)}."
        evidence.append(line)
    outcome = "Holds" if any(lead.wins for lead in leads.values()) else "Not supported"
    if all(lead.outcome == "not tested" for lead in leads.values()):
        outcome = _NOT_TESTED
        evidence.append("Every relation has too few arcs for a test. Score more sentences.")
    return Verdict("Some heads beat the distance baseline", outcome, evidence)


def mnli_helps(mnli: Comparison, relations: Sequence[str] = ("advcl", "csubj")) -> Verdict:
    """Judge the claim that tuning on MNLI helps these relations.

    The paper names its relations in advance, so they are a family of their own.
    """
    found = mnli.results["relations"]
    rows = {r: found[r] for r in relations if r in found and found[r]["count"] >= FREQUENT}
    adjusted = dict(zip(rows, holm([row["p"] for row in rows.values()]), strict=True))
    evidence = [
        f"{r}: not tested, since the treebank has fewer than {FREQUENT} such arcs."
        for r in relations
        if r not in rows
    ]
    evidence += [
        f"On the {row['count']} arcs of {relation}, the held-out head of {mnli.first} finds "
        f"{percent_text(row['first'])}%, and that of {mnli.second} {percent_text(row['score'])}%. "
        f"The difference is {percent_text(row['difference'], signed=True)} points (95% interval "
        f"{interval_text(row['ci'], signed=True)}; {p_remark(adjusted[relation])} after a "
        f"correction for {counted(len(rows), 'test')})."
        for relation, row in rows.items()
    ]
    changes = {r: row["difference"] for r, row in rows.items() if adjusted[r] < LEVEL}
    helped, harmed = ([r for r in changes if sign * changes[r] > 0] for sign in (1, -1))
    if harmed:
        outcome = (
            f"Contradicted for {listing(harmed)}"
            if len(harmed) < len(relations)
            else "Contradicted"
        )
        outcome += f", and holds for {listing(helped)}" if helped else ""
    elif helped:
        outcome = f"Holds for {listing(helped)} only" if len(helped) < len(relations) else "Holds"
    else:
        outcome = "Not supported" if rows else _NOT_TESTED
    return Verdict("MNLI tuning helps advcl and csubj", outcome, evidence)


def near_chain(study: Study) -> Verdict:
    """Judge the claim that no head's trees are far above the chain.

    From one reading to the next, only what its line names is changed.
    """
    chain, runs = study.first.baselines.right_branching.uuas, study.runs

    def best_heads(attender: str) -> dict[str, float]:
        return {
            name: float(np.max(run.heldout.mst.by_head[attender])) for name, run in runs.items()
        }

    readings = {
        "Under the paper's protocol": {
            n: run.scores(PAPER.name).mst.uuas for n, run in runs.items()
        },
        "With mean pooling and a free root instead": best_heads("governor"),
        "If the attending word is then read as the dependent": best_heads("dependent"),
    }
    evidence = [
        f'The chain scores {percent_text(chain)}%, and "far" is 10 points or more. Each figure is '
        "a model's best head on these sentences, so none is held out."
    ]
    near = []
    for reading, scores in readings.items():
        best = max(scores, key=lambda label: scores[label])
        near.append(scores[best] - chain < _FAR)
        evidence.append(
            f"{reading}, the models score {percent_text(min(scores.values()))}% to "
            f"{percent_text(scores[best])}%, and {best} is "
            f"{points(scores[best] - chain)} the chain."
        )
    if study.first.counts.arcs < FREQUENT:
        outcome = _NOT_TESTED
        evidence.append(f"The treebank has fewer than {FREQUENT} arcs. Score more sentences.")
    elif all(near) or not near[0]:
        outcome = "Holds" if near[0] else "Does not hold"
    elif near[1]:
        outcome = "Holds in the paper's direction, and not in the other"
    else:
        outcome = "Holds under the paper's protocol, and not with mean pooling and a free root"
    return Verdict("No head is far above the chain", outcome, evidence)
