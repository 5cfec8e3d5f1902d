"""Choose the heads that the package ships."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..formats.manifest import make_manifest
from ..formats.output import SEAL, OutputFile, check_format, record_text
from ..formats.sources import tell_notes
from ..formats.treebank import Treebank
from ..formats.vetting import vet
from ..models.opening import open_encoder
from ..models.reference import Model, ModelRef
from ..scoring.choosing import best_ensemble, best_heads


def choose_default_heads(
    models: Iterable[Model],
    treebank: Treebank,
    output: Path | None,
    *,
    gpu_id: int = -1,
    overwrite: bool = False,
) -> dict[str, Any]:
    refs, treebank = [ModelRef.of(model) for model in models], vet(treebank)
    tell_notes(treebank)
    if output:
        check_format(output, "the heads are written as JSON")
        OutputFile(output, overwrite).check(
            [*treebank.files, *(path for ref in refs for path in ref.folders)]
        )
    table: dict[str, Any] = {}
    for ref in refs:
        encoder = open_encoder(ref, gpu_id)
        hashes = {"fingerprint": encoder.hashes.fingerprint, "weights_hash": encoder.hashes.weights}
        table[ref.name] = {**hashes, **best_heads(encoder, treebank.sentences)}
        table[ref.name]["ensemble"] = [
            m.to_json() for m in best_ensemble(encoder, treebank.sentences)
        ]
    if output:
        record = {"schema": 1, "treebank": treebank.name, "models": table, "checksum": SEAL}
        record["manifest"] = make_manifest({}, {"treebank": treebank}, {})
        OutputFile(output, overwrite).write_sealed(record_text(record, output.parent))
    return table
