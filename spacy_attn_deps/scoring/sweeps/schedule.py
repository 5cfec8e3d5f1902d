"""Which tasks a sweep needs, and what becomes of each one's result."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from ...about import SHARD_SENTENCES
from ...corpus.treebank import Treebank
from ...errors import AttnDepsError, note
from ...models.reference import ModelRef
from ...output.folders import check_folder
from ...output.ledger import RUN, cell_folder
from ...progress import Progress
from ...wording import counted
from ...workers import Cluster, Runner, describe_failure, open_runner, release_loaded
from ..accuracy.tally import Tally
from ..plan import Plan
from ..runs.run import Run
from ..significance.study import group_runs
from ..significance.transfer import transfers
from . import worker
from .cell import Cell, Shard

Pair = tuple[str, str]


@dataclass
class SweepResult:
    """What `sweep` returns.

    Attributes:
        runs: Each finished run, by (model, treebank).
        failures: The cause of each other pair's failure.
        computed: The number of shards that were not already on disk.
    """

    runs: dict[Pair, Run] = field(default_factory=dict)
    failures: dict[Pair, str] = field(default_factory=dict)
    computed: int = 0

    @cached_property
    def transfer(self) -> list[dict[str, object]]:
        """For each `model`, the `uuas` on treebank `to` of the head chosen on treebank `from`."""
        studies = group_runs(list(self.runs.values()))
        return [row for transfer in transfers(studies) for row in transfer.to_json()]

    def require_all(self, what: str) -> list[Run]:
        if self.failures:
            causes = "\n".join(f"{model}: {cause}" for (model, _), cause in self.failures.items())
            raise AttnDepsError(f"Some {what} failed. The others' runs are kept.\n{causes}")
        return list(self.runs.values())


@dataclass(frozen=True)
class _Ticket:
    """What to do with a task's result, for each cell that waits for it."""

    steps: dict[Pair, Callable[..., None]]


@dataclass
class Sweep:
    """Writes a run directory under `output` for each model on each treebank."""

    output: Path
    cluster: Cluster
    progress: Progress
    shard_size: int = SHARD_SENTENCES
    _result: SweepResult = field(default_factory=SweepResult, init=False)

    def run(
        self, models: Sequence[tuple[ModelRef, Plan]], treebanks: Sequence[Treebank]
    ) -> SweepResult:
        if self.cluster.is_dask and any(ref.is_live for ref, _ in models):
            raise AttnDepsError(
                "Workers load their own models. Save the live one, and give its folder."
            )
        named = {treebank.name: treebank for treebank in treebanks}
        if clash := next((t for t in treebanks if t.digest != named[t.name].digest), None):
            raise AttnDepsError(f"Two treebanks are named {clash.name}. Sweep them apart.")
        if named:
            try:
                with open_runner(self.cluster) as runner:
                    self._drive(runner, models, list(named.values()))
            finally:
                release_loaded()
        runs, pairs = self._result.runs, [(ref.name, name) for ref, _ in models for name in named]
        return replace(self._result, runs={pair: runs[pair] for pair in pairs if pair in runs})

    def _drive(
        self, runner: Runner, models: Sequence[tuple[ModelRef, Plan]], treebanks: list[Treebank]
    ) -> None:
        token, inputs = uuid.uuid4().hex, [file for data in treebanks for file in data.files]
        for rank, (ref, plan) in enumerate(models):
            spec = worker.ModelSpec(token, rank, self.cluster.threads, ref)
            start = partial(self._start_cell, runner, spec, plan, inputs)
            ticket = _Ticket({(ref.name, data.name): partial(start, data) for data in treebanks})
            runner.submit(partial(worker.describe, spec, plan.precision), ticket, rank)
        for ticket, outcome in runner.results():
            for pair, step in ticket.steps.items():
                try:
                    if isinstance(outcome, Exception):
                        raise outcome
                    step(outcome)
                except Exception as error:  # one cell's fault must not stop the others
                    self._fail(pair, error)

    def _start_cell(
        self,
        runner: Runner,
        spec: worker.ModelSpec,
        plan: Plan,
        inputs: Sequence[Path],
        treebank: Treebank,
        model: worker.Description,
    ) -> None:
        """Take the finished run if there is one, and else compute the shards that are missing."""
        plan, pair = replace(plan, precision=model.precision), (spec.ref.name, treebank.name)
        size = len(treebank.sentences) if plan.needs_whole_treebank else self.shard_size
        cell = Cell(model, treebank, self.output / cell_folder(*pair), plan, size)
        note(*model.notes)
        if run := cell.finished_run():
            self._result.runs[pair] = run
            self.progress.tell("{} on {}: already done".format(*pair))
            return
        check_folder(cell.folder, RUN, inputs)
        cell.waiting = [shard for shard in cell.shards if cell.read_shard(shard) is None]
        for shard in cell.waiting:
            sentences = treebank.sentences[shard.start : shard.start + size]
            task = partial(worker.tally, spec, model.identity, shard.is_random, sentences, plan)
            runner.submit(task, _Ticket({pair: partial(self._keep, pair, cell, shard)}), spec.rank)
        self._advance(pair, cell)

    def _keep(self, pair: Pair, cell: Cell, shard: Shard, tally: Tally) -> None:
        cell.save_shard(shard, tally)
        cell.waiting.remove(shard)
        self._result.computed += 1
        self._advance(pair, cell)

    def _advance(self, pair: Pair, cell: Cell) -> None:
        total = len(cell.shards)
        self.progress.tell(
            "{} on {}: {} of {}".format(*pair, total - len(cell.waiting), counted(total, "shard"))
        )
        if not cell.waiting:
            self._result.runs[pair] = cell.finish()

    def _fail(self, pair: Pair, error: Exception) -> None:
        self._result.failures.setdefault(pair, describe_failure(error))
        self.progress.tell("{} on {}: failed".format(*pair))
