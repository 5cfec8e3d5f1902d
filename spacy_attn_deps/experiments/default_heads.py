"""Choose the heads that the package ships."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..formats.atomic import check_output, to_json, write_file
from ..formats.treebank import Treebank
from ..models.encoder import Encoder
from ..models.loading import choose_device
from ..scoring.tally import best_heads


def choose_default_heads(
    models: Iterable[str], treebank: Treebank, output: Path, *, gpu_id: int = -1
) -> dict[str, Any]:
    check_output(output, folder=False)
    table: dict[str, Any] = {}
    for model in models:
        encoder = Encoder.load(model, device=choose_device(gpu_id))
        heads = best_heads(encoder, treebank.require_arcs().sentences)
        table[model] = {"fingerprint": encoder.fingerprint, **heads}
    write_file(output, to_json({"schema": 1, "treebank": treebank.name, "models": table}))
    return table
