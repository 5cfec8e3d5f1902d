"""The claims of Htut et al. (2019), judged on a study's runs."""

from collections.abc import Sequence

from ..scoring.baselines import offset_hits
from ..scoring.comparison import LEVEL, judge_family, max_contender
from ..scoring.significance import Contender
from ..scoring.study import Comparison, Study, Verdict
from .findings import listing, points
from .table import p_value, percent
from .tables import interval_text

_FAR = 0.10  # "far above the chain" means ten points of UUAS or more


def judge_claims(study: Study, mnli: Comparison) -> list[Verdict]:
    return [_beats_random(study), _beats_offsets(study), _mnli_helps(mnli), _near_chain(study)]


def _beats_random(study: Study) -> Verdict:
    random = next(system for system in study.systems if system.random)
    baseline, relations = random.scores["paper"]["max"], study.main_relations
    margins = {
        (label, relation): entry["accuracy"] - baseline[relation]["accuracy"]
        for label, run in study.runs.items()
        for relation, entry in run.metrics["paper"]["max"].items()
    }
    main = {key: margin for key, margin in margins.items() if key[1] in relations}
    (label, relation), least = min(main.items(), key=lambda item: item[1])
    evidence = [
        f"Of {len(main)} pairs of a model and a relation of Table 1, the model is above "
        f"{random.label} in {sum(margin > 0 for margin in main.values())}. The closest is {label} "
        f"on {relation}, {points(least)} it."
    ]
    behind = sorted({r for (_, r), margin in margins.items() if margin <= 0} - set(relations))
    if behind:
        names = listing([f"{r} ({baseline[r]['count']})" for r in behind])
        evidence.append(f"Outside that table, some model is not ahead on these (arcs): {names}.")
    holds = "Holds for the paper's relations" if behind else "Holds"
    return Verdict(
        "Trained models beat random ones on every relation",
        holds if least > 0 else "Does not hold",
        evidence,
    )


def _beats_offsets(study: Study) -> Verdict:
    gold, relations = study.first.gold, study.main_relations
    results = judge_family(
        {
            (label, r): (
                Contender.fixed(gold.per_sentence(gold.by_relation[r], offset_hits(gold, r))),
                max_contender(run, run.scored, r),
                gold.per_sentence(gold.by_relation[r]),
            )
            for label, run in study.runs.items()
            for r in relations
        }
    )
    wins = {key for key, row in results.items() if row["difference"] > 0 and row["p_holm"] < LEVEL}
    evidence = []
    for label in study.runs:
        best = max(relations, key=lambda relation: results[label, relation]["difference"])
        row = results[label, best]
        evidence.append(
            f"{label}: significantly ahead on {sum(winner == label for winner, _ in wins)} of "
            f"{len(relations)} relations, with held-out heads; on {best}, {percent(row['score'])}% "
            f"against {percent(row['first'])}%."
        )
    outcome = "Holds" if wins else "Not supported"
    return Verdict("Some heads beat the offset baseline", outcome, evidence)


def _mnli_helps(mnli: Comparison, relations: Sequence[str] = ("advcl", "csubj")) -> Verdict:
    evidence, helped = [], []
    for relation in relations:
        row = mnli.results["relations"].get(relation)
        if row is None:
            evidence.append(f"{relation}: the treebank has no such arc.")
            continue
        if row["difference"] > 0 and row["p_holm"] < LEVEL:
            helped.append(relation)
        evidence.append(
            f"{relation} ({row['count']} arcs): {percent(row['first'])}% for {mnli.first} and "
            f"{percent(row['score'])}% for {mnli.second}, with held-out heads; the difference is "
            f"{percent(row['difference'], signed=True)} (95% interval "
            f"{interval_text(row['ci'], signed=True)}; p = {p_value(row['p'])}, corrected "
            f"{p_value(row['p_holm'])})."
        )
    partly = f"Holds for {listing(helped)} only" if helped else "Not supported"
    outcome = "Holds" if len(helped) == len(relations) else partly
    return Verdict("MNLI tuning helps advcl and csubj", outcome, evidence)


def _near_chain(study: Study) -> Verdict:
    chain = study.baselines["right_branching"]["uuas"]
    evidence, outcomes = [f'The chain scores {percent(chain)}%; "far" is 10 points or more.'], []
    for protocol, reading in (("paper", "the paper's"), ("heldout", "each head's better")):
        scores = {label: run.metrics[protocol]["mst"]["uuas"] for label, run in study.runs.items()}
        best = max(scores, key=lambda label: scores[label])
        outcomes.append(scores[best] - chain < _FAR)
        evidence.append(
            f"In {reading} direction ({protocol} protocol), the models score "
            f"{percent(min(scores.values()))}% to {percent(scores[best])}%, and {best} is "
            f"{points(scores[best] - chain)} the chain."
        )
    one_way = "Holds in the paper's direction, and not in the other"
    outcome = "Holds" if all(outcomes) else one_way if outcomes[0] else "Does not hold"
    return Verdict("No head is far above the chain", outcome, evidence)
