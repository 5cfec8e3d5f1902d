from typing import Annotated

import typer

from ..about import DEFAULT_MODEL
from ..verbs.learning import curve as verb
from . import common
from .common import keywords, say, show_tables, tell


def curve(
    ctx: typer.Context,
    treebank: Annotated[list[str], typer.Option(help="One or more treebanks to learn from.")],
    sentences: Annotated[list[int], typer.Option(min=0, help="One or more sizes; 0 is all.")],
    output: common.OutputFolder,
    test: Annotated[
        str | None, typer.Option(help="Score on this treebank, not on the sentences left over.")
    ] = None,
    system: Annotated[
        list[str] | None,
        typer.Option(help="Any of: all (the default), attention, hidden, random, spacy."),
    ] = None,
    start: common.Start = None,
    raw: Annotated[
        str | None, typer.Option(help="Also measure self-training on this treebank's words.")
    ] = None,
    model: common.Model = DEFAULT_MODEL,
    seeds: Annotated[int, typer.Option(min=1, help="How many draws of each size.")] = 3,
    limit: common.Limit = None,
    gpu_id: common.GpuId = -1,
    revision: common.Revision = None,
    tokenizer: common.Tokenizer = None,
    trust_remote_code: common.TrustRemoteCode = False,
    encoding: common.Encoding = None,
    drafts: common.Drafts = None,
) -> None:
    """Measure attn_parser at several training sizes, beside its controls."""
    fits = verb(**keywords(ctx), log=tell)
    from ..views.curve import curve_table

    show_tables(curve_table(fits))
    say(f"Wrote {output}.")
