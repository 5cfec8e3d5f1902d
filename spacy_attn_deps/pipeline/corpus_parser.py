"""Parses documents of any length a batch at a time, with one pipeline."""

import hashlib
import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import chain
from statistics import fmean

from spacy.language import Language

from ..about import __version__
from ..corpus.document import Document, characters_in
from ..corpus.ordering import reorder
from ..corpus.sentence import Sentence
from ..errors import AttnDepsError, note
from ..parser.rules import find_violations
from ..parser.weights import parser_to_bytes
from ..progress import Advance
from .attn_deps import AttnDeps
from .attn_parser import AttnParser
from .building import choose_pipeline, in_precision, last_component
from .languages import check_language, cutter_for
from .parsing import Parsing
from .prediction import Prediction, predictions

_WORDS_KEPT = 20_000  # spaCy is quicker on words that it has kept, and the first are the commonest
_BREACHES_LISTED = 5
_SENTENCES_TELLING = 30


class CorpusParser:
    def __init__(self, job: Parsing) -> None:
        self.job, self._keeps = job, job.reading.trees
        limit = job.reading.reader.max_words
        self.nlp = choose_pipeline(job.pipeline, job.component, job.ref, limit, job.lang)
        self._cutter = cutter_for(self.nlp, job.lang)
        self.component = last_component(self.nlp)
        if not isinstance(self.component, AttnParser) and (job.least_certain_first or self._keeps):
            what = "gives confidence" if job.least_certain_first else "keeps annotation"
            raise AttnDepsError(f"Only attn_parser {what}. Use --parser, or `attn-deps fit`.")

    @cached_property
    def identity(self) -> str:
        """A hash of all that decides the output, beside the document."""
        encoder, job = self.component.source.encoder(), self.job
        with in_precision(self.nlp, job.precision):
            precision = encoder.precision_for(self.component.precision)[0]
        model = [__version__, encoder.identity, encoder.device.type, precision, self.nlp.batch_size]
        options = [repr(job.reading), job.lang, self.nlp.lang, job.least_certain_first]
        digest = hashlib.sha256(json.dumps([model, options]).encode())
        for part in [self._cutter.tokenizer, *(pipe for _, pipe in self.nlp.pipeline)]:
            digest.update(_state_of(part))
        return digest.hexdigest()

    def check(self, document: Document) -> None:
        """Refuse, before any tree is written, what only the pipeline can find fault with."""
        has_words = self.job.reading.cutting.pretokenized or not document.survey.is_text
        check_language(self.nlp, document.sample(), self.job.lang, has_words=has_words)
        if document.survey.may_be_too_long:
            with in_precision(self.nlp, self.job.precision):
                deque(document.sentences(self._cutter, self._zone), maxlen=0)

    def parse(
        self,
        documents: Sequence[Document],
        write: Callable[[str], None],
        advance: Advance,
        *,
        done: int = 0,
    ) -> None:
        """Give `write` the CoNLL-U of each batch, and `advance` its number of characters.

        done: how many calls of `write` an earlier run has made. These are not made again.
        """
        with in_precision(self.nlp, self.job.precision):
            batches: Iterator[list[Sentence]] = chain.from_iterable(map(self._batches, documents))
            if any(document.is_pipe for document in documents):
                batches = self._watching_language(batches)
            if self.job.least_certain_first:
                if not done:
                    write(self._least_certain_first(batches, advance))
                return
            for number, batch in enumerate(batches):
                if number >= done:
                    trees = zip(self._trees(batch), batch, strict=True)
                    write("".join(tree.to_draft(s, keep=self._keeps) for tree, s in trees))
                advance(sum(map(characters_in, batch)))

    def _watching_language(self, batches: Iterable[list[Sentence]]) -> Iterator[list[Sentence]]:
        """The first lines of a pipe may have been too few to tell."""
        seen: list[str] = []
        for batch in batches:
            if len(seen) < _SENTENCES_TELLING:
                seen += (" ".join(sentence.words) for sentence in batch[:_SENTENCES_TELLING])
                check_language(self.nlp, seen, self.job.lang, has_words=True)
            yield batch

    def _batches(self, document: Document) -> Iterator[list[Sentence]]:
        """They are counted from the document's start, since a batch moves the last digits."""
        sentences = document.sentences(self._cutter, self._zone)
        batch: list[Sentence] = []
        for sentence in self._noting_breaches(sentences) if self._keeps else sentences:
            if sentence:
                batch.append(sentence)
            if batch and (sentence is None or len(batch) == self.nlp.batch_size):
                yield batch
                batch = []
        if batch:
            yield batch

    def _trees(self, batch: Sequence[Sentence]) -> list[Prediction]:
        with self._zone(self.nlp):
            return list(predictions(self.nlp, batch, keep=self._keeps))

    def _least_certain_first(self, batches: Iterable[list[Sentence]], advance: Advance) -> str:
        sentences: list[Sentence] = []
        trees: list[Prediction] = []
        for batch in batches:
            sentences += batch
            trees += self._trees(batch)
            advance(sum(map(characters_in, batch)))
        order = sorted(range(len(trees)), key=lambda index: fmean(trees[index].confidence))
        placed = zip(order, reorder(sentences, order), strict=True)
        return "".join(trees[index].to_draft(s, keep=self._keeps) for index, s in placed)

    def _zone(self, nlp: Language) -> AbstractContextManager[object]:
        """spaCy keeps every word that it has seen, unless it is told to forget them.

        That spoils each Doc that is made meanwhile, so it is not done to the caller's pipeline.
        """
        is_callers = isinstance(self.job.pipeline, Language)
        return nullcontext() if is_callers or len(nlp.vocab) < _WORDS_KEPT else nlp.memory_zone()

    def _noting_breaches(self, sentences: Iterable[Sentence | None]) -> Iterator[Sentence | None]:
        assert isinstance(self.component, AttnParser)
        count, places, rules = 0, list[str](), self.component.parser.rules
        for sentence in sentences:
            yield sentence
            if sentence is None:
                continue
            for breach in find_violations(sentence.governors, sentence.relations, rules):
                if (count := count + 1) <= _BREACHES_LISTED:
                    places.append(f"{sentence.word_origins()[breach.words[-1]]} ({breach})")
        if count:
            note(
                f"Given arcs that break a rule of UD, and are kept: {count}. "
                f"See {', '.join(places)}."
            )


def _state_of(part: object) -> bytes:
    """What a tokenizer or a pipe has learned or been told, without our components' transformer."""
    if isinstance(part, AttnParser):
        return parser_to_bytes(part.weights) + bytes([part.keep_annotation])
    if isinstance(part, AttnDeps):
        return repr([part.heads, part.attender, part.pooling, part.ensemble]).encode()
    to_bytes = getattr(part, "to_bytes", None)
    return bytes(to_bytes(exclude=["vocab"])) if to_bytes else type(part).__name__.encode()
