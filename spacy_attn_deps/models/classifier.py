"""A transformer with a classification head, tuned by transformers' Trainer."""

import copy
import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers as hf
from accelerate.utils import patch_environment

from ..errors import ModelError
from .loading import checkpoint
from .loading.hub import cached_revision
from .loading.tokenizers import open_tokenizer
from .loading.validation import check_ids
from .parts import first_position
from .patches import arguments_on_one_device, quiet
from .reference import ModelRef
from .resolve import open_encoder, options_of


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and bool(supported())


class _AfterStep(hf.TrainerCallback):
    """Tells a function of each finished step."""

    def __init__(self, after_step: Callable[[int], None]) -> None:
        self.after_step = after_step

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.after_step(state.global_step)


class Classifier:
    """A model with a new classification head, to train and to save.

    A live model is copied, and stays as it was.
    """

    def __init__(
        self, ref: ModelRef, labels: Sequence[str], device: torch.device, seed: int
    ) -> None:
        self.name, self.device, self.seed = ref.name, device, seed
        head = {
            "num_labels": len(labels),
            "id2label": dict(enumerate(labels)),
            "label2id": {label: index for index, label in enumerate(labels)},
            "problem_type": "single_label_classification",
        }
        with _seeded(seed), tempfile.TemporaryDirectory() as folder:
            if ref.is_live:
                open_encoder(ref).save(Path(folder))
                ref = ModelRef(folder, trust_remote_code=ref.trust_remote_code)
            options, kind = options_of(ref), hf.AutoModelForSequenceClassification
            self.module = checkpoint.load_trainable(ref.name, {**options, **head}, kind)
            self.tokenizer = open_tokenizer(ref.name, ref.tokenizer, options, {})
            self.revision = cached_revision(ref.name, options)
        if self.tokenizer.pad_token is None:
            self.tokenizer = copy.deepcopy(self.tokenizer)
            self.tokenizer.pad_token = self.tokenizer.eos_token
        if getattr(self.module.config, "pad_token_id", None) is None:
            self.module.config.pad_token_id = self.tokenizer.pad_token_id

    def encode(self, texts: Sequence[tuple[str, ...]]) -> tuple[list[dict[str, Any]], int]:
        """The inputs, and how many of them were cut to the model's length."""
        if not texts:
            return [], 0
        positions = getattr(self.module.config, "max_position_embeddings", None) or 512
        room = min(
            self.tokenizer.model_max_length, positions - first_position(self.module.base_model)
        )
        columns = [list(column) for column in zip(*texts, strict=True)]
        cut = sum(len(ids) > room for ids in self.tokenizer(*columns, verbose=False)["input_ids"])
        encoded = self.tokenizer(*columns, truncation=True, max_length=room)
        check_ids(self.name, self.module, max(max(ids, default=0) for ids in encoded["input_ids"]))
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
        after_step: Callable[[int], None],
    ) -> None:
        """Train the classifier with transformers' Trainer.

        after_step: is given the number of steps that are done.
        """
        examples = [{**x, "labels": y} for x, y in zip(inputs, targets.tolist(), strict=True)]
        with (
            _seeded(self.seed),
            quiet(),
            tempfile.TemporaryDirectory() as unused,
            patch_environment(accelerate_torch_device=str(self.device)),
        ):
            arguments = arguments_on_one_device(self.device)(
                output_dir=unused,
                num_train_epochs=epochs,
                per_device_train_batch_size=batch_size,
                learning_rate=learning_rate,
                weight_decay=0.01,
                warmup_steps=0.1,
                train_sampling_strategy="group_by_length",
                bf16=bfloat16,
                use_cpu=self.device.type == "cpu",
                seed=self.seed,
                save_strategy="no",
                logging_strategy="no",
                disable_tqdm=True,
                dataloader_pin_memory=False,
                report_to=[],
            )
            trainer = hf.Trainer(
                self.module,
                arguments,
                train_dataset=examples,
                processing_class=self.tokenizer,
                callbacks=[_AfterStep(after_step)],
            )
            trainer.remove_callback(hf.PrinterCallback)
            trainer.train()
            trainer.accelerator.unwrap_model(self.module, keep_fp32_wrapper=False)
        self.module.eval()
        if not all(weights.isfinite().all() for weights in self.module.parameters()):
            raise ModelError("Training diverged: the weights hold NaN. Lower --learning-rate.")

    @torch.no_grad()
    def predict(self, inputs: list[dict[str, Any]], batch_size: int) -> np.ndarray:
        batches = (inputs[row : row + batch_size] for row in range(0, len(inputs), batch_size))
        logits = torch.cat([self.module(**self._pad(batch)).logits for batch in batches])
        if not logits.isfinite().all():
            raise ModelError("Training diverged: the model gives NaN. Lower --learning-rate.")
        return logits.argmax(-1).cpu().numpy()

    def save(self, folder: Path) -> None:
        checkpoint.save_checkpoint(self.module, self.tokenizer, folder)

    def _pad(self, batch: list[dict[str, Any]]) -> Any:
        with quiet():
            return self.tokenizer.pad(batch, return_tensors="pt").to(self.module.device)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed every global generator, and put the caller's states back afterwards.

    The Trainer seeds every global generator, and the caller's must stay as they were.
    """
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
            hf.set_seed(seed)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
