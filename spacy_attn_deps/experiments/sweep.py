"""Evaluate models on treebanks, in shards that survive a crash."""

import hashlib
import re
import uuid
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from ..about import MAX_WORDS, SHARD_SENTENCES
from ..errors import AttnDepsError, note
from ..formats.commit import exclusive
from ..formats.ledger import RUN, SWEEP
from ..formats.manifest import make_manifest
from ..formats.output import check_folder, record_text, staged_folder
from ..formats.paths import shareable
from ..formats.sources import Data, Reader
from ..formats.treebank import Treebank
from ..models.reference import Model, ModelRef, by_name, is_named
from ..scoring.passes import Plan
from ..scoring.run import Run
from ..scoring.storage import REPORT
from ..scoring.study import group_runs
from ..views.contents import Contents
from ..views.page import link_to, render_page
from ..views.tables import treebank_table
from . import sweep_tasks
from .compare import check_not_a_run, tell_of_studies
from .runners import WAIT_SECONDS, Runner, open_runner, threads_for
from .sweep_cell import Cell, Shard
from .sweep_tasks import ModelSpec

SUMMARY = "sweep.json"
SCHEMA = 1
_SWEEPING = ".sweeping"
_OF_THE_WORKER = ("device", "precision", "notes")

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
    encoding: str | None = None
    wait: float = WAIT_SECONDS
    ensemble: int | None = None
    leftward: bool = False
    precision: str = "float32"
    drafts: str | None = None

    @property
    def plan(self) -> Plan:
        return Plan(ensemble=self.ensemble, leftward=self.leftward, precision=self.precision)

    @property
    def reader(self) -> Reader:
        return Reader(self.skip_invalid, self.max_words, self.encoding, self.drafts)


@dataclass
class SweepResult:
    """Both are by (model, treebank). computed: the shards that were not already on disk."""

    runs: dict[Pair, Run] = field(default_factory=dict)
    failures: dict[Pair, str] = field(default_factory=dict)
    computed: int = 0


def sweep(
    models: Sequence[Model],
    treebanks: Sequence[Data],
    output: str | Path,
    settings: SweepSettings | None = None,
    *,
    log: Callable[[str], None] = lambda message: None,
) -> SweepResult:
    """Write a run directory for each cell, and the model-by-treebank table and report."""
    output = Path(output)
    check_not_a_run(output, SWEEP)
    with exclusive(output / _SWEEPING):
        result = _compute(models, treebanks, output, settings or SweepSettings(), log)
        if result.runs:  # the earlier table and report are worth more than empty ones
            _summarise(result, output, settings or SweepSettings())
    return result


def _summarise(result: SweepResult, output: Path, settings: SweepSettings) -> None:
    cells = [
        {
            "model": model,
            "treebank": treebank,
            "folder": cell_folder(model, treebank).as_posix(),
            "uuas": run.heldout.mst.uuas,
            "ensemble_uuas": run.heldout.ensemble and run.heldout.ensemble.uuas,
        }
        for (model, treebank), run in result.runs.items()
    ]
    failures = [{"model": m, "treebank": t, "error": e} for (m, t), e in result.failures.items()]
    with staged_folder(output, SWEEP) as folder:
        recorded = {key: value for key, value in vars(settings).items() if key != "scheduler"}
        manifest = make_manifest({}, {}, recorded, settings.seed)
        summary = {"schema": SCHEMA, "manifest": manifest, "cells": cells, "failures": failures}
        (folder / SUMMARY).write_text(record_text(summary, output), encoding="utf-8")
        failures = shareable(failures, output)
        runs = {at: run.shared_in(output) for at, run in result.runs.items()}
        studies = group_runs(list(runs.values()))
        contents = Contents.of(studies)
        notes = ["{model} on {treebank} failed: {error}".format(**failure) for failure in failures]
        notes += tell_of_studies(studies)
        links = {run: link_to(output / cell_folder(*at), output) for at, run in runs.items()}
        (folder / REPORT).write_text(render_page(contents, notes, links), encoding="utf-8")
        (folder / "table.csv").write_text(treebank_table(studies).to_csv(), encoding="utf-8")
        contents.export(folder)


def cell_folder(model: str, treebank: str) -> Path:
    return Path("cells", _folder_name(model), _folder_name(treebank))


def _folder_name(name: str) -> str:
    """Readable, and distinct for distinct names whatever else is in the sweep."""
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", PurePath(name).name)[:60]
    return (
        name if readable == name else f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    )


def run_cells(
    models: Sequence[Model],
    treebanks: Sequence[Data],
    output: Path,
    settings: SweepSettings,
    log: Callable[[str], None],
) -> SweepResult:
    check_not_a_run(output)
    with exclusive(output / _SWEEPING):
        return _compute(models, treebanks, output, settings, log)


def _compute(
    models: Sequence[Model],
    treebanks: Sequence[Data],
    output: Path,
    settings: SweepSettings,
    log: Callable[[str], None],
) -> SweepResult:
    refs = by_name(models)[0]
    if (settings.workers or settings.scheduler) and any(ref.is_live for ref in refs.values()):
        raise AttnDepsError(
            "Workers load their own models. Save the live one, and give its folder."
        )
    state = _Sweep(refs, output, settings, log)
    for data in treebanks:
        state.load(data)
    if state.treebanks:
        try:
            with open_runner(settings.workers, settings.scheduler, settings.wait) as runner:
                state.run(runner)
        finally:
            sweep_tasks.release_models()
    runs, pairs = state.result.runs, [(m, t.name) for m in refs for t in state.treebanks]
    state.result.runs = {pair: runs[pair] for pair in pairs if pair in runs}
    return state.result


class _Sweep:
    def __init__(
        self,
        refs: dict[str, ModelRef],
        output: Path,
        settings: SweepSettings,
        log: Callable[[str], None],
    ) -> None:
        token, threads = uuid.uuid4().hex, threads_for(settings.workers)
        self.specs = [ModelSpec(n, token, settings.gpu_id, threads, ref) for n, ref in refs.items()]
        self.output, self.settings, self.plan, self.log = output, settings, settings.plan, log
        self.treebanks: list[Treebank] = []
        self.result = SweepResult()

    def load(self, data: Data) -> None:
        try:
            treebank = self.settings.reader.gold(data, self.settings.limit)
        except AttnDepsError as error:
            for spec in self.specs:
                self._fail(
                    (spec.name, str(data if is_named(data) else getattr(data, "name", "Docs"))),
                    error,
                )
            return
        same = [known.digest for known in self.treebanks if known.name == treebank.name]
        if same and same != [treebank.digest]:
            raise AttnDepsError(f"Two treebanks are named {treebank.name}. Sweep them apart.")
        self.treebanks += [] if same else [treebank]

    def run(self, runner: Runner) -> None:
        for rank, spec in enumerate(self.specs):
            runner.submit(partial(sweep_tasks.describe, spec, self.plan.precision), spec, rank)
        for ticket, outcome in runner.results():
            steps: dict[Pair, Callable[[], None]] = {}
            if isinstance(ticket, ModelSpec):
                for treebank in self.treebanks:
                    start = partial(self._start_cell, runner, ticket, outcome, treebank)
                    steps[ticket.name, treebank.name] = start
            elif isinstance(ticket[1], Run):
                cell, run, spec = ticket
                steps[_pair(cell)] = partial(self._keep_earlier, runner, cell, run, spec, outcome)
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
            "device": model["device"],
            # An ensemble is chosen on the attention of the whole treebank, so that is one task.
            "shard_size": len(treebank.sentences) if self.settings.ensemble else size,
            "precision": model["precision"],
            **self.plan.settings,
        }
        folder = self.output / cell_folder(spec.name, treebank.name)
        check_folder(folder, RUN, [file for source in self.treebanks for file in source.files])
        described = {key: value for key, value in model.items() if key not in _OF_THE_WORKER}
        cell = Cell(described, treebank, folder, settings, self.settings.seed, notes=model["notes"])
        for message in cell.notes:
            note(message)
        run = cell.finished_run()
        if (
            run and run.treebank is None
        ):  # of version 1, whose results may since have been corrected
            task = partial(sweep_tasks.reads_as_version_1, spec, treebank.sentences)
            runner.submit(task, (cell, run, spec), self.specs.index(spec))
        else:
            self._keep_earlier(runner, cell, run, spec, holds=True)

    def _keep_earlier(
        self, runner: Runner, cell: Cell, run: Run | None, spec: ModelSpec, holds: bool
    ) -> None:
        """Take the finished run if it holds, and else compute the shards that are missing."""
        if run and holds:
            self.result.runs[_pair(cell)] = run
            self.log("{} on {}: already done".format(*_pair(cell)))
            return
        missing = [shard for shard in cell.shards if cell.read_shard(shard) is None]
        cell.waiting, identity = set(missing), cell.model["model_identity"]
        plan = replace(self.plan, precision=cell.settings["precision"])
        for seed, start in missing:
            sentences = cell.treebank.sentences[start : start + cell.settings["shard_size"]]
            task = partial(sweep_tasks.tally, spec, identity, seed, sentences, start, (), plan)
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
