"""The table, the figure and the findings of a learning curve."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal

from matplotlib.figure import Figure

from ...views.chart import COLOURS, DASHES, MARKERS, Chart, add_legend
from ...views.table import Cell, Number, Table, percent
from ...wording import counted, listing, percent_text
from .record import CurvePoint

_NAMES = {
    "all": "attn_parser",
    "attention": "attn_parser on attention alone",
    "hidden": "attn_parser on hidden states alone",
    "random": "attn_parser on an untrained model's attention",
    "start": "attn_parser started from another parser",
    "raw": "attn_parser with self-training",
    "spacy": "spaCy's parser",
}
_Metric = Literal["uas", "las", "calibration_error"]
_DRAWN: dict[_Metric, str] = {
    "uas": "Correct governor (UAS)",
    "las": "Correct governor and label (LAS)",
}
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
        "Accuracy by the number of training sentences",
        "UAS is the percentage of words that get the correct governor, which is the word that they "
        "depend on. LAS also needs the correct label. The parsers are given the treebank's words. "
        "Each seed draws different training sentences, and the scores are means over the seeds. "
        "ECE (expected calibration error) is the mean gap between confidence and accuracy. UAS "
        "range is the highest UAS of any seed minus the lowest.",
        ["Treebank", "System", "Sentences", "Seeds", "UAS", "LAS", "ECE", "UAS range"],
        rows,
    )


def describe_fit(fit: CurvePoint) -> str:
    """A line of progress, after one fit."""
    trees = counted(fit["sentences"], "tree", commas=True)
    return (
        f"Trained {_NAMES[fit['system']]}, with {trees} from {fit['treebank']} (seed "
        f"{fit['seed']}): {fit['uas']:.1%} of words get the correct governor, and "
        f"{fit['las']:.1%} the correct label too."
    )


def curve_findings(fits: Fits, test: str | None) -> Iterator[str]:
    """What so many trees give, beside the other systems. test: the treebank that was scored."""
    groups = _grouped(sorted(fits, key=lambda fit: fit["system"] != "all"))
    for treebank in dict.fromkeys(fit["treebank"] for fit in fits):
        (name, sizes), *others = (
            (system, sizes) for (source, system), sizes in groups.items() if source == treebank
        )
        *fewer, most = sizes
        amounts = listing([*(f"{size:,}" for size in fewer), counted(most, "tree", commas=True)])
        text = f"With {amounts} from {treebank}, {name} reaches a LAS of {_las_text(sizes)}."
        if others:
            scores = "; ".join(f"{other} reaches {_las_text(own)}" for other, own in others)
            text += f" With the same trees, {scores}."
        yield text
    yield (
        "LAS is the percentage of words that get the correct governor and label, here on "
        f"{test or 'the sentences that were not trained on'}."
    )
    if len({fit["system"] for fit in fits}) == 1:
        yield "For a comparison with two controls, give --system all random spacy."


def _las_text(sizes: dict[int, list[CurvePoint]]) -> str:
    return listing([percent_text(fmean(fit["las"] for fit in seeds)) for seeds in sizes.values()])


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
            axes.set(xscale="log", xlabel="Training sentences (log scale)")
            axes.set(title=_DRAWN[key], ylabel="Percent of words")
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
