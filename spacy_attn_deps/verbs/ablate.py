"""`ablate`: minimal pairs, with the whole model and with some heads switched off."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Unpack

import numpy as np

from ..about import CONTROLS
from ..core.bootstrap import LEVEL
from ..core.heads import parse_heads
from ..corpus.pairs import Pairs, load_pairs
from ..errors import AttnDepsError, check_choice, note
from ..models.reference import Model, ModelRef
from ..output.folders import check_folder, write_folder
from ..output.ledger import ABLATION
from ..output.records import make_manifest, shareable
from ..progress import Progress
from ..scoring.ablation import Ablation, draw_controls, judge_ablation
from .options import (
    Limit,
    ModelAndEncoding,
    Output,
    Place,
    Seed,
    ShowProgress,
    path_or_none,
    several,
)
from .signature import Flag, take, verb

if TYPE_CHECKING:
    from ..models.encoder import Encoder
    from ..run.run import Run

_SCHEMA = 1
Names = Annotated[str | Sequence[str] | None, Flag(several=True)]


@verb
def ablate(
    pairs: Pairs,
    *,
    model: Model,
    output: Output = None,
    heads: Names = None,
    run: "Run | Place | None" = None,
    relation: Names = None,
    mode: str = "mean",
    controls: Annotated[int, Flag(least=0)] = CONTROLS,
    limit: Limit = None,
    seed: Seed = 0,
    progress: ShowProgress = False,
    **options: Unpack[ModelAndEncoding],
) -> Ablation:
    """Score minimal pairs with the whole model, and again with some heads switched off.

    Args:
        pairs: `blimp`; a JSON Lines, CSV or TSV file; a folder or zip of JSON Lines or, in Python,
            (good, bad) tuples, with a phenomenon as an optional third item.
        model: A causal or masked model with a trained language-model head.
        output: A folder for `ablation.json`, the report, its tables and its figure.
        heads: The heads to switch off, as in `4-3,10-5`.
        run: Take the heads from this run of the model: its ensemble, or else its best head.
        relation: With `run`, take the best head for each of these relations.
        mode: `mean` puts in a head's mean output, and `zero` zeroes it.
        controls: How many random sets of other heads, from the same layers, to compare with.
        limit: Use only the first so many pairs of each paradigm.
        seed: Seeds the controls and the intervals.
        progress: Show a progress bar.
    """
    check_choice("--mode", mode, ("mean", "zero"))
    if (not heads) == (run is None) or (relation and run is None) or controls < 0:
        raise AttnDepsError(
            "Give either --heads or --run, --relation only with --run, and 0 or more --controls."
        )
    ref, folder = take(ModelRef, options, source=model), path_or_none(output)
    names, data = _items(heads), load_pairs(pairs, limit=limit, encoding=options.get("encoding"))
    if names:
        parse_heads(names)
    if folder:
        check_folder(folder, ABLATION, [*data.files, *ref.folders])

    from ..models.interventions import HeadOutputs
    from ..models.language_model import LanguageModel
    from ..models.likelihood import Margins
    from ..models.resolve import describe_model
    from ..run.run import Run, read_run
    from ..views.ablation import ablation_page

    source = run if run is None or isinstance(run, Run) else read_run(run)
    names = _heads_of(source, _items(relation)) if source else names
    language_model = LanguageModel(ref, names)
    encoder = language_model.encoder
    if source:
        _check_same_model(source, encoder)
    chosen = encoder.grid.expand(names)
    outputs = HeadOutputs(ref.name, encoder.module, encoder.grid)
    drawn = draw_controls(chosen, encoder.grid, controls, seed)
    sets, margins = [chosen, *dict.fromkeys(drawn)], Margins(language_model, data.pairs)
    notes = [*data.notes, *_notes(len(sets) - 1, controls, margins.unknown)]
    note(*notes)

    with Progress(progress).bar(ref.name, margins.steps * (1 + len(sets))) as advance:
        if mode == "mean":
            layers = sorted({head.layer for head in chosen})
            whole, means = margins.whole_with_means(outputs, layers, advance)
        else:
            whole, means = margins.whole(advance), None
        changed = dict(zip(sets, margins.without(outputs, sets, means, advance), strict=True))

    settings: dict[str, object] = {
        "heads": list(map(str, chosen)),
        "mode": mode,
        "controls": controls,
        "limit": limit,
    }
    if source:  # where the heads came from
        settings["run"] = {key: source.manifest.get(key) for key in ("treebank", "data_hash")}
        settings["relation"] = _items(relation)
    manifest = make_manifest(describe_model(encoder), {"pairs": data}, settings, seed) | {
        "data_hash": data.digest,
        "scoring": "log-probability" if encoder.causal else "pseudo-log-likelihood",
        "mode": mode,
        "limit": limit,
    }
    phenomena = np.array([pair.phenomenon for pair in data.pairs])
    result = judge_ablation(whole, changed, drawn, phenomena, manifest, notes)
    if folder:
        shared = shareable(result, folder)
        record = {"schema": _SCHEMA, **asdict(shared)}
        write_folder(folder, ABLATION, ablation_page(shared).files(), record)
    return result


def _items(given: str | Sequence[str] | None) -> list[str]:
    parts = (item.strip() for part in several(given or []) for item in str(part).split(","))
    return list(filter(None, parts))


def _heads_of(run: "Run", relations: Sequence[str]) -> list[str]:
    """The best heads for these relations; without any, its ensemble, or else its best head."""
    for relation in relations:
        check_choice("--relation", relation, run.heldout.max)
    if relations:
        return [run.heldout.max[relation].name for relation in relations]
    members = run.heldout.ensemble.heads if run.heldout.ensemble else [run.heldout.mst]
    return [member.name for member in members]


def _check_same_model(run: "Run", encoder: "Encoder") -> None:
    manifest = run.manifest
    if not encoder.hashes.matches(str(manifest["model_hash"]), manifest.get("weights_hash")):
        raise AttnDepsError(
            f"The run is of {manifest['model']}, whose weights differ from those of "
            f"{encoder.name}. Evaluate this model, or name the heads with --heads."
        )


def _notes(distinct: int, wanted: int, unknown: int) -> Iterator[str]:
    if distinct < wanted:
        yield f"These layers have other heads for only {distinct} distinct controls."
    if (1 + distinct) * LEVEL < 1:
        yield "With fewer than 19 distinct controls, no change can be shown to exceed them."
    if unknown:
        yield f"Sentences that have a piece unknown to the model: {unknown}."
