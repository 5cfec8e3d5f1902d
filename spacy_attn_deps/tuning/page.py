"""The page of a trace."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..scoring.significance.study import data_names
from ..scoring.tracing import SETTLED, Estimate, Role, Trace
from ..views.chart import COLOURS, Chart, add_legend
from ..views.escape import for_matplotlib
from ..views.export import PlainReport
from ..views.table import Cell, Number, Table, count_cell, percent
from ..wording import VERDICTS, counted, interval_text


def trace_page(trace: Trace) -> PlainReport:
    (data,) = data_names([str(trace.manifest["treebank"])])
    title = f"Syntax in attention over {counted(len(trace.points), 'checkpoint')}, on {data}"
    items: list[Table | Chart] = [_chart(trace), trace_table(trace), _roles_table(trace)]
    return PlainReport(title, trace.notes, list(trace_findings(trace)), items, trace.manifest)


def trace_findings(trace: Trace) -> Iterator[str]:
    first, last, role = trace.points[0], trace.points[-1], trace.roles[0]

    def movement(before: float, after: float) -> str:
        return (
            f"from {percent(before)}% at step {first.step} to {percent(after)}% at step {last.step}"
        )

    yield (
        f"The best head's held-out UUAS goes {movement(first.uuas, last.uuas)}, and the chain "
        f"finds {percent(trace.chain_baseline)}%. {_change(trace)}"
    ).strip()
    best = "" if role.best_from is None else f" It is the best head from step {role.best_from} on."
    yield (
        f"The last checkpoint's best head is {role.head}. From step {role.settled_at} on, it has "
        f"at least {SETTLED:.0%} of its final score.{best}"
    )
    if first.probe and last.probe:
        yield f"A probe's UUAS goes {movement(first.probe.accuracy, last.probe.accuracy)}."
    if first.pairs and last.pairs:
        change = movement(first.pairs.accuracy, last.pairs.accuracy)
        yield f"Accuracy on minimal pairs goes {change}."
    yield "The intervals cover the choice of sentences. Another training run may differ more."


def _change(trace: Trace) -> str:
    if (change := trace.change) is None or len(trace.points) < 2:
        return ""
    if change.outcome == "not tested":
        return "There is too little data to test the change."
    return (
        f"The change of {percent(change.difference, signed=True)} points is "
        f"{VERDICTS[change.outcome]} (95% interval {interval_text(change.ci, signed=True)})."
    )


def trace_table(trace: Trace) -> Table:
    points, first = trace.points, trace.points[0]
    columns: dict[str, list[Cell]] = {
        "Step": [*(count_cell(point.step) for point in points), "baseline"],
        "UUAS": [*(percent(p.uuas, strong=True) for p in points), percent(trace.chain_baseline)],
        "95% interval": [*(Number(interval_text(point.uuas_ci)) for point in points), ""],
        "Head": [*(point.head for point in points), ""],
    }
    if first.probe:
        probes = [point.probe for point in points if point.probe]
        columns["Probe"] = [*(percent(p.accuracy) for p in probes), percent(trace.chain_baseline)]
        columns["Probe's layer"] = [*(count_cell(probe.layer) for probe in probes), ""]
    for relation, baseline in trace.distance_baselines.items():
        scores = [*(point.relations[relation].accuracy for point in points), baseline]
        columns[relation] = list(map(percent, scores))
    if first.pairs:
        scores = [*(point.pairs.accuracy for point in points if point.pairs), 0.5]
        columns["Minimal pairs"] = list(map(percent, scores))
    return Table(
        "steps",
        "Held-out scores by step",
        "Scores are in percent, and each checkpoint chooses its own heads. A relation is scored by "
        "MAX, against the distance baseline. UUAS is set against the chain. " + _change(trace),
        list(columns),
        list(zip(*columns.values(), strict=True)),
    )


def _roles_table(trace: Trace) -> Table:
    return Table(
        "roles",
        "When the last checkpoint's best heads became good",
        f"A head has settled once it keeps at least {SETTLED:.0%} of its final score. These scores "
        "are in percent, and are not held out.",
        ["Best head for", "Head", "First score", "Last score", "Settled at step", "Best from step"],
        [
            [
                role.relation or "whole trees",
                role.head,
                percent(role.scores[0]),
                percent(role.scores[-1]),
                *(
                    Number("" if step is None else str(step))
                    for step in (role.settled_at, role.best_from)
                ),
            ]
            for role in trace.roles
        ],
    )


def _chart(trace: Trace) -> Chart:
    points, steps = trace.points, [point.step for point in trace.points]
    panels: list[tuple[str, Sequence[Estimate], float | None, Role | None]] = [
        (
            "UUAS",
            [Estimate(p.uuas, p.uuas_ci) for p in points],
            trace.chain_baseline,
            trace.roles[0],
        )
    ]
    for role, (relation, baseline) in zip(
        trace.roles[1:], trace.distance_baselines.items(), strict=True
    ):
        panels.append((relation, [point.relations[relation] for point in points], baseline, role))
    if probes := [point.probe for point in points if point.probe]:
        panels.append(("Probe's UUAS", probes, trace.chain_baseline, None))
    if pairs := [point.pairs for point in points if point.pairs]:
        panels.append(("Minimal pairs", pairs, 0.5, None))
    rows, is_numbered = math.ceil(len(panels) / 4), bool(trace.manifest.get("numbered"))

    def draw(figure: Figure) -> None:
        grid = figure.subplots(rows, 4, sharey=True, squeeze=False).ravel()
        handles = [
            _draw_panel(axes, steps, *panel) for axes, panel in zip(grid, panels, strict=False)
        ]
        for axes in grid[: len(panels)]:
            _scale_steps(axes, steps, is_numbered)
        for axes in grid[len(panels) :]:
            axes.remove()
        figure.supxlabel("Checkpoint, in order" if is_numbered else "Step", fontsize=9)
        figure.supylabel("Percent", fontsize=9)
        labels = ["held out, with 95% interval", "baseline", "the last checkpoint's head"]
        add_legend(figure, handles[0], labels)

    caption = "The solid line is each checkpoint's best head. The dotted line follows one head."
    return Chart(
        "over-steps",
        "Scores over training",
        caption,
        (9.5, 0.8 + 2.2 * rows),
        draw,
        "held out UUAS",
    )


def _draw_panel(
    axes: Axes,
    steps: list[int],
    title: str,
    estimates: Sequence[Estimate],
    baseline: float | None,
    role: Role | None,
) -> list[Line2D]:
    axes.fill_between(
        steps,
        *(100 * np.array([e.ci for e in estimates])).T,
        color=COLOURS[0],
        alpha=0.2,
        linewidth=0,
    )
    handles = axes.plot(
        steps, [100 * e.accuracy for e in estimates], color=COLOURS[0], marker="o", markersize=3
    )
    handles.append(axes.axhline(100 * (baseline or 0), color="black", linestyle="--", linewidth=1))
    if role:
        handles += axes.plot(steps, 100 * np.array(role.scores), color=COLOURS[5], linestyle=":")
    axes.set(title=for_matplotlib(title + (f" ({role.head})" if role else "")), ylim=(0, 100))
    axes.grid(axis="y")
    return handles


def _scale_steps(axes: Axes, steps: list[int], is_numbered: bool) -> None:
    smallest = min(filter(None, steps), default=1)
    if steps[-1] > 100 * smallest and not is_numbered:  # as pretraining's checkpoints often are
        axes.set_xscale("symlog", linthresh=smallest)
    else:
        axes.locator_params("x", nbins=5, integer=True, min_n_ticks=1)
