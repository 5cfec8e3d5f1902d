"""`report`: one page for any runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ..errors import AttnDepsError
from ..output.files import OutputFile
from ..output.folders import check_apart, check_folder
from ..output.ledger import EXPORT, LEDGER, REPORT, RUN, matching
from .flags import Flag
from .options import Output, Place, given_runs, path_or_none
from .signature import verb

if TYPE_CHECKING:
    from ..scoring.runs.run import Run


@verb
def report(
    runs: Annotated["Run | Place | Sequence[Run | Place]", Flag(several=True)],
    *,
    output: Output = None,
    export: Place | None = None,
    overwrite: bool = False,
) -> str:
    """Make one self-contained HTML page for one run or several.

    Args:
        runs: Run directories, the folders of sweeps or, in Python, the runs themselves.
        output: The file to write the page to.
        export: A folder for tables (CSV, LaTeX) and figures (SVG, PDF).
        overwrite: Replace the page even if it is not this command's untouched output.
    """
    if not (given := given_runs(runs)):
        raise AttnDepsError("There is no run to report. Give one or more.")

    from ..scoring.runs.report import make_report
    from ..scoring.sweeps.summary import runs_of_sweep
    from ..views.export import EXPORT_FOLDERS

    given = [
        run for item in given for run in (runs_of_sweep(item) if isinstance(item, Path) else [item])
    ]
    folders, parts = [item for item in given if isinstance(item, Path)], path_or_none(export)
    fault = "a report is HTML (--export gives figures and tables)"
    if target := OutputFile.at(output, overwrite, fault):
        target.check(f / n for f in folders for n in (*matching(f, RUN), LEDGER) if n != REPORT)
    if parts:
        check_folder(parts, EXPORT)
    if target and parts:
        check_apart(target.path, parts, EXPORT, EXPORT_FOLDERS)
    return make_report(given, target, parts)
