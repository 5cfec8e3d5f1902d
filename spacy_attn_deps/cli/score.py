import sys
from pathlib import Path
from typing import Annotated

import typer

from ..about import MAX_WORDS
from ..verbs.parsing import score as verb
from . import common
from .common import keywords, repeat_notes, say
from .parse import ParserPrecision

_ROWS_SHOWN = 10


def score(
    ctx: typer.Context,
    treebank: Annotated[str, typer.Argument(help="The gold trees: a path or a name.")],
    pipeline: Annotated[str | None, typer.Option(help="A saved pipeline, as from `fit`.")] = None,
    parser: Annotated[bool, typer.Option("--parser", help="Score the shipped parser.")] = False,
    raw: Annotated[
        bool, typer.Option("--raw", help="Start from the text, and not from the gold words.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder for the figures and the trees.")
    ] = None,
    limit: common.Limit = None,
    precision: ParserPrecision = None,
    skip_invalid: common.SkipInvalid = False,
    max_words: common.MaxWords = MAX_WORDS,
    gpu_id: common.GpuId = -1,
    encoding: common.Encoding = None,
    trust_remote_code: common.TrustRemoteCode = False,
    drafts: common.Drafts = None,
) -> None:
    """Score a parser as UD's udeval does, and list its commonest errors."""
    result = verb(**keywords(ctx), progress=sys.stderr.isatty())
    say(f"{treebank}, from {'raw text' if raw else 'gold words'}, in percent:")
    has_seen = result.all_figures is not result.figures
    say(
        f"{'':<12}{'Precision':>10}{'Recall':>10}{'F1':>10}"
        + "  F1 with learned sentences" * has_seen
    )
    for name, figure in result.figures.items():
        shares = (
            figure.precision,
            figure.recall,
            figure.f1,
            *[result.all_figures[name].f1] * has_seen,
        )
        say(f"{name:<12}" + "".join(f"{100 * share:>10.2f}" for share in shares))
    say(f"\n{'Relation':<12}{'Words':>10}{'Not found':>12}{'Wrong head':>12}{'Wrong label':>12}")
    for name, row in list(result.relations.items())[:_ROWS_SHOWN]:
        say(
            f"{name:<12}{row.count:>10}{row.not_found:>12}{row.wrong_head:>12}{row.wrong_label:>12}"
        )
    if result.confusions:
        say("\nThe commonest confusions:")
    for item in result.confusions[:_ROWS_SHOWN]:
        say(f"{item.count:>6}  {item.column:<8}{item.gold} taken for {item.predicted}")
    repeat_notes(ctx, result.notes)
    if output:
        say(f"Wrote {output}.")
