"""One model's heads across treebanks: in words, as tables and as a heat map."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ...views.chart import COLOURS, Chart
from ...views.escape import for_matplotlib
from ...views.table import Cell, Table, interval, interval_remark, p_value, percent
from ...wording import listing
from ..results import Candidate
from ..significance.study import data_names
from ..significance.transfer import Transfer, TransferScore
from .tables import folds_differ

_ROOM_FOR_SCORES = 22  # treebanks


def transfer_finding(transfer: Transfer) -> str:
    """Say whether one head serves every treebank.

    It is about the head that beats the most chains, or else that loses the least to the treebanks'
    own heads.
    """
    names, cells = data_names(transfer.treebanks), transfer.cells

    def merit(source: int) -> tuple[int, float]:
        row = cells[source]
        return sum(cell.outcome == "shown" for cell in row), sum(cell.gap for cell in row)

    source = max(range(len(names)), key=merit)
    row, head = dict(zip(names, cells[source], strict=True)), transfer.heads[source]
    if all(cell.outcome == "not tested" for cell in row.values()):
        return (
            f"There is too little data to test whether one head of {transfer.label} serves every "
            "treebank. Score more sentences."
        )
    if merit(source)[0] == len(row):
        text = f"One head of {transfer.label}, {head.name}, beats the chain on every treebank."
    else:
        by_standing: dict[str, list[str]] = {}
        for name, cell in row.items():
            by_standing.setdefault(cell.standing, []).append(name)
        parts = [f"It is {how} the chain on {listing(on)}." for how, on in by_standing.items()]
        text = (
            f"No head that a treebank chose for {transfer.label} beats the chain significantly on "
            f"all of them. The nearest is {head.name}. {' '.join(parts)}"
        )
    alike = [n for n, h in zip(names, transfer.heads, strict=True) if _same(h, head)]
    text += f" It is the best head for {'all of them' if alike == names else listing(alike)}."
    del row[names[source]]
    name, worst = min(row.items(), key=lambda item: item[1].gap)
    if worst.gap < 0:
        remark = interval_remark(worst.gap_ci, worst.count, signed=True)
        text += (
            f" It loses most on {name}, where it finds {percent(worst.uuas)}% of the arcs. Its gap "
            f"to that treebank's own head is {percent(worst.gap, signed=True)} points ({remark})."
        )
    return text


def _same(one: Candidate, other: Candidate) -> bool:
    return (one.name, one.attender) == (other.name, other.attender)


def _head_names(transfer: Transfer) -> list[str]:
    return [head.name + "*" * folds_differ(head) for head in transfer.heads]


def transfer_table(transfer: Transfer, name: str) -> Table:
    names = data_names(transfer.treebanks)
    return Table(
        name,
        f"Each treebank's best head of {transfer.label}, scored on each treebank",
        "A head is never scored on a sentence that chose it. The gap is to the head that the "
        "scored treebank chose itself. A star means that the folds chose different heads.",
        [
            *("Chosen on", "Head", "Scored on", "UUAS", "95% interval", "Chain", "Verdict"),
            *("Corrected p", "Gap", "Gap's 95% interval"),
        ],
        [
            [source, head, target, *_cells_of(cell)]
            for source, head, row in zip(names, _head_names(transfer), transfer.cells, strict=True)
            for target, cell in zip(names, row, strict=True)
        ],
    )


def _cells_of(cell: TransferScore) -> list[Cell]:
    return [
        percent(cell.uuas, strong=cell.outcome == "shown"),
        interval(cell.ci, cell.count),
        percent(cell.chain),
        f"{cell.standing} the chain",
        p_value(cell.p),
        percent(cell.gap, signed=True),
        interval(cell.gap_ci, cell.count, signed=True),
    ]


def transfer_chart(transfer: Transfer, name: str) -> Chart:
    side = 0.5 * min(len(transfer.runs), _ROOM_FOR_SCORES)
    return Chart(
        name,
        f"Each treebank's best head of {transfer.label}, against each chain",
        "The figures are UUAS in percent, and are bold where the head is significantly better than "
        "the chain. Blue is above the chain, and red below. A frame marks a treebank's own head.",
        (4 + side, 2 + side),
        lambda figure: _draw_map(figure, transfer),
    )


def _draw_map(figure: Figure, transfer: Transfer) -> None:
    axes, cells = figure.subplots(), transfer.cells
    names, size = list(map(for_matplotlib, data_names(transfer.treebanks))), len(cells)
    leads = 100 * np.array([[cell.uuas - cell.chain for cell in row] for row in cells])
    reach, edges = float(np.abs(leads).max()) or 1, np.arange(size + 1) - 0.5
    mesh = axes.pcolormesh(edges, edges, leads, cmap="RdBu", vmin=-reach, vmax=reach)
    for y, x in np.ndindex(leads.shape if size <= _ROOM_FOR_SCORES else (0, 0)):
        axes.text(
            *(x, y, str(percent(cells[y][x].uuas))),
            color="white" if abs(leads[y, x]) > 0.6 * reach else "black",
            weight="bold" if cells[y][x].outcome == "shown" else "normal",
            ha="center",
            va="center",
        )
    for own in range(size):
        frame = Rectangle((own - 0.5, own - 0.5), 1, 1, fill=False, color=COLOURS[1], linewidth=2)
        axes.add_patch(frame).set_clip_on(False)
    columns = [f"{n}, chain {percent(c.chain)}" for n, c in zip(names, cells[0], strict=True)]
    axes.set_xticks(range(size), columns, rotation=35, ha="right", rotation_mode="anchor")
    heads = zip(names, _head_names(transfer), strict=True)
    axes.set_yticks(range(size), [f"{source}, {head}" for source, head in heads])
    axes.set(xlabel="Scored on", ylabel="Chosen on", ylim=(size - 0.5, -0.5))
    figure.colorbar(mesh, ax=axes, label="Lead over the chain\n(points)")
