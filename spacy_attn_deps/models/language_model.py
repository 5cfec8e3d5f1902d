"""A model with its language-model head, and the log-probabilities that it gives to pieces."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial

import numpy as np
import torch
import transformers as hf
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

from ..core.alignment import Window
from ..core.heads import Grid
from ..corpus.sentence import Sentence
from ..errors import DataError, ModelError
from ..progress import Advance
from .devices import choose_device
from .encoder import Encoder
from .loading import checkpoint
from .loading.adapters import unwrap
from .loading.hub import cached_revision
from .loading.tokenizers import open_tokenizer
from .loading.validation import check_ids, no_head
from .memory import Budget
from .parts import padding_id, without_head
from .patches import quiet
from .pieces import Pieces, cut_pieces
from .reference import ModelRef, adapter_settings, bytes_in
from .request import Passage, passages_of
from .resolve import open_encoder, options_of
from .rows import Encoded, Ids, Row, batches, causal_row, masked_rows
from .running.engine import InferenceEngine
from .running.hooks import local_hook
from .running.streaming import STATES_BETWEEN_LAYERS

_OTHER_TASKS = ("Classification", "QuestionAnswering", "MultipleChoice", "NextSentencePrediction")
_TEXTS_AT_ONCE = 2000
_UNSPACED = re.compile(r"\S+")

Inputs = dict[str, torch.Tensor | bool]


class LanguageModel:
    """Scores sentences: a causal model after a start token, and a masked one piece by piece.

    heads: those that will be switched off, which are refused before loading if there are none such.
    whole_words: a masked model does not see the later pieces of the word that it scores.
    """

    def __init__(
        self, ref: ModelRef, heads: Sequence[str] = (), *, whole_words: bool = True
    ) -> None:
        self.engine, self.encoder = _open(ref, heads)
        self.module, self._whole_words = self.engine.module, whole_words
        if not self.encoder.causal and self.encoder.tokenizer.mask_token_id is None:
            raise ModelError(f"The tokenizer of {ref.name} has no mask token. Set its mask_token.")
        prefix, suffix = self.encoder.special_ids
        self._prefix, self._suffix = prefix, [] if self.encoder.causal else suffix
        pieces = self.encoder.tokenizer("a b c d e", add_special_tokens=False)["input_ids"]
        self.trial_ids: Ids = (*self._prefix, *pieces, *self._suffix)

    def encode(self, texts: Sequence[tuple[str, str]]) -> tuple[list[Encoded], np.ndarray, int]:
        """Cut sentences into pieces. Each comes with its origin, which an error names.

        Returns the distinct sentences, each text's place among them, and how many texts hold a
        piece that the model does not know.
        """
        numbers, found, unknown = dict[Encoded, int](), [], 0
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            chunk = texts[start : start + _TEXTS_AT_ONCE]
            cut = cut_pieces(self.encoder.tokenizer, [self._passage(text) for text, _ in chunk])
            for (_, origin), pieces in zip(chunk, cut, strict=True):
                found.append(numbers.setdefault(self._encoded(pieces, origin), len(numbers)))
                unknown += bool(pieces.unknown)
        return list(numbers), np.array(found), unknown

    def encode_words(self, sentences: Sequence[Sentence]) -> Iterator[tuple[Ids, Window]]:
        """Each sentence's input, and the links from its own pieces to its words."""
        for pieces in cut_pieces(self.encoder.tokenizer, passages_of(sentences)):
            check_ids(self.encoder.name, self.encoder.module, max(pieces.ids, default=0))
            yield (*self._prefix, *pieces.ids, *self._suffix), pieces.links

    @property
    def start_pieces(self) -> int:
        """How many special tokens come before a sentence."""
        return len(self._prefix)

    @property
    def _masks_words(self) -> bool:
        return self._whole_words and not self.encoder.causal

    def _passage(self, text: str) -> Passage:
        """Cut a text into the words that are masked together.

        They are the tokenizer's words, and end at a space even if the tokenizer's do not.
        """
        if not self._masks_words:
            return Passage.from_words([text], [False])
        found = self.encoder.tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        words = map(found.word_to_chars, dict.fromkeys(found.word_ids()))
        spans = [part.span() for word in words for part in _UNSPACED.finditer(text, *word)]
        return Passage(text, np.array(spans or [(0, len(text))]))

    def _encoded(self, pieces: Pieces, origin: str) -> Encoded:
        room = self.encoder.window_pieces - len(self._prefix) - len(self._suffix)
        least = 1 + (self.encoder.causal and not self._prefix)  # nothing predicts a first piece
        if not least <= len(pieces.ids) <= room:
            raise DataError(
                f"{origin}: a sentence has {len(pieces.ids)} word pieces, and the limit is "
                f"{least} to {room}. Rewrite it."
            )
        ids = (*self._prefix, *pieces.ids, *self._suffix)
        check_ids(self.encoder.name, self.encoder.module, max(ids))
        words = np.arange(len(pieces.ids))
        if self._masks_words:  # a piece that is only a space belongs to the next word
            following = np.searchsorted(pieces.links.pieces, words)
            words = np.append(pieces.links.words, len(words))[following]
        return Encoded(ids, (*[-1] * len(self._prefix), *words.tolist(), *[-1] * len(self._suffix)))

    def rows(
        self,
        sentences: Sequence[Encoded],
        groups: Sequence[Sequence[int]],
        *,
        to_the_end: bool = False,
    ) -> list[Row]:
        """The inputs for the sentences that `groups` name. A causal model gets one for a group.

        to_the_end: also run the pieces at which nothing is read.
        """
        if self.encoder.causal:
            numbered = ([(n, sentences[n].ids) for n in group] for group in groups)
            return [causal_row(group, to_the_end=to_the_end) for group in numbered]
        mask = self.encoder.tokenizer.mask_token_id
        return [
            row for group in groups for n in group for row in masked_rows(n, sentences[n], mask)
        ]

    def inputs(self, batch: Sequence[Row]) -> Inputs:
        width = max(len(row.ids) for row in batch)
        padding = padding_id(self.module)
        ids = torch.tensor([row.ids + [padding] * (width - len(row.ids)) for row in batch])
        found = {"input_ids": ids, "attention_mask": self.counts(batch).bool().long()}
        if any(parent != node - 1 for row in batch for node, parent in enumerate(row.parents)):
            sees = np.tile(np.eye(width, dtype=bool), (len(batch), 1, 1))
            for visible, row in zip(sees, batch, strict=True):
                for node, parent in enumerate(row.parents[1:], 1):
                    if parent >= 0:  # without a start token, a row can have two first pieces
                        visible[node] |= visible[parent]
            hidden = torch.from_numpy(~sees)[:, None] * torch.finfo(torch.float32).min
            found |= {"attention_mask": hidden, "position_ids": torch.from_numpy(sees.sum(-1) - 1)}
        moved: Inputs = {key: value.to(self.engine.device) for key, value in found.items()}
        return {**moved, "use_cache": False} if self.encoder.causal else moved

    def counts(self, batch: Sequence[Row]) -> torch.Tensor:
        """How many sentences each position stands for, as (rows, pieces)."""
        width = max(len(row.ids) for row in batch)
        return torch.tensor([row.counts + [0] * (width - len(row.counts)) for row in batch]).float()

    def reads(self, batch: Sequence[Row]) -> np.ndarray:
        """What is read in a batch, as (reads, 4): the row, position, piece and sentence."""
        return np.array([(n, *read) for n, row in enumerate(batch) for read in row.reads])

    def log_probabilities(self, reads: np.ndarray, inputs: Inputs) -> np.ndarray:
        """The log-probability of each read. The head, a third of the work, runs only there."""
        places, place_of = np.unique(reads[:, :2], axis=0, return_inverse=True)
        rows, positions, narrowed = places[:, 0], places[:, 1], []

        def narrow(_module: object, given: tuple[torch.Tensor, ...]) -> torch.Tensor:
            narrowed.append(True)
            return given[0][rows, positions][None]

        with local_hook(self.module.get_output_embeddings().register_forward_pre_hook, narrow):
            logits = self.module(**inputs, return_dict=True).logits
        logits = (logits[0] if narrowed else logits[rows, positions]).float()
        place_of = place_of.ravel()
        found = logits[place_of, reads[:, 2]] - logits.logsumexp(-1)[place_of]
        if not found.isfinite().all():
            raise ModelError(f"{self.encoder.name} gives NaN for a sentence. Check its weights.")
        return found.cpu().numpy()

    def each_batch(
        self,
        rows: Sequence[Row],
        task: Callable[[list[Row], Advance], None],
        advance: Advance,
        *,
        hooks: Callable[[], AbstractContextManager[object]] = nullcontext,
        passes: int = 1,
        states: int = 0,
    ) -> None:
        """Run a task on each batch of rows, within the model's memory.

        hooks: gives the context that the task needs. passes: how many it makes.
        states: how many layers' outputs it keeps meanwhile.
        """
        engine, encoder = self.engine, self.encoder

        def waiting_bytes(batch: list[Row]) -> int:
            pieces = len(batch) * len(batch[-1].ids)
            return 4 * pieces * (STATES_BETWEEN_LAYERS + states) * encoder.width

        with engine.reporting(advance) as step:
            for group in engine.groups(batches(rows), waiting_bytes):
                work = passes * sum(len(row.reads) for batch in group for row in batch)
                with engine.eval_mode() as structure, engine.upcasting(structure), hooks():
                    tasks = [partial(task, batch, step) for batch in group]
                    engine.run(tasks, layers=passes * encoder.grid.layers, work=work)

    def reads_trees(self, longest: Ids) -> bool:
        """Whether sentences of up to this length can share one input, as a tree.

        The model must obey a mask and positions of our own.
        Some models place pieces otherwise, or let a layer see only so many of the last ones.
        """
        window = getattr(self.module.config.get_text_config(), "sliding_window", None)
        if not self.encoder.causal or (window and window < len(longest)):
            return False
        ids, start = max(longest, self.trial_ids, key=len), len(self._prefix)
        other = next(piece for piece in self.trial_ids[::-1] + (0, 1) if piece != ids[start])
        sentences = [(0, ids), (1, (*ids[:start], other, *ids[start + 1 :]))]
        apart = [causal_row([sentence], to_the_end=False) for sentence in sentences]
        together = [causal_row(sentences, to_the_end=False)]
        with self.engine.eval_mode() as structure, self.engine.upcasting(structure), quiet():
            expected = self._score_alone(apart)
            with suppress(RuntimeError, ValueError, TypeError, IndexError, AssertionError):
                return bool(np.allclose(self._score_alone(together), expected, atol=1e-3))
        return False

    def _score_alone(self, batch: Sequence[Row]) -> np.ndarray:
        task = partial(self.log_probabilities, self.reads(batch), self.inputs(batch))
        return self.engine.run([task], layers=self.encoder.grid.layers)[0]


def check_has_head(ref: ModelRef) -> hf.PreTrainedConfig:
    """Refuse at once what its config shows to be no language model. Returns the config."""
    config = (
        unwrap(ref.source, ref.name).config
        if ref.is_live
        else checkpoint.load_config(ref.source, options_of(ref))
    )
    if config.is_encoder_decoder:
        raise ModelError(f"{ref.name} is an encoder-decoder. Use a causal or a masked model.")
    if not ref.is_live and any(name.endswith(_OTHER_TASKS) for name in config.architectures or ()):
        raise no_head(ref.name)
    return config


def _check_heads(source: str, config: hf.PreTrainedConfig, heads: Sequence[str]) -> None:
    """Refuse heads that lie outside the config's layers. An adapter may add layers to those."""
    is_adapter = config.name_or_path != source or adapter_settings(source)
    layers = getattr(config.get_text_config(), "num_hidden_layers", None)
    each = getattr(config.get_text_config(), "num_attention_heads", None)
    if heads and not is_adapter and isinstance(layers, int) and isinstance(each, int):
        Grid(layers, each).expand(heads)


def _auto_class(config: hf.PreTrainedConfig) -> checkpoint.AutoClass:
    """The class that loads this model with its language-model head.

    A multimodal model is loaded whole, as `evaluate` loads it, so that a run's hash fits.
    """
    if config.model_type in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        return hf.AutoModelForImageTextToText
    is_decoder = getattr(config, "is_decoder", False)
    if config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not is_decoder:
        return hf.AutoModelForMaskedLM
    return hf.AutoModelForCausalLM


def _open(ref: ModelRef, heads: Sequence[str]) -> tuple[InferenceEngine, Encoder]:
    if isinstance(ref.source, Encoder):
        raise no_head(ref.name)
    config = check_has_head(ref)
    if ref.is_live:
        module = unwrap(ref.source, ref.name)
        if module.get_output_embeddings() is None:
            raise no_head(ref.name)
        return InferenceEngine(module), open_encoder(ref)
    kind, options = _auto_class(config), options_of(ref)
    source = str(ref.source)
    _check_heads(source, config, heads)
    tokenizer = open_tokenizer(source, ref.tokenizer, options, {})
    budget = Budget.on(choose_device(ref.gpu_id), bytes_in(ref.max_memory))
    engine = checkpoint.load_engine(source, options, budget, kind, with_head=True)
    body = without_head(engine.module)
    if body is engine.module:  # Llama 4 misnames its base model
        body = getattr(body, "model", body)
    base = InferenceEngine(body, engine.stream)
    encoder = Encoder(ref.name, base, tokenizer, cached_revision(source, options))
    encoder.origin |= {key: ref.record[key] for key in ("tokenizer", "trust_remote_code")}
    encoder.origin |= checkpoint.base_record(source, options)
    return engine, encoder.starting_with(ref.start_token)
