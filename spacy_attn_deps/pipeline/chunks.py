"""Noun chunks by UD's relations. spaCy's own expect labels such as dobj and pobj."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from spacy.tokens import Doc, Span, Token

from ..parser.rules import base_relation
from .extensions import has_parse

Chunks = Iterator[tuple[int, int, int]]

_NOUNS = ("NOUN", "PROPN", "PRON")
_NOMINAL = ("nsubj", "obj", "iobj", "obl", "nmod", "appos", "vocative", "dislocated")
_MODIFIERS = ("det", "amod", "nummod", "compound", "flat", "fixed", "clf", "goeswith")
_BEFORE_A_NOUN = ("nmod:poss", "nmod:desc")


@dataclass(frozen=True)
class NounChunks:
    """Finds the noun chunks of a Doc that `attn_parser` has parsed.

    others: for the Docs that another parser has labelled, which may share the vocabulary.
    """

    prefix: str
    others: Callable[[Doc | Span], Chunks] | None

    def __call__(self, doclike: Doc | Span) -> Chunks:
        if self.others and not has_parse(self.prefix, doclike.doc):
            yield from self.others(doclike)
            return
        label, covered = doclike.doc.vocab.strings.add("NP"), 0
        spans = [_extent(token) for token in doclike if _heads_a_chunk(token)]
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= covered:
                covered = end
                yield start, end, label


def _heads_a_chunk(token: Token) -> bool:
    if base_relation(token.dep_) in _MODIFIERS or token.text.isspace():
        return False
    if token.pos_:
        return token.pos_ in _NOUNS
    if any(base_relation(child.dep_) == "det" for child in token.children):
        return True
    first = next((t for t in (token, *token.ancestors) if base_relation(t.dep_) != "conj"), token)
    return base_relation(first.dep_) in _NOMINAL


def _extent(head: Token) -> tuple[int, int]:
    """The noun with the modifiers that adjoin it, and any marks between them."""
    doc, members = head.doc, {head.i}
    for child in head.children:
        is_possessor = child.dep_ in _BEFORE_A_NOUN and child.i < head.i
        if is_possessor or base_relation(child.dep_) in _MODIFIERS:
            members.update(token.i for token in child.subtree)
    edges = []
    for outwards in (range(head.i, -1, -1), range(head.i, len(doc))):
        edge = head.i
        for token in map(doc.__getitem__, outwards):
            if token.dep_ != "punct" and not token.text.isspace():
                if token.i not in members:
                    break
                edge = token.i
        edges.append(edge)
    return edges[0], edges[1] + 1
