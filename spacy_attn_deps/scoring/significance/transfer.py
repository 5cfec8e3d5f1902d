"""How the head that a model's run chose on one treebank does on each other one."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...core.bootstrap import LEVEL, ratio_interval
from ...corpus.validation import text_hash
from ...wording import Answer, standing
from ..accuracy.folds import fold_of, most_chosen
from ..protocols import HELDOUT
from ..record import Record
from ..results import HeldoutTrees
from .paired import answer, holm, sign_flip_p
from .readings import chain_found, trees_found
from .study import Study


@dataclass(frozen=True)
class TransferScore:
    """One treebank's head on the `count` arcs of another.

    shared: the sentences that both hold, which are scored by the folds' heads.
    gap, gap_ci: its UUAS minus the held-out UUAS of the other treebank's own head.
    p, outcome: for its lead over the other treebank's chain, corrected for the model's tests.
    """

    count: int
    shared: int
    uuas: float
    ci: list[float]
    chain: float
    gap: float
    gap_ci: list[float]
    p: float
    outcome: Answer

    @property
    def standing(self) -> str:
        """How it stands against the chain, in words."""
        is_worse = self.outcome == "not shown" and self.p < LEVEL
        return standing(self.uuas - self.chain, "shown" if is_worse else self.outcome)


class Transfer(NamedTuple):
    """One model's runs, each on a treebank of its own. cells: [chosen on][scored on]."""

    label: str
    runs: list[Record]
    cells: list[list[TransferScore]]

    @property
    def model(self) -> str:
        return self.runs[0].manifest["model"]

    @property
    def treebanks(self) -> list[str]:
        return [run.manifest["treebank"] for run in self.runs]

    @property
    def heads(self) -> list[HeldoutTrees]:
        return [run.heldout.mst for run in self.runs]

    def to_json(self) -> list[dict[str, object]]:
        """Its entries of `transfer` in `sweep.json`."""
        return [
            {
                "model": self.model,
                "from": source,
                "to": target,
                "layer": head.layer,
                "head": head.head,
                "attender": head.attender,
                **vars(cell),
            }
            for source, head, row in zip(self.treebanks, self.heads, self.cells, strict=True)
            for target, cell in zip(self.treebanks, row, strict=True)
        ]


def transfers(studies: Sequence[Study]) -> list[Transfer]:
    """Score heads across treebanks, for each model that has runs on several."""
    models: dict[str, dict[tuple[str, str], Record]] = defaultdict(dict)
    labels: dict[str, str] = {}
    for study in studies:
        for label, run in study.runs.items():
            model, data = _identity(run), (run.manifest["treebank"], run.manifest["data_hash"])
            models[model].setdefault(data, run)
            labels.setdefault(model, label)
    return [
        transfer_heads(labels[model], list(runs.values()))
        for model, runs in models.items()
        if len(runs) > 1
    ]


def with_shared_tests(studies: Sequence[Study], by_model: Sequence[Transfer]) -> list[Study]:
    """The studies with the transfers' tests of each run's own head, so that it has one verdict."""
    shared = {run: t.cells[own][own].p for t in by_model for own, run in enumerate(t.runs)}
    return [replace(study, shared_p=shared) for study in studies]


def _identity(run: Record) -> str:
    """A key on which two runs agree if they have the same heads, read in the same way."""
    keys = ("model", "model_hash", "weights_hash", "architecture", "start_token")
    return json.dumps([*map(run.manifest.get, keys), run.precision, run.is_causal], sort_keys=True)


def transfer_heads(label: str, runs: list[Record]) -> Transfer:
    texts = [list(map(text_hash, run.treebank.sentences if run.treebank else ())) for run in runs]
    columns = []
    for target, wanted in zip(runs, texts, strict=True):
        scored: dict[bytes, TransferScore] = {}  # most treebanks choose one of a few heads
        column = []
        for source, held in zip(runs, texts, strict=True):
            places = _places(source, held, target, wanted)
            choices = source.outcomes[HELDOUT.name].chosen.mst
            heads = np.where(places < 0, most_chosen(choices), choices[fold_of(places)])
            if heads.tobytes() not in scored:
                scored[heads.tobytes()] = _score(target, heads)
            column.append(replace(scored[heads.tobytes()], shared=int((places >= 0).sum())))
        columns.append(column)
    return Transfer(label, runs, [list(row) for row in zip(*_judge(columns, runs), strict=True)])


def _places(source: Record, held: list[int], target: Record, wanted: list[int]) -> np.ndarray:
    """Where the source holds each of the target's sentences, or -1.

    held, wanted: the hashes of their texts.
    A head that was chosen on a sentence would be flattered by it, so its fold's head stands in.
    """
    if source.manifest["data_hash"] == target.manifest["data_hash"]:
        return np.arange(target.counts.sentences)
    place_of = {text: place for place, text in enumerate(held)}
    places = np.full(target.counts.sentences, -1)
    places[: len(wanted)] = [place_of.get(text, -1) for text in wanted]  # version 1 kept no text
    return places


def _score(run: Record, heads: np.ndarray) -> TransferScore:
    """Score some heads on a run's treebank, against its chain and its own head.

    heads: (sentences,), the candidate that scores each. The p is not yet corrected.
    """
    gold, outcome, sentences = run.gold, run.outcomes[HELDOUT.name], np.arange(len(heads))
    found, own = outcome.hits.trees_per_sentence[sentences, heads], trees_found(run)
    totals = gold.per_sentence(gold.arcs)
    count, seed = len(gold.arcs), run.manifest["seed"]
    return TransferScore(
        count=count,
        shared=0,
        uuas=float(found.sum() / count),
        ci=ratio_interval(found, totals, seed=seed),
        chain=run.baselines.right_branching.uuas,
        gap=float((found - own).sum() / count),
        gap_ci=ratio_interval(found - own, totals, seed=seed),
        p=sign_flip_p(found - chain_found(gold)),
        outcome="not tested",
    )


def _judge(
    columns: list[list[TransferScore]], targets: Sequence[Record]
) -> list[list[TransferScore]]:
    """Correct the p-values of all a model's cells as one family, and give their outcomes."""
    adjusted = np.reshape(holm([c.p for column in columns for c in column]), (len(columns), -1))
    judged = []
    for column, corrected, run in zip(columns, adjusted.tolist(), targets, strict=True):
        totals, cells = run.gold.per_sentence(run.gold.arcs), []
        for cell, p in zip(column, corrected, strict=True):
            outcome = answer(p < LEVEL and cell.uuas > cell.chain, totals, adjusted.size)
            cells.append(replace(cell, p=p, outcome=outcome))
        judged.append(cells)
    return judged
