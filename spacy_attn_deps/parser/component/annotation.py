"""Reads the annotation that `attn_parser` must keep from a Doc, and writes its tags there."""

from collections.abc import Sequence

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Token

from ...core.trees import UNANNOTATED
from ...corpus.boundaries import rule_sentences
from ...corpus.constraints import Constraints
from ...corpus.docs import keep_boundaries
from ...corpus.tags import Tags
from ...pipeline.sentences import DocBatch, Words

# In `user_data`, for a Doc of one sentence from a file: spaCy cannot hold half a tree.
CONSTRAINTS = "attn_given"
ATTRIBUTES = {"upos": "token.pos", "feats": "token.morph", "lemma": "token.lemma"}


def free_columns(nlp: Language, columns: Sequence[str]) -> list[str]:
    """Those of the parser's columns that no other enabled pipe assigns."""
    metas = (nlp.get_pipe_meta(name) for name in nlp.pipe_names)
    taken = {name for meta in metas if meta.factory != "attn_parser" for name in meta.assigns}
    return [column for column in columns if ATTRIBUTES[column] not in taken]


def constraints_of(docs: Sequence[Doc], batch: DocBatch, *, keep_heads: bool) -> list[Constraints]:
    """The annotation that each sentence of the batch already has, for the parser to keep."""
    offsets = [head_offsets(doc) if keep_heads else None for doc in docs]
    is_tagged = [any(map(doc.has_annotation, ("POS", "MORPH", "LEMMA"))) for doc in docs]
    constraints = []
    for owner, words in zip(batch.owners, batch.sentences, strict=True):
        if isinstance(given := docs[owner].user_data.get(CONSTRAINTS), Constraints):
            constraints.append(given)
        elif keep_heads or is_tagged[owner]:
            constraints.append(
                _constraints_on([docs[owner][i] for i in words.positions], offsets[owner])
            )
        else:
            constraints.append(Constraints.empty(len(words)))
    return constraints


def _constraints_on(words: Sequence[Token], offsets: np.ndarray | None) -> Constraints:
    """The words' tags and, with the `offsets` of the Doc's heads, their arcs."""
    tags = [
        Tags(t.pos_ or None, str(t.morph) if t.has_morph() else None, t.lemma_ or None)
        for t in words
    ]
    if offsets is None:
        return Constraints(
            np.full(len(words), UNANNOTATED), [None] * len(words), tags, is_binding=False
        )
    position = {token.i: index for index, token in enumerate(words)}
    heads = (
        position.get(t.i + offsets[t.i], UNANNOTATED) if offsets[t.i] else UNANNOTATED
        for t in words
    )
    origins = [f"Token {token.i} ({token.text[:40]!r})" for token in words]
    return Constraints.checked(
        np.array(list(heads)), [t.dep_ or None for t in words], tags, origins
    )


def head_offsets(doc: Doc) -> np.ndarray:
    """How far each token's head is from it. `token.head` would hide one that has no label."""
    return np.asarray(doc.to_array("HEAD")).view(np.int64)


def mend_boundaries(doc: Doc) -> None:
    """Set the sentence boundaries of a Doc whose trees are half made.

    spaCy starts a sentence at each root's leftmost descendant, which is then wrong. So the rules
    decide instead, with a boundary between any two roots and none under an arc.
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


def set_tags(doc: Doc, words: Words, found: Sequence[Tags], columns: Sequence[str]) -> None:
    """Write these columns. `found` repeats whatever a word already has."""
    for position, tags in zip(words.positions, found, strict=False):
        word = doc[position]
        if "upos" in columns:
            word.pos_ = str(tags.upos)
        if "feats" in columns:
            word.set_morph(str(tags.feats))  # type: ignore[attr-defined]
        if "lemma" in columns:
            word.lemma_ = str(tags.lemma)
