"""report.html: one file that needs no network."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from urllib.parse import quote

from ..core.trees import UNANNOTATED
from ..output.ledger import REPORT
from ..scoring.record import Record
from ..stats.study import Study, group_runs
from .arcs import legend_of
from .contents import Contents
from .examples import fixed_trees
from .findings import best_run, findings, headline
from .heatmap import heatmap_data
from .report_tables import summary_table
from .templating import render_template


def render_page(
    contents: Contents, notes: Sequence[str] = (), links: Mapping[Record, str] | None = None
) -> str:
    """links: the address of each run's own report, as `link_to` gives it."""
    studies = contents.studies
    notes = [*notes, *(note for study in studies for note in study.notes)]
    single = len(studies) == 1
    listed = [(label, run) for study in studies for label, run in study.runs.items()]
    runs = studies[0].runs if single else _by_treebank(studies)
    subject = next(iter(runs)) if len(runs) == 1 else f"{len(runs)} runs"
    return render_template(
        "report.html",
        title=f"{subject} on {studies[0].treebank if single else f'{len(studies)} treebanks'}",
        counts=studies[0].first.counts if single else None,
        notes=list(dict.fromkeys([*notes, *(note for _, run in listed for note in run.notes)])),
        findings=list(findings(studies[0]) if single else map(headline, studies)),
        verdicts=[verdict for study in studies for verdict in study.verdicts],
        contents=contents,
        runs=runs,
        listed=listed,
        links=links or {},
        legend=legend_of(gaps=any(UNANNOTATED in run.gold.governors for _, run in listed)),
        examples=[fixed_trees(*best_run(study), 3 if single else 1) for study in studies],
        data=heatmap_data(runs, [label for label, _ in listed]),
    )


def _by_treebank(studies: Sequence[Study]) -> dict[str, Record]:
    """The treebank comes first, since a menu cuts off the end of a long name."""
    names = [study.treebank for study in studies]
    return {
        f"{name}{f' ({number})' * (names.count(name) > 1)}: {label}": run
        for number, (name, study) in enumerate(zip(names, studies, strict=True), 1)
        for label, run in study.runs.items()
    }


def link_to(run_folder: Path, page_folder: Path) -> str:
    """Relative where it can be, so that the folders can move together."""
    report = run_folder.resolve() / REPORT
    try:
        return quote(
            os.fsencode(PurePath(os.path.relpath(report, page_folder.resolve())).as_posix())
        )
    except ValueError:  # on another of Windows's drives
        return report.as_uri()


def summary_html(run: Record) -> str:
    """What a notebook shows of a run."""
    (study,) = group_runs([run])
    return render_template(
        "summary.html", headline=headline(study), table=summary_table(study), notes=run.notes
    )
