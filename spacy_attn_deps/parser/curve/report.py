"""The table and the figure of a learning curve."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from matplotlib.figure import Figure

from ...views.chart import COLOURS, DASHES, MARKERS, Chart, add_legend
from ...views.table import Cell, Number, Table, percent
from .record import CurvePoint

_NAMES = {
    "all": "attn_parser",
    "attention": "attention alone",
    "hidden": "hidden states alone",
    "random": "attention alone, random weights",
    "start": "attn_parser, from another parser",
    "raw": "attn_parser, self-trained",
    "spacy": "spaCy's parser",
}
_Metric = Literal["uas", "las", "calibration_error"]
_DRAWN: tuple[_Metric, ...] = ("uas", "las")
_TABLED: tuple[_Metric, ...] = (*_DRAWN, "calibration_error")
Fits = Sequence[CurvePoint]


def _grouped(fits: Fits) -> dict[tuple[str, str], dict[int, list[CurvePoint]]]:
    """By treebank and system, and then by the number of sentences."""
    groups: dict[tuple[str, str], dict[int, list[CurvePoint]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for fit in sorted(fits, key=lambda fit: fit["sentences"]):
        groups[fit["treebank"], _NAMES[fit["system"]]][fit["sentences"]].append(fit)
    return groups


def _mean(fits: Fits, key: _Metric) -> float | None:
    return fmean(fit[key] for fit in fits) if key in fits[0] else None


def curve_table(fits: Fits) -> Table:
    """The mean scores of each system at each size."""
    rows: list[list[Cell]] = []
    for names, sizes in _grouped(fits).items():
        for size, seeds in sizes.items():
            uas = [fit["uas"] for fit in seeds]
            means = [percent(_mean(seeds, key)) for key in _TABLED]
            spread = percent(max(uas) - min(uas) if len(uas) > 1 else None)
            rows.append([*names, Number(str(size)), Number(str(len(seeds))), *means, spread])
    return Table(
        "curve",
        "Parsing accuracy by training sentences",
        "Percent, with gold words; means over seeds. ECE is the expected calibration error.",
        ["Treebank", "System", "Sentences", "Seeds", "UAS", "LAS", "ECE", "UAS range"],
        rows,
    )


def curve_chart(fits: Fits) -> Chart:
    """UAS and LAS against the number of training sentences."""
    groups = _grouped(fits)
    several = len({treebank for treebank, _ in groups}) > 1
    ticks = sorted({fit["sentences"] for fit in fits})

    def draw(figure: Figure) -> None:
        for axes, key in zip(figure.subplots(1, 2, sharey=True), _DRAWN, strict=True):
            handles = [
                axes.plot(
                    list(sizes),
                    [100 * fmean(fit[key] for fit in seeds) for seeds in sizes.values()],
                    color=COLOURS[position % len(COLOURS)],
                    marker=MARKERS[position % len(MARKERS)],
                    linestyle=DASHES[position // len(COLOURS) % len(DASHES)],
                )[0]
                for position, sizes in enumerate(groups.values())
            ]
            axes.set(xscale="log", xlabel="Training sentences", ylabel=f"{key.upper()} (%)")
            axes.set_xticks(ticks, [str(tick) for tick in ticks])
            axes.set_ylim(0, 100)
            axes.minorticks_off()
            axes.grid(axis="y")
        add_legend(figure, handles, [", ".join(key) if several else key[1] for key in groups])

    return Chart("curve", "Learning curve", "Means over seeds.", (9.5, 3.8), draw)


def curve_files(fits: Fits) -> dict[str, str | bytes]:
    """The table and the figure, by their file names."""
    figures = {f"curve.{kind}": curve_chart(fits).to_bytes(kind) for kind in ("svg", "pdf")}
    return {"curve.csv": curve_table(fits).to_csv(), **figures}
