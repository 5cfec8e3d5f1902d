"""The figures of a report, drawn with matplotlib."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ...core.bootstrap import FREQUENT
from ...views.chart import COLOURS, DASHES, MARKERS, Chart, Handle, add_legend
from ...views.escape import for_matplotlib
from ...views.table import percent
from ...wording import counted
from ..protocols import HELDOUT, PAPER, Protocol
from ..results import Scores, Share
from ..significance.study import Study, System
from .tables import smaller_is_better

_HATCHES = (None, "....", "xxxx")  # for when the colours run out
_RANDOM_HATCHES = ("/////", "\\" * 5, "xxxxx", "-----", ".....", "+++++", "ooo", "|||||")
_MST_RELATIONS = ("nsubj", "obj", "advmod", "amod")


class _Look(NamedTuple):
    """How one system is drawn.

    A random control has its model's colour and marker, but is hollow, dotted and hatched.
    """

    colour: str
    fill: str
    marker: str
    dashes: str
    hatch: str | None

    @classmethod
    def of(cls, system: System, study: Study, shift: int = 0) -> "_Look":
        """shift: which of the system's lines in one figure it is for."""
        position = list(study.runs.values()).index(system.run) + shift * len(study.runs)
        colour, marker = COLOURS[position % len(COLOURS)], MARKERS[position % len(MARKERS)]
        again = position // len(COLOURS) % len(DASHES)
        if system.random:
            hatch = _RANDOM_HATCHES[position % len(_RANDOM_HATCHES)]
            return cls(colour, "white", marker, ":", hatch)
        return cls(colour, colour, marker, DASHES[again], _HATCHES[again])

    def plot(self, axes: Axes, x: Sequence[int], shares: Sequence[float]) -> Line2D:
        (line,) = axes.plot(
            x,
            100 * np.array(shares),
            color=self.colour,
            marker=self.marker,
            markerfacecolor=self.fill,
            linestyle=self.dashes,
            markersize=4,
            linewidth=1.1,
        )
        return line


def relation_charts(study: Study, protocol: Protocol) -> list[Chart]:
    """The best head's accuracy by relation, under MAX and under MST."""
    relations, gold = study.main_relations, study.first.gold
    few = [relation for relation in _MST_RELATIONS if relation in relations] or relations[:4]

    def chart(
        number: int, method: str, names: list[str], part: Callable[[Scores], Mapping[str, Share]]
    ) -> Chart:
        def accuracies(system: System) -> list[float]:
            return [part(system.under(protocol.name))[name].accuracy for name in names]

        caption = f"This is Figure {number} of the paper. " * (protocol == PAPER)
        caption += "The black line is the distance baseline."
        if any(len(gold.by_relation[name]) < FREQUENT for name in names):
            caption += f" Pale bars rest on fewer than {FREQUENT} arcs, and may be luck."
        return Chart(
            f"figure-{number}-{method.lower()}-by-relation",
            f"The best head's {method} accuracy by relation",
            caption,
            (9.5 if len(names) > len(few) else 7, 3.8),
            lambda figure: _draw_bars(figure, study, names, f"{method} accuracy (%)", accuracies),
        )

    return [
        chart(2, "MAX", relations, lambda scores: scores.max),
        chart(3, "MST", few, lambda scores: scores.mst.by_relation),
    ]


def layer_chart(study: Study, prefix: str = "") -> Chart:
    caption = "A layer's best head is chosen on the scored sentences, so it is not held out."
    if any(run.heldout.probe for run in study.runs.values()):
        caption += " At each layer, the probe reads the hidden states that those heads are given."
    if PAPER in study.protocols:
        caption += " The right panel is Figure 4 of the paper."
    return Chart(
        f"{prefix}figure-4-uuas-by-layer",
        "UUAS by layer",
        caption,
        (9.5, 4.4),
        lambda figure: _draw_layers(figure, study),
        "chain",
    )


def size_chart(study: Study, name: str) -> Chart:
    def draw(figure: Figure) -> None:
        axes, handles = figure.subplots(), {}
        for system in study.systems:
            if ensemble := system.heldout.ensemble:
                sizes = range(1, len(ensemble.by_size) + 1)
                line = _Look.of(system, study).plot(axes, sizes, ensemble.by_size)
                handles[f"{system.label}, ensemble"] = line
        chain = 100 * study.first.baselines.right_branching.uuas
        handles["chain"] = axes.axhline(chain, color="black", linestyle="--")
        axes.set(xlabel="Heads in the ensemble", ylabel="Held-out UUAS (%)", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(axis="y")
        add_legend(figure, list(handles.values()), list(handles))

    caption = ["The first head of an ensemble need not be the best single head."]
    for system in study.systems:
        if system.random and (peak := smaller_is_better(system.heldout.ensemble)):
            size = counted(peak[0], "head")
            caption += [f"The best size for {system.label} is {size}, with {percent(peak[1])}%."]
    return Chart(
        name,
        "Held-out UUAS by the size of the ensemble",
        " ".join(caption),
        (7, 3.8),
        draw,
    )


def _draw_bars(
    figure: Figure,
    study: Study,
    relations: Sequence[str],
    label: str,
    part: Callable[[System], list[float]],
) -> None:
    systems, handles = study.systems, list[Handle]()
    counts = [len(study.first.gold.by_relation[relation]) for relation in relations]
    axes, x, width = figure.subplots(), np.arange(len(relations)), 0.8 / len(systems)
    for position, system in enumerate(systems):
        look = _Look.of(system, study)
        bars = axes.bar(
            x - 0.4 + width * (position + 0.5),
            100 * np.array(part(system)),
            width,
            color=look.fill,
            edgecolor=look.colour if system.random else "white",
            linewidth=0.5 if system.random else 0.3,
            hatch=look.hatch,
        )
        handles.append(copy(bars[0]))  # which stays at full colour
        for bar, count in zip(bars, counts, strict=True):
            bar.set_alpha(0.3 if count < FREQUENT else None)
    heights = [100 * study.first.baselines.distance[relation].accuracy for relation in relations]
    handles.append(axes.hlines(heights, x - 0.45, x + 0.45, color="black", linewidth=1.4))
    marks = [f"\n({counted(count, 'arc')})" * (count < FREQUENT) for count in counts]
    axes.set_xticks(x, [for_matplotlib(r) + mark for r, mark in zip(relations, marks, strict=True)])
    axes.set(xlabel="Relation", ylabel=label, ylim=(0, 100), xlim=(-0.6, len(x) - 0.4))
    axes.grid(axis="y")
    add_legend(figure, handles, [*(system.label for system in systems), "distance baseline"])


def _draw_layers(figure: Figure, study: Study) -> None:
    protocols = sorted(study.protocols, key=lambda protocol: protocol != HELDOUT)
    panels = figure.subplots(1, len(protocols), sharey=True, squeeze=False)[0]
    lines: dict[str, Handle] = {}
    for axes, protocol in zip(panels, protocols, strict=True):
        for system in study.systems:
            by_layer = system.under(protocol.name).mst.by_layer
            line = _Look.of(system, study).plot(axes, system.run.grid.numbers, by_layer)
            lines[f"{system.label}, best head"] = line
            if protocol == HELDOUT:
                lines |= _draw_readings(axes, system, study)
        chain = 100 * study.first.baselines.right_branching.uuas
        lines["chain"] = axes.axhline(chain, color="black", linestyle="--", linewidth=1.2)
        titles = {HELDOUT: "Our protocol", PAPER: "The paper's protocol"}
        axes.set(title=titles.get(protocol, protocol.name), xlabel="Layer")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(axis="y")
    panels[0].set(ylabel="UUAS (%)", ylim=(0, None))
    add_legend(figure, list(lines.values()), list(lines))


def _draw_readings(axes: Axes, system: System, study: Study) -> dict[str, Handle]:
    """Draw a system's probe by layer, and its ensemble as a level line."""
    lines, probe, ensemble = dict[str, Handle](), system.heldout.probe, system.heldout.ensemble
    if probe:
        layers = range(len(probe.by_layer))
        line = _Look.of(system, study, 1).plot(axes, layers, probe.by_layer)
        lines[f"{system.label}, probe"] = line
    if ensemble:
        look = _Look.of(system, study, 2)
        line = axes.axhline(100 * ensemble.uuas, color=look.colour, linestyle=look.dashes)
        lines[f"{system.label}, ensemble"] = line
    return lines
