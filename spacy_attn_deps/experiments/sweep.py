"""Evaluate models on treebanks, in shards that survive a crash."""

import hashlib
import re
import uuid
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from ..about import MAX_WORDS, SHARD_SENTENCES
from ..errors import AttnDepsError
from ..formats.atomic import staged_folder, to_json
from ..formats.treebank import Treebank, load_treebank
from ..scoring.run import REPORT, Run
from ..scoring.study import group_runs
from ..views.contents import EXPORT_FOLDERS, Contents
from ..views.page import render_page
from ..views.tables import treebank_table
from . import sweep_tasks
from .assemble import sentences_to_show
from .compare import check_not_a_run
from .runners import Runner, open_runner, threads_for
from .sweep_cell import Cell, Shard
from .sweep_tasks import ModelSpec

SUMMARY = "sweep.json"
SCHEMA = 1

Pair = tuple[str, str]


@dataclass(frozen=True)
class SweepSettings:
    """random: whether to score random weights too, or the models for which to."""

    random: bool | Collection[str] = True
    limit: int | None = None
    seed: int = 0
    skip_invalid: bool = False
    max_words: int = MAX_WORDS
    shard_size: int = SHARD_SENTENCES
    gpu_id: int = -1
    workers: int | None = None
    scheduler: str | None = None


@dataclass
class SweepResult:
    """Both are by (model, treebank). computed: the shards that were not already on disk."""

    runs: dict[Pair, Run] = field(default_factory=dict)
    failures: dict[Pair, str] = field(default_factory=dict)
    computed: int = 0


def sweep(
    models: Sequence[str],
    treebanks: Sequence[str],
    output: str | Path,
    settings: SweepSettings | None = None,
    *,
    log: Callable[[str], None] = lambda message: None,
) -> SweepResult:
    """Write a run directory for each cell, and the model-by-treebank table and report."""
    output = Path(output)
    result = run_cells(models, treebanks, output, settings or SweepSettings(), log)
    cells = [
        {
            "model": model,
            "treebank": treebank,
            "folder": cell_folder(model, treebank).as_posix(),
            "uuas": run.metrics["heldout"]["mst"]["uuas"],
        }
        for (model, treebank), run in result.runs.items()
    ]
    failures = [{"model": m, "treebank": t, "error": e} for (m, t), e in result.failures.items()]
    if not cells:
        return result  # the earlier table and report are worth more than empty ones
    with staged_folder(output, EXPORT_FOLDERS) as folder:
        summary = {"schema": SCHEMA, "cells": cells, "failures": failures}
        (folder / SUMMARY).write_text(to_json(summary), encoding="utf-8")
        studies = group_runs(list(result.runs.values()))
        contents = Contents.of(studies)
        notes = ["{model} on {treebank} failed: {error}".format(**failure) for failure in failures]
        (folder / REPORT).write_text(render_page(contents, notes), encoding="utf-8")
        (folder / "table.csv").write_text(treebank_table(studies).to_csv(), encoding="utf-8")
        contents.export(folder)
    return result


def cell_folder(model: str, treebank: str) -> Path:
    return Path("cells", _folder_name(model), _folder_name(treebank))


def _folder_name(name: str) -> str:
    """Readable, and distinct for distinct names whatever else is in the sweep."""
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", PurePath(name).name)[:60]
    return (
        name if readable == name else f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    )


def run_cells(
    models: Sequence[str],
    treebanks: Sequence[str],
    output: Path,
    settings: SweepSettings,
    log: Callable[[str], None],
) -> SweepResult:
    check_not_a_run(output)
    models, treebanks = list(dict.fromkeys(models)), list(dict.fromkeys(treebanks))
    state = _Sweep(models, output, settings, log)
    for name in treebanks:
        state.load(name)
    if state.treebanks:
        try:
            with open_runner(settings.workers, settings.scheduler) as runner:
                state.run(runner)
        finally:
            sweep_tasks.release_models()
    runs = state.result.runs
    state.result.runs = {(m, t): runs[m, t] for m in models for t in treebanks if (m, t) in runs}
    return state.result


class _Sweep:
    def __init__(
        self, models: list[str], output: Path, settings: SweepSettings, log: Callable[[str], None]
    ) -> None:
        token, threads = uuid.uuid4().hex, threads_for(settings.workers)
        self.specs = [ModelSpec(name, token, settings.gpu_id, threads) for name in models]
        self.output, self.settings, self.log = output, settings, log
        self.treebanks: list[Treebank] = []
        self.result = SweepResult()

    def load(self, name: str) -> None:
        settings = self.settings
        try:
            treebank = load_treebank(
                name,
                limit=settings.limit,
                skip_invalid=settings.skip_invalid,
                max_words=settings.max_words,
            )
            self.treebanks.append(treebank.require_arcs())
        except AttnDepsError as error:
            for spec in self.specs:
                self._fail((spec.name, name), error)

    def run(self, runner: Runner) -> None:
        for rank, spec in enumerate(self.specs):
            runner.submit(partial(sweep_tasks.describe, spec), spec, rank)
        for ticket, outcome in runner.results():
            steps: dict[Pair, Callable[[], None]] = {}
            if isinstance(ticket, ModelSpec):
                for treebank in self.treebanks:
                    start = partial(self._start_cell, runner, ticket, outcome, treebank)
                    steps[ticket.name, treebank.name] = start
            else:
                cell, shard = ticket
                steps[_pair(cell)] = partial(self._keep_shard, cell, shard, outcome)
            for pair, step in steps.items():
                try:
                    if isinstance(outcome, Exception):
                        raise outcome
                    step()
                except Exception as error:  # one cell's fault must not stop the others
                    self._fail(pair, error)

    def _start_cell(
        self, runner: Runner, spec: ModelSpec, model: dict[str, Any], treebank: Treebank
    ) -> None:
        random, size = self.settings.random, self.settings.shard_size
        settings = {
            "random": random if isinstance(random, bool) else spec.name in random,
            "limit": treebank.limit,
            "device": "cpu" if spec.gpu_id < 0 else "cuda",
            "shard_size": size,
        }
        folder = self.output / cell_folder(spec.name, treebank.name)
        cell = Cell(model, treebank, folder, settings, self.settings.seed)
        if run := cell.finished_run():
            self.result.runs[_pair(cell)] = run
            self.log(f"{spec.name} on {treebank.name}: already done")
            return
        missing = [shard for shard in cell.shards if cell.read_shard(shard) is None]
        cell.waiting, show = set(missing), sentences_to_show(treebank)
        for seed, start in missing:
            sentences, identity = treebank.sentences[start : start + size], model["model_identity"]
            task = partial(sweep_tasks.tally, spec, identity, seed, sentences, start, show)
            runner.submit(task, (cell, Shard(seed, start)), self.specs.index(spec))
        self._advance(cell)

    def _keep_shard(self, cell: Cell, shard: Shard, tally: Any) -> None:
        cell.save_shard(shard, tally)
        cell.waiting.remove(shard)
        self.result.computed += 1
        self._advance(cell)

    def _advance(self, cell: Cell) -> None:
        total = len(cell.shards)
        self.log("{} on {}: {} of {} shards".format(*_pair(cell), total - len(cell.waiting), total))
        if not cell.waiting:
            self.result.runs[_pair(cell)] = cell.finish()

    def _fail(self, pair: Pair, error: Exception) -> None:
        kind = "" if isinstance(error, AttnDepsError) else f"{type(error).__name__}: "
        self.result.failures.setdefault(pair, f"{kind}{error}")
        self.log("{} on {}: failed".format(*pair))


def _pair(cell: Cell) -> Pair:
    return cell.model["model"], cell.treebank.name
