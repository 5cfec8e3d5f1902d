"""A transformer that reads sentences and gives word-level attention."""

import hashlib
import json
import os
import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ..core.alignment import Window, cut_windows
from ..errors import ModelError, note
from . import checkpoint, identity
from .borrowing import borrowed, lock_of, restore_capture
from .builder import PieceOutput, SentenceBuilder
from .fast.anatomy import FAMILIES, can_pack, first_position
from .fast.precision import (
    TYPICAL_TEXT,
    Copies,
    KeptCopies,
    describe_fallback,
    forward_in,
    why_not_int8,
)
from .hooked import forward_hooked, pads_safely
from .hub import cached_revision
from .pieces import Pieces, cut_pieces
from .probe import probe
from .reference import bytes_in, is_named, tokenizer_name
from .request import Passage, Pooled, Request
from .soundness import check_ids
from .start_token import start_ids

BATCH_PIECES = 1024
WINDOW_PIECES = 512


class _Input(NamedTuple):
    passage: int
    window: int
    ids: list[int]


class Encoder:
    """A loaded model and its tokenizer. Give one as `model=` to load a model only once.

    `Encoder.load(name)` makes one. `origin` is what a manifest records of where it came from.
    """

    def __init__(self, name: str, module: Any, tokenizer: Any, revision: str | None = None) -> None:
        self.name = name
        self.revision = revision
        self.module = module
        self.tokenizer = tokenizer
        self.batch_pieces = BATCH_PIECES
        self.origin: dict[str, Any] = {"tokenizer": None, "trust_remote_code": False, "live": False}
        self._copies, self._hashes = KeptCopies(), identity.HashCache()
        self._told: set[str] = set()
        with borrowed(module), checkpoint.quiet():
            shape = probe(name, checkpoint.text_encoder(module), tokenizer)
            self.grid, self.causal, self.width = shape
            self.special_ids = self._find_special_ids()

    @classmethod
    def load(
        cls,
        name: str | os.PathLike[str],
        *,
        device: torch.device | None = None,
        tokenizer_options: Mapping[str, Any] | None = None,
        model_options: Mapping[str, Any] | None = None,
        tokenizer: Any = None,
        max_memory: int | str | None = None,
    ) -> "Encoder":
        name, options = os.fspath(name), dict(model_options or {})
        bytes_in(max_memory)
        module = checkpoint.load_module(name, options)
        module = module if device is None else module.to(device)
        chosen = open_tokenizer(name, tokenizer, options, tokenizer_options or {})
        encoder = cls(name, module, chosen, cached_revision(name, options))
        encoder.origin.update(
            tokenizer=tokenizer_name(tokenizer),
            trust_remote_code=bool(options.get("trust_remote_code")),
            **checkpoint.base_record(name, options),
        )
        return encoder

    def __getstate__(self) -> bytes:
        # Left to multiprocessing, torch would move the weights to /dev/shm, which is often small.
        return pickle.dumps(self.__dict__)

    def __setstate__(self, state: bytes) -> None:
        self.__dict__.update(pickle.loads(state))
        restore_capture(self.module)

    def randomised(self, seed: int) -> "Encoder":
        """The same architecture and tokenizer, untrained."""
        module = checkpoint.random_module(self.module, seed).to(self.module.device)
        return Encoder(f"{self.name} (random weights)", module, self.tokenizer)

    def save(self, folder: Path) -> None:
        with lock_of(self.module):
            checkpoint.save_checkpoint(self.module, self.tokenizer, folder)

    @property
    def fingerprint(self) -> str:
        """A hash of a sample of the weights."""
        return identity.fingerprint(self.module)

    @property
    def hashes(self) -> identity.Hashes:
        return self._hashes.of(self.module)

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
        """The precision that `read` would use now, and a note if that is not the one asked for."""
        if asked == "float32":
            return asked, []
        with borrowed(self.module):
            module = checkpoint.text_encoder(self.module)
            if asked == "bfloat16" and not can_pack(module):
                raise ModelError(
                    f"{self.name} cannot run in bfloat16, which is for {FAMILIES}. "
                    'Set precision = "float32".'
                )
            reason = why_not_int8(module) if asked == "int8" else None
        return ("float32", [describe_fallback(self.name, reason)]) if reason else (asked, [])

    def read(self, passages: Sequence[Passage], request: Request) -> Iterator[tuple[int, Pooled]]:
        """Yield each passage's position and attention as it is ready, the shortest first."""
        with lock_of(self.module):  # a tokenizer's settings change with each call
            pieces = cut_pieces(self.tokenizer, passages)
        windows, inputs = self._cut(pieces)
        precision, notes = self.precision_for(request.precision)
        for message in set(notes) - self._told:
            self._told.add(message)
            note(message)
        request = replace(request, precision=precision)
        # The owner of a live model may train it between calls, and in ways that leave no trace.
        lasting = precision != "float32" and not self.origin["live"]
        copies = self._copies.of(self.module) if lasting else Copies()
        builders: dict[int, SentenceBuilder] = {}

        def builder_for(index: int) -> SentenceBuilder:
            return SentenceBuilder(windows[index], len(passages[index].word_spans), request)

        for index in range(len(passages)):
            if not windows[index]:
                yield index, builder_for(index).finish(causal=False)
        for batch in self._batches(inputs):
            finished = []
            for item, output in zip(batch, self._forward(batch, request, copies), strict=True):
                if item.passage not in builders:
                    builders[item.passage] = builder_for(item.passage)
                builders[item.passage].add(item.window, output)
                if not builders[item.passage].waiting:
                    finished.append(item.passage)
            del output  # it is a view that keeps the whole batch's attention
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

    def _forward(self, batch: list[_Input], request: Request, copies: Copies) -> list[PieceOutput]:
        with borrowed(self.module):
            module = checkpoint.text_encoder(self.module)
            inputs = [item.ids for item in batch]
            if can_pack(module):
                return forward_in(module, inputs, request, copies, self._typical_inputs)
            if request.precision != "float32":
                raise ModelError(
                    f"{self.name} was hooked or altered while it was read in {request.precision}. "
                    "Change it between calls."
                )
            groups = [inputs] if pads_safely(module) else [list(g) for _, g in groupby(inputs, len)]
            return [
                out for ids in groups for out in forward_hooked(module, ids, request, self.grid)
            ]

    def _typical_inputs(self) -> list[list[int]]:
        """Without any piece that the model has no embedding for."""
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


def _cost(pieces: int) -> int:
    """A long window counts double, since its attention is most of a batch's memory."""
    return pieces if 2 * pieces <= WINDOW_PIECES else 2 * pieces


def open_tokenizer(
    model: str, given: Any, model_options: Mapping[str, Any], options: Mapping[str, Any]
) -> Any:
    """The one that is given, or else the model's own, from the model's revision."""
    if given is not None and not is_named(given):
        return checkpoint.checked_tokenizer(given, model)
    shared = ["cache_dir", "local_files_only", "token", "trust_remote_code"]
    shared += ["revision", "subfolder"] if given in (None, model) else []
    where = {key: model_options[key] for key in shared if key in model_options}
    return checkpoint.load_tokenizer(os.fspath(given or model), {**where, **options})
