"""The page of cut arcs, and its findings."""

import numpy as np
from matplotlib.figure import Figure

from ...core.bootstrap import FREQUENT
from ...scoring.ablation import ArcAblation, ArcEffect
from ...views.chart import COLOURS, Chart, add_legend
from ...views.escape import for_matplotlib
from ...views.export import PlainReport
from ...views.table import TOO_FEW, Cell, Number, Table, count_cell, p_value
from ...wording import VERDICTS, first_of, listing
from ..tables import MARGIN, named_heads

_MOST_NAMED = 8


def arc_page(result: ArcAblation) -> PlainReport:
    manifest = result.manifest
    title = f"Does {manifest['model']} use its attention along the arcs of {manifest['treebank']}?"
    items: list[Table | Chart] = [_chart(result), arc_table(result)]
    return PlainReport(title, result.notes, arc_findings(result), items, manifest)


def arc_findings(result: ArcAblation) -> list[str]:
    """The answer, and then how it was found."""
    model, heads = result.manifest["model"], _heads(result)
    ranked = _ranked(result)
    used, unclear, untested = (
        [relation for relation, effect in ranked if effect.outcome == outcome]
        for outcome in VERDICTS
    )
    if used:
        verdict = f"{model} uses its attention along the arcs of {_some(used)}, in {heads}."
    elif unclear:
        verdict = (
            f"There is no significant sign that {model} uses its attention along the arcs of "
            f"{_some(unclear)}, in {heads}."
        )
    else:
        verdict = f"There are too few arcs to test whether {model} uses them. Use more sentences."
    relation = (used or unclear or untested)[0]
    findings = [f"{verdict} {_figures(relation, result.arcs[relation])}", _method(result)]
    if used and unclear:
        findings += [
            f"The cut is not significantly worse than its controls for {listing(unclear)}."
        ]
    if untested and (used or unclear):
        findings += [f"There are too few arcs for a test of {listing(untested)}."]
    return findings


def _some(relations: list[str]) -> str:
    return first_of(relations, _MOST_NAMED, "other relations")


def _heads(result: ArcAblation) -> str:
    return named_heads(result.heads) if result.heads else "all heads together"


def _ranked(result: ArcAblation) -> list[tuple[str, ArcEffect]]:
    """The relations, from the one whose cut costs most. Those with too few arcs come last."""
    return sorted(
        result.arcs.items(),
        key=lambda item: (not item[1].count, item[1].count < FREQUENT, item[1].change or 0),
    )


def _figures(relation: str, effect: ArcEffect) -> str:
    remark = f"95% interval {_interval(effect)}"
    remark = remark if effect.count >= FREQUENT else "too few arcs for an interval"
    return (
        f"Cutting an arc of {relation} changes the log-probability of the predicted word by "
        f"{_change(effect.change)} nats on average ({remark}). Two controls, which cut the "
        f"attention to unrelated words, change it by {_change(effect.control)} and "
        f"{_change(effect.same_offset)}."
    )


def _method(result: ArcAblation) -> str:
    architecture = result.manifest["architecture"]
    if isinstance(architecture, dict) and architecture["causal"]:
        return (
            "The model predicts the later word of each arc, and we cut the attention to the "
            "earlier word from the positions that make that prediction."
        )
    return "We hide each arc's dependent, cut its attention to its governor, and predict it."


def _change(value: float | None, *, strong: bool = False) -> Number:
    return Number("") if value is None else MARGIN.change(value, strong=strong)


def _interval(effect: ArcEffect) -> Number:
    return MARGIN.span(effect.ci or ()) if effect.count >= FREQUENT else Number(TOO_FEW)


def arc_table(result: ArcAblation, *, brief: bool = False) -> Table:
    """The table of each relation's change. brief: few enough columns for a terminal."""
    header = ["Relation", "Arcs", "Left out", "Change", "95% interval", "Control", "Same offset"]
    header += ["Corrected p", "Verdict"]
    rows: list[list[Cell]] = [
        [
            relation,
            count_cell(effect.count),
            count_cell(sum(effect.left_out.values())),
            _change(effect.change, strong=effect.outcome == "shown"),
            _interval(effect),
            _change(effect.control),
            _change(effect.same_offset),
            p_value(effect.p_corrected),
            VERDICTS[effect.outcome],
        ]
        for relation, effect in _ranked(result)
    ]
    table = Table(
        "arcs",
        "The change in log-probability when arcs are cut",
        "Changes are in nats. The control cuts the attention to an unrelated word at a similar "
        "distance. “Same offset” cuts another word's attention, at exactly the arc's distance and "
        "side. The test asks whether the arc costs more than both.",
        header,
        rows,
    )
    return table.without("Left out", "Corrected p") if brief else table


def _chart(result: ArcAblation) -> Chart:
    cut = [(relation, effect) for relation, effect in _ranked(result) if effect.count]
    labels = [f"{for_matplotlib(relation)} ({effect.count})" for relation, effect in cut]

    def draw(figure: Figure) -> None:
        axes, y = figure.subplots(), np.arange(len(cut))
        for row, (_, effect) in enumerate(cut):
            if effect.ci and effect.count >= FREQUENT:
                axes.hlines(row, effect.ci[0], effect.ci[1], color=COLOURS[0], zorder=1)
        means = [(effect.change, effect.control, effect.same_offset) for _, effect in cut]
        changes, *controls = np.array(means, float).T
        is_used = np.array([effect.outcome == "shown" for _, effect in cut])
        handles = [
            axes.scatter(changes[rows], y[rows], marker="D", c=fill, edgecolors=COLOURS[0], s=24)
            for rows, fill in ((is_used, COLOURS[0]), (~is_used, "white"))
        ]
        for values, marker in zip(controls, "x|", strict=True):
            handles.append(axes.scatter(values, y, marker=marker, color="#555555", s=24))
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_yticks(y, labels)
        axes.set(xlabel="Change in log-probability (nats)", ylim=(len(y) - 0.4, -0.6))
        add_legend(
            figure,
            handles,
            ["arc cut, significant", "arc cut, not significant", "control", "same offset"],
        )

    caption = (
        f"The attention is cut in {_heads(result)}. Left of zero, the word becomes less likely. "
        "A line is a 95% interval, and the number of arcs is in brackets."
    )
    return Chart(
        "cut-arcs", "What cutting each relation costs", caption, (4.5, 1.3 + 0.24 * len(cut)), draw
    )
