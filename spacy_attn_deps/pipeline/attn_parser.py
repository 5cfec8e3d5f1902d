"""The `attn_parser` component: a labelled parser on a frozen transformer."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.pipeline.dep_parser import parser_score
from spacy.tokens import Doc, Span
from spacy.training import Example, validate_examples
from spacy.util import minibatch
from thinc.api import Optimizer, PyTorchWrapper

from ..about import DEFAULT_MODEL
from ..errors import ModelError, check_choice, note
from ..formats.docs import words_of
from ..formats.drafts import is_clear_draft, is_draft
from ..formats.sentence import Sentence
from ..parser.examples import load_batch, make_examples
from ..parser.features import FEATURE_SETS, FeatureSpec, extract
from ..parser.inference import Parse, parse_stream
from ..parser.network import Scorer
from ..parser.store import FeatureStore
from ..parser.training import batch_loss, new_scorer, standardising_sample
from ..parser.weights import (
    SHIPPED_WEIGHTS,
    WEIGHTS_FILE,
    check_transformer,
    read_scorer,
    scorer_to_bytes,
)
from .component import AttentionComponent
from .corpus import gold_sentences, vetted
from .extensions import contexts_of, register_extensions, store_arcs
from .scores import score_as_ud
from .source import AttentionSource
from .trees import set_trees

_SENTENCES_AT_ONCE = 4  # of a batch, sorted by length, so that little of it is padding


class AttnParser(AttentionComponent, TrainablePipe):
    """`model` wraps the scorer for Thinc's optimizers. The transformer is in `source`."""

    def __init__(
        self, source: AttentionSource, *, features: str = "all", prefix: str = "attn"
    ) -> None:
        check_choice("features", features, FEATURE_SETS)
        register_extensions(prefix)
        self.source, source.component, self.vocab = source, self, source.nlp.vocab
        self.features, self.prefix = features, prefix
        self.model, self.scorer = PyTorchWrapper(torch.nn.Identity()), parser_score
        self.cfg: dict[str, Any] = {}
        self._network: Scorer | None = None
        self._is_shipped = False
        self._store: FeatureStore | None = None

    @property
    def network(self) -> Scorer:
        """The trained scorer, or else the shipped one."""
        if self._network is None:
            if self.features != "all":
                raise ModelError(
                    f'The shipped weights need features = "all", not {self.features!r}. '
                    "Train others with `attn-deps fit --features attention`."
                )
            self.use_network(read_scorer(SHIPPED_WEIGHTS))
            self._is_shipped = True
        assert self._network is not None
        return self._network

    def use_network(self, network: Scorer) -> None:
        self._network, self.model, self._is_shipped = network, PyTorchWrapper(network), False
        self.features = "all" if network.spec.hidden_layers else "attention"
        for label in self.labels:
            self.vocab.strings.add(label)

    @property
    def labels(self) -> tuple[str, ...]:
        shipped_fit = (self.features, self.source.model_name) == ("all", DEFAULT_MODEL)
        untrained = self._network is None and not shipped_fit
        return () if untrained else tuple(sorted({"ROOT", *self.network.labels}))

    @property
    def label_data(self) -> None:
        """Labels always come from the examples, so `spacy init labels` has nothing to keep."""

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]] | None = None,
        *,
        nlp: Language | None = None,
    ) -> None:
        """Start from scratch if the examples have trees, and else keep the weights."""
        sentences = gold_sentences(get_examples()) if get_examples else []
        if sentences:
            sentences = vetted(sentences, learning=True)
            spec = FeatureSpec.of(self.source.encoder(), self.features)
            store = self._cached(spec, standardising_sample(sentences))
            self.use_network(new_scorer(store, sentences))
        self._checked_network()

    def predict(self, docs: Iterable[Doc]) -> list[list[tuple[Span, Parse]]]:
        docs = list(docs)
        sentences = self.source.sentences(docs)
        predictions: list[list[tuple[Span, Parse]]] = [[] for _ in docs]
        if sentences:
            network = self._checked_network()
            if self._is_shipped:
                note_if_not_english(docs[0].lang_)
            request = network.spec.request(self.source.current().grid, blocks=True)
            read = self.source.read([span for _, span in sentences], request)
            items = ((index, extract(pooled["mean"], network.spec)) for index, pooled in read)
            for index, parse in parse_stream(network, items):
                position, span = sentences[index]
                predictions[position].append((span, parse))
        return predictions

    def set_annotations(
        self, docs: Iterable[Doc], predictions: list[list[tuple[Span, Parse]]]
    ) -> None:
        register_extensions(self.prefix)  # an unpickled component has not done so
        for doc, parses in zip(docs, predictions, strict=True):
            set_trees(doc, [(span, parse.governors, parse.relations) for span, parse in parses])
            for span, parse in parses:
                words = words_of(doc[span.start : span.end])
                governors, confidence = [word.head for word in words], parse.confidence.tolist()
                store_arcs(self.prefix, "parse", words, governors, confidence, contexts_of(words))

    def score(self, examples: Iterable[Example], **options: Any) -> dict[str, Any]:
        """spaCy's own scores, which leave out punctuation, and UD's as `ud_uas` and `ud_las`."""
        examples = list(examples)
        return {**super().score(examples, **options), **score_as_ud(examples)}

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
        network = self._checked_network().train()
        if network.labels != ["dep"]:  # `initialize` has counted these
            is_unfit = is_clear_draft if "dep" in network.labels else is_draft
            sentences = [sentence for sentence in sentences if not is_unfit(sentence)]
        store = self._cached(network.spec, sentences)
        parts = make_examples(store, sentences, network.labels)
        for some in minibatch(parts, _SENTENCES_AT_ONCE):
            batch = load_batch(store, some, network.device)
            loss = batch_loss(network, batch) * len(some) / len(parts)
            loss.backward()
            losses[self.name] += loss.item()
        if sgd is not None:
            self.finish_update(sgd)
        return losses

    def _checked_network(self) -> Scorer:
        current = self.source.current()
        check_transformer(self.network.spec, current.name, current.hashes)
        return self.network.to(self.source.device)

    def _cached(self, spec: FeatureSpec, sentences: Sequence[Sentence]) -> FeatureStore:
        if self._store is None or self._store.spec != spec:
            self._store = FeatureStore(spec)
        for sentence in sentences:
            self.source.check_length(len(sentence), sentence.origin)
        if self._store.missing(sentences):
            self._store.add(self.source.encoder(), sentences)
        return self._store

    def _save_state(self, folder: Path, exclude: Sequence[str]) -> dict[str, Any]:
        if "model" not in exclude:
            (folder / WEIGHTS_FILE).write_bytes(scorer_to_bytes(self.network))
        return {}

    def _load_state(self, folder: Path, state: dict[str, Any], exclude: Sequence[str]) -> None:
        if "model" not in exclude:
            self.use_network(read_scorer(folder / WEIGHTS_FILE))


def note_if_not_english(lang: str) -> None:
    if lang not in ("en", "xx", ""):
        note(
            f"The shipped parser learned only English, and the language is {lang!r}, so expect "
            "poor trees. Learn a parser for it with `attn-deps fit`."
        )
