"""What reduced precision costs on PUD, and whether the batch matters. Nothing is timed."""

from collections.abc import Iterator
from typing import Any

from .cpu import precisions


def of_trees(repeats: int) -> Iterator[str]:
    return _scores("attn_deps", UUAS="attn_uuas")


def of_the_parser(repeats: int) -> Iterator[str]:
    return _scores("attn_parser", UAS="ud_uas", LAS="ud_las", UPOS="pos_acc")


def _tree(doc: Any) -> list[tuple[int, str]]:
    return [((word._.attn_mst_head or word.head).i, word.dep_) for word in doc]


def _scores(factory: str, **keys: str) -> Iterator[str]:
    import spacy

    from spacy_attn_deps.pipeline.training_data import ConlluCorpus

    for precision in precisions():
        nlp = spacy.blank("en")
        nlp.add_pipe(factory, config={"precision": precision})
        examples = list(ConlluCorpus("en_pud")(nlp))
        scores = nlp.evaluate(examples)
        shown = (f"{name} {100 * scores[key]:.2f}" for name, key in keys.items())
        yield f"{factory}, {precision}: {', '.join(shown)}"
        if precision == "int8":
            together = list(nlp.pipe(example.predicted.copy() for example in examples))
            alone = (nlp(example.predicted.copy()) for example in examples)
            changed = sum(_tree(a) != _tree(b) for a, b in zip(alone, together, strict=True))
            yield f"{factory}, int8: {changed} of {len(together)} trees change when read alone"
