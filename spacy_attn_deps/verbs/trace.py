"""`trace`: the heads through a series of checkpoints."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from ..causal.pairs import Pairs, load_pairs
from ..corpus.inputs import Data
from ..corpus.reader import Reader
from ..errors import AttnDepsError
from ..models.reference import ModelRef, Tokenizer
from ..progress import Progress
from ..scoring.plan import Plan
from ..tuning.checkpoints import series_in_folder, series_of_revisions
from ..workers import Cluster
from .flags import Flag
from .options import (
    ClusterOptions,
    GoldOptions,
    Limit,
    LoadOptions,
    LogLines,
    Output,
    Place,
    ShowProgress,
    StartOption,
    path_or_none,
    several,
)
from .signature import take, verb

if TYPE_CHECKING:
    from ..scoring.tracing import Trace


class TraceOptions(ClusterOptions, StartOption, LoadOptions, GoldOptions, total=False):
    pass


@verb
def trace(
    treebank: Data,
    *,
    checkpoints: Place | None = None,
    model: str | None = None,
    revision: Annotated[str | Sequence[str] | None, Flag(several=True)] = None,
    tokenizer: Tokenizer | None = None,
    output: Output = None,
    pairs: Pairs | None = None,
    pairs_limit: Limit = None,
    good: str | None = None,
    bad: str | None = None,
    probe: bool = False,
    limit: Limit = None,
    progress: ShowProgress = False,
    log: LogLines = None,
    **options: Unpack[TraceOptions],
) -> "Trace":
    """Follow the heads through a series of checkpoints, keeping what is already done.

    Args:
        treebank: The treebank to score each checkpoint on.
        checkpoints: A Trainer's output folder.
        model: Or else a model on the hub.
        revision: That model's revisions, such as `step1000` and `step2000`. Unless their names
            tell the order of training, they are taken in the order given.
        tokenizer: A tokenizer, or its name or folder, in place of each checkpoint's own.
        output: A folder for `trace.json`, the report and each checkpoint's run.
        pairs: Also score these minimal pairs, as `ablate` takes them.
        pairs_limit: Use only the first so many pairs of each paradigm.
        good: The column of the good sentences, in a file of pairs of no known suite.
        bad: The column of the bad sentences.
        probe: Also learn and score a structural probe at each checkpoint.
        limit: Score only the first so many sentences.
        progress: Show how far the work is, on standard error.
        log: Is called with a line of progress after each task.
    """
    if bool(checkpoints) == bool(model) or bool(model) != bool(revision):
        raise AttnDepsError("Give either --checkpoints, or --model with --revision.")
    reader, cluster = take(Reader, options), take(Cluster, options)
    data = reader.gold(treebank, limit)
    minimal = None
    if pairs:
        minimal = load_pairs(pairs, good=good, bad=bad, limit=pairs_limit, encoding=reader.encoding)
    like = take(ModelRef, options, source=model or "", tokenizer=tokenizer)
    if checkpoints:
        series = series_in_folder(Path(checkpoints), like)
    else:
        series = series_of_revisions(like, several(revision))

    from ..tuning.trace import run_trace

    plan, folder = Plan(random=False, probe=probe), path_or_none(output)
    return run_trace(series, data, minimal, plan, cluster, folder, Progress(progress, log))
