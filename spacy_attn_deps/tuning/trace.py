"""The work of `trace`: a run for each checkpoint, and the folder that follows them over time."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from ..causal.pairs import MinimalPairs
from ..causal.settings import scoring_name
from ..corpus.treebank import Treebank
from ..errors import ModelError, note
from ..models.language_model import check_has_head
from ..output.folders import write_folder
from ..output.ledger import TRACE, cell_folder
from ..output.records import make_manifest, shareable
from ..progress import Progress
from ..scoring.plan import Plan
from ..scoring.sweeps.schedule import Sweep
from ..scoring.tracing import Trace
from ..workers import Cluster, working_folder
from .checkpoints import Series
from .page import trace_page
from .pair_scores import pair_accuracies
from .roles import follow

_SCHEMA = 1


def run_trace(
    series: Series,
    data: Treebank,
    pairs: MinimalPairs | None,
    plan: Plan,
    cluster: Cluster,
    output: Path | None,
    progress: Progress,
) -> Trace:
    """Score the checkpoints that `output` lacks, save the trace and tell its notes."""
    refs = list(series.refs.values())
    note(*series.notes)  # before the long work, so that the user can stop it
    with working_folder(output, TRACE, [*data.files, *(pairs.files if pairs else ())]) as folder:
        if pairs:
            check_has_head(refs[-1])
        job = Sweep(folder, cluster, progress)
        runs = job.run([(ref, plan) for ref in refs], [data]).require_all("checkpoints")
        if len({json.dumps(run.manifest["architecture"]) for run in runs}) > 1:
            raise ModelError(
                "The checkpoints differ in architecture. Give those of one training run."
            )
        manifest = make_manifest({}, {"treebank": data, "pairs": pairs}, plan.settings, plan.seed)
        if pairs:
            manifest["scoring"] = scoring_name(runs[0].is_causal)
        if series.numbered:
            manifest["numbered"] = True
        trace = follow(
            dict(zip(series.refs, runs, strict=True)),
            [cell_folder(ref.name, data.name).as_posix() for ref in refs],
            pair_accuracies(job, pairs, refs, runs, data.name) if pairs else [None] * len(runs),
            manifest,
        )
        trace = replace(trace, notes=[*series.notes, *trace.notes, *(pairs.notes if pairs else ())])
        if output:
            _save(trace, output)
    note(*trace.notes)
    return trace


def _save(trace: Trace, folder: Path) -> None:
    shared = shareable(trace, folder)
    write_folder(folder, TRACE, trace_page(shared).files(), {"schema": _SCHEMA, **asdict(shared)})
