"""`trace`: the heads through a series of checkpoints."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from ..causal.pairs import Pairs, load_pairs
from ..corpus.reader import Data, Reader
from ..errors import AttnDepsError, ModelError, note
from ..models.reference import ModelRef, Tokenizer
from ..output.folders import write_folder
from ..output.ledger import TRACE, cell_folder
from ..output.records import make_manifest, shareable
from ..progress import Progress
from ..scoring.ablation import scoring_name
from ..scoring.plan import Plan
from ..tuning import checkpoints as series
from ..workers import Cluster, working_folder
from .options import (
    ClusterOptions,
    GoldOptions,
    Limit,
    LoadOptions,
    LogLines,
    Output,
    Place,
    path_or_none,
    several,
)
from .signature import Flag, take, verb

if TYPE_CHECKING:
    from ..scoring.tracing import Trace

_SCHEMA = 1


class Options(ClusterOptions, LoadOptions, GoldOptions, total=False):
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
    limit: Limit = None,
    log: LogLines = None,
    **options: Unpack[Options],
) -> "Trace":
    """Follow the heads through a series of checkpoints, keeping what is already done.

    Args:
        treebank: The treebank to score each checkpoint on.
        checkpoints: A Trainer's output folder.
        model: Or else a model on the hub.
        revision: That model's revisions, such as `step1000` and `step2000`.
        tokenizer: A tokenizer, or its name or folder, in place of each checkpoint's own.
        output: A folder for `trace.json`, the report and each checkpoint's run.
        pairs: Also score these minimal pairs, as `ablate` takes them.
        pairs_limit: Use only the first so many pairs of each paradigm.
        good: The column of the good sentences, in a file of pairs of no known suite.
        bad: The column of the bad sentences.
        limit: Score only the first so many sentences.
        log: Is called with a line of progress after each task.
    """
    if bool(checkpoints) == bool(model) or bool(model) != bool(revision):
        raise AttnDepsError("Give either --checkpoints, or --model with --revision.")
    reader, cluster, plan = take(Reader, options), take(Cluster, options), Plan(random=False)
    data = reader.gold(treebank, limit)
    minimal = None
    if pairs:
        minimal = load_pairs(pairs, good=good, bad=bad, limit=pairs_limit, encoding=reader.encoding)
    like = take(ModelRef, options, source=model or "", tokenizer=tokenizer)
    steps = dict(
        series.in_folder(Path(checkpoints), like)
        if checkpoints
        else series.of_revisions(like, several(revision))
    )

    from ..models.language_model import check_has_head
    from ..scoring.sweeps.schedule import Sweep
    from ..tuning.page import trace_page
    from ..tuning.pair_scores import pair_accuracies
    from ..tuning.roles import follow

    refs, inputs = list(steps.values()), [*data.files, *(minimal.files if minimal else ())]
    with working_folder(path_or_none(output), TRACE, inputs) as folder:
        if minimal:
            check_has_head(refs[-1])
        job = Sweep(folder, cluster, Progress(log=log))
        runs = job.run([(ref, plan) for ref in refs], [data]).require_all("checkpoints")
        if len({json.dumps(run.manifest["architecture"]) for run in runs}) > 1:
            raise ModelError(
                "The checkpoints differ in architecture. Give those of one training run."
            )
        manifest = make_manifest({}, {"treebank": data, "pairs": minimal}, plan.settings, plan.seed)
        if minimal:
            manifest["scoring"] = scoring_name(runs[0].is_causal)
        found = follow(
            dict(zip(steps, runs, strict=True)),
            [cell_folder(ref.name, data.name).as_posix() for ref in refs],
            pair_accuracies(job, minimal, refs, runs, data.name) if minimal else [None] * len(runs),
            manifest,
        )
        found = replace(found, notes=[*found.notes, *(minimal.notes if minimal else ())])
        if output is not None:
            shared = shareable(found, folder)
            record = {"schema": _SCHEMA, **asdict(shared)}
            write_folder(folder, TRACE, trace_page(shared).files(), record)
    note(*found.notes)
    return found
