"""`sweep`: every model on every treebank."""

from typing import TYPE_CHECKING, Annotated, Unpack

from ..about import DEFAULT_MODEL, SHARD_SENTENCES
from ..corpus.reader import Data, Reader
from ..errors import AttnDepsError, note
from ..models.reference import Model, ModelRef, by_name, is_named
from ..output.ledger import SWEEP
from ..progress import Progress
from ..scoring.plan import Plan
from ..workers import Cluster, working_folder
from .options import (
    ClusterOptions,
    Count,
    Limit,
    LogLines,
    ModelAndGold,
    Output,
    PlanOptions,
    path_or_none,
    several,
)
from .signature import Flag, take, verb

if TYPE_CHECKING:
    from ..corpus.treebank import Treebank
    from ..scoring.sweeps.schedule import SweepResult


class Options(ClusterOptions, PlanOptions, ModelAndGold, total=False):
    pass


@verb
def sweep(
    treebank: Annotated[Data | list[Data], Flag(option=True, several=True)],
    *,
    model: Annotated[Model | list[Model], Flag(several=True)] = DEFAULT_MODEL,
    output: Output = None,
    shard_size: Count = SHARD_SENTENCES,
    limit: Limit = None,
    log: LogLines = None,
    **options: Unpack[Options],
) -> "SweepResult":
    """Evaluate every model on every treebank, keeping what is already done.

    The result has `runs` and `failures`, both by (model, treebank). Its `transfer` scores each
    treebank's head on every other treebank.

    Args:
        treebank: One treebank or several.
        model: One model or several.
        output: A folder for `sweep.json`, the report and each pair's run.
        shard_size: The number of sentences in one task.
        limit: Score only the first so many sentences of each treebank.
        log: Is called with a line of progress after each task.
    """
    reader, plan, cluster = take(Reader, options), take(Plan, options), take(Cluster, options)
    refs = by_name(take(ModelRef, options, source=source) for source in several(model))[0]
    treebanks: list[Treebank] = []
    unread = {}
    for data in several(treebank):
        try:
            treebanks.append(reader.gold(data, limit))
        except AttnDepsError as error:  # the other treebanks are still scored
            unread[str(data if is_named(data) else getattr(data, "name", "Docs"))] = str(error)

    from ..scoring.runs.studies import save_sweep
    from ..scoring.significance.study import group_runs, run_notes
    from ..scoring.sweeps.schedule import Sweep

    with working_folder(path_or_none(output), SWEEP) as folder:
        job = Sweep(folder, cluster, Progress(log=log), shard_size)
        result = job.run([(ref, plan) for ref in refs.values()], treebanks)
        result.failures |= {(name, data): unread[data] for data in unread for name in refs}
        if output is not None and result.runs:  # an earlier report is worth more than an empty one
            settings = {**plan.settings, "limit": limit, "shard_size": shard_size}
            save_sweep(result.runs, result.failures, folder, settings, plan.seed)
    note(*run_notes(group_runs(list(result.runs.values()))))
    note(*(f"{name} on {data} failed: {why}" for (name, data), why in result.failures.items()))
    return result
