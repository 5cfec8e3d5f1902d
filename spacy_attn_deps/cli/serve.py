from typing import Annotated

import typer

from ..verbs.exploring import PORT
from ..verbs.exploring import serve as verb
from . import common, explore
from .common import keywords, say


def serve(
    ctx: typer.Context,
    model: explore.ShownModel = None,
    pipeline: explore.Pipeline = None,
    parser: explore.Parser = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = PORT,
    open: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    ensemble: explore.WithEnsemble = True,
    layers: explore.Layers = None,
    lang: explore.Lang = None,
    gpu_id: common.GpuId = -1,
    revision: common.Revision = None,
    tokenizer: common.Tokenizer = None,
    trust_remote_code: common.TrustRemoteCode = False,
) -> None:
    """Serve the explorer, with a text box, on this machine."""
    # A project command cannot leave a flag out, so it gives an empty one.
    others = keywords(ctx, "layers", "model", "pipeline")
    verb(**others, layers=layers or None, model=model or None, pipeline=pipeline or None, log=say)
