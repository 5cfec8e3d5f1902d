"""The figures of a report, drawn with matplotlib."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..scoring.study import Comparison, Study, System
from .escape import for_matplotlib

# Okabe and Ito's colours. Markers and hatching carry the same information.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
MARKERS = "osD^vP*"
_HATCHES, _DASHES = (None, "....", "xxxx"), ("-", ":", "-.")  # for when the colours run out
_MST_RELATIONS = ("nsubj", "obj", "advmod", "amod")
_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e3e3e3",
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
}


@dataclass(frozen=True)
class Chart:
    """name: for its files."""

    name: str
    title: str
    caption: str
    size: tuple[float, float]
    draw: Callable[[Figure], None]

    @cached_property
    def svg(self) -> str:
        return self.to_bytes("svg").decode()

    def to_bytes(self, kind: str) -> bytes:
        undated = dict.fromkeys(["Date", "Creator", "Format", "Type"] if kind == "svg" else [])
        out = io.BytesIO()
        with (
            matplotlib.rc_context({**_STYLE, "svg.hashsalt": self.name}),
            warnings.catch_warnings(),
        ):
            if kind == "svg":  # the browser draws the text, in its own fonts
                warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = Figure(figsize=self.size, layout="constrained")
            self.draw(figure)
            figure.savefig(out, format=kind, metadata=undated or {"CreationDate": None})
        return out.getvalue()


def study_charts(study: Study, prefix: str = "") -> list[Chart]:
    relations = study.main_relations
    few = [relation for relation in _MST_RELATIONS if relation in relations] or relations[:4]
    offsets = {r: entry["accuracy"] for r, entry in study.baselines["offset"].items()}

    def bars(names: list[str], label: str, part: Callable[[System], Any]) -> Any:
        return lambda figure: _draw_bars(figure, study.systems, names, offsets, label, part)

    return [
        Chart(
            f"{prefix}figure-2-max-by-relation",
            "Best-head MAX accuracy by relation",
            "As in Figure 2 of the paper. The black line is the offset baseline.",
            (9.5, 3.8),
            bars(relations, "MAX accuracy (%)", lambda s: s.scores["paper"]["max"]),
        ),
        Chart(
            f"{prefix}figure-3-mst-by-relation",
            "Best-head MST accuracy by relation",
            "As in Figure 3 of the paper: the governor attends, and the root is given.",
            (9.5, 3.4),
            bars(few, "MST accuracy (%)", lambda s: s.scores["paper"]["mst"]["by_relation"]),
        ),
        Chart(
            f"{prefix}figure-4-uuas-by-layer",
            "The best UUAS of each layer",
            "Each point is a layer's best head on these sentences. The left panel is as in "
            "Figure 4 of the paper; the right lets each head take its better direction.",
            (9.5, 4),
            lambda figure: _draw_layers(figure, study),
        ),
    ]


def difference_chart(comparison: Comparison, name: str) -> Chart:
    return Chart(
        name,
        f"Change in each head's UUAS, {comparison.second} minus {comparison.first}",
        "Descriptive, with no test for single heads. Heads correspond only where one model was "
        "tuned from the other.",
        (9.5, 4),
        lambda figure: _draw_differences(figure, comparison.results["difference_map"]),
    )


def _colour(position: int, system: System) -> str:
    return "#9a9a9a" if system.random else COLOURS[position % len(COLOURS)]


def add_legend(figure: Figure, handles: list[Any], labels: list[str]) -> None:
    names = [" " + for_matplotlib(label) for label in labels]  # a leading _ would hide the entry
    figure.legend(handles, names, loc="outside upper center", ncols=min(len(names), 4))


def _draw_bars(
    figure: Figure,
    systems: Sequence[System],
    relations: Sequence[str],
    baseline: dict[str, float],
    label: str,
    part: Callable[[System], Any],
) -> None:
    axes, x, width = figure.subplots(), np.arange(len(relations)), 0.8 / len(systems)
    handles: list[Any] = [
        axes.bar(
            x - 0.4 + width * (position + 0.5),
            [100 * part(system)[relation]["accuracy"] for relation in relations],
            width,
            color=_colour(position, system),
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
    add_legend(figure, handles, [*(system.label for system in systems), "offset baseline"])


def _draw_layers(figure: Figure, study: Study) -> None:
    titles = {"paper": "Governor attends, gold root", "heldout": "Either direction, free root"}
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (protocol, title) in zip(panels, titles.items(), strict=True):
        handles = [
            axes.plot(
                100 * np.array(system.scores[protocol]["mst"]["by_layer"]),
                color=_colour(position, system),
                marker=MARKERS[position % len(MARKERS)],
                linestyle=_DASHES[position // len(COLOURS) % len(_DASHES)],
                markersize=3.5,
                linewidth=1.1,
            )[0]
            for position, system in enumerate(study.systems)
        ]
        chain = 100 * study.baselines["right_branching"]["uuas"]
        handles.append(axes.axhline(chain, color="black", linestyle="--", linewidth=1.2))
        axes.set(title=title, xlabel="Layer")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(axis="y")
    panels[0].set(ylabel="UUAS (%)", ylim=(0, None))
    add_legend(figure, handles, [*(s.label for s in study.systems), "right-branching chain"])


def _draw_differences(figure: Figure, maps: dict[str, Any]) -> None:
    titles = {
        "paper": "Paper protocol",
        "dependent": "Dependent attends, free root",
        "governor": "Governor attends, free root",
    }
    reach = 100 * float(np.abs(list(maps.values())).max()) or 1
    panels = figure.subplots(1, 3, sharey=True)
    for axes, (view, title) in zip(panels, titles.items(), strict=True):
        values = 100 * np.array(maps[view])
        edges = [np.arange(size + 1) - 0.5 for size in reversed(values.shape)]
        mesh = axes.pcolormesh(*edges, values, cmap="RdBu", vmin=-reach, vmax=reach)
        axes.set(title=title, xlabel="Head", ylim=(len(values) - 0.5, -0.5))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panels[0].set_ylabel("Layer")
    figure.colorbar(mesh, ax=panels, label="Change in UUAS (points)")
