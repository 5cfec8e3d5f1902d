"""The figures of a report, drawn with matplotlib."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ...views.chart import COLOURS, DASHES, MARKERS, Chart, Handle, add_legend
from ...views.escape import for_matplotlib
from ..protocols import PAPER
from ..results import Scores, Share
from ..significance.study import Study, System

_HATCHES = (None, "....", "xxxx")  # for when the colours run out
_RANDOM_HATCHES = ("/////", "\\" * 5, "xxxxx", "-----", ".....", "+++++", "ooo", "|||||")
_MST_RELATIONS = ("nsubj", "obj", "advmod", "amod")


class _Look(NamedTuple):
    """How one system is drawn.

    A random twin has its model's colour and marker, but is hollow, dotted and hatched.
    """

    colour: str
    fill: str
    marker: str
    dashes: str
    hatch: str | None

    @classmethod
    def of(cls, system: System, study: Study) -> "_Look":
        position = list(study.runs.values()).index(system.run)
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


def study_charts(study: Study, prefix: str = "") -> list[Chart]:
    relations = study.main_relations
    few = [relation for relation in _MST_RELATIONS if relation in relations] or relations[:4]
    protocol, baselines = study.protocols[0], study.first.baselines
    distances = {relation: entry.accuracy for relation, entry in baselines.distance.items()}
    like = (
        "As in Figure {} of the paper." if protocol == PAPER else f"The {protocol.name} protocol."
    )
    line = "The black line is the distance baseline."

    def bars(
        names: list[str], label: str, part: Callable[[Scores], Mapping[str, Share]]
    ) -> Callable[[Figure], None]:
        def accuracies(system: System) -> list[float]:
            return [part(system.under(protocol.name))[name].accuracy for name in names]

        return lambda figure: _draw_bars(figure, study, names, distances, label, accuracies)

    return [
        Chart(
            f"{prefix}figure-2-max-by-relation",
            "Best-head MAX accuracy by relation",
            f"{like.format(2)} {line}",
            (9.5, 3.8),
            bars(relations, "MAX accuracy (%)", lambda scores: scores.max),
        ),
        Chart(
            f"{prefix}figure-3-mst-by-relation",
            "Best-head MST accuracy by relation",
            f"{like.format(3)} {line}",
            (9.5, 3.4),
            bars(few, "MST accuracy (%)", lambda scores: scores.mst.by_relation),
        ),
        Chart(
            f"{prefix}figure-4-uuas-by-layer",
            "The best UUAS of each layer",
            "Each point is a layer's best head on these sentences, so none is held out. With the "
            "governor attending and the gold root, it is Figure 4 of the paper.",
            (9.5, 4),
            lambda figure: _draw_layers(figure, study),
        ),
    ]


def size_chart(study: Study, name: str) -> Chart:
    def draw(figure: Figure) -> None:
        axes, handles = figure.subplots(), {}
        for system in study.systems:
            if ensemble := system.heldout.ensemble:
                sizes = range(1, len(ensemble.by_size) + 1)
                line = _Look.of(system, study).plot(axes, sizes, ensemble.by_size)
                handles[f"{system.label}, ensemble"] = line
        chain = 100 * study.first.baselines.right_branching.uuas
        handles["right-branching chain"] = axes.axhline(chain, color="black", linestyle="--")
        axes.set(xlabel="Members", ylabel="Held-out UUAS (%)", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(axis="y")
        add_legend(figure, list(handles.values()), list(handles))

    return Chart(
        name,
        "Held-out UUAS by the size of the ensemble",
        "Members are chosen for the likelihood of the gold governors, so the first need not be "
        "the best single head.",
        (9.5, 3.8),
        draw,
    )


def _draw_bars(
    figure: Figure,
    study: Study,
    relations: Sequence[str],
    baseline: dict[str, float],
    label: str,
    part: Callable[[System], list[float]],
) -> None:
    systems, handles = study.systems, list[Handle]()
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
        handles.append(bars)
    heights = [100 * baseline[relation] for relation in relations]
    handles.append(axes.hlines(heights, x - 0.45, x + 0.45, color="black", linewidth=1.4))
    axes.set_xticks(x, [for_matplotlib(relation) for relation in relations])
    axes.set(xlabel="Relation", ylabel=label, ylim=(0, 100), xlim=(-0.6, len(x) - 0.4))
    axes.grid(axis="y")
    add_legend(figure, handles, [*(system.label for system in systems), "distance baseline"])


def _draw_layers(figure: Figure, study: Study) -> None:
    panels = figure.subplots(1, len(study.protocols), sharey=True, squeeze=False)[0]
    for axes, protocol in zip(panels, study.protocols, strict=True):
        way = f"{protocol.attenders[0].capitalize()} attends"
        way = "Either direction" if len(protocol.attenders) > 1 else way
        title = f"{way}, {'gold' if protocol.gold_root else 'free'} root"
        handles = [
            _Look.of(system, study).plot(
                axes, system.run.grid.numbers, system.under(protocol.name).mst.by_layer
            )
            for system in study.systems
        ]
        chain = 100 * study.first.baselines.right_branching.uuas
        handles.append(axes.axhline(chain, color="black", linestyle="--", linewidth=1.2))
        axes.set(title=title, xlabel="Layer")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(axis="y")
    panels[0].set(ylabel="UUAS (%)", ylim=(0, None))
    add_legend(figure, handles, [*(s.label for s in study.systems), "right-branching chain"])
