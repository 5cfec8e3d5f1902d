"""`visualize`: the trees of some text, or of a treebank against its gold."""

from typing import Unpack

from ..about import DEFAULT_MODEL
from ..corpus.reader import Data, Reader
from ..corpus.treebank import Treebank
from ..errors import AttnDepsError, check_choice
from ..models.reference import Model, ModelRef
from ..output.files import OutputFile
from .options import ModelAndEncoding, Output, Pipeline, folders_of
from .signature import take, verb


@verb
def visualize(
    text: Data = "",
    *,
    file: Data | None = None,
    model: Model = DEFAULT_MODEL,
    pipeline: Pipeline = None,
    output: Output = None,
    method: str | None = None,
    lang: str | None = None,
    overwrite: bool = False,
    **options: Unpack[ModelAndEncoding],
) -> str:
    """Draw trees: as an SVG if the output ends in `.svg`, and else as a page.

    Args:
        text: The text to draw or, in Python, a loaded treebank.
        file: Draw this text file or treebank instead. A treebank is drawn against its gold.
        model: The model whose head is drawn.
        pipeline: A saved pipeline, as from `fit` or, in Python, a loaded one.
        output: The file to write.
        method: `mst`, `max`, or `parse` for the parser. By default it is `mst`, unless the
            pipeline has a parser.
        lang: The tokenizer's language. By default it is the pipeline's, or `en`.
        overwrite: Replace the output even if it is not our own untouched picture.
    """
    reader, ref = take(Reader, options), take(ModelRef, options, source=model)
    if pipeline is not None and (model != DEFAULT_MODEL or ref.revision or ref.tokenizer):
        raise AttnDepsError("A saved pipeline has its own model. Drop --model and its options.")
    check_choice("--method", method or "mst", ("mst", "max", "parse"))
    if file is not None and file != "":
        content = reader.content(file)
    elif isinstance(text, str) and not text.strip():
        raise AttnDepsError("There is nothing to draw. Give some text, or --file.")
    else:
        content = reader.text(text) if isinstance(text, str) else reader.content(text)
    if target := OutputFile.at(output, overwrite, "trees are drawn as .svg or .html", [".svg"]):
        target.check([*content.files, *ref.folders, *folders_of(pipeline)])

    from ..corpus.docs import doc_from_sentence
    from ..pipeline.attn_deps import AttnDeps
    from ..pipeline.attn_parser import AttnParser
    from ..pipeline.building import choose_pipeline, last_component
    from ..pipeline.display import render
    from ..pipeline.prediction import parsed_docs, words_for

    component = "attn_parser" if method == "parse" else "attn_deps"
    nlp = choose_pipeline(pipeline, component, ref, reader.max_words)
    method = method or ("parse" if isinstance(last_component(nlp), AttnParser) else "mst")
    needed = AttnParser if method == "parse" else AttnDeps
    if not any(isinstance(pipe, needed) for _, pipe in nlp.pipeline):
        raise AttnDepsError(f"The pipeline gives no trees by --method {method}. Leave that out.")
    is_shipped = method == "parse" and pipeline is None
    sentences, gold = words_for(nlp, content, reader, lang, is_english=is_shipped).sentences, None
    if isinstance(content, Treebank):
        gold = [doc_from_sentence(nlp.vocab, sentence, gold=True) for sentence in sentences]
    is_svg = target is not None and target.path.suffix.lower() == ".svg"
    docs = list(parsed_docs(nlp, sentences))
    drawn = str(render(docs, method, gold=gold, page=not is_svg, jupyter=False, nlp=nlp))
    return target.write_page(drawn) if target else drawn
