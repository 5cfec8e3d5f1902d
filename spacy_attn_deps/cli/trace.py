from pathlib import Path
from typing import Annotated

import typer

from ..about import MAX_WORDS, WAIT_SECONDS
from ..verbs.probing import trace as verb
from . import common
from .common import keywords, say, show_tables, tell


def trace(
    ctx: typer.Context,
    treebank: Annotated[str, typer.Argument(help="A treebank name or path.")],
    output: common.OutputFolder,
    checkpoints: Annotated[Path | None, typer.Option(help="A Trainer's output folder.")] = None,
    model: Annotated[str | None, typer.Option(help="Or else a model on the hub.")] = None,
    revision: Annotated[list[str] | None, typer.Option(help="That model's revisions.")] = None,
    pairs: Annotated[str | None, typer.Option(help="Also score these minimal pairs.")] = None,
    pairs_limit: Annotated[
        int | None, typer.Option(min=1, help="The first N of each paradigm.")
    ] = None,
    limit: common.Limit = None,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    wait: common.Wait = WAIT_SECONDS,
    skip_invalid: common.SkipInvalid = False,
    max_words: common.MaxWords = MAX_WORDS,
    gpu_id: common.GpuId = -1,
    tokenizer: common.Tokenizer = None,
    trust_remote_code: common.TrustRemoteCode = False,
    encoding: common.Encoding = None,
    drafts: common.Drafts = None,
) -> None:
    """Follow the heads through a series of checkpoints, keeping what is already done."""
    found = verb(**keywords(ctx), log=tell)
    from ..views.trace import trace_findings, trace_table

    show_tables(trace_table(found))
    say("\n".join(trace_findings(found)))
    say(f"Wrote {output}. Open {output / 'report.html'}.")
