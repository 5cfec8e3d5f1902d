"""The work of `report`: one page for any runs, and its tables and figures as files."""

from collections.abc import Sequence
from pathlib import Path

from ...errors import note
from ...output.files import OutputFile
from ...output.folders import write_folder
from ...output.ledger import EXPORT, REPORT
from ..record import Record
from ..report.page import Contents, link_to, render_page
from ..significance.comparison import against_first
from ..significance.study import group_runs
from .run import Run, as_run


def make_report(given: Sequence[Run | Path], target: OutputFile | None, export: Path | None) -> str:
    """Return the page, after writing it to `target` and its parts to `export`, if given."""
    place = target.path.parent if target else export or Path()
    runs = [as_run(item).shared_in(place) for item in given]
    studies = group_runs(runs)
    contents = Contents.of([against_first(studies[0])] if len(studies) == 1 else studies)
    links: dict[Record, str] = {
        run: link_to(item, place)
        for item, run in zip(given, runs, strict=True)
        if target and len(runs) > 1 and isinstance(item, Path) and (item / REPORT).is_file()
    }
    page = render_page(contents, links=links)
    note(*(message for study in studies for message in study.notes))
    if export:
        write_folder(export, EXPORT, contents.files())
    return target.write_page(page) if target else page
