"""`sweep`: every model on every treebank."""

from typing import TYPE_CHECKING, Annotated, Unpack

from ..about import SHARD_SENTENCES
from ..corpus.inputs import Data
from ..corpus.reader import Reader
from ..errors import AttnDepsError
from ..models.reference import Model, ModelRef, by_name, is_named
from ..progress import Progress
from ..scoring.plan import Plan
from ..workers import Cluster
from .flags import Flag
from .options import (
    ClusterOptions,
    Count,
    Limit,
    LogLines,
    ModelAndGold,
    Output,
    PlanOptions,
    ShowProgress,
    StartOption,
    path_or_none,
    several,
)
from .signature import take, verb

if TYPE_CHECKING:
    from ..corpus.treebank import Treebank
    from ..scoring.sweeps.schedule import SweepResult


class SweepOptions(ClusterOptions, PlanOptions, StartOption, ModelAndGold, total=False):
    pass


@verb
def sweep(
    treebank: Annotated[Data | list[Data], Flag(option=True, several=True)],
    *,
    model: Annotated[Model | list[Model] | None, Flag(several=True)] = None,
    output: Output = None,
    shard_size: Count = SHARD_SENTENCES,
    limit: Limit = None,
    progress: ShowProgress = False,
    log: LogLines = None,
    **options: Unpack[SweepOptions],
) -> "SweepResult":
    """Evaluate every model on every treebank, keeping what is already done.

    The result has `runs` and `failures`, both by (model, treebank). Its `transfer` scores each
    treebank's head on every other treebank.

    Args:
        treebank: One treebank or several.
        model: One model or several. By default it is BERT-base if all treebanks are English, and
            else XLM-R base.
        output: A folder for `sweep.json`, the report and each pair's run.
        shard_size: The number of sentences in one task.
        limit: Score only the first so many sentences of each treebank.
        progress: Show how far the work is, on standard error.
        log: Is called with a line of progress after each task.
    """
    reader, plan, cluster = take(Reader, options), take(Plan, options), take(Cluster, options)
    treebanks: list[Treebank] = []
    unread = {}
    for data in several(treebank):
        try:
            treebanks.append(reader.gold(data, limit))
        except AttnDepsError as error:  # the other treebanks are still scored
            unread[str(data if is_named(data) else getattr(data, "name", "Docs"))] = str(error)
    sources = several(reader.default_model_for(*treebanks) if model is None else model)
    refs = by_name(take(ModelRef, options, source=source) for source in sources)[0]

    from ..scoring.sweeps.sweep import run_sweep

    return run_sweep(
        list(refs.values()),
        treebanks,
        unread,
        plan,
        cluster,
        path_or_none(output),
        Progress(progress, log),
        shard_size=shard_size,
        limit=limit,
    )
