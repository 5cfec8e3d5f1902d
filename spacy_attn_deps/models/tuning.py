"""A transformer with a classification head, and the loop that tunes it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, get_linear_schedule_with_warmup

from ..errors import ModelError
from . import loading
from .backends.packed import first_position
from .hub import hub_options

_BATCHES_SORTED_TOGETHER = 8  # less padding, while batches still differ from epoch to epoch


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)())


class Classifier:
    def __init__(self, name: str, labels: Sequence[str], device: torch.device, seed: int) -> None:
        torch.manual_seed(seed)
        where = hub_options(name, {})
        with loading.loading(name):
            self.module, report = AutoModelForSequenceClassification.from_pretrained(
                name,
                num_labels=len(labels),
                id2label=dict(enumerate(labels)),
                label2id={label: index for index, label in enumerate(labels)},
                problem_type="single_label_classification",
                ignore_mismatched_sizes=True,  # a head for another task is replaced
                dtype=torch.float32,
                output_loading_info=True,
                **where,
            )
        base = f"{self.module.base_model_prefix}."
        missing = [key for key in report["missing_keys"] if key.startswith(base)]
        loading.check_whole(name, [key.removeprefix(base) for key in missing])
        self.module.to(device)
        self.tokenizer = loading.load_tokenizer(name, where)
        if self.tokenizer.pad_token is None:
            self.tokenizer.pad_token = self.tokenizer.eos_token
            self.module.config.pad_token_id = self.tokenizer.pad_token_id
        self.seed = seed

    def encode(self, texts: Sequence[tuple[str, ...]]) -> tuple[list[dict[str, Any]], int]:
        """The inputs, and how many of them were cut to the model's length."""
        positions = getattr(self.module.config, "max_position_embeddings", None) or 512
        room = min(
            self.tokenizer.model_max_length, positions - first_position(self.module.base_model)
        )
        columns = [list(column) for column in zip(*texts, strict=True)]
        cut = sum(len(ids) > room for ids in self.tokenizer(*columns, verbose=False)["input_ids"])
        encoded = self.tokenizer(*columns, truncation=True, max_length=room)
        return [{key: encoded[key][row] for key in encoded} for row in range(len(texts))], cut

    def train(
        self,
        inputs: list[dict[str, Any]],
        targets: np.ndarray,
        *,
        epochs: int,
        batch_size: int,
        learning_rate: float,
        bfloat16: bool,
        advance: Callable[[int], None],
    ) -> None:
        parameters = list(self.module.parameters())
        groups = [
            {"params": [p for p in parameters if p.ndim > 1], "weight_decay": 0.01},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(groups, lr=learning_rate, fused=True)
        generator = np.random.default_rng(self.seed)
        lengths = np.array([len(item["input_ids"]) for item in inputs])
        batches = [rows for _ in range(epochs) for rows in _shuffle(lengths, batch_size, generator)]
        schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
        self.module.train()
        for rows in batches:
            labels = torch.tensor(targets[rows], device=self.module.device)
            with torch.autocast(self.module.device.type, torch.bfloat16, enabled=bfloat16):
                loss = self.module(**self._pad([inputs[row] for row in rows]), labels=labels).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            advance(len(rows))
        self.module.eval()

    @torch.no_grad()
    def predict(self, inputs: list[dict[str, Any]], batch_size: int) -> np.ndarray:
        batches = (inputs[row : row + batch_size] for row in range(0, len(inputs), batch_size))
        logits = torch.cat([self.module(**self._pad(batch)).logits for batch in batches])
        if not logits.isfinite().all():
            raise ModelError("Training diverged: the model gives NaN. Lower --learning-rate.")
        return logits.argmax(-1).cpu().numpy()

    def save(self, folder: Path) -> None:
        loading.save_checkpoint(self.module, self.tokenizer, folder)

    def _pad(self, batch: list[dict[str, Any]]) -> Any:
        with loading.quiet():
            return self.tokenizer.pad(batch, return_tensors="pt").to(self.module.device)


def _shuffle(lengths: np.ndarray, size: int, generator: np.random.Generator) -> list[np.ndarray]:
    order, pool = generator.permutation(len(lengths)), size * _BATCHES_SORTED_TOGETHER
    batches = []
    for start in range(0, len(order), pool):
        rows = order[start : start + pool]
        rows = rows[np.argsort(lengths[rows], kind="stable")]
        batches += [rows[first : first + size] for first in range(0, len(rows), size)]
    return [batches[index] for index in generator.permutation(len(batches))]
