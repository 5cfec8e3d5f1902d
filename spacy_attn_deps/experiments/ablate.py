"""Score minimal pairs with the whole model, and again with some heads switched off."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..core.heads import Head
from ..errors import AttnDepsError, check_choice, note
from ..formats.ledger import ABLATION
from ..formats.manifest import make_manifest
from ..formats.output import check_folder
from ..formats.pairs import MinimalPairs
from ..formats.paths import shareable
from ..models.encoder import Encoder
from ..models.interventions import HeadOutputs
from ..models.language_model import LanguageModel
from ..models.likelihood import Margins
from ..models.opening import describe_model
from ..models.reference import ModelRef
from ..scoring.ablation import Ablation, draw_controls, measure_change, score_pairs
from ..scoring.run import Run
from ..scoring.significance import LEVEL
from ..views.ablation import ablation_page
from ..views.plain_page import save_page
from .progress import progress_bar

SCHEMA = 1


def heads_of_run(run: Run, relations: Sequence[str]) -> list[str]:
    """The best heads for these relations; without any, its ensemble, or else its best head."""
    for relation in relations:
        check_choice("--relation", relation, run.heldout.max)
    if relations:
        return [run.heldout.max[relation].name for relation in relations]
    members = run.heldout.ensemble.heads if run.heldout.ensemble else [run.heldout.mst]
    return [member.name for member in members]


def ablate(
    data: MinimalPairs,
    ref: ModelRef,
    names: Sequence[str],
    output: Path | None,
    *,
    run: Run | None,
    limit: int | None,
    mode: str,
    controls: int,
    seed: int,
    gpu_id: int,
    progress: bool,
) -> Ablation:
    """run: where the heads came from, which must then be a run of this model."""
    if output:
        check_folder(output, ABLATION, [*data.files, *ref.folders])
    model = LanguageModel(ref, gpu_id)
    encoder = model.encoder
    if run:
        _check_same_model(run, encoder)
    heads, outputs = encoder.grid.expand(names), HeadOutputs(ref.name, encoder.module, encoder.grid)
    drawn = draw_controls(heads, encoder.grid, controls, seed)
    sets, margins = [heads, *dict.fromkeys(drawn)], Margins(model, data.pairs)
    notes = [*data.notes, *_notes(len(sets) - 1, controls, margins.unknown)]
    for message in notes:
        note(message)
    with progress_bar(ref.name, margins.steps * (1 + len(sets)), show=progress) as advance:
        if mode == "mean":
            whole, means = margins.whole_with_means(outputs, _layers(heads), advance)
        else:
            whole, means = margins.whole(advance), None
        changed = margins.without(outputs, sets, means, advance)
    phenomena = np.array([pair.phenomenon for pair in data.pairs])
    scores = {
        own: score_pairs(own, found, phenomena) for own, found in zip(sets, changed, strict=True)
    }
    settings = {"heads": list(map(str, heads)), "mode": mode, "controls": controls, "limit": limit}
    result = Ablation(
        manifest=make_manifest(describe_model(encoder), {"pairs": data}, settings, seed)
        | {
            "data_hash": data.digest,
            "scoring": "log-probability" if encoder.causal else "pseudo-log-likelihood",
            "mode": mode,
            "limit": limit,
        },
        notes=notes,
        whole=score_pairs((), whole, phenomena),
        ablated=scores[heads],
        controls=[scores[own] for own in drawn],
        change=measure_change(whole, changed, seed),
        change_by_phenomenon={
            name: measure_change(whole[phenomena == name], changed[:, phenomena == name], seed)
            for name in scores[heads].by_phenomenon
        },
    )
    if output:
        shared = shareable(result, output)
        save_page(ablation_page(shared), {"schema": SCHEMA, **asdict(shared)}, output, ABLATION)
    return result


def _layers(heads: Sequence[Head]) -> list[int]:
    return sorted({head.layer for head in heads})


def _check_same_model(run: Run, encoder: Encoder) -> None:
    manifest = run.manifest
    if not encoder.hashes.matches(manifest["model_hash"], manifest.get("weights_hash")):
        raise AttnDepsError(
            f"The run is of {manifest['model']}, whose weights differ from those of "
            f"{encoder.name}. Evaluate this model, or name the heads with --heads."
        )


def _notes(distinct: int, wanted: int, unknown: int) -> list[str]:
    notes = []
    if distinct < wanted:
        notes.append(f"These layers have other heads for only {distinct} distinct controls.")
    if (1 + distinct) * LEVEL < 1:
        notes.append("With fewer than 19 distinct controls, no change can be shown to exceed them.")
    if unknown:
        notes.append(f"Sentences that have a piece unknown to the model: {unknown}.")
    return notes
