"""Gives a component its attention, from its own transformer or from an earlier pipe."""

from collections.abc import Callable, Iterator, Sequence
from typing import cast

import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch
from spacy_transformers import Transformer, TransformerModel

from ..errors import AttnDepsError, ModelError, check_choice, note
from ..models.concurrency import use_one_thread_after_fork
from ..models.encoder import Encoder
from ..models.patches import patch_transformer_pipe
from ..models.pieces import describe_unknown
from ..models.request import Passage, Pooled, Request
from ..models.upstream import Upstream, move_pipe
from .host import Host
from .own_model import OwnModel
from .sentences import DocBatch, Words
from .settings import SourceSettings

_SENTENCES_AT_ONCE = 2000

Spelling = Callable[[Sequence[str], Sequence[bool]], Passage]


class AttentionSource:
    """Chooses the transformer that a component reads, and gives it the attention of its sentences.

    unknown_words: how many words the model has read as its unknown token so far.
    """

    def __init__(self, nlp: Language, name: str, settings: SourceSettings) -> None:
        check_choice("source", settings.source, ("auto", "own", "upstream"))
        self.mode, self.max_words = settings.source, int(settings.max_words)
        self.host, self.own = Host(nlp, name), OwnModel(name, settings)
        self.unknown_words, self.notes_unknown = 0, True
        self._upstream: Upstream | None = None
        self.upstream_pipe()
        use_one_thread_after_fork()

    def __getstate__(self) -> dict[str, object]:
        if self.upstream_pipe() is not None and self.is_ready():
            self.current()  # Upstream mends the pipe's model as it is unpickled
        return self.__dict__

    def join(self, name: str) -> None:
        self.host.join(name)
        self.own.component = name
        self.upstream_pipe()

    def upstream_pipe(self) -> Transformer | None:
        """The `transformer` pipe that is the source, if any. Threads take turns in it from now."""
        pipes = [] if self.mode == "own" else self._earlier_transformers()
        if not pipes:
            return None
        patch_transformer_pipe(pipes[-1])
        return pipes[-1]

    def is_ready(self) -> bool:
        """Whether a model can be read. It cannot while an upstream pipe awaits `initialize`."""
        pipe = self.upstream_pipe()
        return pipe is None or model_of(pipe).transformer is not None

    def current(self) -> Encoder | Upstream:
        """The model to read. It is decided at each use, since pipes can be added and disabled."""
        pipe = self.upstream_pipe()
        if pipe is not None:
            if self._upstream is None or self._upstream.pipe is not pipe:
                self._upstream = Upstream(pipe)
            return self._upstream
        if self.mode == "upstream":
            raise ModelError(
                f'{self.host.name!r} has source = "upstream", but no spacy-transformers pipe runs '
                'before it. Add a "transformer" pipe, or set source = "own".'
            )
        return self.own.encoder()

    def encoder(self) -> Encoder:
        """The current model, in a form that reads any sentence."""
        current = self.current()
        return current if isinstance(current, Encoder) else current.encoder

    def move_to(self, device: torch.device) -> None:
        self.own.move_to(device)
        for pipe in self._earlier_transformers():
            move_pipe(pipe, device)

    def split(self, docs: Sequence[Doc]) -> DocBatch:
        """Find the Docs' sentences, and refuse one that is too long. This loads no model."""
        batch = DocBatch(docs)
        for words in batch.sentences:
            self.check_length(len(words), f"The sentence at token {words.span.start}")
        return batch

    def check_length(self, words: int, where: str) -> None:
        if words > self.max_words:
            raise AttnDepsError(
                f"{where} has {words} words, and the limit is {self.max_words}. Set sentence "
                f"boundaries before {self.host.name!r}, or raise its max_words setting."
            )

    def read(
        self, sentences: Sequence[Words], request: Request, passage: Spelling = Passage.from_words
    ) -> Iterator[tuple[int, Pooled]]:
        """Yield each sentence's position and attention, in the order in which they are ready.

        passage: makes the text that the model reads from the words and their spaces.
        """
        current = self.current()
        if isinstance(current, Upstream):
            passages = [passage(words.forms, words.spaces) for words in sentences]
            read = current.read([words.span for words in sentences], passages, request)
        else:
            read = _read_own(current, sentences, request, passage)
        for index, pooled in read:
            self.unknown_words += pooled[request.poolings[0]].unknown
            yield index, pooled
        if self.unknown_words and self.notes_unknown:
            self.notes_unknown = False
            note(f"{describe_unknown(self.unknown_words, current.name)} This is said only once.")

    def _earlier_transformers(self) -> list[Transformer]:
        return [pipe for pipe in self.host.earlier_pipes() if isinstance(pipe, Transformer)]


def model_of(pipe: Transformer) -> TransformerModel:
    """A `transformer` pipe's model, which spacy-transformers declares as any Thinc model."""
    return cast(TransformerModel, pipe.model)


def _read_own(
    encoder: Encoder, sentences: Sequence[Words], request: Request, passage: Spelling
) -> Iterator[tuple[int, Pooled]]:
    for chunk in minibatch(range(len(sentences)), _SENTENCES_AT_ONCE):
        passages = [passage(sentences[index].forms, sentences[index].spaces) for index in chunk]
        for position, pooled in encoder.read(passages, request):
            yield chunk[position], pooled
