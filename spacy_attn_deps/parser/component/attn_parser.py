"""The `attn_parser` component: a labelled parser on a frozen transformer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.pipeline.dep_parser import parser_score
from spacy.tokens import Doc
from spacy.training import Example, validate_examples
from spacy.util import minibatch
from thinc.api import Optimizer, PyTorchWrapper

from ...about import ANY_LANGUAGE, FEATURE_SETS, PRECISIONS
from ...core.trees import ROOT
from ...corpus.drafts import is_clearly_unlabelled, is_unlabelled
from ...corpus.identifier import Guess
from ...corpus.language_choice import Excerpt, TextSample
from ...corpus.languages import language_name
from ...corpus.multiword import Written, respelled
from ...corpus.sentence import Sentence
from ...errors import ModelError, check_choice, note
from ...models.request import Request
from ...models.upstream import Upstream
from ...output.credit import Credit, give_credit
from ...pipeline.component import AttentionComponent
from ...pipeline.extensions import AttributeWriter, register_extensions
from ...pipeline.sentences import DocResults, SentenceTree, Words, set_trees, words_in
from ...pipeline.settings import ParserSettings
from ...pipeline.source import AttentionSource
from ...pipeline.training_data import gold_sentences, validated
from ..arcs.examples import load_batch, make_examples
from ..arcs.network import Scorer
from ..arcs.training import new_scorer, summed_loss
from ..inference import Parse, Parser, ParserInput, parse_stream
from ..neural.features import FeatureSpec, check_input, check_transformer, extract
from ..neural.optimising import TYPICAL_WORDS, with_gradients
from ..neural.store import FeatureStore, standardising_sample
from ..rules import rules_kept_by
from ..shipped import CREDIT, SHIPPED, read_shipped, shipped_for
from ..tagging.tagger import score_tags
from ..weights import WEIGHTS_FILE, parser_to_bytes, read_parser
from .annotation import constraints_of, free_columns, mend_boundaries, set_tags
from .chunks import register_noun_chunks, ud_noun_chunks
from .scores import score_as_ud, score_columns

_CHARACTERS_CHECKED = 1000
_SENTENCES_AT_ONCE = 4  # of a batch, sorted by length, so that little of it is padding


class AttnParser(AttentionComponent[Parse], TrainablePipe):
    """Gives each sentence a labelled tree and tags, by small networks on a frozen transformer.

    `model` wraps the scorer for Thinc's optimizers. The transformer is in `source`.
    """

    def __init__(self, source: AttentionSource, settings: ParserSettings) -> None:
        check_choice("features", settings.features, FEATURE_SETS)
        check_choice("precision", settings.precision, PRECISIONS)
        register_extensions(settings.prefix)
        self._attach(source)
        self.vocab, self.prefix = source.host.nlp.vocab, settings.prefix
        self.features, self.precision = settings.features, settings.precision
        self.keep_annotation = settings.keep_annotation
        self.save_transformer = settings.save_transformer
        self.model, self.scorer = PyTorchWrapper(torch.nn.Identity()), parser_score
        self.cfg: dict[str, object] = {}
        self._parser: Parser | None = None
        self.characters_to_check = _CHARACTERS_CHECKED  # the verbs check their whole input instead
        self._store: FeatureStore | None = None

    def _join(self, nlp: Language) -> None:
        super()._join(nlp)
        register_noun_chunks(nlp, self.prefix)

    @property
    def weights(self) -> Parser:
        """The trained weights, or else those that are shipped for the transformer and language."""
        if self._parser is None:
            if self.features != "all":
                raise ModelError(
                    f'The shipped weights need features = "all", not {self.features!r}. '
                    "Train others with `attn-deps fit --features attention`."
                )
            name = self.source.own.name
            shipped = read_shipped(
                SHIPPED.get(name) or shipped_for(name, self.source.current().hashes)
            )
            is_foreign = not shipped.languages and self._lang not in (shipped.lang, ANY_LANGUAGE)
            for_language = shipped.for_unlearned if is_foreign else shipped.for_language
            self.use_parser(for_language(self._lang))
        assert self._parser is not None
        return self._parser

    @property
    def parser(self) -> Parser:
        """The weights for the language of the pipeline that is calling."""
        return self.weights.for_language(self._lang)

    @property
    def credit(self) -> Credit | None:
        """Whose trees it derives from. Reading the shipped weights is left to whatever saves it."""
        return self._parser.credit if self._parser else CREDIT if self.features == "all" else None

    @property
    def _lang(self) -> str:
        return self.source.host.nlp.lang or ANY_LANGUAGE

    @property
    def network(self) -> Scorer:
        return self.parser.scorer

    def use_parser(self, parser: Parser) -> None:
        self._parser, self.model = parser, PyTorchWrapper(parser.scorer)
        self.features = "all" if parser.scorer.spec.hidden_layers else "attention"
        if parser.credit:
            give_credit(self.source.host.nlp, parser.credit)
        for label in self.labels:
            self.vocab.strings.add(label)

    @property
    def labels(self) -> tuple[str, ...]:
        shipped_fit = self.features == "all" and self.source.own.name in SHIPPED
        untrained = self._parser is None and not shipped_fit
        return () if untrained else tuple(sorted({"ROOT", *self.network.labels}))

    @property
    def label_data(self) -> None:
        """None, since labels always come from the examples and `spacy init labels` keeps none."""

    @with_gradients()
    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]] | None = None,
        *,
        nlp: Language | None = None,
    ) -> None:
        """Start from scratch if the examples have trees, and else keep the weights."""
        sentences = gold_sentences(get_examples()) if get_examples else []
        if sentences:
            sentences = validated(sentences, learning=True)
            spec = FeatureSpec.of(self.source.encoder(), self.features)
            store = self._cached(spec, standardising_sample(sentences))
            parser = Parser(new_scorer(store, sentences), rules_kept_by(sentences))
            self.use_parser(parser.having_learned(sentences))
        self._checked_parser()

    def predict(self, docs: Iterable[Doc]) -> list[DocResults[Parse]]:
        docs = list(docs)
        for doc in docs if self.keep_annotation else ():
            mend_boundaries(doc)
        batch = self.source.split(docs)
        if not batch.sentences:
            return batch.by_doc([])
        parser = self._checked_parser()
        if self.characters_to_check > 0:
            self._note_other_language([words.text for words in batch.sentences])
        if not free_columns(self.source.host.nlp, parser.columns):
            parser = replace(parser, tagger=None)
        constraints = constraints_of(docs, batch, keep_heads=self.keep_annotation)
        sentences = batch.sentences
        if not isinstance(self.source.current(), Upstream):  # which has read the Doc's own text
            sentences = list(map(_respelled, sentences))
        spec = parser.scorer.spec
        passage = partial(spec.passage, lang=self._lang)
        items = (
            ParserInput(
                index, sentences[index].forms, *extract(pooled["mean"], spec), constraints[index]
            )
            for index, pooled in self.source.read(sentences, self._request(), passage)
        )
        return batch.by_doc(parse_stream(parser, items))

    @property
    def languages(self) -> list[str]:
        """The language that it has learned, and the one that its words seem to be in.

        A parser may have been given the wrong code.
        """
        lang, tagger = self.parser.lang or ANY_LANGUAGE, self.parser.tagger
        if lang == ANY_LANGUAGE or not (tagger and tagger.inventory.lexicon):
            return [lang]
        return [lang, Guess(tagger.inventory.some_words).best]

    def _note_other_language(self, texts: Sequence[str]) -> None:
        """Look at the first text that a caller gives, who may not have set the language."""
        sample = TextSample("The text", lambda: (Excerpt("the text", text) for text in texts))
        self.characters_to_check -= sum(map(len, texts))
        if foreign := sample.foreign_to(self.languages):
            self.characters_to_check = 0
            note(
                f"The text seems to be {language_name(foreign.code)}, and this parser is for "
                f"{language_name(self.languages[0])}. spacy_attn_deps.load({foreign.code!r}) "
                "gives the shipped parser for that language."
            )

    def score_tags(self, sentences: Sequence[Sequence[Written]]) -> dict[int, np.ndarray]:
        """For the tokenizer: the (tokens, universal tags) scores of each sentence that has any."""
        parser = self._checked_parser()
        numbers = [n for n, tokens in enumerate(sentences) if len(tokens) <= self.source.max_words]
        if parser.tagger is None or "upos" not in parser.columns:
            return {}
        forms = [[token.form for token in sentences[number]] for number in numbers]
        passages = [
            parser.scorer.spec.passage(
                words, [t.space_after for t in sentences[number]], self._lang
            )
            for words, number in zip(forms, numbers, strict=True)
        ]
        return {
            numbers[index]: score_tags(
                parser.tagger, forms[index], *extract(pooled["mean"], parser.scorer.spec)
            )
            for index, pooled in self.source.encoder().read(passages, self._request())
        }

    def _request(self) -> Request:
        grid = self.source.current().grid
        return self.network.spec.request(grid, blocks=True, precision=self.precision)

    def set_annotations(self, docs: Iterable[Doc], predictions: list[DocResults[Parse]]) -> None:
        register_extensions(self.prefix)  # an unpickled component has not done so
        columns = free_columns(self.source.host.nlp, self.parser.columns if self._parser else ())
        for doc, found in zip(docs, predictions, strict=True):
            doc.noun_chunks_iterator = ud_noun_chunks  # type: ignore[attr-defined]
            trees = [SentenceTree(words, p.governors, p.relations) for words, p in found.sentences]
            set_trees(doc, found.starts, trees)
            for words, parse in found.sentences:
                arcs = zip(parse.governors.tolist(), parse.relations, strict=True)
                labels = ["ROOT" if governor == ROOT else relation for governor, relation in arcs]
                writer = AttributeWriter(self.prefix, doc, words)
                writer.store_arcs("parse", parse.governors, parse.confidence)
                writer.store_labels(labels, parse.label_confidence)
                set_tags(doc, words, parse.tags, columns)

    def score(self, examples: Iterable[Example], **options: object) -> dict[str, object]:
        """spaCy's own scores, which leave out punctuation, and UD's as `ud_uas` and `ud_las`."""
        examples = list(examples)
        tags = score_columns(examples, free_columns(self.source.host.nlp, self.parser.columns))
        return {**super().score(examples, **options), **score_as_ud(examples), **tags}

    @with_gradients()
    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from the references' words. `drop` is unused: the scorer has its own dropout."""
        examples, losses = list(examples), {} if losses is None else losses
        validate_examples(examples, "AttnParser.update")
        losses.setdefault(self.name, 0.0)
        sentences = sorted(gold_sentences(examples), key=len)
        if not sentences:
            return losses
        if self.weights.languages:  # only this language is trained, and so only it is kept
            self.use_parser(self.parser)
        network = self._checked_parser().scorer.train()
        if network.labels != ["dep"]:  # `initialize` has counted these
            is_unfit = is_clearly_unlabelled if "dep" in network.labels else is_unlabelled
            sentences = [sentence for sentence in sentences if not is_unfit(sentence)]
        store = self._cached(network.spec, sentences)
        parts = make_examples(store, sentences, network.labels)
        self._parser = self.parser.having_learned(sentences)
        for some in minibatch(parts, _SENTENCES_AT_ONCE):
            batch = load_batch(store, some, network.device)
            loss = summed_loss(network, batch) / (len(parts) * TYPICAL_WORDS)
            loss.backward()
            losses[self.name] += loss.item()
        if sgd is not None:
            self.finish_update(sgd)
        return losses

    @with_gradients()
    def finish_update(self, sgd: Optimizer) -> None:
        super().finish_update(sgd)

    def _checked_parser(self) -> Parser:
        current, spec = self.source.current(), self.network.spec
        check_transformer(spec, current.name, current.hashes)
        if spec.start_token != "":  # or else the model is not causal, and the parser is recent
            check_input(spec, self.source.encoder())
        return self.parser.to(self.source.own.device)

    def _cached(self, spec: FeatureSpec, sentences: Sequence[Sentence]) -> FeatureStore:
        if self._store is None or self._store.spec != spec:
            self._store = FeatureStore(spec)
        for sentence in sentences:
            self.source.check_length(len(sentence), sentence.origin)
        if self._store.missing(sentences):
            self._store.add(self.source.encoder(), sentences, self._lang)
        return self._store

    def _write(self, folder: Path, exclude: Sequence[str]) -> None:
        super()._write(folder, exclude if self.save_transformer else [*exclude, "transformer"])

    def _save_state(self, folder: Path, exclude: Sequence[str]) -> dict[str, object]:
        if "model" not in exclude:
            weights = parser_to_bytes(self.weights, half=not self.save_transformer)
            (folder / WEIGHTS_FILE).write_bytes(weights)
        return {}

    def _load_state(self, folder: Path, state: dict[str, Any], exclude: Sequence[str]) -> None:
        if "model" not in exclude:
            self.use_parser(read_parser(folder / WEIGHTS_FILE))


def _respelled(words: Words) -> Words:
    """The words with each multiword token spelled as in a treebank, as the parser learned it."""
    span = respelled(words.span) if words.span.doc.user_data else words.span
    return words if span is words.span else next(words_in(span.doc, [span]))
