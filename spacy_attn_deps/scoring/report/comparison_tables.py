"""The tables and the figure of a comparison of two runs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...core.bootstrap import FREQUENT
from ...views.chart import Chart
from ...views.table import Cell, Table, count_cell, interval, p_value, percent
from ...wording import VERDICTS, counted
from ..significance.paired import Difference
from ..significance.study import Comparison, SameHead, Study

_TEST_COLUMNS = ("Difference", "95% interval", "Corrected p", "Verdict")


class MeasureResult(NamedTuple):
    """What a comparison found on one measure.

    row: each run with its own head. heads: each of those heads in both runs.
    """

    name: str
    row: Difference
    heads: Sequence[SameHead] = ()


class ChangedHead(NamedTuple):
    """A head whose UUAS changed significantly, in the direction in which it changed most."""

    name: str
    attender: str
    before: float
    after: float

    def beats(self, chain: float) -> bool:
        """Whether it is above the chain in either model."""
        return max(self.before, self.after) > chain


def measures_of(
    comparison: Comparison, relations: Sequence[str] | None = None
) -> list[MeasureResult]:
    """The results for whole trees, for the frequent relations and for each arc length.

    relations: only these, and no arc lengths.
    """
    results, same = comparison.results, comparison.results["same_head"]
    measures = [MeasureResult("whole trees", results["uuas"], same["uuas"] if same else ())]
    for name, row in (("ensemble", results["ensemble"]), ("probe", results["probe"])):
        measures += [MeasureResult(f"whole trees, {name}", row)] if row else []
    frequent = [r for r, row in results["relations"].items() if row["count"] >= FREQUENT]
    for name in relations or frequent:
        heads = same["relations"][name] if same else ()
        measures += [MeasureResult(name, results["relations"][name], heads)]
    for name, row in ({} if relations else results["by_length"]).items():
        heads = same["by_length"][name] if same else ()
        measures += [MeasureResult(f"arcs of length {name}", row, heads)]
    return measures


def changed_heads(comparison: Comparison, study: Study) -> list[ChangedHead]:
    """The heads whose trees changed significantly, with the largest change first."""
    first, second = study.runs[comparison.first], study.runs[comparison.second]
    changed = [head for head in comparison.results["heads"] or () if head["outcome"] == "shown"]
    found: dict[str, ChangedHead] = {}
    for head in sorted(changed, key=lambda head: -abs(head["difference"])):
        name, row = f"{head['layer']}-{head['head']}", first.grid.numbers.index(head["layer"])
        before, after = (
            run.heldout.mst.by_head[head["attender"]][row][head["head"]] for run in (first, second)
        )
        found.setdefault(name, ChangedHead(name, head["attender"], before, after))
    return list(found.values())


def comparison_items(comparison: Comparison, study: Study, name: str) -> list[Table | Chart]:
    items: list[Table | Chart] = [comparison_table(comparison, name)]
    if comparison.results["heads"]:
        items.append(_heads_chart(comparison, study, f"{name}-heads"))
    return items


def comparison_details(comparison: Comparison, study: Study, name: str) -> list[Table]:
    if not comparison.results["heads"]:
        return []
    same = same_head_table(comparison, f"{name}-same-head")
    return [same, _changed_table(comparison, study, f"{name}-changed-heads")]


def comparison_table(
    comparison: Comparison, name: str, relations: Sequence[str] | None = None
) -> Table:
    first, second, results = comparison
    measures = measures_of(comparison, relations)
    outcomes = [r["outcome"] for r in results["relations"].values() if r["outcome"] != "not tested"]
    caption = (
        "Each run uses its own held-out heads. Whole trees and arc lengths are scored by UUAS, and "
        "a relation by the percentage of its arcs that MAX finds. The difference is significant "
        f"for {outcomes.count('shown')} of {counted(len(outcomes), 'relation')}."
    )
    if any(measure.row.get("cause") == "choice" for measure in measures):
        caption += " “Another head” means that no head changed enough to explain the difference."
    return Table(
        name,
        f"{second} against {first}",
        caption,
        ["Scored on", "Arcs", first, second, *_TEST_COLUMNS],
        [[name, count_cell(row["count"]), *_test_cells(row)] for name, row, _ in measures],
    )


def _test_cells(row: Difference) -> list[Cell]:
    return [
        percent(row["first"]),
        percent(row["score"]),
        percent(row["difference"], signed=True, strong=row["outcome"] == "shown"),
        interval(row["ci"], row["count"], signed=True),
        p_value(None if row["outcome"] == "not tested" else row["p_holm"]),
        "another head" if row.get("cause") == "choice" else VERDICTS[row["outcome"]],
    ]


def same_head_table(comparison: Comparison, name: str) -> Table:
    first, second, _ = comparison
    choosers = {"first": first, "second": second, "both": "both"}
    return Table(
        name,
        f"The same head in {first} and {second}",
        "Here the head that one run chose is scored in both runs. That is only meaningful if one "
        "model was tuned from the other. A star means that the folds chose different heads.",
        ["Scored on", "Head", "Chosen by", first, second, *_TEST_COLUMNS],
        [
            [
                measure,
                f"{head['layer']}-{head['head']}" + "*" * head["folds_differ"],
                choosers[head["chosen_by"]],
                *_test_cells(head),
            ]
            for measure, _, heads in measures_of(comparison)
            for head in heads
        ],
    )


def _changed_table(comparison: Comparison, study: Study, name: str) -> Table:
    first, second, _ = comparison
    changed, run = changed_heads(comparison, study), study.runs[first]
    chain = run.baselines.right_branching.uuas
    above = sum(head.beats(chain) for head in changed)
    table = Table(
        name,
        f"The heads whose UUAS changed from {first} to {second}",
        f"The change is significant for {len(changed)} of {counted(run.grid.size, 'head')}. Of "
        f"those, {above} beat{'s' * (above == 1)} the chain, which finds {percent(chain)}%.",
        ["Head", "Attending word", first, second, "Difference"],
        [
            [name, attender, percent(before), percent(after), percent(after - before, signed=True)]
            for name, attender, before, after in changed
        ],
    )
    return table.without("Attending word") if run.is_causal else table


def _heads_chart(comparison: Comparison, study: Study, name: str) -> Chart:
    run, results = study.runs[comparison.first], comparison.results
    titles = {"dependent": "The dependent attends", "governor": "The governor attends"}
    titles = {"dependent": ""} if run.is_causal else titles  # whose trees have no direction
    maps = {view: 100 * np.array((results["difference_map"] or {})[view]) for view in titles}
    changed = [head for head in results["heads"] or [] if head["outcome"] == "shown"]
    grid = run.grid

    def draw(figure: Figure) -> None:
        reach = float(np.abs(list(maps.values())).max()) or 1
        panels = figure.subplots(1, len(maps), sharey=True, squeeze=False)[0]
        for axes, (view, values) in zip(panels, maps.items(), strict=True):
            edges = [np.arange(size + 1) - 0.5 for size in reversed(values.shape)]
            mesh = axes.pcolormesh(*edges, values, cmap="RdBu", vmin=-reach, vmax=reach)
            own = (head for head in changed if head["attender"] == view)
            marked = np.reshape([(h["head"], grid.numbers.index(h["layer"])) for h in own], (-1, 2))
            axes.scatter(*marked.T, s=12, color="black", edgecolors="white", linewidths=0.5)
            axes.set(title=titles[view], xlabel="Head", ylim=(len(values) - 0.5, -0.5))
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        panels[0].set_ylabel("Layer")
        if grid.is_hybrid:
            panels[0].set_yticks(range(grid.layers), map(str, grid.numbers))
        figure.colorbar(mesh, ax=panels, label="Change in UUAS (points)")

    return Chart(
        name,
        f"The change in each head's UUAS, from {comparison.first} to {comparison.second}",
        "A dot marks a significant change. The heads of two models correspond only if one was "
        "tuned from the other.",
        (1.2 + 3.2 * len(maps), 3.6),
        draw,
    )
