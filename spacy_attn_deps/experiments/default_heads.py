"""Choose the heads that the package ships."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..formats.output import check_file, check_format, to_json, write_file
from ..formats.sources import tell_notes
from ..formats.treebank import Treebank
from ..formats.vetting import vet
from ..models.opening import open_encoder
from ..models.reference import Model, ModelRef
from ..scoring.choosing import best_ensemble, best_heads


def choose_default_heads(
    models: Iterable[Model], treebank: Treebank, output: Path | None, *, gpu_id: int = -1
) -> dict[str, Any]:
    refs, treebank = [ModelRef.of(model) for model in models], vet(treebank)
    tell_notes(treebank)
    if output:
        check_format(output, "the heads are written as JSON")
        check_file(output, [*treebank.files, *(path for ref in refs for path in ref.folders)])
    table: dict[str, Any] = {}
    for ref in refs:
        encoder = open_encoder(ref, gpu_id)
        hashes = {"fingerprint": encoder.hashes.fingerprint, "weights_hash": encoder.hashes.weights}
        table[ref.name] = {**hashes, **best_heads(encoder, treebank.sentences)}
        table[ref.name]["ensemble"] = [
            m.to_json() for m in best_ensemble(encoder, treebank.sentences)
        ]
    if output:
        write_file(output, to_json({"schema": 1, "treebank": treebank.name, "models": table}))
    return table
