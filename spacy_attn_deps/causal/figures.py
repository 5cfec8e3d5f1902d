"""The figures of an ablation."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..scoring.ablation import Ablation, Association
from ..views.chart import COLOURS, Chart, add_legend
from ..views.escape import for_matplotlib
from .effects import FEWEST_PAIRS
from .tables import ACCURACY, MARGIN, changes_of, is_patch, ranked

_MOST_DRAWN, _MOST_LABELLED = 30, 5
_LONGEST_LABEL = 40


def change_chart(result: Ablation) -> Chart:
    every = changes_of(result)
    names, changes = zip(*every[:_MOST_DRAWN], strict=True)
    enough = np.array([change.pairs >= FEWEST_PAIRS for change in changes])
    labels = [n if len(n) <= _LONGEST_LABEL else n[: _LONGEST_LABEL - 1] + "…" for n in names]

    def draw(figure: Figure) -> None:
        panels, y = figure.subplots(1, 2, sharey=True), np.arange(len(changes))
        for axes, measure in zip(panels, (ACCURACY, MARGIN), strict=True):
            effects = list(map(measure.of, changes))
            others = measure.scale * np.array([effect.controls for effect in effects])
            rows = np.repeat(y + 0.22, others.shape[1])
            controls = axes.scatter(others, rows, s=9, color="#9a9a9a")
            bounds = measure.scale * np.array([effect.ci for effect in effects])
            axes.hlines(y[enough], *bounds[enough].T, color=COLOURS[0])
            own = [measure.scale * effect.difference for effect in effects]
            chosen = axes.scatter(own, y, color=COLOURS[0], marker="D", s=18)
            axes.axvline(0, color="black", linewidth=0.8)
            axes.set(xlabel=f"Change in {measure.name} ({measure.unit})", ylim=(len(y) - 0.4, -0.6))
        panels[0].set_yticks(y, map(for_matplotlib, labels))
        add_legend(figure, [chosen, controls], ["chosen heads, with 95% interval", "controls"])

    cut = f" The first {_MOST_DRAWN} rows are drawn." * (len(every) > _MOST_DRAWN)
    few = "" if enough.all() else f" Fewer than {FEWEST_PAIRS} pairs are too few for an interval."
    title = "What patching changes" if is_patch(result) else "What switching heads off changes"
    caption = f"Left of zero, the model does worse.{few}{cut}"
    return Chart("changes", title, caption, (9.5, 1.4 + 0.28 * len(changes)), draw)


def _margin_label(result: Ablation) -> str:
    return f"Change in margin when {'patched' if is_patch(result) else 'switched off'} (nats)"


def head_map(result: Ablation) -> Chart:
    layers = list(dict.fromkeys(head.layer for head in result.each))
    changes = np.reshape([head.margin for head in result.each], (len(layers), -1))
    is_shown = np.reshape([head.outcome == "shown" for head in result.each], changes.shape)

    def draw(figure: Figure) -> None:
        axes, reach = figure.subplots(), float(np.abs(changes).max()) or 1
        rows, columns = (np.arange(size + 1) - 0.5 for size in changes.shape)
        mesh = axes.pcolormesh(columns, rows, changes, cmap="RdBu", vmin=-reach, vmax=reach)
        y, x = np.nonzero(is_shown)
        dots = axes.scatter(x, y, s=16, color="white", edgecolors="black", linewidths=0.8)
        every = -(-len(layers) // 40)  # as many labels as have room
        axes.set_yticks(range(0, len(layers), every), list(map(str, layers[::every])))
        axes.xaxis.set_major_locator(MaxNLocator(32, integer=True))
        axes.set(xlabel="Head", ylabel="Layer", ylim=(rows[-1], rows[0]))
        figure.colorbar(mesh, ax=axes, label=_margin_label(result))
        if is_shown.any():
            add_legend(figure, [dots], ["the margin is shown to fall"])

    caption = (
        "One head is replaced at a time. The margin falls at red ones, and rises at blue ones."
    )
    height = min(max(1.2 + 0.28 * len(layers), 3.6), 9)
    return Chart("head-effects", "Each head's effect, by layer", caption, (9.5, height), draw)


def syntax_chart(result: Ablation, found: Association) -> Chart:
    heads = ranked(result.each)
    scores = 100 * np.array([head.syntax for head in heads], float)
    changes, layers = [head.margin for head in heads], [head.layer for head in heads]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axhline(0, color="black", linewidth=0.8, zorder=0)
        dots = axes.scatter(scores, changes, c=layers, s=24, edgecolors="#444444", linewidths=0.4)
        for number in {*range(len(heads))[:_MOST_LABELLED], int(scores.argmax())}:
            place = scores[number], changes[number]
            axes.annotate(heads[number].name, place, (5, -3), textcoords="offset points")
        axes.margins(x=0.07)
        axes.set(xlabel=f"{for_matplotlib(found.score)} (%)", ylabel=_margin_label(result))
        figure.colorbar(dots, ax=axes, label="Layer", ticks=MaxNLocator(integer=True))

    caption = (
        "Each dot is a head. One at the lower right tracks syntax, and the model needs it. The "
        "heads with the greatest loss, and the one with the best score, are named."
    )
    return Chart(
        "effect-and-syntax", "Each head's effect against its syntax", caption, (9.5, 4.4), draw
    )
