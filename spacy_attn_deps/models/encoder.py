"""A transformer that reads sentences and gives word-level attention."""

import hashlib
import json
import os
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..core.alignment import Window, cut_windows
from ..errors import ModelError, note
from . import checkpoint, identity
from .borrowing import lock_of, restore_capture
from .builder import PieceOutput, SentenceBuilder, to_cpu
from .devices import use_one_thread_after_fork
from .fast.anatomy import can_pack, first_position
from .fast.linear import multiply_bfloat16
from .fast.precision import (
    TYPICAL_TEXT,
    Copies,
    KeptCopies,
    describe_fallback,
    forward_in,
    why_not_int8,
)
from .hooked import forward_hooked, keeps_every_layer, pads_safely
from .hub import cached_revision
from .memory import Budget, check_scratch_room, float32_bytes
from .pieces import Pieces, cut_pieces, start_ids
from .probe import probe
from .reference import Tokenizer, bytes_in, is_named, tokenizer_name
from .request import Passage, Pooled, Request
from .runner import Runner
from .soundness import check_ids
from .survey import Survey

BATCH_PIECES = 1024
WINDOW_PIECES = 512
_STATES_BETWEEN_LAYERS = 3  # the embeddings, a layer's input, and its positions


class _Input(NamedTuple):
    passage: int
    window: int
    ids: list[int]


class Encoder:
    """A loaded model and its tokenizer. Give one as `model=` to load a model only once.

    `Encoder.load(name)` makes one. `origin` is what a manifest records of where it came from.
    """

    def __init__(
        self,
        name: str,
        runner: Runner,
        tokenizer: PreTrainedTokenizerBase,
        revision: str | None = None,
    ) -> None:
        self.name = name
        self.revision = revision
        self.runner = runner
        self.tokenizer = tokenizer
        self.batch_pieces = BATCH_PIECES
        self.max_memory: int | None = None
        self.origin: dict[str, Any] = {"tokenizer": None, "trust_remote_code": False, "live": False}
        self._copies, self._hashes = KeptCopies(), identity.HashCache()
        self._told: set[str] = set()
        self._reopen: Callable[[Budget], Runner] | None = None
        with lock_of(self.module):
            self.grid, self.causal, self.width, self._reads_alone = probe(name, runner, tokenizer)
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
        runner = checkpoint.load_runner(name, options, budget)
        encoder = cls(name, runner, chosen, cached_revision(name, options))
        encoder.origin.update(
            tokenizer=tokenizer_name(tokenizer),
            trust_remote_code=bool(options.get("trust_remote_code")),
            **checkpoint.base_record(name, options),
        )
        encoder.max_memory = limit
        place = os.path.abspath(name) if os.path.exists(name) else name
        pinned = {**options, "revision": encoder.revision}
        encoder._reopen = partial(checkpoint.load_runner, place, pinned)
        return encoder

    def __getstate__(self) -> bytes:
        state = dict(self.__dict__)
        if (stream := self.runner.stream) and self._reopen:  # the weights would not fit
            absent = stream.budget, self.hashes
            state.update(runner=None, _hashes=identity.HashCache(), _absent=absent)
        # Left to multiprocessing, torch would move the weights to /dev/shm, which is often small.
        return pickle.dumps(state)

    def __setstate__(self, state: bytes) -> None:
        self.__dict__.update(pickle.loads(state))
        use_one_thread_after_fork()
        if (absent := self.__dict__.pop("_absent", None)) and self._reopen:
            budget, expected = absent
            self.runner = self._reopen(budget)
            if self.hashes != expected:
                raise ModelError(
                    f"The files of {self.name} have changed since it was pickled, and a model "
                    "that is read from disk is pickled without its weights. Load it again."
                )
        restore_capture(self.module)

    @property
    def module(self) -> PreTrainedModel:
        """The model, with each weight in the type in which it was saved."""
        return self.runner.module

    @property
    def device(self) -> torch.device:
        """Where it computes, which for an offloaded or streamed model is not where it is kept."""
        return self.runner.device

    def move_to(self, device: torch.device) -> None:
        """Compute on another device from now on. A live model stays where its owner put it."""
        if device != self.device and not self.origin["live"]:
            with lock_of(self.module):
                budget = Budget.on(device, self.max_memory)
                is_mapped = self.runner.stream is not None
                self.runner = Runner.placing(
                    self.name, self.module, budget, from_checkpoint=is_mapped
                )

    def randomised(self, seed: int) -> "Encoder":
        """The same architecture and tokenizer, untrained."""
        name, budget = f"{self.name} (random weights)", Budget.on(self.device, self.max_memory)
        if budget.is_given and budget.device.type != "cpu" and not self.runner.stream:
            taken = sum(weights.nbytes for weights in self.module.parameters())  # on the same GPU
            budget = replace(budget, limit=budget.limit - taken)
        self.check_room_for_random()
        reopen = partial(_place_random, name, checkpoint.random_builder(self.module, seed))
        encoder = Encoder(name, reopen(budget), self.tokenizer)
        encoder.max_memory, encoder._reopen = self.max_memory, reopen
        return encoder

    def check_room_for_random(self) -> None:
        """Refuse now what `randomised` could not do, since its weights go to temporary files."""
        check_scratch_room(float32_bytes(self.module.parameters()))

    def save(self, folder: Path) -> None:
        with lock_of(self.module):
            checkpoint.save_checkpoint(self.module, self.tokenizer, folder)

    @property
    def fingerprint(self) -> str:
        """A hash of a sample of the weights."""
        return identity.fingerprint(self.module)

    @property
    def hashes(self) -> identity.Hashes:
        return self._hashes.of(self.runner.survey())

    @property
    def quantisation(self) -> str | None:
        """The precision of a quantised model, as its method and the type that it computes in."""
        method = self.runner.survey().quantisation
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
    def window_pieces(self) -> int:
        """The longest input, special tokens included."""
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
        with self.runner.borrowed() as survey:
            return self._precision_for(asked, survey)

    def _precision_for(self, asked: str, survey: Survey) -> tuple[str, list[str]]:
        if survey.quantisation:
            return "float32", [f"{self.name} is quantised, so it runs as it is, not in {asked}."]
        if asked == "int8" and (reason := why_not_int8(survey) or self._why_no_copies()):
            return "float32", [describe_fallback(self.name, reason)]
        return asked, []

    def _why_no_copies(self) -> str | None:
        return "it is read from disk, and has no room for copies" if self.runner.stream else None

    def read(self, passages: Sequence[Passage], request: Request) -> Iterator[tuple[int, Pooled]]:
        """Yield each passage's position and attention as it is ready, the shortest first."""
        with lock_of(self.module):  # a tokenizer's settings change with each call
            pieces = cut_pieces(self.tokenizer, passages)
        windows, inputs = self._cut(pieces)
        request, copies = self._prepare(request)
        builders: dict[int, SentenceBuilder] = {}

        def builder_for(index: int) -> SentenceBuilder:
            return SentenceBuilder(windows[index], len(passages[index].word_spans), request)

        for index in range(len(passages)):
            if not windows[index]:
                yield index, builder_for(index).finish(causal=False)
        for group in self.runner.groups(self._batches(inputs), partial(self._waiting, request)):
            items, finished = [item for batch in group for item in batch], []
            ending = sum(item.window == len(windows[item.passage]) - 1 for item in items)
            outputs = self._forward(group, request, copies, ending)
            for item, output in zip(items, outputs, strict=True):
                if item.passage not in builders:
                    builders[item.passage] = builder_for(item.passage)
                builders[item.passage].add(item.window, output)
                if not builders[item.passage].waiting:
                    finished.append(item.passage)
            del output, outputs  # they are views that keep the whole batch's attention
            for index in finished:
                yield (
                    index,
                    builders.pop(index).finish(causal=self.causal, unknown=pieces[index].unknown),
                )

    def _cut(self, passages: Sequence[Pieces]) -> tuple[list[list[Window]], list[_Input]]:
        check_ids(self.name, self.module, max((max(p.ids, default=0) for p in passages), default=0))
        prefix, suffix = self.special_ids
        room = self.window_pieces - len(prefix) - len(suffix)
        windows, inputs = [], []
        for index, pieces in enumerate(passages):
            ids = pieces.ids
            cuts = cut_windows(pieces.links, len(ids), room, len(prefix))
            windows.append([window for _, window in cuts])
            for number, (part, _) in enumerate(cuts):
                inputs.append(_Input(index, number, [*prefix, *ids[part], *suffix]))
        return windows, inputs

    def _batches(self, inputs: list[_Input]) -> Iterator[list[_Input]]:
        batch: list[_Input] = []
        for item in sorted(inputs, key=lambda item: len(item.ids)):
            if batch and (len(batch) + 1) * _cost(len(item.ids)) > self.batch_pieces:
                yield batch
                batch = []
            batch.append(item)
        if batch:
            yield batch

    def _prepare(self, request: Request) -> tuple[Request, Copies]:
        """The request in the precision that can be used, and the weights in that precision."""
        if request.precision == "float32":
            return request, Copies()
        with self.runner.borrowed() as survey:
            precision, notes = self._precision_for(request.precision, survey)
            if self.runner.stream:
                copies = Copies(bfloat16=multiply_bfloat16)
            elif precision == "float32" or self.origin["live"] or not can_pack(survey):
                copies = Copies()  # a live model may be trained in ways that leave no trace
            else:
                copies = self._copies.of(survey)
        for message in set(notes) - self._told:
            self._told.add(message)
            note(message)
        return replace(request, precision=precision), copies

    def _waiting(self, request: Request, batch: list[_Input]) -> int:
        """About how many bytes a batch holds while the others pass through a layer."""
        keeps_all = keeps_every_layer(checkpoint.text_encoder(self.module), request)
        heads = len(request.heads) + keeps_all * self.grid.size
        states = _STATES_BETWEEN_LAYERS + bool(request.hidden_layers) * self.grid.numbers[-1]
        longest = len(batch[-1].ids)
        return 4 * len(batch) * longest * (heads * longest + states * self.width)

    def _forward(
        self, group: list[list[_Input]], request: Request, copies: Copies, sentences: int
    ) -> list[PieceOutput]:
        """Each window's output. sentences: how many of them end in this group of batches."""
        batches = [[item.ids for item in batch] for batch in group]
        with self.runner.borrowed() as survey:
            module, packs = checkpoint.text_encoder(self.module), can_pack(survey)
            if packs:
                typical = self._typical_inputs
                tasks = [partial(forward_in, survey, b, request, copies, typical) for b in batches]
            elif request.precision == "int8":
                raise ModelError(
                    f"{self.name} was hooked or altered while it was read in int8. Change it "
                    "between calls."
                )
            else:
                parts = [part for batch in batches for part in self._passable(module, batch)]
                tasks = [partial(forward_hooked, module, p, request, self.grid) for p in parts]
            bfloat16 = request.precision == "bfloat16" and not packs
            with self.runner.computing(survey, bfloat16=bfloat16):
                outputs = self.runner.run(tasks, layers=request.depth, work=sentences)
        return [output for batch in outputs for output in to_cpu(batch)]

    def _passable(self, module: PreTrainedModel, batch: list[list[int]]) -> list[list[list[int]]]:
        """A batch, in the parts that the model's own pass can take without a change of result."""
        if self._reads_alone:
            return [[ids] for ids in batch]
        return [batch] if pads_safely(module) else [list(same) for _, same in groupby(batch, len)]

    def _typical_inputs(self) -> list[list[int]]:
        """The inputs that int8 learns from, without any piece that the model does not know."""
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


def _place_random(name: str, build: Callable[[], PreTrainedModel], budget: Budget) -> Runner:
    return Runner.placing(name, build(), budget, from_checkpoint=False)


def _cost(pieces: int) -> int:
    """A window's share of a batch. A long one counts double, for its attention's memory."""
    return pieces if 2 * pieces <= WINDOW_PIECES else 2 * pieces


def open_tokenizer(
    model: str, given: Any, model_options: Mapping[str, Any], options: Mapping[str, Any]
) -> PreTrainedTokenizerBase:
    """The tokenizer that is given, or else the model's own, from the model's revision."""
    if given is not None and not is_named(given):
        return checkpoint.checked_tokenizer(given, model)
    shared = ["cache_dir", "local_files_only", "token", "trust_remote_code"]
    shared += ["revision", "subfolder"] if given in (None, model) else []
    where = {key: model_options[key] for key in shared if key in model_options}
    return checkpoint.load_tokenizer(os.fspath(given or model), {**where, **options})


def open_tokenizer_first(
    model: str,
    given: Tokenizer | None,
    model_options: Mapping[str, Any],
    options: Mapping[str, Any],
) -> PreTrainedTokenizerBase:
    """The tokenizer, before any weight is fetched. A model that is not there says so itself."""
    try:
        return open_tokenizer(model, given, model_options, options)
    except ModelError:
        checkpoint.load_config(model, model_options)
        raise
