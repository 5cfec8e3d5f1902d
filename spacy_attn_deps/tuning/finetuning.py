"""Fine-tune a checkpoint on a classification task, to compare its heads with the original's."""

import json
import math
from collections import Counter
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np

from ..about import MAX_LABELS
from ..errors import AttnDepsError, DataError, ModelError, note
from ..models.classifier import Classifier, has_fast_bfloat16
from ..models.devices import choose_device
from ..models.identity import fingerprint, weights_hash
from ..models.memory import float32_bytes, spell_size
from ..models.reference import ModelRef, bytes_in
from ..output.folders import check_folder, staged_folder
from ..output.ledger import CHECKPOINT
from ..output.records import Manifest, make_manifest, record_text
from ..progress import Progress
from ..wording import counted
from .tasks import Task

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

RECORD = "finetune.json"
SCHEMA = 1


@dataclass(frozen=True)
class TrainingSettings:
    """How a classifier is trained.

    bfloat16: use mixed precision; None means where the hardware has it.
    """

    epochs: int = 3
    batch_size: int = 32
    learning_rate: float = 3e-5
    seed: int = 0
    bfloat16: bool | None = None

    def __post_init__(self) -> None:
        if min(self.epochs, self.batch_size) < 1 or not self.learning_rate > 0:
            raise AttnDepsError("The epochs, batch size and learning rate must be above zero.")


class DevScores(TypedDict):
    """A tuned model's scores on the dev examples that it was not trained on, if there are any."""

    name: str
    examples: int
    accuracy: float | None
    matthews: float | None


class FinetuneRecord(TypedDict):
    """What `finetune.json` holds.

    inputs: all that decides the tuned weights, so that `paper` can tell whether to tune again.
    truncated: how many examples of each split were cut to the model's length.
    """

    schema: int
    manifest: Manifest
    model: str
    revision: str | None
    tokenizer: str | None
    trust_remote_code: bool
    train: str
    inputs: dict[str, object]
    bfloat16: bool
    labels: list[str]
    label_counts: dict[str, int]
    truncated: dict[str, int]
    notes: list[str]
    dev: DevScores


class Tuned(NamedTuple):
    """A tuned model and its tokenizer, with the record that is saved as finetune.json."""

    model: "PreTrainedModel | None"
    tokenizer: "PreTrainedTokenizerBase | None"
    record: FinetuneRecord

    @property
    def dev_scores(self) -> str:
        dev = self.record["dev"]
        if not dev["examples"]:
            return "no dev score, since every dev example was trained on"
        return (
            f"an accuracy of {dev['accuracy']:.1%} on {counted(dev['examples'], 'dev example')}, "
            f"and a Matthews correlation of {dev['matthews']:.3f}"
        )


def tune(
    ref: ModelRef,
    training: Task,
    development: Task,
    tuning: TrainingSettings,
    output: Path | None,
    progress: Progress,
    *,
    checkpoints: int = 0,
    reuse: bool = False,
) -> Tuned:
    """Do the work of `finetune`: train a classifier, score it on the dev data and save it.

    The model after the last epoch is kept, so the dev data chooses nothing.

    checkpoints: how many to keep in `output`, evenly spaced, beside the one before any step.
    reuse: keep what `output` holds, if it came from the same model, data and settings.
    """
    development = development.spelled_as(training)
    labels = _check_tasks(training, development)
    held_out = development.without(training)
    notes = list(dict.fromkeys([*training.notes, *training.stray_labels, *held_out.notes]))
    note(*notes)
    if output:
        names = (*CHECKPOINT.patterns, *(["checkpoint-*/*"] if checkpoints else []))
        check_folder(
            output,
            replace(CHECKPOINT, patterns=names),
            [*training.files, *development.files, *ref.folders],
        )
    classifier = Classifier(ref, labels, choose_device(ref.gpu_id), tuning.seed)
    inputs: dict[str, object] = {
        "model_hash": fingerprint(classifier.module.base_model),
        "weights_hash": weights_hash(classifier.module.base_model),
        "train_hash": training.digest,
        "dev_hash": development.digest,
        "settings": asdict(tuning),
    }
    if output and reuse and (earlier := _earlier_record(output, inputs)):
        return Tuned(None, None, earlier)
    _check_fits(ref, classifier)
    bfloat16 = has_fast_bfloat16(classifier.device) if tuning.bfloat16 is None else tuning.bfloat16
    train_inputs, train_cut = classifier.encode(training.texts)
    dev_inputs, dev_cut = classifier.encode(held_out.texts)
    with staged_folder(output, CHECKPOINT) if output else nullcontext() as folder:
        targets = np.searchsorted(labels, training.labels)
        used = replace(tuning, bfloat16=bfloat16)
        _train(classifier, train_inputs, targets, used, progress, folder, checkpoints)
        predicted = classifier.predict(dev_inputs, tuning.batch_size) if dev_inputs else None
        record: FinetuneRecord = {
            "schema": SCHEMA,
            "manifest": make_manifest(
                {"model": ref.name, **ref.record, "revision": classifier.revision},
                {"train": training, "dev": development},
                {**asdict(used), "checkpoints": checkpoints},
                tuning.seed,
            ),
            "model": ref.name,
            "revision": ref.revision,
            "tokenizer": ref.record["tokenizer"],
            "trust_remote_code": ref.trust_remote_code,
            "train": training.name,
            "inputs": inputs,
            "bfloat16": bfloat16,
            "labels": labels,
            "label_counts": dict(Counter(training.labels).most_common()),
            "truncated": {"train": train_cut, "dev": dev_cut},
            "notes": notes,
            "dev": _dev_scores(held_out, labels, predicted),
        }
        if folder:
            classifier.save(folder)
            (folder / RECORD).write_text(record_text(record, output or folder), encoding="utf-8")
    if train_cut or dev_cut:
        cut = f"{counted(train_cut, 'training example')} and {counted(dev_cut, 'dev example')}"
        note(f"{cut} were longer than the model can read, and were cut.")
    return Tuned(classifier.module, classifier.tokenizer, record)


def _train(
    classifier: Classifier,
    inputs: list[dict[str, Any]],
    targets: np.ndarray,
    tuning: TrainingSettings,
    progress: Progress,
    folder: Path | None,
    checkpoints: int,
) -> None:
    """Train under a progress bar, and keep evenly spaced checkpoints in `folder`."""
    steps = tuning.epochs * math.ceil(len(inputs) / tuning.batch_size)
    kept = set(np.linspace(0, steps, checkpoints + 1).round().tolist()) if checkpoints else set()

    def keep(step: int) -> None:
        if folder and step in kept:
            classifier.save(folder / f"checkpoint-{step}")

    with progress.bar("Fine-tuning", steps) as advance:

        def after_step(step: int) -> None:
            keep(step)
            advance(1)

        keep(0)
        classifier.train(
            inputs,
            targets,
            epochs=tuning.epochs,
            batch_size=tuning.batch_size,
            learning_rate=tuning.learning_rate,
            bfloat16=bool(tuning.bfloat16),
            after_step=after_step,
        )


def _check_fits(ref: ModelRef, classifier: Classifier) -> None:
    needed = float32_bytes(classifier.module.parameters())
    if needed > (bytes_in(ref.max_memory) or needed):
        raise ModelError(
            f"Tuning changes all of {ref.name} at once, so its {spell_size(needed)} of weights "
            "cannot be read layer by layer. Raise --max-memory, or leave it out."
        )


def _dev_scores(dev: Task, labels: list[str], predicted: np.ndarray | None) -> DevScores:
    gold = np.searchsorted(labels, dev.labels)
    return {
        "name": dev.name,
        "examples": len(gold),
        "accuracy": None if predicted is None else float((gold == predicted).mean()),
        "matthews": None if predicted is None else matthews_correlation(gold, predicted),
    }


def _earlier_record(output: Path, inputs: dict[str, object]) -> FinetuneRecord | None:
    try:
        record = json.loads((output / RECORD).read_bytes())
        known = {"weights_hash": inputs["weights_hash"], **record["inputs"]}  # version 1 has none
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return record if known == inputs and "dev" in record else None


def matthews_correlation(gold: np.ndarray, predicted: np.ndarray) -> float:
    """The Matthews correlation for any number of classes, or zero for a constant side."""
    classes = np.arange(max(gold.max(), predicted.max()) + 1)
    first, second = ((side[:, None] == classes) * 1.0 for side in (gold, predicted))
    first, second = first - first.mean(0), second - second.mean(0)
    spread = np.linalg.norm(first) * np.linalg.norm(second)
    return float((first * second).sum() / spread) if spread else 0.0


def _check_tasks(train: Task, dev: Task) -> list[str]:
    labels = sorted(set(train.labels))
    if len(labels) < 2:
        raise DataError(f"{train.name} has only the label {labels[0]!r}. Give two or more.")
    if len(labels) > MAX_LABELS:
        raise DataError(
            f"{train.name} has {len(labels)} different labels, and the limit is {MAX_LABELS}. "
            "Check that the label column holds classes."
        )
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
