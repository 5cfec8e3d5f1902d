"""Where a component's attention comes from: its own transformer, or an earlier pipe."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch
from thinc.api import get_torch_default_device

from ..corpus.boundaries import sentences_of
from ..corpus.docs import words_of
from ..errors import AttnDepsError, ModelError, check_choice, note
from ..models.encoder import Encoder
from ..models.pieces import describe_unknown
from ..models.request import Passage, Pooled, Request
from ..models.upstream import Upstream, is_transformer_pipe, move_pipe, take_turns
from ..parser.naming import public_name
from .consent import TRUST
from .host import calling_pipeline, neighbours
from .own_model import OwnModel
from .sharing import save_shareably

_SENTENCES_AT_ONCE = 2000


class AttentionSource:
    """Gives a component the attention of its sentences.

    model: a spacy-transformers model. It lends its name and options, and is never run.
    unknown_words: how many words the model has read as its unknown token so far.
    """

    def __init__(
        self,
        nlp: Language,
        name: str,
        model: Any,
        *,
        mode: str,
        max_words: int,
        revision: str | None = None,
        tokenizer: str | None = None,
        trust_remote_code: bool = False,
        weights_hash: str | None = None,
    ) -> None:
        check_choice("source", mode, ("auto", "own", "upstream"))
        if "has_transformer" not in model.attrs:
            raise AttnDepsError("model must be a spacy-transformers.TransformerModel.v3.")
        self.nlp, self.name, self.mode = nlp, name, mode
        self.component: object = None
        self.max_words = int(max_words)
        given = {"revision": revision, TRUST: trust_remote_code}
        self.own_model = OwnModel(
            name,
            str(model.attrs["name"]),
            tokenizer=tokenizer,
            options={**model._init_transformer_config, **{k: v for k, v in given.items() if v}},
            tokenizer_options=model._init_tokenizer_config,
            weights_hash=weights_hash,
        )
        self.device = get_torch_default_device()
        self.own: Encoder | None = None
        self.unknown_words, self.notes_unknown = 0, True
        self._upstream: Upstream | None = None
        self._upstream_pipe()
        save_shareably(nlp)

    def __getstate__(self) -> dict[str, Any]:
        pipe = self._upstream_pipe()
        if pipe is not None and pipe.model.transformer is not None:
            self.current()  # Upstream mends the pipe's model as it is unpickled
        return self.__dict__

    @property
    def model_name(self) -> str:
        return self.own_model.name

    @property
    def host(self) -> Language:
        """The pipeline that is calling, or else the one that the component last joined."""
        return calling_pipeline(self.component) or self.nlp

    def join(self, name: str) -> None:
        self.name, self.nlp = name, self.host
        self.own_model.component = name
        self._upstream_pipe()
        save_shareably(self.nlp)

    def current(self) -> Encoder | Upstream:
        """Decided at each use, since pipes can be added and disabled."""
        pipe = self._upstream_pipe()
        if pipe is not None:
            if self._upstream is None or self._upstream.pipe is not pipe:
                self._upstream = Upstream(pipe)
            return self._upstream
        if self.mode == "upstream":
            raise ModelError(
                f'{self.name!r} has source = "upstream", but no spacy-transformers pipe runs '
                'before it. Add a "transformer" pipe, or set source = "own".'
            )
        if self.own is None:
            self.own = self.own_model.load(self.device)
        return self.own

    def use(self, encoder: Encoder) -> None:
        self.own, self.device = encoder, encoder.module.device

    def move_to(self, device: Any) -> None:
        """A live model stays where its owner put it."""
        self.device = device
        if self.own is not None and not self.own.origin["live"]:
            self.own.module.to(device)
        for pipe in filter(is_transformer_pipe, neighbours(self.host, self.component)[0]):
            move_pipe(pipe, device)

    def encoder(self) -> Encoder:
        """The current model, in a form that reads any sentence."""
        current = self.current()
        return current if isinstance(current, Encoder) else current.encoder

    def sentences(self, docs: Sequence[Doc]) -> list[tuple[int, Span]]:
        """Each sentence that has a word, with its Doc's position. This loads no model."""
        found = []
        for position, doc in enumerate(docs):
            for sentence in sentences_of(doc):
                words = len(words_of(sentence))
                self.check_length(words, f"The sentence at token {sentence.start}")
                if words:
                    found.append((position, sentence))
        return found

    def check_length(self, words: int, where: str) -> None:
        if words > self.max_words:
            raise AttnDepsError(
                f"{where} has {words} words, and the limit is {self.max_words}. Set sentence "
                f"boundaries before {self.name!r}, or raise its max_words setting."
            )

    def read(self, sentences: Sequence[Span], request: Request) -> Iterator[tuple[int, Pooled]]:
        current = self.current()
        read = (
            current.read(sentences, request)
            if isinstance(current, Upstream)
            else _read_own(current, sentences, request)
        )
        for index, pooled in read:
            self.unknown_words += pooled[request.poolings[0]].unknown
            yield index, pooled
        if self.unknown_words and self.notes_unknown:
            self.notes_unknown = False
            note(f"{describe_unknown(self.unknown_words, current.name)} This is said only once.")

    def may_set_boundaries(self) -> bool:
        """Boundaries would bind a parser or sentencizer that comes later."""
        later = neighbours(self.host, self.component)[1]
        return set(later) <= {"attn_deps", "attn_parser", "doc_cleaner"}

    def is_ready(self) -> bool:
        """False while an upstream pipe awaits `initialize`."""
        pipe = self._upstream_pipe()
        return pipe is None or pipe.model.transformer is not None

    def save(self, folder: Path, *, weights: bool) -> dict[str, Any]:
        """Write the own transformer, if that is the source, or else only note its hash."""
        current = self.current() if self.is_ready() else None
        if not isinstance(current, Encoder):
            return {"transformer": None}
        return self.own_model.save(current, folder, weights=weights)

    def load(self, folder: Path, state: dict[str, Any], *, weights: bool) -> None:
        saved = self.own_model.restore(folder, state, self.device, weights=weights)
        expected = state.get("weights_hash")
        if saved or (self.own and expected and self.own.hashes.weights != expected):
            self.own = saved

    def present_name(self, saved_name: str, state: dict[str, Any]) -> str:
        """What the model that a state speaks of is called here, since its folder may have moved."""
        if state["transformer"] or state.get("weights_hash"):
            return self.own.name if self.own else self.model_name
        pipe = self._upstream_pipe()
        name = saved_name if pipe is None else str(pipe.model.attrs["name"])
        return name if public_name(name) == saved_name else saved_name

    def reads_own_model(self) -> bool:
        return self._upstream_pipe() is None

    def _upstream_pipe(self) -> Any | None:
        earlier = [] if self.mode == "own" else neighbours(self.host, self.component)[0]
        pipe = next(filter(is_transformer_pipe, reversed(earlier)), None)
        if pipe is not None:
            take_turns(pipe)
        return pipe


def _read_own(
    encoder: Encoder, sentences: Sequence[Span], request: Request
) -> Iterator[tuple[int, Pooled]]:
    for chunk in minibatch(range(len(sentences)), _SENTENCES_AT_ONCE):
        passages = [Passage.from_tokens(words_of(sentences[index])) for index in chunk]
        for position, pooled in encoder.read(passages, request):
            yield chunk[position], pooled
