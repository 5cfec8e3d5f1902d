"""The sentences of a Doc."""

import numpy as np
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span

from ..formats.docs import words_of
from .request import Passage


def rule_sentences(doc: Doc) -> list[Span]:
    """Split at sentence-final punctuation, without changing the Doc."""
    starts = np.flatnonzero(Sentencizer().predict([doc])[0]).tolist()
    return [doc[start:end] for start, end in zip(starts, [*starts[1:], len(doc)], strict=False)]


def sentences_of(doc: Doc) -> list[Span]:
    """The Doc's own sentences where it has boundaries, else rule-based ones."""
    return list(doc.sents) if doc.has_annotation("SENT_START") else rule_sentences(doc)


def sentence_spans(docs: list[Doc]) -> list[list[Span]]:
    """A span getter for spacy-transformers."""
    return [sentences_of(doc) for doc in docs]


def passage_of(sentence: Span) -> Passage:
    spans = np.array([(word.idx, word.idx + len(word)) for word in words_of(sentence)])
    return Passage(sentence.text, spans - sentence.start_char)
