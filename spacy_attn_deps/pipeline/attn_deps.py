"""The `attn_deps` component: MAX and MST heads from one head, some, or an ensemble."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..about import PRECISIONS
from ..core.argmax import decode_max
from ..core.decoding import WordAttention
from ..core.ensemble import Member, combine, decode_scores, features_of
from ..core.heads import parse_heads
from ..core.pooling import POOLINGS, Pooling
from ..core.trees import ATTENDERS, ROOT, Attender, orient
from ..corpus.boundaries import sentences_of
from ..corpus.docs import keep_boundaries, words_of
from ..errors import AttnDepsError, check_choice
from ..models.request import Request
from ..parser.naming import public_name
from .annotation import set_trees
from .component import AttentionComponent
from .default_heads import HeadChoice, choose_on, default_choice, default_ensemble, ensemble_on
from .extensions import contexts_of, register_extensions, store_arcs, store_matrix
from .scores import score_attention
from .source import AttentionSource
from .training_data import gold_sentences, vetted

_EXAMPLES = "examples"


@dataclass(frozen=True)
class SentenceArcs:
    """links and weights: (words,) for each method. matrix: [dependent, governor], if kept."""

    sentence: Span
    links: dict[str, np.ndarray]
    weights: dict[str, np.ndarray]
    matrix: np.ndarray | None


class AttnDeps(AttentionComponent, Pipe):
    def __init__(
        self,
        source: AttentionSource,
        *,
        heads: list[str] | None = None,
        attender: str | None = None,
        pooling: str = "mean",
        set_heads: bool = False,
        keep_attention: bool = False,
        prefix: str = "attn",
        precision: str = "float32",
        ensemble: bool | list[dict[str, Any]] = False,
    ) -> None:
        check_choice("attender", attender, (None, *ATTENDERS))
        check_choice("pooling", pooling, POOLINGS)
        check_choice("precision", precision, PRECISIONS)
        if heads is not None:
            parse_heads(heads)
        if ensemble and (heads is not None or attender is not None or pooling != "mean"):
            raise AttnDepsError(
                "An ensemble has its own heads and attenders, and mean pooling. Leave out the "
                "settings heads, attender and pooling, or set ensemble = false."
            )
        self._uses_ensemble = bool(ensemble)
        self._given_members = (
            list(map(Member.from_json, ensemble)) if isinstance(ensemble, list) else []
        )
        self._members: dict[str, list[Member]] = {}  # by model, since the source can change
        register_extensions(prefix)
        self.source, source.component = source, self
        self.pooling, self.precision = cast(Pooling, pooling), precision
        self.set_heads, self.keep_attention, self.prefix = set_heads, keep_attention, prefix
        self._given_heads, self._given_attender = heads, cast(Attender | None, attender)
        self._choice: HeadChoice | None = None

    @property
    def heads(self) -> list[str]:
        """The heads in use. Asking may load the model."""
        return self._resolve()[0]

    @property
    def attender(self) -> Attender:
        return self._resolve()[1]

    @property
    def ensemble(self) -> list[Member]:
        """The members in use, each a head, an attender and a weight. Asking may load the model."""
        if self._given_members or not self._uses_ensemble:
            return self._given_members
        if (model := self.source.current().name) not in self._members:
            self._members = {model: default_ensemble(self.source)}
        return self._members[model]

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]] | None = None,
        *,
        nlp: Language | None = None,
    ) -> None:
        """Choose the head or the ensemble on the examples, if they have trees and none is set."""
        if self._given_heads is None and not self._given_members and get_examples is not None:
            sentences = gold_sentences(get_examples())
            if any((sentence.governors >= 0).any() for sentence in sentences):
                sentences = vetted(sentences, learning=False)
                if self._uses_ensemble:
                    self._members = {
                        self.source.current().name: ensemble_on(self.source, sentences)
                    }
                else:
                    self._choice = choose_on(self.source, self.pooling, sentences, _EXAMPLES)
        self._request()

    def predict(self, docs: Iterable[Doc]) -> list[list[SentenceArcs]]:
        docs = list(docs)
        sentences = self.source.sentences(docs)
        predictions: list[list[SentenceArcs]] = [[] for _ in docs]
        if sentences:
            decode = partial(self._decode, attender=self.attender)
            if self._uses_ensemble:
                decode = partial(self._decode_together, members=self.ensemble)
            for index, pooled in self.source.read([span for _, span in sentences], self._request()):
                position, span = sentences[index]
                predictions[position].append(decode(span, pooled[self.pooling]))
        return predictions

    def set_annotations(self, docs: Iterable[Doc], predictions: list[list[SentenceArcs]]) -> None:
        register_extensions(self.prefix)  # an unpickled component has not done so
        may_set_boundaries = self.source.may_set_boundaries()
        for doc, sentences in zip(docs, predictions, strict=True):
            for arcs in sentences:
                words = words_of(doc[arcs.sentence.start : arcs.sentence.end])
                contexts = contexts_of(words)
                store_matrix(self.prefix, words, arcs.matrix)
                for method, links in arcs.links.items():
                    pairs = zip(words, links.tolist(), strict=True)
                    governors = [word if link == ROOT else words[link] for word, link in pairs]
                    weights = arcs.weights[method].tolist()
                    store_arcs(self.prefix, method, words, governors, weights, contexts)
            if self.set_heads:
                set_trees(doc, [(arcs.sentence, arcs.links["mst"], None) for arcs in sentences])
            elif may_set_boundaries and not doc.has_annotation("SENT_START", require_complete=True):
                keep_boundaries(doc, [sentence.start for sentence in sentences_of(doc)])

    def score(self, examples: Iterable[Example], **_options: Any) -> dict[str, Any]:
        return score_attention(examples, self.prefix)

    def _resolve(self) -> tuple[list[str], Attender]:
        if self._uses_ensemble:
            return [str(member.head) for member in self.ensemble], "dependent"
        if self._given_heads is not None:
            return list(self._given_heads), self._given_attender or "dependent"
        choice = self._choice
        # A head that was chosen on the user's trees outlasts a change of pooling.
        is_stale = choice and choice.pooling != self.pooling and choice.chosen_on != _EXAMPLES
        if choice is None or is_stale or choice.model != self.source.current().name:
            choice = self._choice = default_choice(self.source, self.pooling)
        return choice.pick(self._given_attender)

    def _request(self) -> Request:
        heads = self.source.current().grid.expand(self.heads)
        return Request(
            heads, (self.pooling,), average=not self._uses_ensemble, precision=self.precision
        )

    def _decode(self, sentence: Span, attention: WordAttention, attender: Attender) -> SentenceArcs:
        attends = attention.units.word_matrix(attention.weights[0])
        arcs = attention.units.word_matrix(attention.arc_weights[0])
        scores = {"max": attends, "mst": orient(arcs, attender)}
        links = {"max": attention.max_links()[0], "mst": attention.trees(attender)[0]}
        return self._arcs(sentence, links, scores)

    def _decode_together(
        self, sentence: Span, attention: WordAttention, members: list[Member]
    ) -> SentenceArcs:
        """An arc's weight is the chance that the ensemble gives that governor."""
        read, units = sorted({member.head for member in members}), attention.units
        scores = combine(features_of(attention)[[read.index(m.head) for m in members]], members)
        chances = np.exp(scores - scores.max(1, keepdims=True))
        chances = units.word_matrix(chances / chances.sum(1, keepdims=True))
        links = {
            "max": units.word_links(decode_max(scores)),
            "mst": units.word_links(decode_scores(scores)),
        }
        return self._arcs(sentence, links, dict.fromkeys(links, chances))

    def _arcs(
        self, sentence: Span, links: dict[str, np.ndarray], scores: dict[str, np.ndarray]
    ) -> SentenceArcs:
        words = np.arange(len(links["mst"]))
        weights = {
            method: np.where(link == ROOT, 0, scores[method][words, link])
            for method, link in links.items()
        }
        matrix = np.ascontiguousarray(scores["mst"]) if self.keep_attention else None
        return SentenceArcs(sentence, links, weights, matrix)

    def _save_state(self, folder: Path, exclude: Sequence[str]) -> dict[str, Any]:
        if self.source.is_ready():
            self._request()
        members = {
            public_name(model): [member.to_json() for member in found]
            for model, found in self._members.items()
        }
        choice = self._choice and replace(self._choice, model=public_name(self._choice.model))
        return {"choice": asdict(choice) if choice else None, "ensemble": members}

    def _load_state(self, folder: Path, state: dict[str, Any], exclude: Sequence[str]) -> None:
        here = partial(self.source.present_name, state=state)
        choice = HeadChoice(**state["choice"]) if state["choice"] else None
        self._choice = choice and replace(choice, model=here(choice.model))
        saved = state.get("ensemble", {})  # version 1 has none
        self._members = {
            here(model): list(map(Member.from_json, found)) for model, found in saved.items()
        }
        if self._choice and state["version"] == 1 and self.source.own:
            self._choice = self._choice.renumbered(self.source.own.grid)
