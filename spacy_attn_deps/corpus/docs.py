"""Between spaCy Docs and treebank sentences."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from spacy.attrs import DEP, HEAD
from spacy.parts_of_speech import IDS as PARTS_OF_SPEECH
from spacy.tokens import Doc, DocBin, Span, Token
from spacy.vocab import Vocab

from ..core.trees import ROOT, UNANNOTATED, find_cycle
from ..errors import DataError
from .boundaries import sentences_of
from .multiword import Written, group_words
from .sentence import FEATS, LEMMA, UPOS, XPOS, Sentence
from .tags import join_features, split_features
from .text import gunzip, read_bytes

_NOT_FEATURES = ("Reading=", "Inflection=")  # from the Japanese tokenizer, and not valid in UD


def words_of(span: Span | Doc) -> list[Token]:
    return [token for token in span if not token.text.isspace()]


def gold_governors(words: Sequence[Token]) -> np.ndarray:
    """The heads of a sentence's words as positions among them, passing over whitespace."""
    position = {token.i: index for index, token in enumerate(words)}
    governors = np.full(len(words), UNANNOTATED, np.int32)
    for index, token in enumerate(words):
        if not token.has_head():
            continue
        if token.head.i == token.i:
            governors[index] = ROOT
        else:
            above = next((word.i for word in token.ancestors if not word.text.isspace()), None)
            governors[index] = position.get(above, UNANNOTATED) if above is not None else ROOT
    # Words that hung from a whitespace root, or from another sentence's, have no known governor.
    if (governors == ROOT).sum() > 1:
        governors[governors == ROOT] = UNANNOTATED
    return governors


def sentence_from_span(span: Span, origin: str, comments: Sequence[str] = ()) -> Sentence:
    """The span needs at least one word."""
    words = words_of(span)
    groups = list(group_words(words))
    if any(len(token.words) > len(parts) for token, parts in groups):
        return _sentence_of_words([token for token, _ in groups], origin, comments)
    rows, numbered = [], enumerate(gold_governors(words), 1)
    for token, parts in groups:
        misc = "" if token.space_after else "SpaceAfter=No"
        for form, word, (number, governor) in zip(token.words, parts, numbered, strict=False):
            if len(parts) > 1 and word.i == parts[0].i:
                rows.append([f"{number}-{number + len(parts) - 1}", token.form, *"_______", misc])
            features = [item for item in word.morph if not item.startswith(_NOT_FEATURES)]
            morph = join_features(split_features("|".join(features)))
            cells = [number, form, word.lemma_, word.pos_, word.tag_, morph]
            cells.append("" if governor == UNANNOTATED else governor + 1)
            cells += ["root" if governor == ROOT else word.dep_, "", "" if len(parts) > 1 else misc]
            rows.append(cells)
    cleaned = [[" ".join(str(cell).split()) or "_" for cell in row] for row in rows]
    return Sentence.from_rows(cleaned, comments, origin)


def _sentence_of_words(tokens: Sequence[Written], origin: str, comments: Sequence[str]) -> Sentence:
    """Where the Doc has too few tokens for the words, its annotation does not fit them."""
    rows, count = [], 0
    for form, words, space_after in tokens:
        misc = "_" if space_after else "SpaceAfter=No"
        if len(words) > 1:
            rows.append([f"{count + 1}-{count + len(words)}", form, *"_______", misc])
        for word in words:
            rows.append(
                [str(count := count + 1), word, *"_______", "_" if len(words) > 1 else misc]
            )
    return Sentence.from_rows(rows, comments, origin)


def annotated_sentences(doc: Doc, origin: str) -> list[Sentence]:
    spans = sentences_of(doc)
    return [sentence_from_span(span, origin) for span in spans if words_of(span)]


def doc_from_sentence(vocab: Vocab, sentence: Sentence, *, gold: bool = False) -> Doc:
    """A Doc of one sentence, with the gold words and, if asked, the gold tree and tags."""
    starts: list[bool | int | None] = [word == 0 for word in range(len(sentence))]
    doc = Doc(vocab, words=list(sentence.words), spaces=list(sentence.spaces), sent_starts=starts)
    if not gold:
        return doc
    columns = (sentence.column(position) for position in (LEMMA, UPOS, XPOS, FEATS))
    for token, *cells in zip(doc, *columns, strict=True):
        lemma, upos, xpos, features = ("" if cell == "_" else cell for cell in cells)
        token.lemma_, token.tag_ = lemma, xpos
        token.pos_ = upos if upos in PARTS_OF_SPEECH else ""
        if features and all(item.count("=") == 1 for item in features.split("|")):
            token.set_morph(features)
    annotated = sentence.governors != UNANNOTATED
    labels = [
        "" if governor == UNANNOTATED else "ROOT" if governor == ROOT else relation
        for governor, relation in zip(sentence.governors, sentence.relations, strict=True)
    ]
    offsets = np.where(sentence.governors >= 0, sentence.governors - np.arange(len(doc)), 0)
    write_trees(doc, offsets, labels)
    if not annotated.all():  # spaCy takes each unattached word for a new sentence
        keep_boundaries(doc, [0])
    return doc


def write_trees(doc: Doc, offsets: np.ndarray, labels: Sequence[str]) -> None:
    """Set all heads at once: setting them one by one takes quadratic time."""
    hashes = np.array([doc.vocab.strings.add(label) for label in labels], np.uint64)
    columns: Any = np.stack([offsets.astype(np.int64).view(np.uint64), hashes], 1)
    doc.from_array([HEAD, DEP], columns)


def keep_boundaries(doc: Doc, starts: Sequence[int]) -> None:
    """Make exactly these tokens start sentences."""
    marks: Any = np.full(len(doc), -1, np.int64)
    marks[list(starts)] = 1
    doc.from_array(["SENT_START"], marks.view(np.uint64))


def read_docbin(path: Path) -> Iterator[Sentence | DataError]:
    data = gunzip(read_bytes(path), str(path))
    try:
        docs = list(DocBin().from_bytes(data).get_docs(Vocab()))
    except Exception as error:  # zlib, msgpack and spaCy each raise their own
        raise DataError(f"{path}: not a readable DocBin ({error}). Write it again.") from error
    return read_docs(docs, str(path))


def read_docs(docs: Iterable[Doc | Span], name: str) -> Iterator[Sentence | DataError]:
    for number, part in enumerate(docs, 1):
        doc, origin = part.as_doc() if isinstance(part, Span) else part, f"{name}, Doc {number}"
        if cycle := find_cycle([ROOT if token.head == token else token.head.i for token in doc]):
            yield DataError(f"{origin}: the heads of tokens {cycle} form a cycle. Correct one.")
        else:
            yield from annotated_sentences(doc, origin)
