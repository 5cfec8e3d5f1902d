from typing import Annotated

import typer

from ..verbs.evaluating import heads as verb
from . import common
from .common import keywords, say


def heads(
    ctx: typer.Context,
    model: common.Models,
    output: common.OutputFile,
    treebank: Annotated[str, typer.Option(help="The treebank to choose on.")] = "en_ewt_dev",
    gpu_id: common.GpuId = -1,
    revision: common.Revision = None,
    tokenizer: common.Tokenizer = None,
    trust_remote_code: common.TrustRemoteCode = False,
    encoding: common.Encoding = None,
    overwrite: common.Overwrite = False,
    drafts: common.Drafts = None,
) -> None:
    """Find each model's best head, as JSON. The shipped defaults come from this."""
    for name, entry in verb(**keywords(ctx)).items():
        for attender, best in entry["mean"].items():
            say(f"{name}, the {attender} attending: {best['head']}, UUAS {100 * best['uuas']:.1f}")
