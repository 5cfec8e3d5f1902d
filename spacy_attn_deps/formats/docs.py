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
from .sentence import FEATS, LEMMA, UPOS, XPOS, Sentence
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
    words, rows = words_of(span), []
    for number, (token, governor) in enumerate(zip(words, gold_governors(words), strict=True), 1):
        following = span.doc[token.i + 1 : token.i + 2]
        spaced = token.whitespace_ or not following or following.text.isspace()
        features = [item for item in token.morph if not item.startswith(_NOT_FEATURES)]
        morph = token.vocab.morphology.normalize_features("|".join(features))
        cells = [number, token.text, token.lemma_, token.pos_, token.tag_, morph]
        cells.append("" if governor == UNANNOTATED else governor + 1)
        cells += ["root" if governor == ROOT else token.dep_, "", "" if spaced else "SpaceAfter=No"]
        rows.append([" ".join(str(cell).split()) or "_" for cell in cells])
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
