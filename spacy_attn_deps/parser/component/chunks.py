"""Finds noun chunks in UD trees. spaCy's rules for English expect labels such as dobj."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span, Token

from ...pipeline.extensions import has_parse
from ..evaluation.udeval import UNIVERSAL_RELATIONS
from ..rules import base_relation

Chunks = Iterator[tuple[int, int, int]]

_NOUNS = ("NOUN", "PROPN", "PRON")
_NOMINAL = ("nsubj", "obj", "iobj", "obl", "nmod", "appos", "vocative", "dislocated")
_MODIFIERS = ("det", "amod", "nummod", "compound", "flat", "fixed", "clf", "goeswith")
_BEFORE_A_NOUN = ("nmod:poss", "nmod:desc")


def ud_noun_chunks(doclike: Doc | Span) -> Chunks:
    """The start, end and label of each noun chunk, as a syntax iterator of spaCy gives them."""
    label, covered = doclike.doc.vocab.strings.add("NP"), 0
    spans = [_extent(token) for token in doclike if _heads_a_chunk(token)]
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= covered:
            covered = end
            yield start, end, label


@dataclass
class NounChunks:
    """A vocabulary's syntax iterator, which chooses the rules by the parser that labelled a Doc.

    A Doc that comes from a DocBin or from bytes takes its iterator from the vocabulary, and other
    parsers may share that. It is pickled with each Doc, so it must not refer to a pipeline.

    language_rules: spaCy's iterator for the language, if it has one.
    prefixes: those of the attributes that `attn_parser` writes.
    other_labels: the labels that other parsers in its pipeline can give.
    """

    language_rules: Callable[[Doc | Span], Chunks] | None
    prefixes: set[str] = field(default_factory=set)
    other_labels: set[str] = field(default_factory=set)

    def __call__(self, doclike: Doc | Span) -> Chunks:
        if self.language_rules is None or self._is_ours(doclike.doc):
            return ud_noun_chunks(doclike)
        return self.language_rules(doclike)

    def _is_ours(self, doc: Doc) -> bool:
        """Whether `attn_parser` labelled the Doc. Without user data, only the labels can tell."""
        if any(has_parse(prefix, doc) for prefix in self.prefixes):
            return True
        labels = {token.dep_ for token in doc if token.dep_ and not token.is_space}
        is_ud = all(base_relation(label) in UNIVERSAL_RELATIONS for label in labels)
        return is_ud and not labels <= self.other_labels


def register_noun_chunks(nlp: Language, prefix: str) -> None:
    """Give UD's noun chunks to the parsed Docs that are loaded with this pipeline's vocabulary."""
    vocab: Any = nlp.vocab
    if not isinstance(vocab.get_noun_chunks, NounChunks):
        vocab.get_noun_chunks = NounChunks(vocab.get_noun_chunks)
    vocab.get_noun_chunks.prefixes.add(prefix)
    for name, pipe in nlp.components:
        meta = nlp.get_pipe_meta(name)
        if meta.factory != "attn_parser" and "token.dep" in meta.assigns:
            vocab.get_noun_chunks.other_labels.update(getattr(pipe, "labels", ()))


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
