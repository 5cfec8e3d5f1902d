"""What `read_attention` streams: each sentence's attention between its words, as arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice

from spacy.util import minibatch

from ..corpus.document import Document, language_of
from ..corpus.language_choice import LanguageWatch, model_by_language, tell_languages
from ..corpus.reader import Input
from ..corpus.sentence import Sentence
from ..corpus.splitting import forgetting_words
from ..errors import note
from ..models.encoder import Encoder
from ..models.pieces import describe_unknown
from ..models.request import Request, passages_of
from ..models.resolve import open_encoder
from ..parser.component.blank import word_pipeline
from ..parser.pipelines.choice import PipelineChoice
from ..scoring.runs.matrices import SentenceAttention

_SENTENCES_AT_ONCE = 64


def stream_attention(
    inputs: Iterator[Input], choice: PipelineChoice, limit: int | None, *, hidden: bool
) -> Iterator[SentenceAttention]:
    """Give each sentence's attention, in order.

    The first input is checked now, and its languages choose the model. Any others follow it.
    """
    if (first := next(inputs, None)) is None:
        return iter(())
    note(*first.notes)
    for document in first.documents:
        document.check()
    ref = choice.ref
    if not choice.has_model:
        by_name = [(d.name, partial(language_of, [d])) for d in first.documents]
        ref = replace(ref, source=model_by_language(by_name))
    texts = [document for document in first.documents if document.is_text]
    tell_languages((document.name, document.language) for document in texts)
    sentences = _sentences(first.documents, inputs, needs_language=not choice.has_model)
    encoder = open_encoder(ref)
    request = Request(encoder.grid.all(), hidden_layers=encoder.hidden_layers() if hidden else ())
    return _attention(encoder, islice(sentences, limit), request)


def _sentences(
    first: Sequence[Document], later: Iterable[Input], *, needs_language: bool
) -> Iterator[Sentence]:
    """The sentences of all the inputs.

    The rest of an iterable is read in the language of its start, unless that is plainly wrong.
    needs_language: it has chosen the model, and so matters even where the words are given.
    """
    word_pipeline_for, watch = cache(word_pipeline), None
    for document in first:
        nlp = word_pipeline_for(document.language.code) if document.is_text else None
        yield from filter(None, document.sentences(nlp, forgetting_words))
    for document in chain.from_iterable(found.documents for found in later):
        if document.options.language_check and (document.is_text or needs_language):
            watch = watch or LanguageWatch("The data", [first[0].language.code])
            watch.see(document.excerpts())
        nlp = word_pipeline_for(first[0].language.code) if document.is_text else None
        yield from filter(None, document.sentences(nlp, forgetting_words))


def _attention(
    encoder: Encoder, sentences: Iterable[Sentence], request: Request
) -> Iterator[SentenceAttention]:
    """Run the model on the sentences, and hold only a few sentences' attention at a time."""
    unknown = 0
    for chunk in minibatch(sentences, _SENTENCES_AT_ONCE):
        read = dict(encoder.read(passages_of(chunk), request))
        for index, sentence in enumerate(chunk):
            attention = read.pop(index)["mean"]
            unknown += attention.unknown
            yield SentenceAttention.of(
                sentence.words, attention, encoder.grid, len(request.hidden_layers)
            )
    if unknown:
        note(describe_unknown(unknown, encoder.name))
