"""The page of a trace."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..scoring.tracing import SETTLED, Estimate, Role, Trace
from ..views.chart import COLOURS, Chart, add_legend
from ..views.escape import for_matplotlib
from ..views.export import PlainReport
from ..views.table import Cell, Number, Table, percent
from ..wording import counted, interval_text

_METHOD = (
    "Each checkpoint chooses its own heads, on other sentences than those that it is scored on. "
    "UUAS is the share of gold arcs that a head's tree finds in either direction, and a relation "
    "is scored by MAX, which links each word to the one that it attends to most. The intervals "
    "cover the choice of sentences, and not the luck of one training run."
)


def trace_page(trace: Trace) -> PlainReport:
    title = f"{counted(len(trace.points), 'checkpoint')} on {trace.manifest['treebank']}"
    items: list[Table | Chart] = [_chart(trace), trace_table(trace), _roles_table(trace)]
    return PlainReport(
        title, trace.notes, list(trace_findings(trace)), items, _METHOD, trace.manifest
    )


def trace_findings(trace: Trace) -> Iterator[str]:
    first, last, role = trace.points[0], trace.points[-1], trace.roles[0]
    yield (
        f"Held-out UUAS goes from {percent(first.uuas)}% at step {first.step} (95% interval "
        f"{interval_text(first.uuas_ci)}) to {percent(last.uuas)}% at step {last.step} "
        f"({interval_text(last.uuas_ci)}). The baseline, a chain of neighbours, "
        f"scores {percent(trace.chain_baseline)}%."
    )
    best = "" if role.best_from is None else f". It is the best from step {role.best_from} on"
    yield (
        f"The last checkpoint's head for whole trees, {role.head}, has settled at step "
        f"{role.settled_at}, from where it keeps {SETTLED:.0%} of its last score{best}."
    )
    if first.pairs and last.pairs:
        before, after = percent(first.pairs.accuracy), percent(last.pairs.accuracy)
        yield (
            f"Accuracy on minimal pairs goes from {before}% at step {first.step} to {after}% at "
            f"step {last.step}."
        )


def trace_table(trace: Trace) -> Table:
    has_pairs = trace.points[0].pairs is not None
    rows: list[list[Cell]] = [
        [
            Number(str(point.step)),
            percent(point.uuas, strong=True),
            Number(interval_text(point.uuas_ci)),
            point.head,
            *(
                percent(found.accuracy)
                for found in [*point.relations.values(), point.pairs]
                if found
            ),
        ]
        for point in trace.points
    ]
    baselines = list(map(percent, trace.distance_baselines.values()))
    rows.append(
        ["baseline", percent(trace.chain_baseline), "", "", *baselines, *[percent(0.5)] * has_pairs]
    )
    return Table(
        "steps",
        "Held-out scores by step",
        "In percent. The baselines are the chain, each relation's held-out distance and, for "
        "pairs, chance. The head is the one that the folds chose most often.",
        [
            "Step",
            "UUAS",
            "95% interval",
            "Head",
            *trace.distance_baselines,
            *["Minimal pairs"] * has_pairs,
        ],
        rows,
    )


def _roles_table(trace: Trace) -> Table:
    return Table(
        "roles",
        "When the last checkpoint's heads took on their roles",
        f"A head has settled once it keeps {SETTLED:.0%} of its last score. These are its own "
        "scores on all the sentences, in percent, and are not held out.",
        ["Role", "Head", "First score", "Last score", "Settled at step", "Best from step"],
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

    caption = "The dotted line follows one head, and is not held out."
    return Chart("over-steps", "Scores over training", caption, (9.5, 0.8 + 2.2 * rows), draw)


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
