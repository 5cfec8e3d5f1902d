from typing import Annotated

import typer

from ..about import MAX_WORDS, SHARD_SENTENCES
from ..errors import AttnDepsError
from . import common
from .common import say, show_tables, tell


def sweep(
    model: common.Models,
    treebank: Annotated[list[str], typer.Option(help="One or more treebank names or paths.")],
    output: common.OutputFolder,
    workers: Annotated[int | None, typer.Option(min=1, help="Start N local Dask workers.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a Dask scheduler.")] = None,
    shard_size: Annotated[int, typer.Option(min=1, help="Sentences a task.")] = SHARD_SENTENCES,
    limit: common.Limit = None,
    random: common.Random = True,
    seed: common.Seed = 0,
    skip_invalid: common.SkipInvalid = False,
    max_words: common.MaxWords = MAX_WORDS,
    gpu_id: common.GpuId = -1,
) -> None:
    """Evaluate every model on every treebank, keeping what is already done."""
    if workers and scheduler:
        raise AttnDepsError("Give --workers or --scheduler, not both.")
    from ..experiments import sweep as sweeping
    from ..scoring.study import group_runs
    from ..views.tables import treebank_table

    settings = sweeping.SweepSettings(
        random=random,
        limit=limit,
        seed=seed,
        skip_invalid=skip_invalid,
        max_words=max_words,
        shard_size=shard_size,
        gpu_id=gpu_id,
        workers=workers,
        scheduler=scheduler,
    )
    result = sweeping.sweep(model, treebank, output, settings, log=tell)
    runs = list(result.runs.values())
    if runs:
        show_tables(treebank_table(group_runs(runs)))
        for note in dict.fromkeys(note for run in runs for note in run.metrics["notes"]):
            say(f"Note: {note}")
        say(f"Wrote {output}. Open {output / 'report.html'}.")
    if result.failures:
        causes = (f"{name} on {data}: {cause}" for (name, data), cause in result.failures.items())
        raise AttnDepsError("\n".join(["Some cells failed. Run again to retry them.", *causes]))
