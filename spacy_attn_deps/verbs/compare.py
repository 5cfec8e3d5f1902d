"""`compare`: paired tests between runs on the same data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from ..errors import AttnDepsError
from ..output.folders import check_folder
from ..output.ledger import COMPARISON
from .flags import Flag
from .options import Output, Place, Seed, given_runs, path_or_none
from .signature import verb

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

    from ..scoring.runs.compare import run_comparison

    return run_comparison(given, folder, seed)
