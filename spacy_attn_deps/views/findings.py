"""A study's results in plain words."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ..core.bootstrap import LEVEL
from ..scoring.metrics import FREQUENT
from ..scoring.protocols import HELDOUT, PAPER
from ..scoring.record import Record
from ..stats.study import Comparison, HeadChange, Study, System
from ..wording import listing, points
from .report_tables import folds_differ
from .table import interval_remark, p_value, percent

_UNDERSTATES = (
    "One head understates a model that sees only leftwards: it gives one weight to a pair of "
    "words, and cannot say which of them governs."
)
_ASK = "Heads together can, so add --ensemble 16."


class _Measure(NamedTuple):
    where: str
    before: float
    after: float
    test: str = "not tested"


def headline(study: Study) -> str:
    """One head understates a causal model, so its ensemble comes first."""
    label, run = study.best
    single, together = _single_head(study), _ensemble(study.treebank, label, run)
    if not run.is_causal:
        return f"{single} {together}".strip()
    return f"{together} {single} {_UNDERSTATES}" if together else f"{single} {_UNDERSTATES} {_ASK}"


def _ensemble(treebank: str, label: str, run: Record) -> str:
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
    label, run = study.best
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
    label, run = study.best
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
    yield from _against_position(study)
    if run.random_outcomes:
        uuas = percent(System(label, run, True).heldout.mst.uuas)
        yield f"With random weights, the same architecture finds {uuas}%."


def _against_position(study: Study) -> Iterator[str]:
    (_, run), leads = study.best, study.leads
    if not leads:
        return
    gains = {r: lead.score - lead.baseline for r, lead in leads.items() if lead.wins}
    leaders = [
        f"{r} ({percent(run.heldout.max[r].accuracy)}%, {percent(gains[r], signed=True)} points)"
        for r in sorted(gains, key=lambda relation: -gains[relation])[:3]
    ]
    yield (
        f"Held-out heads beat the best distance baseline on {len(gains)} of the {len(leads)} "
        f"relations that have {FREQUENT} arcs or more, by a paired test with Holm's correction "
        "and also away from the sentence's ends"
        + (f". They lead most on {listing(leaders)}." if leaders else ".")
    )


def comparison_text(comparison: Comparison, study: Study | None = None) -> str:
    """study: the runs, for the scores that the comparison does not test."""
    first, second, results = comparison
    uuas, relations = results["uuas"], results["relations"]
    ahead, behind = (second, first) if uuas["difference"] > 0 else (first, second)
    verdict = (
        f"{ahead} finds significantly more arcs than {behind}"
        if uuas["p_holm"] < LEVEL
        else f"{first} and {second} do not differ significantly"
    )
    if settings := results["differing_settings"]:
        verdict = (
            f"These runs differ in {listing(settings)}, so no difference between them can be "
            f"credited to a model. With those settings, {verdict}"
        )
    changed = sorted(
        (r for r in relations if relations[r]["p_holm"] < LEVEL),
        key=lambda relation: -abs(relations[relation]["difference"]),
    )
    largest = [f"{r} ({percent(relations[r]['difference'], signed=True)})" for r in changed[:4]]
    against = listing(list(_reversals(comparison, study)))
    return (
        f"{verdict}. In held-out UUAS, {second} is {points(uuas['difference'])} {first} "
        f"({percent(uuas['score'])}% against {percent(uuas['first'])}%, "
        f"{interval_remark(uuas['ci'], uuas['count'], signed=True)}, corrected p = "
        f"{p_value(uuas['p_holm'])})."
        + (f" The ranking reverses, and {behind} is ahead, {against}." if against else "")
        + f" Relations that differ significantly: {len(changed)} of {len(relations)}"
        + (f". Largest, as {second} minus {first}: {listing(largest)}." if changed else ".")
        + _ensembles_text(comparison)
        + _changed_heads_text(results["heads"])
    )


def _reversals(comparison: Comparison, study: Study | None) -> Iterator[str]:
    """Each other measure of whole trees on which the model that is behind leads."""
    lead = comparison.results["uuas"]["difference"]
    untested = _untested_measures(comparison, study) if study else ()
    for where, before, after, test in (*untested, *_tested_measures(comparison)):
        low, high = map(percent, sorted((before, after)))
        if lead * (after - before) < 0 and low != high:
            yield f"{where} ({high}% against {low}%, {test})"


def _untested_measures(comparison: Comparison, study: Study) -> Iterator[_Measure]:
    runs = study.runs[comparison.first], study.runs[comparison.second]
    for protocol in study.protocols:
        if protocol != HELDOUT:
            before, after = (run.scores(protocol.name).mst.uuas for run in runs)
            name = "the paper's protocol" if protocol == PAPER else f"the {protocol.name} protocol"
            yield _Measure(f"under {name}", before, after)
    first, second = (run.heldout.mst for run in runs)
    yield _Measure("without punctuation", first.uuas_no_punct or 0, second.uuas_no_punct or 0)
    yield _Measure("in UAS", first.uas, second.uas)


def _tested_measures(comparison: Comparison) -> Iterator[_Measure]:
    results = comparison.results
    rows = {"for the ensembles": results["ensemble"]} if results["ensemble"] else {}
    for length, row in results["by_length"].items():
        if row["count"] >= FREQUENT:
            rows[f"on arcs of length {length}"] = row
    for where, row in rows.items():
        test = "significant" if row["p_holm"] < LEVEL else "not significant"
        yield _Measure(where, row["first"], row["score"], test)


def _ensembles_text(comparison: Comparison) -> str:
    if (row := comparison.results["ensemble"]) is None:
        return ""
    return (
        f" The ensemble of {comparison.second} is {points(row['difference'])} that of "
        f"{comparison.first} (corrected p = {p_value(row['p_holm'])})."
    )


def _changed_heads_text(rows: list[HeadChange] | None) -> str:
    if rows is None:
        return ""
    changed = [row for row in rows if row["p"] < LEVEL]
    layers = Counter(layer for layer, _ in {(row["layer"], row["head"]) for row in changed})
    text = f" Heads whose trees changed significantly: {layers.total()} of {len(rows) // 2}"
    if not changed:
        return f"{text}."
    where = listing([f"{layers[layer]} in layer {layer}" for layer in sorted(layers)])
    most = max(changed, key=lambda row: abs(row["difference"]))
    return (
        f"{text} ({where}). The largest change is {percent(most['difference'], signed=True)} "
        f"points, for {most['layer']}-{most['head']} with the {most['attender']} attending."
    )
