"""The `attn_deps` component: MAX and MST heads from one head, some, or an ensemble."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.training import Example

from ..about import PRECISIONS
from ..core.decoding import WordAttention
from ..core.ensemble import EnsembleArcs, Member
from ..core.heads import Head, parse_heads
from ..core.pooling import POOLINGS, Pooling
from ..core.trees import ATTENDERS, ROOT, Attender, orient
from ..corpus.docs import keep_boundaries
from ..errors import AttnDepsError, check_choice
from ..models.naming import public_name
from ..models.request import Request
from .component import AttentionComponent
from .default_heads import HeadChoice, choose_on, default_choice, default_ensemble, ensemble_on
from .extensions import AttributeWriter, register_extensions
from .own_model import SavedModel
from .scores import score_attention
from .sentences import DocResults, SentenceTree, set_trees
from .settings import DepsSettings
from .source import AttentionSource
from .training_data import gold_sentences, validated

_ACCEPT_BOUNDARIES = {"attn_deps", "attn_parser", "doc_cleaner"}
_EXAMPLES = "examples"


@dataclass(frozen=True)
class SentenceArcs:
    """One sentence's MAX and MST arcs, with their weights.

    links, weights: (words,) for each method. matrix: [dependent, governor], if it is kept.
    """

    links: dict[str, np.ndarray]
    weights: dict[str, np.ndarray]
    matrix: np.ndarray | None


class AttnDeps(AttentionComponent[SentenceArcs], Pipe):
    """Gives each word the governors that attention points to, with no training."""

    def __init__(self, source: AttentionSource, settings: DepsSettings) -> None:
        heads, attender, ensemble = settings.heads, settings.attender, settings.ensemble
        check_choice("attender", attender, (None, *ATTENDERS))
        check_choice("pooling", settings.pooling, POOLINGS)
        check_choice("precision", settings.precision, PRECISIONS)
        if heads is not None:
            parse_heads(heads)
        if ensemble and (heads is not None or attender is not None or settings.pooling != "mean"):
            raise AttnDepsError(
                "An ensemble has its own heads and attenders, and mean pooling. Leave out the "
                "settings heads, attender and pooling, or set ensemble = false."
            )
        self._uses_ensemble = bool(ensemble)
        self._given_members = (
            list(map(Member.from_json, ensemble)) if isinstance(ensemble, list) else []
        )
        self._members: dict[str, list[Member]] = {}  # by model, since the source can change
        register_extensions(settings.prefix)
        self._attach(source)
        self.pooling, self.precision = cast(Pooling, settings.pooling), settings.precision
        self.set_heads, self.keep_attention = settings.set_heads, settings.keep_attention
        self.prefix = settings.prefix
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
                sentences = validated(sentences, learning=False)
                if self._uses_ensemble:
                    self._members = {
                        self.source.current().name: ensemble_on(self.source, sentences)
                    }
                else:
                    self._choice = choose_on(self.source, self.pooling, sentences, _EXAMPLES)
        self._request()

    def predict(self, docs: Iterable[Doc]) -> list[DocResults[SentenceArcs]]:
        batch = self.source.split(list(docs))
        if not batch.sentences:
            return batch.by_doc([])
        request = self._request()
        if self._uses_ensemble:
            decode = partial(self._decode_ensemble, heads=request.heads, members=self.ensemble)
        else:
            decode = partial(self._decode, attender=self.attender)
        read = self.source.read(batch.sentences, request)
        return batch.by_doc((index, decode(pooled[self.pooling])) for index, pooled in read)

    def set_annotations(
        self, docs: Iterable[Doc], predictions: list[DocResults[SentenceArcs]]
    ) -> None:
        register_extensions(self.prefix)  # an unpickled component has not done so
        # A later parser or sentencizer would have to keep any boundaries that are set here.
        may_set_boundaries = self.source.host.later_factories() <= _ACCEPT_BOUNDARIES
        for doc, found in zip(docs, predictions, strict=True):
            for words, arcs in found.sentences:
                writer = AttributeWriter(self.prefix, doc, words)
                writer.store_matrix(arcs.matrix)
                for method, links in arcs.links.items():
                    writer.store_arcs(method, links, arcs.weights[method])
            if self.set_heads:
                trees = [SentenceTree(words, arcs.links["mst"]) for words, arcs in found.sentences]
                set_trees(doc, found.starts, trees)
            elif may_set_boundaries and not doc.has_annotation("SENT_START", require_complete=True):
                keep_boundaries(doc, found.starts)

    def score(self, examples: Iterable[Example], **_options: object) -> dict[str, Any]:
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

    def _decode(self, attention: WordAttention, attender: Attender) -> SentenceArcs:
        attends = attention.units.word_matrix(attention.weights[0])
        arcs = attention.units.word_matrix(attention.arc_weights[0])
        scores = {"max": attends, "mst": orient(arcs, attender)}
        links = {"max": attention.max_links()[0], "mst": attention.trees(attender)[0]}
        return self._arcs(links, scores)

    def _decode_ensemble(
        self, attention: WordAttention, heads: Sequence[Head], members: list[Member]
    ) -> SentenceArcs:
        """Decode the ensemble. An arc's weight is the chance that it gives that governor."""
        arcs = EnsembleArcs.of(attention, heads, members)
        links = {"max": arcs.max_links(), "mst": arcs.tree()}
        return self._arcs(links, dict.fromkeys(links, arcs.chances()))

    def _arcs(self, links: dict[str, np.ndarray], scores: dict[str, np.ndarray]) -> SentenceArcs:
        words = np.arange(len(links["mst"]))
        weights = {
            method: np.where(link == ROOT, 0, scores[method][words, link])
            for method, link in links.items()
        }
        matrix = np.ascontiguousarray(scores["mst"]) if self.keep_attention else None
        return SentenceArcs(links, weights, matrix)

    def _save_state(self, folder: Path, exclude: Sequence[str]) -> dict[str, object]:
        if self.source.is_ready():
            self._request()
        members = {
            public_name(model): [member.to_json() for member in found]
            for model, found in self._members.items()
        }
        choice = self._choice and replace(self._choice, model=public_name(self._choice.model))
        return {"choice": asdict(choice) if choice else None, "ensemble": members}

    def _load_state(self, folder: Path, state: dict[str, Any], exclude: Sequence[str]) -> None:
        here = partial(self._present_name, saved=SavedModel.from_json(state))
        choice = HeadChoice.from_json(state["choice"]) if state["choice"] else None
        self._choice = choice and replace(choice, model=here(choice.model))
        saved = state.get("ensemble", {})  # version 1 has none
        self._members = {
            here(model): list(map(Member.from_json, found)) for model, found in saved.items()
        }
        if self._choice and state["version"] == 1 and self.source.own.loaded:
            self._choice = self._choice.renumbered(self.source.own.loaded.grid)

    def _present_name(self, name: str, saved: SavedModel) -> str:
        """The present name of the model that a saved state names, whose folder may have moved."""
        own, pipe = self.source.own, self.source.upstream_pipe()
        if saved.transformer or saved.weights_hash:
            return own.loaded.name if own.loaded else own.name
        present = name if pipe is None else str(pipe.model.attrs["name"])
        return present if public_name(present) == name else name
