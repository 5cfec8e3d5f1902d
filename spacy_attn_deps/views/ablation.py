"""The page of an ablation."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from ..scoring.ablation import Ablation, Change, Effect
from ..scoring.metrics import FREQUENT
from ..wording import interval_text, listing
from .chart import COLOURS, Chart, add_legend
from .escape import for_matplotlib
from .report import PlainReport
from .table import Cell, Number, Table, percent

_ALL = "all pairs"
_MOST_DRAWN = 30
_METHOD = (
    "A minimal pair is a good sentence and a bad one that differs little. Accuracy is the share of "
    "pairs whose good sentence the model finds the likelier, and the margin is the mean difference "
    "of their log-probabilities. A control switches off as many other heads of the same layers. A "
    "loss exceeds the controls' if its interval is below zero, and it is among the largest 5% of "
    "the controls' and its own. The rows of single phenomena are not corrected for their number."
)


def ablation_page(result: Ablation) -> PlainReport:
    title = f"{result.manifest['model']} without {len(result.ablated.heads)} of its heads"
    items: list[Table | Chart] = [ablation_table(result), _chart(result), _margin_table(result)]
    return PlainReport(
        title, result.notes, list(ablation_findings(result)), items, _METHOD, result.manifest
    )


def ablation_findings(result: Ablation) -> Iterator[str]:
    accuracy, margin = result.change.accuracy, result.change.margin
    above = [name for name, e in (("accuracy", accuracy), ("margin", margin)) if e.exceeds_controls]
    if above:
        lost = listing(above)
        yield f"The model uses these heads: it loses more {lost} without them than without others."
    else:
        yield "There is no evidence that these heads matter more than others in their layers."
    put = "their mean output" if result.manifest["mode"] == "mean" else "zero"
    spans = f"95% interval {interval_text(accuracy.ci, signed=True)}", f" ({_span(margin.ci, 1)})"
    if result.change.pairs < FREQUENT:
        spans = "too few pairs for an interval", ""
    yield (
        f"With {listing(result.ablated.heads)} set to {put}, accuracy on {result.change.pairs} "
        f"pairs goes from {percent(result.whole.accuracy)}% to {percent(result.ablated.accuracy)}% "
        f"({percent(accuracy.difference, signed=True)} points, {spans[0]}). The margin changes "
        f"by {margin.difference:+.2f}{spans[1]}."
    )
    if accuracy.controls:
        yield (
            f"The {len(accuracy.controls)} controls change accuracy by "
            f"{_span(accuracy.controls, 100)} points (p = {accuracy.p:.2f}), and the "
            f"margin by {_span(margin.controls, 1)} (p = {margin.p:.2f})."
        )


def ablation_table(result: Ablation) -> Table:
    whole = {_ALL: result.whole.accuracy, **result.whole.by_phenomenon}
    return _table(result, "accuracy", "Accuracy on minimal pairs", "In percent.", whole, 100)


def _margin_table(result: Ablation) -> Table:
    whole = {_ALL: result.whole.margin, **result.whole.margin_by_phenomenon}
    return _table(result, "margin", "Margin of log-probability", "In nats.", whole, 1)


def _changes(result: Ablation) -> dict[str, Change]:
    return {_ALL: result.change, **result.change_by_phenomenon}


def _number(value: float, scale: int, sign: str = "+") -> str:
    return f"{scale * value:{sign}z.{1 if scale > 1 else 2}f}"


def _span(values: list[float], scale: int) -> str:
    return f"{_number(min(values), scale)} to {_number(max(values), scale)}" if values else ""


def _table(
    result: Ablation, measure: str, title: str, unit: str, whole: dict[str, float], scale: int
) -> Table:
    rows: list[list[Cell]] = []
    for name, change in _changes(result).items():
        effect: Effect = getattr(change, measure)
        levels = (_number(whole[name] + shift, scale, "") for shift in (0, effect.difference))
        rows.append(
            [
                name,
                *map(Number, [str(change.pairs), *levels]),
                Number(_number(effect.difference, scale), effect.exceeds_controls),
                Number(_span(effect.ci, scale) if change.pairs >= FREQUENT else "Too few pairs"),
                Number(_span(effect.controls, scale)),
                "yes" if effect.exceeds_controls else "no",
            ]
        )
    header = [
        "Phenomenon",
        "Pairs",
        "Whole",
        "Heads off",
        "Change",
        "95% interval",
        "Controls",
        "Exceeds them",
    ]
    return Table(
        measure, title, f"{unit} The controls' column is the range of their changes.", header, rows
    )


def _chart(result: Ablation) -> Chart:
    changes = dict(list(_changes(result).items())[:_MOST_DRAWN])
    enough = np.array([change.pairs >= FREQUENT for change in changes.values()])

    def draw(figure: Figure) -> None:
        panels, y = figure.subplots(1, 2, sharey=True), np.arange(len(changes))
        measures = [("accuracy", 100, "points"), ("margin", 1, "nats")]
        for axes, (measure, scale, unit) in zip(panels, measures, strict=True):
            effects = [getattr(change, measure) for change in changes.values()]
            others = scale * np.array([effect.controls for effect in effects])
            controls = axes.scatter(
                others, np.repeat(y + 0.22, others.shape[1]), s=9, color="#9a9a9a"
            )
            bounds = scale * np.array([effect.ci for effect in effects])
            axes.hlines(y[enough], *bounds[enough].T, color=COLOURS[0])
            chosen = axes.scatter(
                [scale * effect.difference for effect in effects],
                y,
                color=COLOURS[0],
                marker="D",
                s=18,
            )
            axes.axvline(0, color="black", linewidth=0.8)
            axes.set(xlabel=f"Change in {measure} ({unit})", ylim=(len(y) - 0.4, -0.6))
        panels[0].set_yticks(y, map(for_matplotlib, changes))
        add_legend(figure, [chosen, controls], ["chosen heads, with 95% interval", "controls"])

    cut = f" The first {_MOST_DRAWN} rows are drawn." if len(_changes(result)) > _MOST_DRAWN else ""
    few = "" if enough.all() else f" Fewer than {FREQUENT} pairs are too few for an interval."
    caption = f"Left of zero, the model does worse without the heads.{few}{cut}"
    return Chart(
        "changes",
        "What switching heads off changes",
        caption,
        (9.5, 1.4 + 0.28 * len(changes)),
        draw,
    )
