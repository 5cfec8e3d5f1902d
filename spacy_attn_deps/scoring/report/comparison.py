"""What a comparison of two runs found, in words."""

from collections.abc import Iterator, Sequence

from ...views.table import interval_remark, percent
from ...wording import counted, listing, p_remark
from ..significance.paired import Difference
from ..significance.study import Comparison, Study
from .comparison_tables import changed_heads, measures_of

_MOST_NAMED = 3


def comparison_findings(comparison: Comparison, study: Study) -> Iterator[str]:
    """The answer, and then the details. Each number stands in a table of the report."""
    first, second, results = comparison
    yield _answer(comparison, study)
    for name, row in (("ensemble", results["ensemble"]), ("probe", results["probe"])):
        if row:
            yield (
                f"The {name} of {second} finds {percent(row['score'])}% of the arcs, and that of "
                f"{first} {percent(row['first'])}%. {_difference(row)}"
            )
    yield from _opposite_lengths(comparison)
    yield from _relations(comparison)
    yield from _same_heads(comparison)
    yield from _choices(comparison)
    if results["heads"]:
        yield from _every_head(comparison, study)


def _difference(row: Difference) -> str:
    size = f"{percent(row['difference'], signed=True)} points"
    remark = interval_remark(row["ci"], row["count"], signed=True)
    if row["outcome"] == "not tested":
        return f"The difference is {size} ({remark})."
    if row.get("cause") == "choice":
        return f"The difference of {size} ({remark}) comes from the choice of another head."
    verdict = "significant" if row["outcome"] == "shown" else "not significant"
    return f"The difference of {size} is {verdict} ({remark}; {p_remark(row['p_holm'])})."


def _answer(comparison: Comparison, study: Study) -> str:
    first, second, results = comparison
    row, chain = results["uuas"], study.first.baselines.right_branching.uuas
    verdict = {
        "shown": f"the best head of {second} finds {'more' if row['difference'] > 0 else 'fewer'} "
        f"arcs than that of {first}",
        "not shown": f"the best heads of {second} and {first} do not differ clearly",
        "not tested": f"there is too little data to tell whether {second} and {first} differ",
    }[row["outcome"]]
    text = (
        f"On {study.data_name}, {verdict}. They find {percent(row['score'])}% and "
        f"{percent(row['first'])}% of the gold arcs (held-out UUAS), and the chain finds "
        f"{percent(chain)}%. {_difference(row)}"
    )
    if settings := results["differing_settings"]:
        return (
            f"These runs differ in {listing(settings)}, so a difference need not come from the "
            f"models. {text}"
        )
    return text


def _from_to(row: Difference) -> str:
    return f"from {percent(row['first'])}% to {percent(row['score'])}%"


def _largest(changes: Sequence[tuple[str, Difference]]) -> str:
    largest = sorted(changes, key=lambda change: -abs(change[1]["difference"]))[:_MOST_NAMED]
    return listing([f"{name} ({_from_to(row)})" for name, row in largest])


def _opposite_lengths(comparison: Comparison) -> Iterator[str]:
    """The arc lengths on which the run that is significantly behind is significantly ahead."""
    first, second, results = comparison
    lead = results["uuas"]["difference"] * (results["uuas"]["outcome"] == "shown")
    if opposite := [
        (f"length {length}", row)
        for length, row in results["by_length"].items()
        if row["outcome"] == "shown" and row["difference"] * lead < 0
    ]:
        lengths = _largest(opposite)
        yield f"From {first} to {second}, the score moves the other way on arcs of {lengths}."


def _relations(comparison: Comparison) -> Iterator[str]:
    first, second, results = comparison
    tested = {r: row for r, row in results["relations"].items() if row["outcome"] != "not tested"}
    changes = [(relation, row) for relation, row in tested.items() if row["outcome"] == "shown"]
    if tested:
        yield (
            f"Each relation has its own best head. From {first} to {second}, that head's accuracy "
            "changes significantly for "
            f"{len(changes)} of {counted(len(tested), 'relation')}."
        ) + (f" It changes most for {_largest(changes)}." if changes else "")


def _same_heads(comparison: Comparison) -> Iterator[str]:
    """The chosen heads that have themselves changed most, each on its relation."""
    first, second, results = comparison
    by_relation = results["same_head"]["relations"] if results["same_head"] else {}
    if changes := [
        (f"{head['layer']}-{head['head']} on {relation}", head)
        for relation, heads in by_relation.items()
        for head in heads
        if head["outcome"] == "shown"
    ]:
        yield (
            f"When we score the same head in {first} and {second}, the largest significant changes "
            f"are those of {_largest(changes)}."
        )


def _choices(comparison: Comparison) -> Iterator[str]:
    """The differences that look significant, and are owed to which heads were chosen."""
    first, second, _ = comparison
    if owed := [m.name for m in measures_of(comparison) if m.row.get("cause") == "choice"]:
        yield (
            f"On {listing(owed)}, {first} and {second} score differently because they chose "
            "different heads. Neither head has changed enough to explain the gap."
        )


def _every_head(comparison: Comparison, study: Study) -> Iterator[str]:
    first, second, results = comparison
    if all(row["outcome"] == "not tested" for row in results["heads"] or []):
        return
    changed, chain = changed_heads(comparison, study), study.first.baselines.right_branching.uuas
    text = (
        f"From {first} to {second}, the UUAS of {len(changed)} of "
        f"{counted(study.runs[first].grid.size, 'head')} changes significantly."
    )
    if changed:
        most, above = changed[0], sum(head.beats(chain) for head in changed)
        text += (
            f" It changes most for {most.name}, from {percent(most.before)}% to "
            f"{percent(most.after)}%. "
        ) + (
            f"Of the changed heads, {above} beat{'s' * (above == 1)} the chain in either model."
            if above
            else "No changed head is above the chain in either model."
        )
    yield text
