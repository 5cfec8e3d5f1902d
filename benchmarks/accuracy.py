"""What reduced precision costs on PUD, and whether the batch matters. Nothing is timed."""

from collections.abc import Iterator
from typing import Any

from .cpu import precisions

_SCORES = {
    "attn_deps": {"UUAS": "attn_uuas"},
    "attn_parser": {"UAS": "ud_uas", "LAS": "ud_las", "UPOS": "pos_acc"},
}


def _tree(doc: Any) -> list[tuple[int, str]]:
    return [((word._.attn_mst_head or word.head).i, word.dep_) for word in doc]


def components(repeats: int) -> Iterator[str]:
    import spacy

    from spacy_attn_deps.pipeline.corpus import ConlluCorpus

    for factory, keys in _SCORES.items():
        for precision in precisions():
            nlp = spacy.blank("en")
            nlp.add_pipe(factory, config={"precision": precision})
            examples = list(ConlluCorpus("en_pud")(nlp))
            unparsed = [example.predicted.copy() for example in examples]
            scores = nlp.evaluate(examples)
            shown = [f"{name} {100 * scores[k]:.2f}" for name, k in keys.items() if scores.get(k)]
            yield f"{factory}, {precision}: {', '.join(shown)}"
            if precision == "int8":
                pairs = zip(unparsed, nlp.pipe(doc.copy() for doc in unparsed), strict=True)
                changed = sum(_tree(nlp(doc.copy())) != _tree(batched) for doc, batched in pairs)
                yield f"{factory}, int8: {changed} of {len(unparsed)} trees change when read alone"
