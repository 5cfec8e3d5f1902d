import sys
from pathlib import Path
from typing import Annotated

import typer

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..errors import AttnDepsError
from . import common
from .common import tell_skipped


def parse(
    file: Annotated[
        str, typer.Argument(help="Text, or a treebank whose words are kept; - for standard input.")
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", help="The CoNLL-U file; - for standard output.")
    ] = "-",
    pipeline: Annotated[str | None, typer.Option(help="A saved pipeline, as from `fit`.")] = None,
    model: Annotated[str | None, typer.Option(help="Use attn_deps on this model.")] = None,
    parser: Annotated[
        bool, typer.Option("--parser", help="Use the shipped English attn_parser, with labels.")
    ] = False,
    lang: Annotated[
        str | None, typer.Option(help="The tokenizer's language; else the pipeline's, or en.")
    ] = None,
    lines: Annotated[
        bool, typer.Option("--lines", help="The input is text with one sentence a line.")
    ] = False,
    least_certain_first: Annotated[
        bool, typer.Option("--least-certain-first", help="Order sentences by mean confidence.")
    ] = False,
    skip_invalid: common.SkipInvalid = False,
    max_words: common.MaxWords = MAX_WORDS,
    gpu_id: common.GpuId = -1,
) -> None:
    """Write a tree for each sentence, as CoNLL-U."""
    if pipeline and (model or parser):
        raise AttnDepsError("A saved pipeline has its own model. Drop --model and --parser.")
    from ..formats.atomic import check_output, write_file
    from ..formats.treebank import load_text_or_treebank

    if output != "-":
        check_output(Path(output), folder=False)
    content = load_text_or_treebank(
        file, text=lines, skip_invalid=skip_invalid, max_words=max_words
    )

    from ..experiments import parse as parsing

    if pipeline:
        nlp = parsing.open_pipeline(pipeline, max_words=max_words, gpu_id=gpu_id)
    else:
        component = "attn_parser" if parser else "attn_deps"
        name = model or DEFAULT_MODEL
        nlp = parsing.build_pipeline(component, name, max_words=max_words, gpu_id=gpu_id)
    tokenising = parsing.blank_pipeline(lang) if lang and isinstance(content, list) else nlp
    treebank = parsing.as_treebank(
        content, file, tokenising, by_line=lines, skip_invalid=skip_invalid, max_words=max_words
    )
    text = parsing.parse_sentences(
        nlp,
        tell_skipped(treebank).sentences,
        least_certain_first=least_certain_first,
        progress=sys.stderr.isatty(),
    )
    if output == "-":
        sys.stdout.buffer.write(text.encode())
    else:
        write_file(Path(output), text)
