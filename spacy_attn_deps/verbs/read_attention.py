"""`read_attention`: a model's attention between words, as arrays."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import Unpack

from spacy.tokens import Doc, Span
from spacy.util import minibatch

from ..about import DEFAULT_MODEL
from ..corpus.boundaries import sentences_of
from ..corpus.docs import words_of
from ..corpus.reader import Data, Reader, Text, tell_notes
from ..corpus.tokenising import blank_pipeline
from ..corpus.treebank import Treebank, too_long
from ..errors import DataError, note
from ..models.encoder import Encoder
from ..models.pieces import describe_unknown
from ..models.reference import Model, ModelRef
from ..models.request import Passage, Request
from ..models.resolve import open_encoder
from ..scoring.runs.matrices import SentenceAttention
from .options import Limit, ModelAndText
from .signature import take, verb

_SENTENCES_AT_ONCE = 64


@verb
def read_attention(
    data: Data,
    *,
    model: Model = DEFAULT_MODEL,
    lang: str = "en",
    lines: bool = False,
    limit: Limit = None,
    **options: Unpack[ModelAndText],
) -> Iterator[SentenceAttention]:
    """Stream each sentence's word-level attention, in order. Wrap it in `list` to keep it all.

    Pieces are pooled as under the `heldout` protocol.

    Args:
        data: Text, a Doc, any iterable of texts or Docs, a `Treebank`, or the name or path of a
            treebank or a text file.
        model: A hub name, a folder, a PEFT adapter's folder or a live model.
        lang: The language of the tokenizer that cuts text into words.
        lines: Each line of text is one sentence.
        limit: Read only the first so many sentences.
    """
    sentences = _passages_in(data, take(Reader, options), lang=lang, by_line=lines, limit=limit)
    return _stream(open_encoder(take(ModelRef, options, source=model)), sentences)


def _passages_in(
    data: Data, reader: Reader, *, lang: str, by_line: bool, limit: int | None
) -> Iterator[tuple[Sequence[str], Passage]]:
    """One input is read and checked now, and the items of an iterable as they are needed."""
    blank = cache(partial(blank_pipeline, lang))

    def of_content(content: Treebank | Text) -> Iterator[tuple[Sequence[str], Passage]]:
        treebank = content if isinstance(content, Treebank) else reader.sentences(content, blank())
        tell_notes(treebank)
        return ((s.words, Passage.from_words(s.words, s.spaces)) for s in treebank.sentences)

    def of_item(item: object) -> Iterator[tuple[Sequence[str], Passage]]:
        if isinstance(item, str):
            return of_content(reader.text(item, by_line=by_line)) if item.strip() else iter(())
        if not isinstance(item, Doc | Span):
            raise DataError(f"The data holds a {type(item).__name__}. Give texts or Docs.")
        sentences = list(
            filter(None, map(words_of, sentences_of(item) if isinstance(item, Doc) else [item]))
        )
        if (longest := max(map(len, sentences), default=0)) > reader.max_words:
            raise too_long("A Doc", str(longest), reader.max_words)
        return (([word.text for word in words], Passage.from_tokens(words)) for words in sentences)

    if isinstance(data, str | os.PathLike | Treebank):
        return islice(of_content(reader.words(data, by_line=by_line)), limit)
    items = data if isinstance(data, Iterable) and not isinstance(data, Doc | Span) else [data]
    return islice(chain.from_iterable(map(of_item, items)), limit)


def _stream(
    encoder: Encoder, sentences: Iterable[tuple[Sequence[str], Passage]]
) -> Iterator[SentenceAttention]:
    """In the order given. Only a few sentences' attention is held at a time."""
    request, unknown = Request(encoder.grid.all()), 0
    for chunk in minibatch(sentences, _SENTENCES_AT_ONCE):
        read = dict(encoder.read([passage for _, passage in chunk], request))
        for index, (words, _) in enumerate(chunk):
            attention = read.pop(index)["mean"]
            unknown += attention.unknown
            yield SentenceAttention.of(words, attention, encoder.grid)
    if unknown:
        note(describe_unknown(unknown, encoder.name))
