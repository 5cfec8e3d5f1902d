"""The figures of a report, drawn with matplotlib."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..core.bootstrap import LEVEL
from ..core.heads import Grid
from ..scoring.protocols import PAPER
from ..scoring.results import Scores, Share
from ..stats.study import Comparison, Differences, Study, System
from .chart import COLOURS, MARKERS, Chart, Handle, add_legend
from .escape import for_matplotlib

_HATCHES, _DASHES = (None, "....", "xxxx"), ("-", ":", "-.")  # for when the colours run out
_MST_RELATIONS = ("nsubj", "obj", "advmod", "amod")


def study_charts(study: Study, prefix: str = "") -> list[Chart]:
    relations = study.main_relations
    few = [relation for relation in _MST_RELATIONS if relation in relations] or relations[:4]
    protocol, baselines = study.protocols[0], study.first.baselines
    kind = "heldout_accuracy" if protocol.held_out else "accuracy"
    distances = {r: getattr(entry, kind) or 0 for r, entry in baselines.distance.items()}
    like = (
        "As in Figure {} of the paper." if protocol == PAPER else f"The {protocol.name} protocol."
    )
    line = "The black line is the distance baseline."

    def bars(
        names: list[str], label: str, part: Callable[[Scores], Mapping[str, Share]]
    ) -> Callable[[Figure], None]:
        def accuracies(system: System) -> list[float]:
            return [part(system.under(protocol.name))[name].accuracy for name in names]

        return lambda figure: _draw_bars(figure, study.systems, names, distances, label, accuracies)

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


def difference_chart(comparison: Comparison, name: str, grid: Grid) -> Chart:
    return Chart(
        name,
        f"Change in each head's UUAS, {comparison.second} minus {comparison.first}",
        "A dot marks a head whose change is significant, with the error over all heads held at 5%; "
        "the paper's protocol is not tested. Heads correspond only where one model was tuned from "
        "the other.",
        (9.5, 4),
        lambda figure: _draw_differences(figure, comparison.results, grid),
    )


def size_chart(study: Study, name: str) -> Chart:
    curves = {s.label: (n, s, s.heldout.ensemble) for n, s in enumerate(study.systems)}

    def draw(figure: Figure) -> None:
        axes, handles = figure.subplots(), {}
        for label, (position, system, ensemble) in curves.items():
            if ensemble:
                sizes, uuas = range(1, len(ensemble.by_size) + 1), 100 * np.array(ensemble.by_size)
                marker, colour = MARKERS[position % len(MARKERS)], _colour_of(position, system)
                (handles[label],) = axes.plot(
                    sizes, uuas, color=colour, marker=marker, markersize=3.5
                )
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


def _colour_of(position: int, system: System) -> str:
    return "#9a9a9a" if system.random else COLOURS[position % len(COLOURS)]


def _draw_bars(
    figure: Figure,
    systems: Sequence[System],
    relations: Sequence[str],
    baseline: dict[str, float],
    label: str,
    part: Callable[[System], list[float]],
) -> None:
    axes, x, width = figure.subplots(), np.arange(len(relations)), 0.8 / len(systems)
    handles: list[Handle] = [
        axes.bar(
            x - 0.4 + width * (position + 0.5),
            100 * np.array(part(system)),
            width,
            color=_colour_of(position, system),
            edgecolor="white",
            linewidth=0.3,
            hatch="/////" if system.random else _HATCHES[position // len(COLOURS) % len(_HATCHES)],
        )
        for position, system in enumerate(systems)
    ]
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
            axes.plot(
                system.run.grid.numbers,
                100 * np.array(system.under(protocol.name).mst.by_layer),
                color=_colour_of(position, system),
                marker=MARKERS[position % len(MARKERS)],
                linestyle=_DASHES[position // len(COLOURS) % len(_DASHES)],
                markersize=3.5,
                linewidth=1.1,
            )[0]
            for position, system in enumerate(study.systems)
        ]
        chain = 100 * study.first.baselines.right_branching.uuas
        handles.append(axes.axhline(chain, color="black", linestyle="--", linewidth=1.2))
        axes.set(title=title, xlabel="Layer")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(axis="y")
    panels[0].set(ylabel="UUAS (%)", ylim=(0, None))
    add_legend(figure, handles, [*(s.label for s in study.systems), "right-branching chain"])


def _draw_differences(figure: Figure, results: Differences, grid: Grid) -> None:
    maps = results["difference_map"] or {}
    changed = [head for head in results["heads"] or () if head["p"] < LEVEL]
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
