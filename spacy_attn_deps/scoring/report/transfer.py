"""One model's heads across treebanks: in words, as tables and as a heat map."""

from collections.abc import Iterator
from typing import get_args

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ...core.bootstrap import FREQUENT
from ...views.chart import COLOURS, Chart
from ...views.escape import for_matplotlib
from ...views.table import Cell, Number, Table, interval, interval_remark, p_value, percent
from ...wording import Answer, interval_text, listing
from ..results import Candidate
from ..significance.study import short_names
from ..significance.transfer import Transfer, TransferScore
from .tables import folds_differ

_ROOM_FOR_INTERVALS, _ROOM_FOR_SCORES = 9, 22  # treebanks
_HELD_OUT = (
    "On its own treebank, and on any sentence that it was chosen on, a head gives way to the head "
    "of that sentence's fold, so every score is held out."
)


def transfer_findings(transfer: Transfer) -> Iterator[str]:
    """Say whether one head serves every treebank.

    It is about the head that beats the most chains, or else that loses the least to the treebanks'
    own heads.
    """
    names, cells = short_names(transfer.treebanks), transfer.cells

    def merit(source: int) -> tuple[int, float]:
        row = cells[source]
        return sum(cell.outcome == "shown" for cell in row), sum(cell.gap for cell in row)

    source = max(range(len(names)), key=merit)
    row, head = dict(zip(names, cells[source], strict=True)), transfer.heads[source]
    if all(cell.outcome == "not tested" for cell in row.values()):
        yield (
            f"Whether one head of {transfer.label} serves every treebank is not tested, since the "
            "arcs or the sentences are too few. Score more sentences."
        )
        return
    alike = [n for n, h in zip(names, transfer.heads, strict=True) if _same(h, head)]
    subject = f"{head.name} with the {head.attender} attending, chosen on {listing(alike)}"
    if merit(source)[0] == len(row):
        text = f"One head of {transfer.label} is shown to beat every treebank's chain: {subject}."
    else:
        where = {a: [n for n, cell in row.items() if cell.outcome == a] for a in get_args(Answer)}
        leads = "; ".join(f"{answer} on {listing(some)}" for answer, some in where.items() if some)
        text = (
            f"No one head of {transfer.label} is shown to beat every treebank's chain. The "
            f"nearest is {subject}. Its lead is {leads}."
        )
    del row[names[source]]
    name, worst = min(row.items(), key=lambda item: item[1].gap)
    if worst.gap < 0:
        remark = interval_remark(worst.gap_ci, worst.count, signed=True)
        text += (
            f" Its widest gap to a treebank's own head is on {name}, where its UUAS is "
            f"{percent(worst.uuas)}%: {percent(worst.gap, signed=True)} points ({remark})."
        )
    yield text


def _same(one: Candidate, other: Candidate) -> bool:
    return (one.name, one.attender) == (other.name, other.attender)


def _head_names(transfer: Transfer) -> list[str]:
    return [head.name + "*" * folds_differ(head) for head in transfer.heads]


def transfer_table(transfer: Transfer, name: str) -> Table:
    names, cells = short_names(transfer.treebanks), transfer.cells
    rows: list[list[Cell]] = [
        [source, named, head.attender, *(percent(c.uuas, strong=c.outcome == "shown") for c in row)]
        for source, named, head, row in zip(
            names, _head_names(transfer), transfer.heads, cells, strict=True
        )
    ]
    return Table(
        name,
        f"Each treebank's head of {transfer.label} on every treebank",
        f"UUAS in percent. Bold: shown to beat that treebank's chain. {_HELD_OUT} * The folds "
        "chose different heads, and this one most often.",
        ["Chosen on", "Head", "Attender", *names],
        [*rows, ["branching chain", "", "", *(percent(cell.chain) for cell in cells[0])]],
    )


def transfer_details(transfer: Transfer, name: str) -> Table:
    names = short_names(transfer.treebanks)
    return Table(
        name,
        f"Each head of {transfer.label} on each treebank, with intervals",
        "UUAS in percent, and the rest in points. The outcome is that of the lead over the chain, "
        "by a paired test with Holm's correction over all rows. The gap is to the head that the "
        "scored treebank chose itself. Intervals take the heads as given. Shared sentences are in "
        f"both treebanks. {_HELD_OUT}",
        [
            *("Chosen on", "Scored on", "Head", "UUAS", "95% interval", "Chain", "Lead"),
            *("p (Holm)", "Outcome", "Gap", "Its 95% interval", "Shared sentences"),
        ],
        [
            [source, target, head, *_cells_of(cell)]
            for source, head, row in zip(names, _head_names(transfer), transfer.cells, strict=True)
            for target, cell in zip(names, row, strict=True)
        ],
    )


def _cells_of(cell: TransferScore) -> list[Cell]:
    return [
        percent(cell.uuas),
        interval(cell.ci, cell.count),
        percent(cell.chain),
        percent(cell.uuas - cell.chain, signed=True, strong=cell.outcome == "shown"),
        p_value(cell.p),
        cell.outcome,
        percent(cell.gap, signed=True),
        interval(cell.gap_ci, cell.count, signed=True),
        Number(str(cell.shared)),
    ]


def transfer_chart(transfer: Transfer, name: str) -> Chart:
    size = len(transfer.runs)
    return Chart(
        name,
        f"Each treebank's head of {transfer.label}, against every chain",
        "The colour is the lead over the scored treebank's chain, and the figures are UUAS in "
        "percent, with its 95% interval where there is room. Bold: the lead is shown. A framed "
        "cell is a treebank's own held-out score.",
        (9.5, min(1.9 + 0.5 * size, 9.5)),
        lambda figure: _draw_map(figure, transfer),
    )


def _draw_map(figure: Figure, transfer: Transfer) -> None:
    axes, cells = figure.subplots(), transfer.cells
    names, size = list(map(for_matplotlib, short_names(transfer.treebanks))), len(cells)
    leads = 100 * np.array([[cell.uuas - cell.chain for cell in row] for row in cells])
    reach, edges = float(np.abs(leads).max()) or 1, np.arange(size + 1) - 0.5
    mesh = axes.pcolormesh(edges, edges, leads, cmap="RdBu", vmin=-reach, vmax=reach)
    for y, x in np.ndindex(leads.shape if size <= _ROOM_FOR_SCORES else (0, 0)):
        cell, ink = cells[y][x], "white" if abs(leads[y, x]) > 0.6 * reach else "black"
        has_interval = size <= _ROOM_FOR_INTERVALS and cell.count >= FREQUENT
        axes.text(
            *(x, y - 0.12 * has_interval, str(percent(cell.uuas))),
            color=ink,
            weight="bold" if cell.outcome == "shown" else "normal",
            size=9 if size <= _ROOM_FOR_INTERVALS else 6,
            ha="center",
            va="center",
        )
        if has_interval:
            axes.text(
                x, y + 0.24, interval_text(cell.ci), color=ink, size=7, ha="center", va="center"
            )
    for own in range(size):
        frame = Rectangle((own - 0.5, own - 0.5), 1, 1, fill=False, color=COLOURS[1], linewidth=2)
        axes.add_patch(frame).set_clip_on(False)
    is_tight = size * max(10, *map(len, names)) > 80  # letters across the map
    between = ", " if is_tight else "\n"
    columns = [
        f"{n}{between}chain {percent(c.chain)}" for n, c in zip(names, cells[0], strict=True)
    ]
    axes.set_xticks(range(size), columns, rotation=90 * is_tight)
    heads = zip(names, _head_names(transfer), strict=True)
    axes.set_yticks(range(size), [f"{source} ({head})" for source, head in heads])
    axes.set(xlabel="Scored on", ylabel="Chosen on (head)", ylim=(size - 0.5, -0.5))
    axes.set_title(for_matplotlib(f"UUAS (%) of the heads of {transfer.label}"))
    figure.colorbar(mesh, ax=axes, label="Lead over the chain (points)")
