"""The tables and the figure of a comparison of two runs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...core.bootstrap import FREQUENT
from ...core.heads import Grid
from ...views.chart import Chart
from ...views.table import TOO_FEW, Cell, Number, Table, p_value, percent, tally_table
from ...wording import Answer, counted
from ..significance.paired import Difference
from ..significance.study import Comparison, Differences, HeadChange, SameHead, Study

TREES = "UUAS (MST)"
_TEST_COLUMNS = ("95% low", "95% high", "p (Holm)", "Outcome")


class MeasureResult(NamedTuple):
    """What a comparison found on one measure.

    row: each run with its own head. heads: each of those heads in both runs.
    """

    name: str
    row: Difference
    heads: list[SameHead]


def measures_of(
    comparison: Comparison, relations: Sequence[str] | None = None
) -> list[MeasureResult]:
    """The results for whole trees and for each relation.

    Unless some relations are named, the arc lengths follow.
    """
    results = comparison.results
    if not (same := results["same_head"]):
        return []
    measures = [MeasureResult(TREES, results["uuas"], same["uuas"])]
    for relation in relations or results["relations"]:
        measures += [
            MeasureResult(relation, results["relations"][relation], same["relations"][relation])
        ]
    for length, row in ({} if relations else results["by_length"]).items():
        measures += [MeasureResult(f"length {length}", row, same["by_length"][length])]
    return measures


def head_name(head: SameHead) -> str:
    return f"{head['layer']}-{head['head']}" + "*" * head["folds_differ"]


def same_head_answers(comparison: Comparison) -> list[Answer]:
    """For each relation, whether a head that either run chose for it has changed."""
    same, answers = comparison.results["same_head"], list[Answer]()
    for heads in same["relations"].values() if same else ():
        outcomes = [head["outcome"] for head in heads] or ["not tested"]
        answers.append("shown" if "shown" in outcomes else outcomes[0])
    return answers


def trees_that_changed(heads: Sequence[HeadChange]) -> list[HeadChange]:
    """The heads whose trees changed significantly, with the largest change first."""
    changed = [head for head in heads if head["outcome"] == "shown"]
    return sorted(changed, key=lambda head: -abs(head["difference"]))


def changed_by_layer(heads: Sequence[HeadChange]) -> Counter[int]:
    """Count the changed heads of each layer, each once whichever attender shows it."""
    changed = {(head["layer"], head["head"]) for head in trees_that_changed(heads)}
    return Counter(layer for layer, _ in changed)


def comparison_items(comparison: Comparison, study: Study, name: str) -> list[Table | Chart]:
    main = study.main_relations
    items: list[Table | Chart] = [
        _outcomes_table(comparison, f"{name}-outcomes"),
        comparison_table(comparison, f"{name}-main", main),
        _length_table(comparison, f"{name}-by-length"),
    ]
    if comparison.results["same_head"]:
        items.append(same_head_table(comparison, f"{name}-same-head-main", main))
        items.append(_heads_chart(comparison, f"{name}-heads", study.runs[comparison.first].grid))
    return items


def comparison_details(comparison: Comparison, name: str) -> list[Table]:
    details = [comparison_table(comparison, name)]
    if heads := comparison.results["heads"]:
        details.append(same_head_table(comparison, f"{name}-same-head"))
        details.append(_layers_table(comparison, heads, f"{name}-by-layer"))
    return details


def _outcomes_table(comparison: Comparison, name: str) -> Table:
    first, second, results = comparison
    rows = {"relations that differ": [row["outcome"] for row in results["relations"].values()]}
    if results["same_head"]:
        rows["relations whose head changed"] = same_head_answers(comparison)
    caption = "Runs differ on a relation if their own heads for it score differently."
    return tally_table(name, f"{second} against {first}, in brief", caption, rows)


def comparison_table(
    comparison: Comparison, name: str, relations: Sequence[str] | None = None
) -> Table:
    results = comparison.results
    rows = {TREES: results["uuas"]}
    rows |= {"UUAS (ensemble)": results["ensemble"]} if results["ensemble"] else {}
    tests = len(rows) + len(results["relations"])
    rows |= {
        relation: results["relations"][relation] for relation in relations or results["relations"]
    }
    return _difference_table(
        comparison,
        name,
        "",
        "Held-out UUAS, and each relation's held-out MAX accuracy, in percent. Each run has its "
        "own heads. Intervals are from a paired sentence bootstrap that includes the choice of "
        f"head. Holm's correction covers {counted(tests, 'test')}.",
        rows,
    )


def _length_table(comparison: Comparison, name: str) -> Table:
    return _difference_table(
        comparison,
        name,
        ", by arc length",
        "Held-out UUAS in percent, given each run's head. Holm's correction covers these rows.",
        {f"length {length}": row for length, row in comparison.results["by_length"].items()},
    )


def _difference_table(
    comparison: Comparison, name: str, suffix: str, caption: str, rows: Mapping[str, Difference]
) -> Table:
    first, second, _ = comparison
    if any(row.get("cause") == "choice" for row in rows.values()):
        caption += (
            " Choice of head: the runs chose different heads, and neither is shown to have moved "
            "half as far in that direction."
        )
    return Table(
        name,
        f"{second} against {first}{suffix}",
        f"{caption} Fewer than {FREQUENT} arcs are too few for a test.",
        ["Measure", "Arcs", first, second, "Diff.", *_TEST_COLUMNS],
        [[measure, Number(str(row["count"])), *_test_cells(row)] for measure, row in rows.items()],
    )


def _test_cells(row: Difference) -> list[Cell]:
    bounds = [percent(bound, signed=True) for bound in row["ci"]]
    return [
        percent(row["first"]),
        percent(row["score"]),
        percent(row["difference"], signed=True, strong=row["outcome"] == "shown"),
        *(bounds if row["count"] >= FREQUENT else [Number(TOO_FEW), Number("")]),
        p_value(row["p_holm"]),
        row["outcome"] + " (choice of head)" * (row.get("cause") == "choice"),
    ]


def same_head_table(
    comparison: Comparison, name: str, relations: Sequence[str] | None = None
) -> Table:
    first, second, _ = comparison
    choosers = {"first": first, "second": second, "both": "both"}
    tests = sum(len(measure.heads) for measure in measures_of(comparison))
    rows: list[list[Cell]] = []
    for measure, _, heads in measures_of(comparison, relations):
        rows += [[measure, head_name(h), choosers[h["chosen_by"]], *_test_cells(h)] for h in heads]
        if not heads:
            rows.append([measure, TOO_FEW, *[""] * 7, "not tested"])
    return Table(
        name,
        f"The same head in {first} and {second}",
        "The head that a run chose is scored in both, in percent, on sentences that it was not "
        f"chosen on. Holm's correction covers {counted(tests, 'test')}. * The folds chose "
        "different heads, and each fold's own is scored. Heads correspond only where one model "
        "was tuned from the other.",
        ["Measure", "Head", "Chosen by", first, second, "Change", *_TEST_COLUMNS],
        rows,
    )


def _layers_table(comparison: Comparison, heads: Sequence[HeadChange], name: str) -> Table:
    layers = dict.fromkeys(head["layer"] for head in heads)
    groups = {f"layer {n}": [head for head in heads if head["layer"] == n] for n in layers}
    rows: list[list[Cell]] = []
    for label, group in {"all layers": heads, **groups}.items():
        largest: list[Cell] = ["", "", ""]
        for most in trees_that_changed(group)[:1]:
            change = percent(most["difference"], signed=True)
            largest = [change, f"{most['layer']}-{most['head']}", most["attender"]]
        counts = len(group) // 2, changed_by_layer(group).total()
        rows.append([label, *(Number(str(count)) for count in counts), *largest])
    return Table(
        name,
        f"Heads whose trees changed from {comparison.first} to {comparison.second}",
        "A head counts if a change in its UUAS is shown with either attender. The chance of any "
        "false finding over all heads is held at 5%. Changes are in points.",
        ["Layer", "Heads", "Changed", "Largest change", "Head", "Attender"],
        rows,
    )


def _heads_chart(comparison: Comparison, name: str, grid: Grid) -> Chart:
    return Chart(
        name,
        f"Change in each head's UUAS, {comparison.second} minus {comparison.first}",
        "A dot marks a head whose change is shown, with the error over all heads held at 5%; "
        "the paper's protocol is not tested. Heads correspond only where one model was tuned from "
        "the other.",
        (9.5, 4),
        lambda figure: _draw_differences(figure, comparison.results, grid),
    )


def _draw_differences(figure: Figure, results: Differences, grid: Grid) -> None:
    maps = results["difference_map"] or {}
    changed = trees_that_changed(results["heads"] or [])
    titles = {
        "paper": "Paper protocol",
        "dependent": "Dependent attends, free root",
        "governor": "Governor attends, free root",
    }
    reach = 100 * float(np.abs(list(maps.values())).max()) or 1
    panels = figure.subplots(1, len(maps), sharey=True)
    for axes, view in zip(panels, maps, strict=True):
        values = 100 * np.array(maps[view])
        edges = [np.arange(size + 1) - 0.5 for size in reversed(values.shape)]
        mesh = axes.pcolormesh(*edges, values, cmap="RdBu", vmin=-reach, vmax=reach)
        marked = [
            (h["head"], grid.numbers.index(h["layer"])) for h in changed if h["attender"] == view
        ]
        axes.scatter(
            *np.reshape(marked, (-1, 2)).T, s=12, color="black", edgecolors="white", linewidths=0.5
        )
        axes.set(title=titles[view], xlabel="Head", ylim=(len(values) - 0.5, -0.5))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panels[0].set_ylabel("Layer")
    if grid.is_hybrid:
        panels[0].set_yticks(range(grid.layers), map(str, grid.numbers))
    figure.colorbar(mesh, ax=panels, label="Change in UUAS (points)")
