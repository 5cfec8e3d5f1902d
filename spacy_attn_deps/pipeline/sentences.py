"""Reads the sentences of Docs as plain strings and offsets, and writes their trees back.

Making a `Token` costs more than most of what is then done with it, so each Doc is read only once.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from spacy.attrs import IDX, ORTH, SPACY
from spacy.tokens import Doc, Span

from ..core.trees import ROOT
from ..corpus.boundaries import sentences_of
from ..corpus.docs import keep_boundaries, write_trees

Result = TypeVar("Result")


@dataclass(frozen=True)
class Words:
    """The words of one sentence of a Doc: its tokens that are not whitespace, at least one.

    positions, offsets: each word's `token.i` and `token.idx`.
    text: from the start of the first word to the end of the last.
    """

    span: Span
    forms: list[str]
    positions: list[int]
    offsets: list[int]
    text: str

    def __len__(self) -> int:
        return len(self.forms)

    @staticmethod
    def governors_of(links: np.ndarray) -> list[int]:
        """The links as spaCy has them, where a root is its own governor."""
        return [word if link == ROOT else link for word, link in enumerate(links.tolist())]

    @property
    def spaces(self) -> list[bool]:
        """Whether any whitespace stands between each word and the next."""
        neighbours = zip(self.forms, pairwise(self.offsets), strict=False)
        gaps = [following > offset + len(form) for form, (offset, following) in neighbours]
        return [*gaps, False]


def words_in(doc: Doc, spans: Iterable[Span]) -> Iterator[Words]:
    """The words of each span that has any."""
    hashes, offsets, spaces = doc.to_array([ORTH, IDX, SPACY]).T.tolist()
    strings = doc.vocab.strings
    tokens: list[str] = [strings[int(key)] for key in hashes]
    text = "".join([token + " " * space for token, space in zip(tokens, spaces, strict=True)])
    for span in spans:
        if positions := [i for i in range(span.start, span.end) if not tokens[i].isspace()]:
            forms, starts = [tokens[i] for i in positions], [offsets[i] for i in positions]
            end = starts[-1] + len(forms[-1])
            yield Words(span, forms, positions, starts, text[starts[0] : end])


@dataclass(frozen=True)
class DocResults(Generic[Result]):
    """What a component predicts for one Doc.

    starts: the first token of every sentence, also of one that is only whitespace.
    """

    starts: list[int]
    sentences: list[tuple[Words, Result]]


class DocBatch:
    """The sentences of some Docs in one list, so that the model can batch them by length.

    owners: for each sentence, the position of its Doc.
    """

    def __init__(self, docs: Sequence[Doc]) -> None:
        self.sentences: list[Words] = []
        self.owners: list[int] = []
        self._starts: list[list[int]] = []
        for position, doc in enumerate(docs):
            spans = sentences_of(doc)
            self._starts.append([span.start for span in spans])
            for words in words_in(doc, spans):
                self.sentences.append(words)
                self.owners.append(position)

    def by_doc(self, results: Iterable[tuple[int, Result]]) -> list[DocResults[Result]]:
        """Sort the results of numbered sentences back to their Docs."""
        found: list[DocResults[Result]] = [DocResults(starts, []) for starts in self._starts]
        for number, result in results:
            found[self.owners[number]].sentences.append((self.sentences[number], result))
        return found


class SentenceTree(NamedTuple):
    """A tree to write to a Doc. One without relations gets the label `dep`."""

    words: Words
    governors: np.ndarray
    relations: Sequence[str] = ()


def set_trees(doc: Doc, starts: Sequence[int], trees: Sequence[SentenceTree]) -> None:
    """Write heads, labels and sentence boundaries. starts: each sentence's first token.

    spaCy gives every token a head, so whitespace hangs from the token before, or else after.
    """
    if not len(doc):
        return
    heads = np.arange(len(doc)) - 1
    heads[starts] = starts
    labels = ["dep"] * len(doc)
    for words, governors, relations in trees:
        positions = np.array(words.positions)
        heads[words.span.start : positions[0]] = positions[0]
        heads[positions] = np.where(governors == ROOT, positions, positions[governors])
        for position, relation in zip(words.positions, relations, strict=False):
            labels[position] = relation
    offsets = heads - np.arange(len(doc))
    for root in np.flatnonzero(offsets == 0):
        labels[root] = "ROOT"
    write_trees(doc, offsets, labels)
    # spaCy infers boundaries from the heads, and gives up on trees with many crossing arcs.
    keep_boundaries(doc, starts)
