"""One model on one treebank, and the finished shards that it keeps on disk."""

import hashlib
import io
import json
import shutil
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.heads import Grid
from ..errors import DataError
from ..formats.atomic import write_file
from ..formats.treebank import Treebank
from ..scoring.run import PREDICTIONS, REPORT, Run, read_run
from ..scoring.tally import Tally
from .assemble import Passes, assemble_run, save_run, shard_starts

_SHARDS = ".shards"
_SHARD_VERSION = 1  # part of every key, so shards in another format are computed again


class Shard(NamedTuple):
    """random_seed: None for the trained model."""

    random_seed: int | None
    start: int


@dataclass
class Cell:
    """model: its description, from a worker."""

    model: dict[str, Any]
    treebank: Treebank
    folder: Path
    settings: dict[str, Any]
    seed: int
    waiting: set[Shard] = field(default_factory=set)

    def __post_init__(self) -> None:
        # All of the input counts, since predictions.conllu carries all of it through.
        inputs = [_SHARD_VERSION, self.model, self.settings, self.seed, self.treebank.name]
        digest = hashlib.sha256(json.dumps([inputs, self.treebank.skipped]).encode())
        for sentence in self.treebank.sentences:
            digest.update(json.dumps([sentence.comments, sentence.rows]).encode())
        self.key = digest.hexdigest()[:32]

    @property
    def shards(self) -> list[Shard]:
        starts = shard_starts(self.treebank, self.settings["shard_size"])
        seeds = [None, self.seed] if self.settings["random"] else [None]
        return [Shard(seed, start) for seed in seeds for start in starts]

    def finished_run(self) -> Run | None:
        try:
            run = read_run(self.folder)
        except DataError:
            return None
        whole = all((self.folder / name).is_file() for name in (PREDICTIONS, REPORT))
        return run if whole and run.manifest.get("sweep_key") == self.key else None

    def save_shard(self, shard: Shard, tally: Tally) -> None:
        out = io.BytesIO()
        shown: Any = {f"shown_{index}": links for index, links in tally.shown.items()}
        np.savez(out, grid=tally.grid, flags=tally.flags, trees=tally.trees, **shown)
        write_file(self._path(shard), out.getvalue())

    def read_shard(self, shard: Shard) -> Tally | None:
        try:
            arrays = dict(np.load(io.BytesIO(self._path(shard).read_bytes()), allow_pickle=False))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None
        shown = {int(k.removeprefix("shown_")): arrays[k] for k in arrays if k.startswith("shown_")}
        return Tally(Grid(*arrays["grid"].tolist()), arrays["flags"], arrays["trees"], shown)

    def finish(self) -> Run:
        trained: list[Tally] = []
        random: list[Tally] = []
        for shard in self.shards:
            tally = self.read_shard(shard)
            if tally is None:
                raise DataError(f"{self._path(shard)} has gone. Run the sweep again.")
            (trained if shard.random_seed is None else random).append(tally)
        run = assemble_run(
            {**self.model, "sweep_key": self.key},
            self.treebank,
            None,
            Passes(trained),
            Passes(random) if random else None,
            seed=self.seed,
            settings=self.settings,
        )
        save_run(run, self.treebank, trained, self.folder)
        shutil.rmtree(self.folder / _SHARDS)
        return run

    def _path(self, shard: Shard) -> Path:
        weights = "trained" if shard.random_seed is None else "random"
        return self.folder / _SHARDS / f"{self.key}-{weights}-{shard.start}.npz"
