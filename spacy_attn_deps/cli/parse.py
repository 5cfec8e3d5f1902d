import sys
from typing import Annotated

import typer

from ..about import MAX_WORDS
from ..formats.output import write_stdout
from ..verbs.parsing import parse as verb
from . import common
from .common import keywords

ParserPrecision = Annotated[
    str | None, typer.Option(help="float32, bfloat16 or int8; else the pipeline's.")
]


def parse(
    ctx: typer.Context,
    file: Annotated[
        str, typer.Argument(help="Text, or a treebank whose words are kept; - for standard input.")
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", help="The CoNLL-U file; - for standard output.")
    ] = "-",
    pipeline: Annotated[str | None, typer.Option(help="A saved pipeline, as from `fit`.")] = None,
    model: Annotated[str | None, typer.Option(help="Use attn_deps on this model.")] = None,
    parser: Annotated[
        bool, typer.Option("--parser", help="Use the shipped English parser, with labels and tags.")
    ] = False,
    lang: Annotated[
        str | None, typer.Option(help="The tokenizer's language; else the pipeline's, or en.")
    ] = None,
    lines: Annotated[
        bool, typer.Option("--lines", help="The input is text with one sentence a line.")
    ] = False,
    pretokenized: Annotated[
        bool,
        typer.Option("--pretokenized", help="One sentence a line, with words split at spaces."),
    ] = False,
    keep_annotation: Annotated[
        bool, typer.Option("--keep-annotation", help="Keep the given heads, labels and tags.")
    ] = False,
    precision: ParserPrecision = None,
    least_certain_first: Annotated[
        bool, typer.Option("--least-certain-first", help="Order sentences by mean confidence.")
    ] = False,
    skip_invalid: common.SkipInvalid = False,
    max_words: common.MaxWords = MAX_WORDS,
    gpu_id: common.GpuId = -1,
    revision: common.Revision = None,
    tokenizer: common.Tokenizer = None,
    trust_remote_code: common.TrustRemoteCode = False,
    encoding: common.Encoding = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Write a tree for each sentence, as CoNLL-U."""
    text = verb(
        common.named_input(file),
        **keywords(ctx, "file", "output"),
        output=None if output == "-" else output,
        progress=sys.stderr.isatty(),
    )
    if output == "-":
        write_stdout(text)
