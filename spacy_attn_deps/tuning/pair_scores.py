"""Each checkpoint's accuracy on minimal pairs, which is kept beside its run."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial

import numpy as np

from ..causal.likelihood import PairScorer
from ..causal.pairs import MinimalPairs
from ..causal.settings import MASKINGS
from ..core.bootstrap import ratio_interval
from ..models.language_model import LanguageModel
from ..models.reference import ModelRef
from ..output.files import write_file
from ..output.ledger import cell_folder
from ..output.records import to_json
from ..scoring.runs.run import Run
from ..scoring.sweeps.schedule import Sweep
from ..scoring.tracing import Estimate
from ..workers import open_runner

_FILE, _VERSION = ".pairs.json", 1


def pair_accuracy(ref: ModelRef, pairs: MinimalPairs) -> Estimate:
    good, bad = PairScorer(LanguageModel(ref), pairs.pairs).whole().T
    wins = good > bad
    return Estimate(float(wins.mean()), ratio_interval(wins, np.ones(len(wins))))


def pair_accuracies(
    sweep: Sweep, pairs: MinimalPairs, refs: Sequence[ModelRef], runs: Sequence[Run], treebank: str
) -> list[Estimate]:
    """Score the pairs with each checkpoint, unless its folder already has the result.

    A result is kept under a key that covers the model, the pairs and their scoring.
    """
    places = [sweep.output / cell_folder(ref.name, treebank) / _FILE for ref in refs]
    masking = [] if runs[0].is_causal else [MASKINGS[0]]
    keys = [[_VERSION, run.manifest["sweep_key"], pairs.digest, *masking] for run in runs]
    found = {}
    for number, place in enumerate(places):
        with suppress(OSError, ValueError, KeyError, TypeError):
            if (kept := json.loads(place.read_bytes()))["key"] == keys[number]:
                found[number] = Estimate(**kept["estimate"])
    if missing := [number for number in range(len(refs)) if number not in found]:
        with open_runner(sweep.cluster) as runner:
            for number in missing:
                runner.submit(partial(pair_accuracy, refs[number], pairs), number, number)
            for number, estimate in runner.results():
                if isinstance(estimate, Exception):
                    raise estimate
                record = {"key": keys[number], "estimate": asdict(estimate)}
                write_file(places[number], to_json(record))
                found[number] = estimate
                sweep.progress.tell(f"Minimal pairs: {len(found)} of {len(refs)} checkpoints")
    return [found[number] for number in range(len(refs))]
