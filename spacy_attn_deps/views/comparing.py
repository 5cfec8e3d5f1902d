"""A comparison in plain words: the verdict, what speaks against it, and then the details."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..scoring.metrics import FREQUENT
from ..scoring.protocols import HELDOUT, PAPER
from ..scoring.significance import LEVEL
from ..scoring.study import Comparison, Study
from ..scoring.wording import listing, points
from .table import interval_remark, p_value, percent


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
    results, lead = comparison.results, comparison.results["uuas"]["difference"]
    rows: dict[str, dict[str, Any]] = {}
    if study:
        runs = study.runs[comparison.first], study.runs[comparison.second]
        for protocol in study.protocols:
            before, after = (run.scores(protocol.name).mst.uuas for run in runs)
            name = "the paper's protocol" if protocol == PAPER else f"the {protocol.name} protocol"
            rows |= (
                {} if protocol == HELDOUT else {f"under {name}": {"first": before, "score": after}}
            )
        for name, key in (("without punctuation", "uuas_no_punct"), ("in UAS", "uas")):
            before, after = (getattr(run.heldout.mst, key) or 0 for run in runs)
            rows[name] = {"first": before, "score": after}
    rows |= {"for the ensembles": results["ensemble"]} if results["ensemble"] else {}
    for length, row in results["by_length"].items():
        rows |= {f"on arcs of length {length}": row} if row["count"] >= FREQUENT else {}
    for where, row in rows.items():
        scores = sorted((row["first"], row["score"]))
        low, high = map(percent, scores)
        if lead * (row["score"] - row["first"]) < 0 and low != high:
            test = (
                "not tested"
                if "p_holm" not in row
                else "not " * (row["p_holm"] >= LEVEL) + "significant"
            )
            yield f"{where} ({high}% against {low}%, {test})"


def _ensembles_text(comparison: Comparison) -> str:
    if (row := comparison.results["ensemble"]) is None:
        return ""
    return (
        f" The ensemble of {comparison.second} is {points(row['difference'])} that of "
        f"{comparison.first} (corrected p = {p_value(row['p_holm'])})."
    )


def _changed_heads_text(rows: list[dict[str, Any]] | None) -> str:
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
