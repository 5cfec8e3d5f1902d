from typing import Annotated

import typer

from ..verbs.exploring import EXPLORED_WORDS
from ..verbs.exploring import explore as verb
from . import common
from .common import keywords, say

ShownModel = Annotated[
    str | None,
    typer.Option(help="The model whose heads are shown; else the pipeline's, or BERT-base."),
]
Pipeline = Annotated[
    str | None, typer.Option(help="Also show the tree of this parser, as from `fit`.")
]
Parser = Annotated[
    bool, typer.Option("--parser", help="Also show the shipped English parser's tree.")
]
WithEnsemble = Annotated[bool, typer.Option(help="Also show the tree of the heads together.")]
Layers = Annotated[list[int] | None, typer.Option(help="Show only the heads of these layers.")]
Lang = Annotated[
    str | None, typer.Option(help="The tokenizer's language; else the pipeline's, or en.")
]


def explore(
    ctx: typer.Context,
    text: Annotated[str, typer.Argument(help="Text, a text file, or a treebank with gold trees.")],
    output: common.OutputFile,
    model: ShownModel = None,
    gold: Annotated[str | None, typer.Option(help="A treebank with the text's trees.")] = None,
    pipeline: Pipeline = None,
    parser: Parser = False,
    ensemble: WithEnsemble = True,
    layers: Layers = None,
    lang: Lang = None,
    lines: Annotated[bool, typer.Option("--lines", help="Each line is one sentence.")] = False,
    limit: common.Limit = None,
    skip_invalid: common.SkipInvalid = False,
    max_words: common.MaxWords = EXPLORED_WORDS,
    gpu_id: common.GpuId = -1,
    revision: common.Revision = None,
    tokenizer: common.Tokenizer = None,
    trust_remote_code: common.TrustRemoteCode = False,
    encoding: common.Encoding = None,
    overwrite: common.Overwrite = False,
    drafts: common.Drafts = None,
) -> None:
    """Write one page with every head's tree for your sentences."""
    verb(**keywords(ctx, "layers"), layers=layers or None)
    say(f"Wrote {output}.")
