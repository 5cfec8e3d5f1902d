"""What a comparison of two runs found, in words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...views.table import interval_remark, p_value, percent, tally_text
from ...wording import counted, listing
from ..protocols import HELDOUT, PAPER
from ..significance.paired import Difference
from ..significance.study import Comparison, SameHead, Study
from .comparison_tables import (
    TREES,
    changed_by_layer,
    head_name,
    measures_of,
    same_head_answers,
    trees_that_changed,
)

_MOST_NAMED = 4


class _Scores(NamedTuple):
    """Two runs' scores on one measure, which `where` names in a sentence."""

    where: str
    before: float
    after: float
    outcome: str = "not tested"


def comparison_findings(comparison: Comparison, study: Study) -> Iterator[str]:
    """Say in sentences what a comparison found.

    Each names both runs, and each number stands in a table of the report under the same name.
    """
    yield _verdict(comparison, study)
    yield _relations(comparison)
    if row := comparison.results["ensemble"]:
        yield (
            f"A difference between the ensembles of {comparison.first} and {comparison.second} is "
            f"{row['outcome']}: in UUAS it is {_change(row)}."
        )
    if comparison.results["same_head"]:
        yield from _choices(comparison)
        yield _same_heads(comparison)
        yield _every_head(comparison)


def _change(row: Difference) -> str:
    return (
        f"{percent(row['difference'], signed=True)} points "
        f"({interval_remark(row['ci'], row['count'], signed=True)}; Holm's p = "
        f"{p_value(row['p_holm'])})"
    )


def _verdict(comparison: Comparison, study: Study) -> str:
    first, second, results = comparison
    uuas = results["uuas"]
    ahead, behind = (second, first) if uuas["difference"] > 0 else (first, second)
    verdict = {
        "shown": f"{ahead} finds significantly more arcs than {behind}",
        "not shown": f"a difference between {first} and {second} is not shown",
        "not tested": f"a difference between {first} and {second} is not tested, since the arcs "
        "or the sentences are too few. Score more sentences",
    }[uuas["outcome"]]
    if settings := results["differing_settings"]:
        verdict = (
            f"These runs differ in {listing(settings)}, so no difference between them can be "
            f"credited to a model. With those settings, {verdict}"
        )
    elif uuas["outcome"] != "shown":
        verdict = verdict[0].upper() + verdict[1:]
    against = listing(list(_reversals(comparison, study)))
    if against and not results["same_head"]:
        against += ". That is with each run's chosen head, and another head may differ"
    return (
        f"{verdict}. In held-out {TREES}, {second} has {percent(uuas['score'])}% and {first} "
        f"{percent(uuas['first'])}%, a difference of {_change(uuas)}."
        + (f" The ranking reverses, and {behind} is ahead, {against}." if against else "")
    )


def _reversals(comparison: Comparison, study: Study) -> Iterator[str]:
    """Each other measure of whole trees on which the model that is behind leads."""
    lead = comparison.results["uuas"]["difference"]
    for where, before, after, outcome in (*_untested(comparison, study), *_tested(comparison)):
        low, high = map(percent, sorted((before, after)))
        if lead * (after - before) < 0 and low != high:
            yield f"{where} ({high}% against {low}%, {outcome})"


def _untested(comparison: Comparison, study: Study) -> Iterator[_Scores]:
    runs = study.runs[comparison.first], study.runs[comparison.second]
    for protocol in study.protocols:
        if protocol != HELDOUT:
            before, after = (run.scores(protocol.name).mst.uuas for run in runs)
            name = "the paper's protocol" if protocol == PAPER else f"the {protocol.name} protocol"
            yield _Scores(f"under {name}", before, after)
    first, second = (run.heldout.mst for run in runs)
    yield _Scores("without punctuation", first.uuas_no_punct or 0, second.uuas_no_punct or 0)
    yield _Scores("in UAS", first.uas, second.uas)


def _tested(comparison: Comparison) -> Iterator[_Scores]:
    results = comparison.results
    rows = {"for the ensembles": results["ensemble"]} if results["ensemble"] else {}
    rows |= {f"on arcs of length {length}": row for length, row in results["by_length"].items()}
    for where, row in rows.items():
        if row["outcome"] != "not tested" and row.get("cause") != "choice":
            yield _Scores(where, row["first"], row["score"], row["outcome"])


def _largest(changes: Sequence[tuple[str, Difference]]) -> str:
    """List the largest significant changes, for a sentence.

    changes: each one's name, with the start of its bracket.
    """
    shown = [change for change in changes if change[1]["outcome"] == "shown"]
    shown.sort(key=lambda change: -abs(change[1]["difference"]))
    return listing(
        [f"{name}{percent(row['difference'], signed=True)})" for name, row in shown[:_MOST_NAMED]]
    )


def _relations(comparison: Comparison) -> str:
    first, second, results = comparison
    rows = results["relations"]
    largest = _largest([(f"{relation} (", row) for relation, row in rows.items()])
    return (
        f"Relations that differ between {first} and {second}, each with its own head: "
        f"{tally_text([row['outcome'] for row in rows.values()])}."
    ) + (f" The largest differences, as {second} minus {first}: {largest}." if largest else "")


def _choices(comparison: Comparison) -> Iterator[str]:
    """The differences that look significant, and are owed to which heads were chosen."""
    first, second, _ = comparison
    owed = [measure for measure in measures_of(comparison) if measure.row.get("cause") == "choice"]
    if not owed:
        return
    name, row, heads = max(owed, key=lambda measure: abs(measure.row["difference"]))
    own = [
        f"head {head_name(head)} changes by {percent(head['difference'], signed=True)} points"
        for head in heads
    ]
    yield (
        f"{first} and {second} chose different heads, and the differences on "
        f"{listing([measure.name for measure in owed])} come from that choice: no head is shown "
        f"to have changed enough to explain them. On {name} they have {percent(row['first'])}% "
        f"and {percent(row['score'])}%, though {' and '.join(own)}."
    )


def _same_heads(comparison: Comparison) -> str:
    first, second, results = comparison
    assert results["same_head"]
    changes: list[tuple[str, Difference]] = []
    for relation, heads in results["same_head"]["relations"].items():
        if shown := [head for head in heads if head["outcome"] == "shown"]:
            most: SameHead = max(shown, key=lambda head: abs(head["difference"]))
            changes.append((f"{relation} (head {head_name(most)}, ", most))
    largest = _largest(changes)
    return (
        f"Relations whose head changed from {first} to {second}, with the same head scored in "
        f"both: {tally_text(same_head_answers(comparison))}."
    ) + (f" The largest changes: {largest}." if largest else "")


def _every_head(comparison: Comparison) -> str:
    first, second, results = comparison
    rows = results["heads"] or []
    if all(row["outcome"] == "not tested" for row in rows):
        return f"Which heads' trees changed from {first} to {second} is not tested."
    changed, layers = trees_that_changed(rows), changed_by_layer(rows)
    text = (
        f"In all layers, the trees of {layers.total()} of {counted(len(rows) // 2, 'head')} are "
        f"shown to have changed from {first} to {second}"
    )
    if not changed:
        return f"{text}."
    if len(layers) <= _MOST_NAMED:
        text += f" ({listing([f'{layers[layer]} in layer {layer}' for layer in sorted(layers)])})"
    most = changed[0]
    return (
        f"{text}. The largest change is {percent(most['difference'], signed=True)} points, for "
        f"{most['layer']}-{most['head']} with the {most['attender']} attending."
    )
