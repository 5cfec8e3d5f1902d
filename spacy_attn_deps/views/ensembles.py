"""An ensemble's members, and its score as they are added."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..scoring.results import EnsembleScores
from ..stats.study import Study
from .chart import MARKERS, Chart, add_legend
from .report_figures import colour_of
from .table import Number, Table, percent


def members_table(label: str, ensemble: EnsembleScores, name: str) -> Table:
    return Table(
        name,
        f"The ensemble of {label}",
        f"In the order of choice, on {ensemble.chosen_on} sentences. Under cross-validation each "
        "fold had an ensemble of its own. A negative weight counts against an arc. A member is "
        "good at the relations whose arcs it finds most often alone, by MAX and in its direction; "
        "those percentages are not held out.",
        ["Head", "Attending word", "Weight", "Good at"],
        [
            [
                member.name,
                member.attender,
                Number(f"{member.weight:.2f}"),
                ", ".join(f"{r} ({percent(share)})" for r, share in member.good_at.items()),
            ]
            for member in ensemble.heads
        ],
    )


def size_chart(study: Study, name: str) -> Chart:
    curves = {s.label: (n, s, s.heldout.ensemble) for n, s in enumerate(study.systems)}

    def draw(figure: Figure) -> None:
        axes, handles = figure.subplots(), {}
        for label, (position, system, ensemble) in curves.items():
            if ensemble:
                sizes, uuas = range(1, len(ensemble.by_size) + 1), 100 * np.array(ensemble.by_size)
                marker, colour = MARKERS[position % len(MARKERS)], colour_of(position, system)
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
