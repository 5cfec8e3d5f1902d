from typing import Annotated

import typer

from ..about import DEFAULT_MODEL
from ..verbs.learning import finetune as verb
from . import common
from .common import keywords, say, tell


def finetune(
    ctx: typer.Context,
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
    checkpoints: Annotated[int, typer.Option(min=0, help="Keep N evenly spaced checkpoints.")] = 0,
    seed: common.Seed = 0,
    gpu_id: common.GpuId = -1,
    revision: common.Revision = None,
    tokenizer: common.Tokenizer = None,
    trust_remote_code: common.TrustRemoteCode = False,
    encoding: common.Encoding = None,
) -> None:
    """Fine-tune a model on sentences or sentence pairs."""
    record = verb(**keywords(ctx), progress=True).record
    from ..experiments.finetune import describe_dev_scores

    counts = record["label_counts"].items()
    tell("Training labels: " + ", ".join(f"{label} ({count})" for label, count in counts))
    scores = describe_dev_scores(record)
    say(f"{scores[0].upper()}{scores[1:]}.\nWrote {output}, which --model accepts.")
