from collections import Counter
from typing import Annotated

import typer

from ..about import DEFAULT_MODEL
from . import common
from .common import say, tell


def finetune(
    train: Annotated[str, typer.Argument(help="A GLUE-style TSV file, or cola_train.")],
    dev: Annotated[str, typer.Option(help="The TSV file to report a score on, or cola_dev.")],
    output: common.OutputFolder,
    model: common.Model = DEFAULT_MODEL,
    epochs: Annotated[int, typer.Option(min=1)] = 3,
    batch_size: Annotated[int, typer.Option(min=1)] = 32,
    learning_rate: Annotated[float, typer.Option(min=0)] = 3e-5,
    bfloat16: Annotated[
        bool | None, typer.Option(help="Mixed precision; by default, where the hardware has it.")
    ] = None,
    seed: common.Seed = 0,
    gpu_id: common.GpuId = -1,
) -> None:
    """Fine-tune a model on sentences or sentence pairs."""
    from ..formats.glue import load_task

    tasks = load_task(train), load_task(dev)
    counts = Counter(tasks[0].labels).most_common()
    tell("Training labels: " + ", ".join(f"{label} ({count})" for label, count in counts))

    from ..experiments import finetune as tuning

    settings = tuning.Tuning(epochs, batch_size, learning_rate, seed, bfloat16)
    record = tuning.finetune(*tasks, output, model, settings, gpu_id=gpu_id, progress=True)
    if any(record["truncated"].values()):
        cut = "{train} training and {dev} dev examples".format(**record["truncated"])
        tell(f"Warning: {cut} were longer than the model can read, and were cut.")
    scores = "Dev accuracy {accuracy:.3f}, Matthews correlation {matthews:.3f}."
    say(f"{scores.format(**record['dev'])}\nWrote {output}, which --model accepts.")
