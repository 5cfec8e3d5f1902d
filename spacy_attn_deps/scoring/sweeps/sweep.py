"""The work of `sweep`: every model on every treebank, and one summary of them all."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...corpus.treebank import Treebank
from ...errors import note
from ...models.reference import ModelRef
from ...output.ledger import SWEEP
from ...progress import Progress
from ...workers import Cluster, working_folder
from ..plan import Plan
from ..significance.study import group_runs, run_notes
from .schedule import Sweep, SweepResult
from .summary import save_sweep


def run_sweep(
    refs: Sequence[ModelRef],
    treebanks: Sequence[Treebank],
    unread: Mapping[str, str],
    plan: Plan,
    cluster: Cluster,
    output: Path | None,
    progress: Progress,
    *,
    shard_size: int,
    limit: int | None,
) -> SweepResult:
    """Make the runs that `output` lacks, write the summary, and tell the notes and the failures.

    unread: why each other treebank could not be read. It counts as a failure of every model.
    """
    with working_folder(output, SWEEP) as folder:
        job = Sweep(folder, cluster, progress, shard_size)
        result = job.run([(ref, plan) for ref in refs], treebanks)
        result.failures |= {(ref.name, data): unread[data] for data in unread for ref in refs}
        if output and result.runs:  # an earlier report is worth more than an empty one
            settings = {**plan.settings, "limit": limit, "shard_size": shard_size}
            save_sweep(result.runs, result.failures, folder, settings, plan.seed)
    note(*run_notes(group_runs(list(result.runs.values()))))
    note(*(f"{name} on {data} failed: {why}" for (name, data), why in result.failures.items()))
    return result
