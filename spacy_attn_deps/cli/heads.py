from typing import Annotated

import typer

from . import common
from .common import say


def heads(
    model: common.Models,
    output: common.OutputFile,
    treebank: Annotated[str, typer.Option(help="The treebank to choose on.")] = "en_ewt_dev",
    gpu_id: common.GpuId = -1,
) -> None:
    """Find each model's best head, as JSON. The shipped defaults come from this."""
    from ..formats.treebank import load_treebank

    data = load_treebank(treebank).require_arcs()

    from ..experiments.default_heads import choose_default_heads

    for name, entry in choose_default_heads(model, data, output, gpu_id=gpu_id).items():
        for attender, best in entry["mean"].items():
            say(f"{name}, the {attender} attending: {best['head']}, UUAS {100 * best['uuas']:.1f}")
