"""Fine-tune a checkpoint on a classification task, to compare its heads with the original's."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..about import DEFAULT_MODEL
from ..errors import AttnDepsError, DataError
from ..formats.atomic import check_output, staged_folder, to_json
from ..formats.glue import Task
from ..models.loading import choose_device, fingerprint
from ..models.tuning import Classifier, has_fast_bfloat16
from .progress import progress_bar

RECORD = "finetune.json"
SCHEMA = 1


@dataclass(frozen=True)
class Tuning:
    """bfloat16: use mixed precision; None means where the hardware has it."""

    epochs: int = 3
    batch_size: int = 32
    learning_rate: float = 3e-5
    seed: int = 0
    bfloat16: bool | None = None

    def __post_init__(self) -> None:
        if min(self.epochs, self.batch_size) < 1 or not self.learning_rate > 0:
            raise AttnDepsError("The epochs, batch size and learning rate must be above zero.")


def finetune(
    training: Task,
    development: Task,
    output: str | Path,
    model: str = DEFAULT_MODEL,
    tuning: Tuning | None = None,
    *,
    gpu_id: int = -1,
    reuse: bool = False,
    progress: bool = False,
) -> dict[str, Any]:
    """Save the model after the last epoch, so the dev data chooses nothing. Returns its record.

    reuse: keep what `output` holds, if it came from the same model, data and settings.
    """
    tuning, output = tuning or Tuning(), Path(output)
    labels = _check_tasks(training, development)
    check_output(output, folder=True)
    device = choose_device(gpu_id)
    classifier = Classifier(model, labels, device, tuning.seed)
    inputs = {
        "model_hash": fingerprint(classifier.module.base_model),
        "train_hash": training.digest,
        "dev_hash": development.digest,
        "settings": asdict(tuning),
    }
    if reuse and (output / RECORD).is_file():
        record = json.loads((output / RECORD).read_bytes())
        if record.get("inputs") == inputs:
            return record
    bfloat16 = has_fast_bfloat16(device) if tuning.bfloat16 is None else tuning.bfloat16
    train_inputs, train_cut = classifier.encode(training.texts)
    dev_inputs, dev_cut = classifier.encode(development.texts)
    with progress_bar("Fine-tuning", tuning.epochs * len(train_inputs), show=progress) as advance:
        classifier.train(
            train_inputs,
            np.searchsorted(labels, training.labels),
            epochs=tuning.epochs,
            batch_size=tuning.batch_size,
            learning_rate=tuning.learning_rate,
            bfloat16=bfloat16,
            advance=advance,
        )
    gold = np.searchsorted(labels, development.labels)
    predicted = classifier.predict(dev_inputs, tuning.batch_size)
    record = {
        "schema": SCHEMA,
        "model": model,
        "train": training.name,
        "inputs": inputs,
        "bfloat16": bfloat16,
        "labels": labels,
        "truncated": {"train": train_cut, "dev": dev_cut},
        "dev": {
            "name": development.name,
            "examples": len(gold),
            "accuracy": float((gold == predicted).mean()),
            "matthews": matthews_correlation(gold, predicted),
        },
    }
    with staged_folder(output) as folder:
        classifier.save(folder)
        (folder / RECORD).write_text(to_json(record), encoding="utf-8")
    return record


def matthews_correlation(gold: np.ndarray, predicted: np.ndarray) -> float:
    """For any number of classes; zero where either side is constant."""
    classes = np.arange(max(gold.max(), predicted.max()) + 1)
    first, second = ((side[:, None] == classes) * 1.0 for side in (gold, predicted))
    first, second = first - first.mean(0), second - second.mean(0)
    spread = np.linalg.norm(first) * np.linalg.norm(second)
    return float((first * second).sum() / spread) if spread else 0.0


def _check_tasks(train: Task, dev: Task) -> list[str]:
    labels = sorted(set(train.labels))
    if len(labels) < 2:
        raise DataError(f"{train.name} has only the label {labels[0]!r}. Give two or more.")
    if unseen := sorted(set(dev.labels) - set(labels)):
        raise DataError(
            f"{dev.name} has the label {unseen[0]!r}, which {train.name} lacks. "
            "Correct it, or remove those rows."
        )
    if len(train.texts[0]) != len(dev.texts[0]):
        raise DataError(
            f"Only one of {train.name} and {dev.name} has sentence pairs. Give files of one task."
        )
    return labels
