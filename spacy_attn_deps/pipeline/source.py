"""Where a component's attention comes from: its own transformer, or an earlier pipe."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import logger, minibatch
from thinc.api import get_torch_default_device

from ..about import DEFAULT_MODEL
from ..errors import AttnDepsError, ModelError, check_choice
from ..formats.docs import words_of
from ..models.backends.upstream import Upstream, is_transformer_pipe
from ..models.encoder import Encoder
from ..models.request import Pooled, Request
from ..models.spans import passage_of, sentences_of

_SENTENCES_AT_ONCE = 2000
_FOLDER = "transformer"


class AttentionSource:
    """`model` is a spacy-transformers model. It lends its name and options, and is never run."""

    def __init__(self, nlp: Language, name: str, model: Any, *, mode: str, max_words: int) -> None:
        check_choice("source", mode, ("auto", "own", "upstream"))
        if "has_transformer" not in model.attrs:
            raise AttnDepsError("model must be a spacy-transformers.TransformerModel.v3.")
        self.nlp, self.name, self.mode = nlp, name, mode
        self.max_words = int(max_words)
        self.model_name = str(model.attrs["name"])
        self.tokenizer_options = dict(model._init_tokenizer_config)
        self.model_options = dict(model._init_transformer_config)
        self.device = get_torch_default_device()
        self.own: Encoder | None = None
        self._upstream: Upstream | None = None

    def __getstate__(self) -> dict[str, Any]:
        pipe = self._upstream_pipe()
        if pipe is not None and pipe.model.transformer is not None:
            self.current()  # Upstream mends the pipe's model as it is unpickled
        return self.__dict__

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
            self.own = Encoder.load(
                self.model_name,
                device=self.device,
                tokenizer_options=self.tokenizer_options,
                model_options=self.model_options,
            )
        return self.own

    def move_to(self, device: Any) -> None:
        self.device = device
        if self.own is not None:
            self.own.module.to(device)

    def encoder(self) -> Encoder:
        """The current model, in a form that reads any sentence."""
        current = self.current()
        return current if isinstance(current, Encoder) else current.as_encoder()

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
        if isinstance(current, Upstream):
            yield from current.read(sentences, request)
            return
        for chunk in minibatch(range(len(sentences)), _SENTENCES_AT_ONCE):
            for index, pooled in current.read([passage_of(sentences[i]) for i in chunk], request):
                yield chunk[index], pooled

    def may_set_boundaries(self) -> bool:
        """Boundaries would bind a parser or sentencizer that comes later."""
        names = self.nlp.pipe_names
        later = names[names.index(self.name) + 1 :] if self.name in names else []
        harmless = ("attn_deps", "attn_parser", "doc_cleaner")
        return all(self.nlp.get_pipe_meta(name).factory in harmless for name in later)

    def is_ready(self) -> bool:
        """False while an upstream pipe awaits `initialize`."""
        pipe = self._upstream_pipe()
        return pipe is None or pipe.model.transformer is not None

    def save(self, folder: Path) -> str | None:
        """Write the own transformer, if that is the source, and return its name."""
        current = self.current() if self.is_ready() else None
        if not isinstance(current, Encoder):
            return None
        current.save(folder / _FOLDER)
        return current.name

    def load(self, folder: Path, saved_name: str | None) -> None:
        if saved_name is None:
            return
        if saved_name != self.model_name:
            conflict = f"{self.name!r} was saved with {saved_name}, not {self.model_name}."
            if self.model_name != DEFAULT_MODEL:
                raise ModelError(f"{conflict} Build a new pipeline to change the model.")
            logger.warning("%s It keeps the saved model.", conflict)
        trust = {k: v for k, v in self.model_options.items() if k == "trust_remote_code"}
        self.own = Encoder.load(folder / _FOLDER, device=self.device, model_options=trust)
        self.own.name = self.model_name = saved_name

    def _upstream_pipe(self) -> Any | None:
        found = None
        if self.mode != "own":
            for name, pipe in self.nlp.components:
                if name == self.name:
                    break
                if is_transformer_pipe(pipe) and name not in self.nlp.disabled:
                    found = pipe
        return found
