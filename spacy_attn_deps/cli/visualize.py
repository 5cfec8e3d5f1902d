from typing import Annotated

import typer

from ..about import DEFAULT_MODEL
from ..errors import AttnDepsError, check_choice
from . import common
from .common import say


def visualize(
    output: common.OutputFile,
    text: Annotated[str, typer.Argument(help="The text to draw.")] = "",
    file: Annotated[str, typer.Option(help="Draw this text file or treebank instead.")] = "",
    model: common.Model = DEFAULT_MODEL,
    method: Annotated[str, typer.Option(help="mst, max, or parse for attn_parser.")] = "mst",
    lang: Annotated[str, typer.Option(help="The tokenizer's language.")] = "en",
) -> None:
    """Draw trees: an SVG if the output ends in .svg, and else a page."""
    check_choice("--method", method, ("mst", "max", "parse"))
    if not text.strip() and not file:
        raise AttnDepsError("There is nothing to draw. Give some text, or --file.")
    from ..formats.atomic import check_output, write_file
    from ..formats.treebank import Treebank, load_text_or_treebank

    check_output(output, folder=False)
    content = load_text_or_treebank(file) if file else text.split("\n")

    from ..experiments.parse import build_pipeline, split_text
    from ..formats.docs import doc_from_sentence
    from ..pipeline.display import render

    nlp = build_pipeline("attn_parser" if method == "parse" else "attn_deps", model, lang=lang)
    gold = None
    if isinstance(content, Treebank):
        sentences = content.sentences
        gold = [doc_from_sentence(nlp.vocab, sentence, gold=True) for sentence in sentences]
    else:
        sentences = list(split_text(content, file, nlp))
    docs = nlp.pipe(doc_from_sentence(nlp.vocab, sentence) for sentence in sentences)
    drawn = render(docs, method, gold=gold, page=output.suffix != ".svg", jupyter=False)
    write_file(output, str(drawn))
    say(f"Wrote {output}.")
