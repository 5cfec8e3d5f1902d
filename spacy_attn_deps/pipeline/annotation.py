"""What a Doc already holds, and writing trees and tags around that."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span, Token

from ..core.trees import ROOT, UNANNOTATED
from ..corpus.boundaries import rule_sentences, sentences_of
from ..corpus.docs import keep_boundaries, words_of, write_trees
from ..corpus.given import Given
from ..corpus.tags import Tags

# In `user_data`, for a Doc of one sentence from a file: spaCy cannot hold half a tree.
GIVEN = "attn_given"
ATTRIBUTES = {"upos": "token.pos", "feats": "token.morph", "lemma": "token.lemma"}


def free_columns(nlp: Language, columns: Sequence[str]) -> list[str]:
    """Those that no other enabled pipe assigns."""
    metas = (nlp.get_pipe_meta(name) for name in nlp.pipe_names)
    taken = {name for meta in metas if meta.factory != "attn_parser" for name in meta.assigns}
    return [column for column in columns if ATTRIBUTES[column] not in taken]


def given_on(words: Sequence[Token], offsets: np.ndarray | None) -> Given:
    """offsets: of the Doc's heads, if they are to be kept."""
    doc = words[0].doc
    if isinstance(given := doc.user_data.get(GIVEN), Given):
        return given
    tags = [
        Tags(t.pos_ or None, str(t.morph) if t.has_morph() else None, t.lemma_ or None)
        for t in words
    ]
    if offsets is None:
        return Given(np.full(len(words), UNANNOTATED), [None] * len(words), tags, is_binding=False)
    position = {token.i: index for index, token in enumerate(words)}
    heads = (
        position.get(t.i + offsets[t.i], UNANNOTATED) if offsets[t.i] else UNANNOTATED
        for t in words
    )
    origins = [f"Token {token.i} ({token.text[:40]!r})" for token in words]
    return Given.checked(np.array(list(heads)), [t.dep_ or None for t in words], tags, origins)


def head_offsets(doc: Doc) -> np.ndarray:
    """`token.head` hides a head that has no label."""
    array: Any = doc.to_array("HEAD")
    return array.view(np.int64)


def mend_boundaries(doc: Doc) -> None:
    """spaCy starts a sentence at each root's leftmost descendant, though the tree be half made.

    So the rules decide instead, with a boundary between any two roots and none under an arc.
    """
    offsets, words = head_offsets(doc), [token for token in doc if not token.text.isspace()]
    labelled = [bool(word.dep_) for word in words]
    if all(labelled) or not (any(labelled) or offsets.any()):
        return
    roots = [word for word in words if word.dep_.casefold() == "root"]
    inferred = {word.left_edge.i for word in words if word.dep_ and not offsets[word.i]}
    starts = {token.i for token in doc if token.is_sent_start} - inferred
    starts |= {sentence.start for sentence in rule_sentences(doc)}
    for earlier, later in zip(roots, roots[1:], strict=False):
        if starts.isdisjoint(range(earlier.i + 1, later.i + 1)):
            starts.add(later.left_edge.i)
    for word in np.flatnonzero(offsets):
        first, last = sorted((word, word + offsets[word]))
        starts.difference_update(range(first + 1, last + 1))
    keep_boundaries(doc, sorted(starts))


def set_tags(words: Sequence[Token], found: Sequence[Tags], columns: Sequence[str]) -> None:
    """`found` repeats whatever a word already has."""
    for word, tags in zip(words, found, strict=False):
        if "upos" in columns:
            word.pos_ = str(tags.upos)
        if "feats" in columns:
            word.set_morph(str(tags.feats))  # type: ignore[attr-defined]
        if "lemma" in columns:
            word.lemma_ = str(tags.lemma)


def set_trees(doc: Doc, trees: Sequence[tuple[Span, np.ndarray, Sequence[str] | None]]) -> None:
    """Each tree is a sentence with its words' governors and, if known, their relations.

    spaCy gives every token a head, so whitespace hangs from the token before, or else after.
    """
    if not len(doc):
        return
    starts = [sentence.start for sentence in sentences_of(doc)]
    heads = np.arange(len(doc)) - 1
    heads[starts] = starts
    labels = ["dep"] * len(doc)
    for sentence, governors, relations in trees:
        words = np.array([word.i for word in words_of(sentence)])
        heads[sentence.start : words[0]] = words[0]
        heads[words] = np.where(governors == ROOT, words, words[governors])
        for word, relation in zip(words, relations or (), strict=False):
            labels[word] = relation
    offsets = heads - np.arange(len(doc))
    for root in np.flatnonzero(offsets == 0):
        labels[root] = "ROOT"
    write_trees(doc, offsets, labels)
    # spaCy infers boundaries from the heads, and gives up on trees with many crossing arcs.
    keep_boundaries(doc, starts)
