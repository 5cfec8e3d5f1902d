from pathlib import Path
from typing import Annotated

import typer

from ..about import CONTROLS
from ..verbs.probing import ablate as verb
from . import common
from .common import keywords, say, show_tables


def ablate(
    ctx: typer.Context,
    pairs: Annotated[str, typer.Argument(help="blimp, JSON Lines, or a CSV or TSV of pairs.")],
    model: common.Model,
    output: common.OutputFolder,
    heads: Annotated[list[str] | None, typer.Option(help="The heads, as in 4-3,10-5.")] = None,
    run: Annotated[Path | None, typer.Option(help="Take this run's ensemble or best head.")] = None,
    relation: Annotated[
        list[str] | None, typer.Option(help="Take the run's heads for these.")
    ] = None,
    mode: Annotated[str, typer.Option(help="Put in a head's mean output, or zero.")] = "mean",
    controls: Annotated[int, typer.Option(min=0, help="Random sets of other heads.")] = CONTROLS,
    limit: Annotated[int | None, typer.Option(min=1, help="The first N of each paradigm.")] = None,
    seed: common.Seed = 0,
    gpu_id: common.GpuId = -1,
    revision: common.Revision = None,
    tokenizer: common.Tokenizer = None,
    trust_remote_code: common.TrustRemoteCode = False,
    encoding: common.Encoding = None,
) -> None:
    """Score minimal pairs with the whole model, and with some heads switched off."""
    result = verb(**keywords(ctx), progress=True)
    from ..views.ablation import ablation_findings, ablation_table

    show_tables(ablation_table(result))
    say("\n".join(ablation_findings(result)))
    say(f"Wrote {output}. Open {output / 'report.html'}.")
