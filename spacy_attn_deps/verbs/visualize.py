"""`visualize`: the trees of some text, or of a treebank against its gold."""

from dataclasses import replace
from typing import Unpack

from ..about import DEFAULT_MODEL, default_model
from ..corpus.languages import choose_language
from ..corpus.reader import Data, Reader, tell_notes
from ..corpus.treebank import Treebank
from ..errors import AttnDepsError, check_choice
from ..explorer.setup import language_by_script
from ..models.reference import Model, ModelRef
from ..output.files import OutputFile
from .options import ModelAndEncoding, Output, Pipeline, folders_of
from .signature import take, verb


@verb
def visualize(
    text: Data = "",
    *,
    file: Data | None = None,
    model: Model | None = None,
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
        model: The model whose head is drawn. By default it is BERT-base for English, and XLM-R
            base for any other language.
        pipeline: A saved pipeline, as from `fit` or, in Python, a loaded one.
        output: The file to write.
        method: `mst`, `max`, or `parse` for the parser. By default it is `mst`, unless the
            pipeline has a parser.
        lang: The text's language. By default it is what a UD file's name tells, or the
            pipeline's, or English. Chinese, Japanese and Thai are known by their scripts.
        overwrite: Replace the output even if it is not our own untouched picture.
    """
    reader, ref = take(Reader, options), take(ModelRef, options, source=model)
    if pipeline is not None and (
        model not in (None, DEFAULT_MODEL) or ref.revision or ref.tokenizer
    ):
        raise AttnDepsError("A saved pipeline has its own model. Drop --model and its options.")
    check_choice("--method", method or "mst", ("mst", "max", "parse"))
    if file is not None and file != "":
        content = reader.content(file)
    elif isinstance(text, str) and not text.strip():
        raise AttnDepsError("There is nothing to draw. Give some text, or --file.")
    else:
        content = reader.text(text) if isinstance(text, str) else reader.content(text)
    told = choose_language(lang, content.name)
    lang = told or (language_by_script(content) if pipeline is None else None)
    ref = replace(ref, source=default_model(lang)) if model is None else ref
    if target := OutputFile.at(output, overwrite, "trees are drawn as .svg or .html", [".svg"]):
        target.check([*content.files, *ref.folders, *folders_of(pipeline)])

    from ..corpus.docs import doc_from_sentence
    from ..explorer.words import words_to_draw
    from ..pipeline.attn_deps import AttnDeps
    from ..pipeline.attn_parser import AttnParser
    from ..pipeline.building import choose_pipeline, last_component
    from ..pipeline.display import render
    from ..pipeline.prediction import parsed_docs

    component = "attn_parser" if method == "parse" else "attn_deps"
    nlp = choose_pipeline(pipeline, component, ref, reader.max_words, lang)
    method = method or ("parse" if isinstance(last_component(nlp), AttnParser) else "mst")
    needed = AttnParser if method == "parse" else AttnDeps
    if not any(isinstance(pipe, needed) for _, pipe in nlp.pipeline):
        raise AttnDepsError(f"The pipeline gives no trees by --method {method}. Leave that out.")
    treebank = words_to_draw(nlp, content, reader, lang, is_told=told is not None)
    tell_notes(treebank)
    sentences, gold = treebank.sentences, None
    if isinstance(content, Treebank):
        gold = [doc_from_sentence(nlp.vocab, sentence, gold=True) for sentence in sentences]
    is_svg = target is not None and target.path.suffix.lower() == ".svg"
    docs = list(parsed_docs(nlp, sentences))
    drawn = str(render(docs, method, gold=gold, page=not is_svg, jupyter=False, nlp=nlp, lang=lang))
    return target.write_page(drawn) if target else drawn
