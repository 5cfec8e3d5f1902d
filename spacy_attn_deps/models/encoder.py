"""A transformer that reads sentences and gives word-level attention."""

import hashlib
import json
import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from ..core.alignment import Window, cut_windows, link_offsets
from ..core.heads import Grid
from ..errors import ModelError
from . import loading
from .backends.hooked import forward_hooked, forward_whole, restore_capture
from .backends.linear import BFloat16Linear, full_linear
from .backends.packed import can_pack, first_position, forward_packed
from .builder import PieceOutput, SentenceBuilder, is_causal
from .hub import cached_revision, hub_options
from .request import Passage, Pooled, Request

BATCH_PIECES = 1024
WINDOW_PIECES = 512


class _Input(NamedTuple):
    passage: int
    window: int
    ids: list[int]


class Encoder:
    def __init__(self, name: str, module: Any, tokenizer: Any, revision: str | None = None) -> None:
        self.name = name
        self.revision = revision
        self.module = module
        self.tokenizer = tokenizer
        self.batch_pieces = BATCH_PIECES
        self._reduced = BFloat16Linear()
        self.grid, self.causal, self.width = self._probe()
        self._prefix, self._suffix = self._special_ids()

    @classmethod
    def load(
        cls,
        name: str | Path,
        *,
        device: torch.device | None = None,
        tokenizer_options: Mapping[str, Any] | None = None,
        model_options: Mapping[str, Any] | None = None,
    ) -> "Encoder":
        name = str(name)
        where = hub_options(name, model_options or {})
        module = loading.load_module(name, {**(model_options or {}), **where})
        tokenizer = loading.load_tokenizer(name, {**where, **(tokenizer_options or {})})
        module = module if device is None else module.to(device)
        return cls(name, module, tokenizer, cached_revision(name, where))

    def __getstate__(self) -> bytes:
        # Left to multiprocessing, torch would move the weights to /dev/shm, which is often small.
        return pickle.dumps(self.__dict__)

    def __setstate__(self, state: bytes) -> None:
        self.__dict__.update(pickle.loads(state))
        restore_capture(self.module)

    def randomised(self, seed: int) -> "Encoder":
        """The same architecture and tokenizer, untrained."""
        module = loading.random_module(self.module.config, seed).to(self.module.device)
        return Encoder(f"{self.name} (random weights)", module, self.tokenizer)

    def save(self, folder: Path) -> None:
        loading.save_checkpoint(self.module, self.tokenizer, folder)

    @cached_property
    def fingerprint(self) -> str:
        return loading.fingerprint(self.module)

    @cached_property
    def identity(self) -> str:
        """A hash of all that decides the attention: every weight, the config and the tokenizer."""
        config = json.loads(self.module.config.to_json_string())
        config.pop("transformers_version", None)
        tokenizer = json.loads(self.tokenizer.backend_tokenizer.to_str())
        tokenizer.update(truncation=None, padding=None)  # each call sets these
        parts = [loading.fingerprint(self.module, 1), config, tokenizer, self.window_pieces]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]

    @property
    def window_pieces(self) -> int:
        """The longest input, special tokens included."""
        positions = getattr(self.module.config, "max_position_embeddings", None) or -1
        limits = [self.tokenizer.model_max_length, positions - first_position(self.module)]
        return min([WINDOW_PIECES, *(int(limit) for limit in limits if limit > 0)])

    def read(self, passages: Sequence[Passage], request: Request) -> Iterator[tuple[int, Pooled]]:
        """Yield each passage's position and attention as it is ready, the shortest first."""
        windows, inputs = self._cut(passages)
        builders: dict[int, SentenceBuilder] = {}

        def builder_for(index: int) -> SentenceBuilder:
            return SentenceBuilder(windows[index], len(passages[index].word_spans), request)

        for index in range(len(passages)):
            if not windows[index]:
                yield index, builder_for(index).finish(causal=False)
        for batch in self._batches(inputs):
            finished = []
            for item, output in zip(batch, self._forward(batch, request), strict=True):
                if item.passage not in builders:
                    builders[item.passage] = builder_for(item.passage)
                builders[item.passage].add(item.window, output)
                if not builders[item.passage].waiting:
                    finished.append(item.passage)
            for index in finished:
                yield index, builders.pop(index).finish(causal=self.causal)

    def _cut(self, passages: Sequence[Passage]) -> tuple[list[list[Window]], list[_Input]]:
        if not passages:
            return [], []
        encoded = self.tokenizer(
            [passage.text for passage in passages],
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
            truncation=False,
            verbose=False,
        )
        room = self.window_pieces - len(self._prefix) - len(self._suffix)
        windows, inputs = [], []
        for index, passage in enumerate(passages):
            ids = encoded["input_ids"][index]
            piece_spans = np.array(encoded["offset_mapping"][index], int).reshape(-1, 2)
            links = link_offsets(piece_spans, passage.word_spans)
            cuts = cut_windows(links, len(ids), room, len(self._prefix))
            windows.append([window for _, window in cuts])
            for number, (part, _) in enumerate(cuts):
                inputs.append(_Input(index, number, [*self._prefix, *ids[part], *self._suffix]))
        return windows, inputs

    def _batches(self, inputs: list[_Input]) -> Iterator[list[_Input]]:
        batch: list[_Input] = []
        for item in sorted(inputs, key=lambda item: len(item.ids)):
            if batch and (len(batch) + 1) * len(item.ids) > self.batch_pieces:
                yield batch
                batch = []
            batch.append(item)
        if batch:
            yield batch

    def _forward(self, batch: list[_Input], request: Request) -> list[PieceOutput]:
        with self._predicting() as module:
            inputs = [item.ids for item in batch]
            if can_pack(module):
                linear = self._reduced if request.precision == "bfloat16" else full_linear
                return forward_packed(module, inputs, request, linear)
            if request.precision != "float32":
                raise ModelError(
                    f"{self.name} cannot run in {request.precision}, which is for BERT, RoBERTa "
                    'and XLM-R. Set precision = "float32".'
                )
            return forward_hooked(module, inputs, request)

    @contextmanager
    def _predicting(self) -> Iterator[Any]:
        """A module borrowed from spacy-transformers rests in training mode."""
        training = self.module.training
        if training:
            self.module.eval()
        try:
            with torch.no_grad():
                yield loading.text_encoder(self.module)
        finally:
            if training:
                self.module.train()

    def _probe(self) -> tuple[Grid, bool, int]:
        """Learn the model's shape from what it does, since configs name it in many ways."""
        ids = self.tokenizer("a b c")["input_ids"]
        problem = f"{self.name} gives no attention of each word piece to each other"
        fix = "Use a text transformer such as BERT, RoBERTa, T5 or GPT-2."
        try:
            with self._predicting() as module, loading.quiet():
                output = forward_whole(module, [ids], hidden_states=False)
        except Exception as error:  # what an unsuitable architecture raises is its own affair
            raise ModelError(f"{problem} ({str(error)[:120]}). {fix}") from error
        layers = getattr(output, "attentions", None) or []
        shapes = {tuple(getattr(layer, "shape", ())) for layer in layers}
        if len(shapes) != 1 or shapes.pop()[2:] != (len(ids), len(ids)):
            raise ModelError(f"{problem}. {fix}")
        grid = Grid(len(layers), layers[0].shape[1])
        return grid, is_causal(layers[0][0]), output.last_hidden_state.shape[-1]

    def _special_ids(self) -> tuple[list[int], list[int]]:
        encoded = self.tokenizer("a", return_special_tokens_mask=True)
        ids, special = encoded["input_ids"], encoded["special_tokens_mask"]
        prefix, suffix = ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]
        if self.causal and not prefix:
            # The first piece can attend only to itself, and all others pile their weight on it.
            starts = [self.tokenizer.bos_token_id, self.tokenizer.eos_token_id]
            prefix = [start for start in starts if start is not None][:1]
            if not prefix:
                raise ModelError(
                    f"{self.name} is causal and has no start token. Set its tokenizer's bos_token."
                )
        return prefix, suffix
