"""Evaluate a series of checkpoints, keeping what is already done."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import AttnDepsError, ModelError
from ..formats.ledger import TRACE
from ..formats.manifest import make_manifest
from ..formats.output import check_folder, to_json, write_file
from ..formats.pairs import MinimalPairs
from ..formats.paths import shareable
from ..formats.treebank import Treebank
from ..models.checkpoints import Series
from ..models.language_model import LanguageModel, check_has_head
from ..models.likelihood import Margins
from ..models.reference import ModelRef
from ..scoring.bootstrap import ratio_interval
from ..scoring.run import Run
from ..scoring.study import Study
from ..scoring.tracing import Estimate, Point, Trace, find_role, relation_estimate
from ..views.plain_page import save_page
from ..views.trace import trace_page
from .runners import open_runner
from .sweep import SweepSettings, cell_folder, run_cells

SCHEMA = 1
_PAIRS = ".pairs.json"
_RELATIONS = 6


def trace(
    treebank: Treebank,
    series: Series,
    pairs: MinimalPairs | None,
    output: Path,
    settings: SweepSettings,
    log: Callable[[str], None],
) -> Trace:
    steps, refs = [step for step, _ in series], [ref for _, ref in series]
    check_folder(output, TRACE, [*treebank.files, *(pairs.files if pairs else ())])
    if pairs:
        check_has_head(refs[-1])
    result = run_cells(refs, [treebank], output, settings, log)
    if result.failures:
        causes = "\n".join(f"{model}: {cause}" for (model, _), cause in result.failures.items())
        raise AttnDepsError(f"Some checkpoints failed. The others' runs are kept.\n{causes}")
    runs = [result.runs[ref.name, treebank.name] for ref in refs]
    if len({json.dumps(run.manifest["architecture"]) for run in runs}) > 1:
        raise ModelError("The checkpoints differ in architecture. Give those of one training run.")
    folders = [cell_folder(ref.name, treebank.name) for ref in refs]
    places = [output / folder / _PAIRS for folder in folders]
    accuracies = _pair_accuracies(pairs, refs, runs, places, settings, log) if pairs else {}
    last, relations = runs[-1], main_relations(runs[-1])
    found = Trace(
        manifest={
            **make_manifest({}, {"treebank": treebank, "pairs": pairs}, last.manifest["settings"]),
            "architecture": last.manifest["architecture"],
            "data_hash": treebank.digest,
            "sentences": last.counts.sentences,
        },
        notes=list(
            dict.fromkeys(
                [*(n for run in runs for n in run.notes), *(pairs.notes if pairs else ())]
            )
        ),
        points=[
            Point(
                step=step,
                model=run.manifest["model"],
                folder=folder.as_posix(),
                uuas=run.heldout.mst.uuas,
                uuas_ci=run.heldout.mst.uuas_ci,
                uas=run.heldout.mst.uas,
                head=run.heldout.mst.name,
                relations={relation: relation_estimate(run, relation) for relation in relations},
                pairs=accuracies.get(output / folder / _PAIRS),
            )
            for step, run, folder in zip(steps, runs, folders, strict=True)
        ],
        roles=[find_role(runs, steps, relation) for relation in [None, *relations]],
        chain_baseline=last.baselines.right_branching.uuas,
        distance_baselines={r: last.baselines.distance[r].heldout_accuracy for r in relations},
    )
    shared = shareable(found, output)
    save_page(trace_page(shared), {"schema": SCHEMA, **asdict(shared)}, output, TRACE)
    return found


def main_relations(run: Run) -> list[str]:
    return Study({"": run}).main_relations[:_RELATIONS]


def pair_accuracy(ref: ModelRef, pairs: MinimalPairs, gpu_id: int = -1) -> Estimate:
    wins = Margins(LanguageModel(ref, gpu_id), pairs.pairs).whole() > 0
    return Estimate(float(wins.mean()), ratio_interval(wins, np.ones(len(wins))))


def _pair_accuracies(
    pairs: MinimalPairs,
    refs: list[ModelRef],
    runs: list[Run],
    places: list[Path],
    settings: SweepSettings,
    log: Callable[[str], None],
) -> dict[Path, Estimate]:
    """Each is kept beside its run, under a key that covers the model and the pairs."""
    keys = {
        place: [SCHEMA, run.manifest["sweep_key"], pairs.digest]
        for place, run in zip(places, runs, strict=True)
    }
    found = {}
    for place in places:
        with suppress(OSError, ValueError, KeyError, TypeError):
            if (kept := json.loads(place.read_bytes()))["key"] == keys[place]:
                found[place] = Estimate(**kept["estimate"])
    missing = [(ref, place) for ref, place in zip(refs, places, strict=True) if place not in found]
    if missing:
        with open_runner(settings.workers, settings.scheduler, settings.wait) as runner:
            for rank, (ref, place) in enumerate(missing):
                runner.submit(partial(pair_accuracy, ref, pairs, settings.gpu_id), place, rank)
            for place, estimate in runner.results():
                if isinstance(estimate, Exception):
                    raise estimate
                write_file(place, to_json({"key": keys[place], "estimate": asdict(estimate)}))
                found[place] = estimate
                log(f"Minimal pairs: {len(found)} of {len(places)} checkpoints")
    return found
