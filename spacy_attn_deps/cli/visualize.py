from typing import Annotated

import typer

from ..about import DEFAULT_MODEL
from ..verbs.parsing import visualize as verb
from . import common
from .common import keywords, say


def visualize(
    ctx: typer.Context,
    output: common.OutputFile,
    text: Annotated[str, typer.Argument(help="The text to draw.")] = "",
    file: Annotated[str, typer.Option(help="Draw this text file or treebank instead.")] = "",
    model: common.Model = DEFAULT_MODEL,
    pipeline: Annotated[str | None, typer.Option(help="A saved pipeline, as from `fit`.")] = None,
    method: Annotated[
        str | None, typer.Option(help="mst, max or parse; else mst, or the pipeline's parser.")
    ] = None,
    lang: Annotated[
        str | None, typer.Option(help="The tokenizer's language; else the pipeline's, or en.")
    ] = None,
    revision: common.Revision = None,
    tokenizer: common.Tokenizer = None,
    trust_remote_code: common.TrustRemoteCode = False,
    encoding: common.Encoding = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Draw trees: as an SVG if the output ends in .svg, and else as a page."""
    verb(**keywords(ctx))
    say(f"Wrote {output}.")
