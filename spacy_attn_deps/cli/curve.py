from typing import Annotated

import typer

from ..about import DEFAULT_MODEL
from . import common
from .common import say, show_tables, tell


def curve(
    treebank: Annotated[list[str], typer.Option(help="One or more treebanks to learn from.")],
    sentences: Annotated[list[int], typer.Option(min=0, help="One or more sizes; 0 is all.")],
    output: common.OutputFolder,
    test: Annotated[
        str | None, typer.Option(help="Score on this treebank, not on the sentences left over.")
    ] = None,
    system: Annotated[
        list[str] | None, typer.Option(help="Any of: all (the default), attention, random, spacy.")
    ] = None,
    start: common.Start = None,
    raw: Annotated[
        str | None, typer.Option(help="Also measure self-training on this treebank's words.")
    ] = None,
    model: common.Model = DEFAULT_MODEL,
    seeds: Annotated[int, typer.Option(min=1, help="How many draws of each size.")] = 3,
    gpu_id: common.GpuId = -1,
) -> None:
    """Measure attn_parser at several training sizes, beside its controls."""
    from ..formats.treebank import load_treebank

    treebanks = [load_treebank(name) for name in treebank]
    scored = load_treebank(test) if test else None
    unparsed = load_treebank(raw) if raw else None

    from ..experiments.curve import learning_curve
    from ..views.curve import curve_table

    fits = learning_curve(
        treebanks,
        scored,
        model,
        output,
        sizes=[size or None for size in sentences],
        systems=system or ["all"],
        start=start,
        raw=unparsed,
        seeds=seeds,
        gpu_id=gpu_id,
        log=tell,
    )
    show_tables(curve_table(fits))
    say(f"Wrote {output}.")
