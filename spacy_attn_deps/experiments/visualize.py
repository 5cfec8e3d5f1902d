"""Draw the trees of text, or of a treebank against its gold."""

from typing import Any

from ..errors import AttnDepsError
from ..formats.docs import doc_from_sentence
from ..formats.sources import Reader, Text, tell_notes
from ..formats.treebank import Treebank
from ..models.reference import ModelRef
from ..pipeline.attn_deps import AttnDeps
from ..pipeline.attn_parser import AttnParser
from ..pipeline.display import render
from .parse import choose_pipeline, last_component, parsed_docs, words_for


def draw_trees(
    content: Treebank | Text,
    reader: Reader,
    ref: ModelRef,
    method: str | None,
    *,
    lang: str | None,
    page: bool,
    pipeline: Any = None,
) -> str:
    component = "attn_parser" if method == "parse" else "attn_deps"
    nlp = choose_pipeline(pipeline, component, ref, max_words=reader.max_words, gpu_id=-1)
    method = method or ("parse" if isinstance(last_component(nlp), AttnParser) else "mst")
    needed = AttnParser if method == "parse" else AttnDeps
    if not any(isinstance(pipe, needed) for _, pipe in nlp.pipeline):
        raise AttnDepsError(f"The pipeline gives no trees by --method {method}. Leave that out.")
    is_shipped = method == "parse" and pipeline is None
    treebank, gold = words_for(nlp, content, reader, lang, is_english=is_shipped), None
    tell_notes(treebank)
    if isinstance(content, Treebank):
        gold = [doc_from_sentence(nlp.vocab, s, gold=True) for s in treebank.sentences]
    docs = list(parsed_docs(nlp, treebank.sentences))
    return str(render(docs, method, gold=gold, page=page, jupyter=False, nlp=nlp))
