"""Draw the trees of text, or of a treebank against its gold."""

from ..formats.docs import doc_from_sentence
from ..formats.sources import Reader, Text, tell_notes
from ..formats.treebank import Treebank
from ..models.reference import ModelRef
from ..pipeline.display import render
from .parse import build_pipeline, parsed_docs, words_for


def draw_trees(
    content: Treebank | Text, reader: Reader, ref: ModelRef, method: str, *, lang: str, page: bool
) -> str:
    nlp = build_pipeline("attn_parser" if method == "parse" else "attn_deps", ref)
    treebank, gold = words_for(nlp, content, reader, lang, is_english=method == "parse"), None
    tell_notes(treebank)
    if isinstance(content, Treebank):
        gold = [doc_from_sentence(nlp.vocab, s, gold=True) for s in treebank.sentences]
    docs = list(parsed_docs(nlp, treebank.sentences))
    return str(render(docs, method, gold=gold, page=page, jupyter=False))
