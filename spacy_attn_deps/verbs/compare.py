"""`compare`: paired tests between runs on the same data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from ..errors import AttnDepsError, note
from ..output.folders import check_folder
from ..output.ledger import COMPARISON
from .options import Output, Place, Seed, given_runs, path_or_none
from .signature import Flag, verb

if TYPE_CHECKING:
    from ..scoring.runs.run import Run
    from ..scoring.significance.study import Study


@verb
def compare(
    runs: Annotated["Sequence[Run | Place]", Flag(several=True)],
    *,
    output: Output = None,
    seed: Seed = 0,
) -> "Study":
    """Test each run against the first, on the same data.

    No model is loaded. Where the runs differ in a setting, their names and the verdict say so.

    Args:
        runs: Run directories, from `evaluate` or, in Python, the runs themselves.
        output: A folder for `comparison.json`, the report, its tables and its figures.
        seed: Seeds the resampling.
    """
    given, folder = given_runs(runs), path_or_none(output)
    if len(given) < 2:
        raise AttnDepsError("A comparison needs two run directories or more. Give another.")
    if folder:
        check_folder(folder, COMPARISON)

    from ..scoring.runs.run import Run, read_run
    from ..scoring.runs.studies import save_comparison
    from ..scoring.significance.comparison import against_first, check_same_data, check_same_start
    from ..scoring.significance.study import group_runs

    opened = [item if isinstance(item, Run) else read_run(item) for item in given]
    names = [item.manifest["model"] if isinstance(item, Run) else str(item) for item in given]
    check_same_data(opened, names)
    check_same_start(opened, names)
    study = against_first(group_runs(opened)[0], seed)
    if folder:
        save_comparison(study, folder, seed)
    note(*study.notes, *(message for run in opened for message in run.notes))
    return study
