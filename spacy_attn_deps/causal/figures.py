"""The figures of an ablation."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..scoring.ablation import Ablation, Association
from ..views.chart import COLOURS, Chart, Handle, add_legend
from ..views.escape import for_matplotlib
from ..wording import p_remark
from .effects import FEWEST_PAIRS, centred_ranks
from .tables import ACCURACY, MARGIN, action, changes_of, is_patch, named_heads, ranked

_MOST_DRAWN, _MOST_LABELLED = 30, 5
_LONGEST_LABEL = 40
_GREY = "#9a9a9a"


def change_chart(result: Ablation) -> Chart:
    every = changes_of(result)
    names, changes = zip(*every[:_MOST_DRAWN], strict=True)
    enough = np.array([change.pairs >= FEWEST_PAIRS for change in changes])
    labels = [n if len(n) <= _LONGEST_LABEL else n[: _LONGEST_LABEL - 1] + "…" for n in names]

    def draw(figure: Figure) -> None:
        panels, y = figure.subplots(1, 2, sharey=True), np.arange(len(changes))
        for axes, measure in zip(panels, (MARGIN, ACCURACY), strict=True):
            effects = list(map(measure.of, changes))
            others = measure.scale * np.array([effect.controls for effect in effects])
            rows = np.repeat(y + 0.22, others.shape[1])
            controls = axes.scatter(others, rows, s=9, color=_GREY)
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
    assert result.ablated
    title = f"What {action(result)} {named_heads(result.ablated.heads)} changes"
    caption = f"Left of zero, the model does worse. Each control changes other heads.{few}{cut}"
    return Chart("change-by-phenomenon", title, caption, (9.5, 1.4 + 0.28 * len(changes)), draw)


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
            add_legend(figure, [dots], ["the margin falls significantly"])

    caption = (
        "One head is changed at a time. Red means that the margin falls, and blue that it rises."
    )
    height = min(max(1.2 + 0.28 * len(layers), 3.6), 9)
    return Chart("head-effects", "Each head's effect, by layer", caption, (7, height), draw, "nats")


def syntax_chart(result: Ablation, found: Association) -> Chart:
    """Each head's effect against its syntactic score: as they are, and as the test ranks them."""
    heads, layers = result.each, len({head.layer for head in result.each})
    scores, changes = np.array([(head.syntax, head.margin) for head in heads], float).T
    is_needed = np.array([head.outcome == "shown" for head in heads])
    ranks = [centred_ranks(x.reshape(layers, -1)).ravel() / 2 for x in (scores, -changes)]
    named = [head for head in ranked(heads) if head.outcome == "shown"][:_MOST_LABELLED]
    score = for_matplotlib(found.score)

    def draw(figure: Figure) -> None:
        plain, tested = figure.subplots(1, 2)
        plain.axhline(0, color="black", linewidth=0.8, zorder=0)
        handles: list[Handle] = [
            plain.scatter(100 * scores[some], changes[some], s=22, color=colour, marker=marker)
            for some, colour, marker in ((~is_needed, _GREY, "o"), (is_needed, COLOURS[5], "D"))
        ]
        handles.append(plain.axvline(100 * (found.baseline or 0), color="black", linestyle="--"))
        for head in {h.name: h for h in [*named, heads[int(scores.argmax())]]}.values():
            place = 100 * (head.syntax or 0), head.margin
            plain.annotate(head.name, place, (5, -3), textcoords="offset points")
        plain.margins(x=0.1)
        plain.set(title="Each head", xlabel=f"{score} (%)", ylabel=_margin_label(result))
        tested.scatter(*ranks, s=22, color=COLOURS[0], alpha=0.4, linewidths=0)
        if spread := ranks[0] @ ranks[0]:
            tested.axline((0, 0), slope=ranks[0] @ ranks[1] / spread, color=COLOURS[0])
        tested.set(title="What the test compares", xlabel=f"Rank in its layer by {score}")
        tested.set(ylabel="Rank in its layer by loss of margin")
        add_legend(figure, handles, ["other heads", "needed heads", "baseline"])

    caption = (
        "On the left, a head that tracks syntax is right of the dashed line, and a needed one is "
        "low. On the right, each head is ranked within its layer, with 0 for the middle. "
        "The test asks whether the line through these ranks rises."
    )
    if found.baseline is not None:
        caption += f" The dashed line is the baseline, at {ACCURACY.level(found.baseline)}%."
    if found.correlation is not None and found.p is not None:
        caption += f" The correlation is {MARGIN.change(found.correlation)} ({p_remark(found.p)})."
    title = "Each head's effect against its syntactic score"
    return Chart("effect-and-syntax", title, caption, (9.5, 4.4), draw, f"nats {found.score}")
