"""A transformer that reads sentences and gives word-level attention."""

import hashlib
import json
import os
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..errors import ModelError, note
from . import identity
from .batches import batches_by_length
from .concurrency import lock_of, use_one_thread_after_fork
from .fast.layers import can_pack
from .fast.linear import multiply_bfloat16
from .fast.precision import (
    TYPICAL_TEXT,
    WeightCopies,
    WeightCopiesCache,
    describe_fallback,
    why_not_int8,
)
from .loading import checkpoint
from .loading.dry_run import count_states, dry_run
from .loading.hub import cached_revision
from .loading.temp_files import check_temp_room
from .loading.tokenizers import open_tokenizer_first
from .loading.validation import check_ids
from .memory import Budget, float32_bytes
from .parts import first_position
from .patches import restore_capture
from .pieces import chosen_start_ids, cut_pieces, start_ids
from .reference import Tokenizer, bytes_in, tokenizer_name
from .request import Passage, Pooled, Request
from .running.engine import InferenceEngine
from .running.pooling import SentencePooler
from .running.structure import ModelStructure
from .windows import WINDOW_PIECES, WindowRunner, cut_passages, window_cost

BATCH_PIECES = 1024


class Encoder:
    """A loaded model and its tokenizer. Give one as `model=` to load a model only once.

    `Encoder.load(name)` makes one. `origin` is what a manifest records of where it came from.
    """

    def __init__(
        self,
        name: str,
        engine: InferenceEngine,
        tokenizer: PreTrainedTokenizerBase,
        revision: str | None = None,
    ) -> None:
        self.name = name
        self.revision = revision
        self.engine = engine
        self.tokenizer = tokenizer
        self.batch_pieces = BATCH_PIECES
        self.max_memory: int | None = None
        self.origin: dict[str, Any] = {"tokenizer": None, "trust_remote_code": False, "live": False}
        self._copies, self._hashes = WeightCopiesCache(), identity.HashCache()
        self._told: set[str] = set()
        self._reopen: Callable[[Budget], InferenceEngine] | None = None
        with lock_of(self.module):
            self.grid, self.causal, self.width, self._depends_on_batch = dry_run(
                name, engine, tokenizer
            )
            self.special_ids = self._find_special_ids()

    @classmethod
    def load(
        cls,
        name: str | os.PathLike[str],
        *,
        device: torch.device | None = None,
        tokenizer_options: Mapping[str, Any] | None = None,
        model_options: Mapping[str, Any] | None = None,
        tokenizer: Tokenizer | None = None,
        max_memory: int | str | None = None,
    ) -> "Encoder":
        """Load a model of the hub, a folder or an adapter.

        max_memory: the most that its weights may take at once, as in `4GB`. A larger model is
        read from disk layer by layer. By default it follows from the free memory.
        """
        name, options, limit = os.fspath(name), dict(model_options or {}), bytes_in(max_memory)
        chosen = open_tokenizer_first(name, tokenizer, options, tokenizer_options or {})
        budget = Budget.on(device, limit)
        engine = checkpoint.load_engine(name, options, budget)
        encoder = cls(name, engine, chosen, cached_revision(name, options))
        encoder.origin.update(
            tokenizer=tokenizer_name(tokenizer),
            trust_remote_code=bool(options.get("trust_remote_code")),
            **checkpoint.base_record(name, options),
        )
        encoder.max_memory = limit
        place = os.path.abspath(name) if os.path.exists(name) else name
        pinned = {**options, "revision": encoder.revision}
        encoder._reopen = partial(checkpoint.load_engine, place, pinned)
        return encoder

    def __getstate__(self) -> bytes:
        state = dict(self.__dict__)
        if (stream := self.engine.stream) and self._reopen:  # the weights would not fit
            absent = stream.budget, self.hashes
            state.update(engine=None, _hashes=identity.HashCache(), _absent=absent)
        # Left to multiprocessing, torch would move the weights to /dev/shm, which is often small.
        return pickle.dumps(state)

    def __setstate__(self, state: bytes) -> None:
        self.__dict__.update(pickle.loads(state))
        use_one_thread_after_fork()
        if (absent := self.__dict__.pop("_absent", None)) and self._reopen:
            budget, expected = absent
            self.engine = self._reopen(budget)
            if self.hashes != expected:
                raise ModelError(
                    f"The files of {self.name} have changed since it was pickled, and a model "
                    "that is read from disk is pickled without its weights. Load it again."
                )
        restore_capture(self.module)

    @property
    def module(self) -> PreTrainedModel:
        """The model, with each weight in the type in which it was saved."""
        return self.engine.module

    @property
    def device(self) -> torch.device:
        """The device that it computes on. An offloaded or streamed model is kept elsewhere."""
        return self.engine.device

    def move_to(self, device: torch.device) -> None:
        """Compute on another device from now on. A live model stays where its owner put it."""
        if device != self.device and not self.origin["live"]:
            with lock_of(self.module):
                budget = Budget.on(device, self.max_memory)
                is_mapped = self.engine.stream is not None
                self.engine = InferenceEngine.place(
                    self.name, self.module, budget, files_may_change=is_mapped
                )

    def randomised(self, seed: int) -> "Encoder":
        """An Encoder with the same architecture and tokenizer, and untrained weights."""
        name, budget = f"{self.name} (random weights)", Budget.on(self.device, self.max_memory)
        if budget.is_given and budget.device.type != "cpu" and not self.engine.stream:
            taken = sum(weights.nbytes for weights in self.module.parameters())  # on the same GPU
            budget = replace(budget, limit=budget.limit - taken)
        self.check_room_for_random()
        reopen = partial(_place_random, name, checkpoint.random_factory(self.module, seed))
        encoder = Encoder(name, reopen(budget), self.tokenizer)
        encoder.max_memory, encoder._reopen = self.max_memory, reopen
        encoder.special_ids = self.special_ids
        return encoder

    def starting_with(self, token: str | None) -> "Encoder":
        """The same loaded model, reading this token before each sentence. None changes nothing."""
        if token is None:
            return self
        if not self.causal:
            raise ModelError(
                f"--start-token is for causal models, and {self.name} is none. Leave it out."
            )
        prefix, suffix = chosen_start_ids(self.name, self.tokenizer, token), self.special_ids[1]
        if prefix == self.special_ids[0]:
            return self
        other = object.__new__(Encoder)  # `copy` would pickle the weights
        other.__dict__.update(self.__dict__, special_ids=(prefix, suffix))
        other.origin = {"usual_start_token": self.start_token, **self.origin}
        return other

    def check_room_for_random(self) -> None:
        """Refuse early if the disk has no room for the temporary files of `randomised`."""
        check_temp_room(float32_bytes(self.module.parameters()))

    def save(self, folder: Path) -> None:
        with lock_of(self.module):
            checkpoint.save_checkpoint(self.module, self.tokenizer, folder)

    @property
    def fingerprint(self) -> str:
        """A hash of a sample of the weights."""
        return identity.fingerprint(self.module)

    @property
    def hashes(self) -> identity.Hashes:
        return self._hashes.of(self.engine.structure())

    @property
    def quantisation(self) -> str | None:
        """The precision of a quantised model, as its method and the type that it computes in."""
        method = self.engine.structure().quantisation
        return method and f"{str(self.module.dtype).removeprefix('torch.')} quantised by {method}"

    @property
    def identity(self) -> str:
        """A hash of all that decides the attention: every weight, the config and the tokenizer."""
        config = json.loads(self.module.config.to_json_string())
        config.pop("transformers_version", None)
        tokenizer = json.loads(self.tokenizer.backend_tokenizer.to_str())
        tokenizer.update(truncation=None, padding=None)  # each call sets these
        parts = [identity.fingerprint(self.module, 1), config, tokenizer, self.window_pieces]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]

    @property
    def start_token(self) -> str | None:
        """The text of what a causal model reads before each sentence. None for other models."""
        tokens = self.tokenizer.convert_ids_to_tokens(self.special_ids[0])
        return "".join(tokens) if self.causal else None

    @property
    def special_tokens(self) -> list[str]:
        """The text of the special tokens before and after each sentence."""
        prefix, suffix = self.special_ids
        return list(self.tokenizer.convert_ids_to_tokens([*prefix, *suffix]))

    def hidden_layers(self) -> tuple[int, ...]:
        """The numbers of all the model's hidden states, with 0 for the embeddings."""
        with lock_of(self.module):
            return tuple(range(count_states(self.name, self.engine, self.tokenizer)))

    @property
    def window_pieces(self) -> int:
        """How many pieces the longest input may have, special tokens included."""
        config = self.module.config.get_text_config()
        positions = getattr(config, "max_position_embeddings", None) or -1
        limits = [self.tokenizer.model_max_length, positions - first_position(self.module)]
        return min([WINDOW_PIECES, *(int(limit) for limit in limits if limit > 0)])

    def precision_for(self, asked: str) -> tuple[str, list[str]]:
        """The precision that `read` would use now, and a note if that is not the one asked for.

        A quantised model is always read as it is, which counts here as float32.
        """
        if asked == "float32":
            return asked, []
        with self.engine.eval_mode() as structure:
            return self._precision_for(asked, structure)

    def _precision_for(self, asked: str, structure: ModelStructure) -> tuple[str, list[str]]:
        if structure.quantisation:
            return "float32", [f"{self.name} is quantised, so it runs as it is, not in {asked}."]
        if asked == "int8" and (reason := why_not_int8(structure) or self._why_no_copies()):
            return "float32", [describe_fallback(self.name, reason)]
        return asked, []

    def _why_no_copies(self) -> str | None:
        return "it is read from disk, and has no room for copies" if self.engine.stream else None

    def read(self, passages: Sequence[Passage], request: Request) -> Iterator[tuple[int, Pooled]]:
        """Yield each passage's position and attention as it is ready, the shortest first."""
        with lock_of(self.module):  # a tokenizer's settings change with each call
            pieces = cut_pieces(self.tokenizer, passages, own_pieces=request.own_pieces)
        check_ids(self.name, self.module, max((max(p.ids, default=0) for p in pieces), default=0))
        windows, inputs = cut_passages(pieces, self.special_ids, self.window_pieces)
        runner = self._runner_for(request)
        poolers: dict[int, SentencePooler] = {}
        special = [*range(len(self.special_ids[0])), *range(-len(self.special_ids[1]), 0)]

        def pooler_for(index: int) -> SentencePooler:
            words = len(passages[index].word_spans)
            return SentencePooler(windows[index], words, runner.request, special)

        for index in range(len(passages)):
            if not windows[index]:
                yield index, pooler_for(index).finish(causal=False, width=self.width)
        batches = batches_by_length(inputs, self.batch_pieces, window_cost)
        for group in self.engine.groups(batches, runner.waiting_bytes):
            items, finished = [item for batch in group for item in batch], []
            ending = sum(item.window == len(windows[item.passage]) - 1 for item in items)
            outputs = runner.forward(group, ending)
            for item, output in zip(items, outputs, strict=True):
                if item.passage not in poolers:
                    poolers[item.passage] = pooler_for(item.passage)
                poolers[item.passage].add(item.window, output)
                if not poolers[item.passage].waiting:
                    finished.append(item.passage)
            del output, outputs  # they are views that keep the whole batch's attention
            for index in finished:
                yield (
                    index,
                    poolers.pop(index).finish(causal=self.causal, unknown=pieces[index].unknown),
                )

    def _runner_for(self, asked: Request) -> WindowRunner:
        request, copies = self._prepare(asked)
        return WindowRunner(
            name=self.name,
            engine=self.engine,
            grid=self.grid,
            width=self.width,
            depends_on_batch=self._depends_on_batch,
            request=request,
            copies=copies,
            typical_inputs=self._typical_inputs,
        )

    def _prepare(self, request: Request) -> tuple[Request, WeightCopies]:
        """The request in the precision that can be used, and the weights in that precision."""
        if request.precision == "float32":
            return request, WeightCopies()
        with self.engine.eval_mode() as structure:
            precision, notes = self._precision_for(request.precision, structure)
            if self.engine.stream:
                copies = WeightCopies(bfloat16=multiply_bfloat16)
            elif precision == "float32" or self.origin["live"] or not can_pack(structure):
                copies = WeightCopies()  # a live model may be trained in ways that leave no trace
            else:
                copies = self._copies.of(structure)
        for message in set(notes) - self._told:
            self._told.add(message)
            note(message)
        return replace(request, precision=precision), copies

    def _typical_inputs(self) -> list[list[int]]:
        """The inputs that int8 is calibrated on, without pieces that the model does not know."""
        prefix, suffix = self.special_ids
        room, known = self.window_pieces - len(prefix) - len(suffix), self.module.config.vocab_size
        found = self.tokenizer(list(TYPICAL_TEXT), add_special_tokens=False, verbose=False)
        return [
            [*prefix, *[piece for piece in ids if piece < known][:room], *suffix]
            for ids in found["input_ids"]
        ]

    def _find_special_ids(self) -> tuple[list[int], list[int]]:
        encoded = self.tokenizer("a", return_special_tokens_mask=True)
        ids, special = encoded["input_ids"], encoded["special_tokens_mask"]
        prefix, suffix = ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]
        if self.causal:
            prefix = start_ids(self.name, self.module.config, self.tokenizer, prefix)
        return prefix, suffix


def _place_random(
    name: str, build: Callable[[], PreTrainedModel], budget: Budget
) -> InferenceEngine:
    return InferenceEngine.place(name, build(), budget, files_may_change=False)
