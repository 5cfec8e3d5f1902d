"""How to tell the trees that this package wrote."""

from .sentence import CONFIDENCE_KEY, Sentence

TELLING_ARCS = 3  # a shorter sentence can be all `dep`, or a chain, by right


def arc_labels(sentence: Sentence) -> list[str]:
    return [r for r, head in zip(sentence.relations, sentence.governors, strict=True) if head >= 0]


def is_draft(sentence: Sentence) -> bool:
    """`attn_deps` labels every arc `dep`."""
    return set(arc_labels(sentence)) == {"dep"}


def is_clear_draft(sentence: Sentence) -> bool:
    return is_draft(sentence) and len(arc_labels(sentence)) >= TELLING_ARCS


def is_parsed(sentence: Sentence) -> bool:
    """`attn_parser` gives every word a confidence, which a correction may well leave in place."""
    words = (row for row in sentence.rows if row.partition("\t")[0].isdigit())
    return all(f"{CONFIDENCE_KEY}=" in row for row in words)
