"""Parses documents of any length a batch at a time, with the pipeline of their language."""

import hashlib
import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, zip_longest
from statistics import fmean

from spacy.language import Language

from ...corpus.conllu import parse_conllu
from ...corpus.document import Document, characters_in
from ...corpus.drafts import has_same_parse
from ...corpus.language_choice import Excerpt, LanguageChoice, LanguageWatch
from ...corpus.ordering import reorder
from ...corpus.sentence import Sentence
from ...corpus.splitting import forgetting_words
from ...errors import AttnDepsError, note
from ...models.naming import public_name
from ...output.provenance import ParsingModel
from ...pipeline.attn_deps import AttnDeps
from ...progress import Advance
from ..component.attn_parser import AttnParser
from ..pipelines.building import in_precision, last_component
from ..pipelines.by_language import Pipelines
from ..pipelines.prediction import Prediction, counting_unknown, predictions
from ..rules import find_violations
from ..weights import parser_to_bytes
from .job import ParseJob

_VIOLATIONS_LISTED = 5


class DocumentParser:
    """Parses the documents of one language.

    unknown_words: how many words the model has read as its unknown token.
    """

    def __init__(self, job: ParseJob, pipelines: Pipelines, language: LanguageChoice) -> None:
        self.job, self._pipelines, self.language = job, pipelines, language
        self.nlp = pipelines.for_language(language.code)
        self._word_pipeline = pipelines.word_pipeline_for(language.code)
        self.component, self.unknown_words = last_component(self.nlp), 0
        needs_parser = job.least_certain_first or job.keep_annotation
        if needs_parser and not isinstance(self.component, AttnParser):
            what = "gives confidence" if job.least_certain_first else "keeps annotation"
            raise AttnDepsError(f"Only attn_parser {what}. Use --parser, or `attn-deps fit`.")

    @property
    def model_name(self) -> str:
        return self.component.source.current().name

    def describe_model(self) -> ParsingModel:
        """All that decides the trees, beside the document and the command's options."""
        encoder, saved = self.component.source.encoder(), self.job.choice.saved_name
        with in_precision(self.nlp, self.job.precision):
            precision = encoder.precision_for(self.component.precision)[0]
        digest = hashlib.sha256(json.dumps(encoder.identity).encode())
        for part in [self._word_pipeline.tokenizer, *(pipe for _, pipe in self.nlp.pipeline)]:
            digest.update(_state_of(part))
        name = f"the pipeline {public_name(saved)}" if saved else public_name(self.model_name)
        return ParsingModel(name, digest.hexdigest()[:32], precision)

    def check(self, document: Document) -> None:
        """Refuse, before any tree is written, what only the pipeline can find fault with."""
        has_words = self.job.reader.pretokenized or not document.is_text
        self._pipelines.check([document], self.language, has_words=has_words)
        if document.summary.may_be_too_long:
            deque(self.batches(document), maxlen=0)

    def batches(self, document: Document) -> Iterator[list[Sentence]]:
        """A document's sentences in batches, counted from its start so that results repeat."""
        watch = None
        if document.is_pipe and self.job.reader.language_check:
            watch = LanguageWatch(document.name, self._pipelines.expected_languages(self.language))
        with in_precision(self.nlp, self.job.precision):  # a learned tokenizer asks the tagger
            sentences = document.sentences(self._word_pipeline, self._zone, self.language.code)
            if self.job.keep_annotation:
                sentences = self._noting_violations(sentences)
            for batch in _batched(sentences, self.nlp.batch_size):
                if watch:
                    watch.see(Excerpt(sentence.origin, sentence.text) for sentence in batch)
                yield batch

    def trees(self, batch: Sequence[Sentence]) -> list[Prediction]:
        with (
            in_precision(self.nlp, self.job.precision),
            self._zone(self.nlp),
            counting_unknown(self.nlp) as unknown,
        ):
            found = list(predictions(self.nlp, batch, keep=self.job.keep_annotation))
        self.unknown_words += unknown()
        return found

    def drafts(self, batch: Sequence[Sentence]) -> str:
        """The CoNLL-U of one batch."""
        trees = zip(self.trees(batch), batch, strict=True)
        return "".join(tree.to_draft(s, keep=self.job.keep_annotation) for tree, s in trees)

    def _zone(self, nlp: Language) -> AbstractContextManager[object]:
        """A zone in which spaCy forgets new words, unless the pipeline is the caller's.

        Forgetting words spoils each Doc that is made meanwhile, which may be the caller's.
        """
        is_callers = isinstance(self.job.choice.pipeline, Language)
        return nullcontext() if is_callers else forgetting_words(nlp)

    def _noting_violations(self, sentences: Iterable[Sentence | None]) -> Iterator[Sentence | None]:
        assert isinstance(self.component, AttnParser)
        count, places, rules = 0, list[str](), self.component.parser.rules
        for sentence in sentences:
            yield sentence
            if sentence is None:
                continue
            for violation in find_violations(sentence.governors, sentence.relations, rules):
                if (count := count + 1) <= _VIOLATIONS_LISTED:
                    places.append(f"{sentence.word_origins()[violation.words[-1]]} ({violation})")
        if count:
            note(
                f"Given arcs that break a rule of UD, and are kept: {count}. "
                f"See {', '.join(places)}."
            )


Work = Iterable[tuple[DocumentParser, Document]]


def write_drafts(job: ParseJob, work: Work, write: Callable[[str], None], advance: Advance) -> None:
    """Give `write` the CoNLL-U of each batch, and `advance` its number of characters."""
    sentences, trees = list[Sentence](), list[Prediction]()
    for parser, batch in _batches_of(work):
        if job.least_certain_first:
            sentences += batch
            trees += parser.trees(batch)
        else:
            write(parser.drafts(batch))
        advance(sum(map(characters_in, batch)))
    if job.least_certain_first:
        order = sorted(range(len(trees)), key=lambda index: fmean(trees[index].confidence))
        placed = zip(order, reorder(sentences, order), strict=True)
        write("".join(trees[index].to_draft(s, keep=job.keep_annotation) for index, s in placed))


def reproduces(job: ParseJob, work: Work, stored: Iterable[Sentence]) -> bool:
    """Whether stored drafts are what this work gives, for a file that has no provenance.

    The first batch is parsed, and of the others only the words are compared.
    """
    texts: list[str] = []
    batches = _batches_of(() if job.least_certain_first else work)
    if job.least_certain_first:
        write_drafts(job, work, texts.append, lambda characters: None)
    elif first := next(batches, None):
        texts.append(first[0].drafts(first[1]))
    parsed = list(parse_conllu("".join(texts).split("\n"), "the parser's output"))
    expected = chain(parsed, chain.from_iterable(batch for _, batch in batches))
    return all(
        isinstance(new, Sentence) and old and has_same_parse(old, new, trees=number < len(parsed))
        for number, (old, new) in enumerate(zip_longest(stored, expected))
    )


def _batches_of(work: Work) -> Iterator[tuple[DocumentParser, list[Sentence]]]:
    return ((parser, batch) for parser, document in work for batch in parser.batches(document))


def _batched(sentences: Iterable[Sentence | None], size: int) -> Iterator[list[Sentence]]:
    """A batch ends early at a pause in a pipe."""
    batch: list[Sentence] = []
    for sentence in sentences:
        if sentence:
            batch.append(sentence)
        if batch and (sentence is None or len(batch) == size):
            yield batch
            batch = []
    if batch:
        yield batch


def _state_of(part: object) -> bytes:
    """What a tokenizer or a pipe has learned or been told, without our components' transformer."""
    if isinstance(part, AttnParser):
        return parser_to_bytes(part.weights) + bytes([part.keep_annotation])
    if isinstance(part, AttnDeps):
        return repr([part.heads, part.attender, part.pooling, part.ensemble]).encode()
    to_bytes = getattr(part, "to_bytes", None)
    return bytes(to_bytes(exclude=["vocab"])) if to_bytes else type(part).__name__.encode()
