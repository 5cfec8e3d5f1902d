"""`finetune`: a model tuned on a classification task, to compare with the original."""

import os
from typing import TYPE_CHECKING, Annotated, Unpack

from ..errors import AttnDepsError
from ..models.reference import Model, ModelRef
from ..progress import Progress
from ..tuning.tasks import Task, load_task
from .flags import Flag
from .options import Count, ModelAndEncoding, Output, Place, Seed, ShowProgress, path_or_none
from .signature import take, verb

if TYPE_CHECKING:
    from ..tuning.finetuning import Tuned


@verb
def finetune(
    train: Task | Place,
    *,
    dev: Task | Place,
    model: Model | None = None,
    output: Output = None,
    epochs: Count = 3,
    batch_size: Count = 32,
    learning_rate: Annotated[float, Flag(least=0)] = 3e-5,
    bfloat16: bool | None = None,
    checkpoints: Annotated[int, Flag(least=0)] = 0,
    seed: Seed = 0,
    progress: ShowProgress = False,
    **options: Unpack[ModelAndEncoding],
) -> "Tuned":
    """Fine-tune a copy of a model on sentences or sentence pairs.

    The result has its `model`, `tokenizer` and `record`.

    Args:
        train: A GLUE-style file, or `cola_train`.
        dev: The file to report a score on, or `cola_dev`. It chooses nothing.
        model: The model to start from. By default it is BERT-base for English, and XLM-R base for
            any other language.
        output: The folder to save the tuned model in.
        epochs: How often each example is learned.
        batch_size: The number of examples in one step.
        learning_rate: AdamW's peak rate, after warm-up and before linear decay.
        bfloat16: Use mixed precision. By default it is used where the hardware has it.
        checkpoints: Keep so many evenly spaced checkpoints in `output`, and one before any step.
        seed: Seeds the new head and the order of the examples.
        progress: Show a progress bar.
    """
    if checkpoints and output is None:
        raise AttnDepsError("Checkpoints are kept in the output folder. Give an output.")
    training, development = (
        data
        if isinstance(data, Task)
        else load_task(os.fspath(data), encoding=options.get("encoding"))
        for data in (train, dev)
    )

    from ..tuning.finetuning import TrainingSettings, tune

    return tune(
        take(ModelRef, options, source=training.default_model if model is None else model),
        training,
        development,
        TrainingSettings(epochs, batch_size, learning_rate, seed, bfloat16),
        path_or_none(output),
        Progress(progress),
        checkpoints=checkpoints,
    )
