from typing import Annotated

import typer

from ..about import MAX_WORDS, SHARD_SENTENCES, WAIT_SECONDS
from ..errors import AttnDepsError
from ..verbs.comparing import sweep as verb
from . import common
from .common import keywords, repeat_notes, say, show_tables, tell


def sweep(
    ctx: typer.Context,
    model: common.Models,
    treebank: Annotated[list[str], typer.Option(help="One or more treebank names or paths.")],
    output: common.OutputFolder,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    wait: common.Wait = WAIT_SECONDS,
    shard_size: Annotated[int, typer.Option(min=1, help="Sentences a task.")] = SHARD_SENTENCES,
    limit: common.Limit = None,
    random: common.Random = True,
    ensemble: common.Ensemble = None,
    leftward: common.Leftward = False,
    precision: common.Precision = "float32",
    seed: common.Seed = 0,
    skip_invalid: common.SkipInvalid = False,
    max_words: common.MaxWords = MAX_WORDS,
    gpu_id: common.GpuId = -1,
    revision: common.Revision = None,
    tokenizer: common.Tokenizer = None,
    trust_remote_code: common.TrustRemoteCode = False,
    encoding: common.Encoding = None,
    drafts: common.Drafts = None,
) -> None:
    """Evaluate every model on every treebank, keeping what is already done."""
    result = verb(**keywords(ctx), log=tell)
    from ..scoring.study import group_runs
    from ..views.tables import treebank_table

    if runs := list(result.runs.values()):
        show_tables(treebank_table(group_runs(runs)))
        repeat_notes(ctx, [message for run in runs for message in run.notes])
        say(f"Wrote {output}. Open {output / 'report.html'}.")
    if result.failures:
        raise AttnDepsError(
            f"Cells that failed, as noted above: {len(result.failures)}. Run again to retry them."
        )
