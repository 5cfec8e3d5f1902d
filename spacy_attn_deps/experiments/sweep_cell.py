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

from ..core.ensemble import Member
from ..core.heads import Grid
from ..errors import DataError
from ..formats.output import write_file
from ..formats.treebank import Treebank
from ..scoring.assembly import assemble_run
from ..scoring.ensembles import Ensembled
from ..scoring.passes import Passes
from ..scoring.protocols import PROTOCOLS
from ..scoring.run import Run
from ..scoring.storage import PREDICTIONS, REPORT, read_run
from ..scoring.tally import Tally
from .assemble import shard_starts

_SHARDS = ".shards"
_SHARD_VERSION = 2  # part of every key, so shards in another format are computed again
_MODEL_KEYS_1 = ("model", "revision", "model_hash", "architecture")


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
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.key = self._key(_SHARD_VERSION, self.model)

    def _key(self, version: int, model: dict[str, Any]) -> str:
        """All of the input counts, since predictions.conllu carries all of it through."""
        # float32 is left unsaid, so that work from before there was a choice is still found.
        settings = {k: v for k, v in self.settings.items() if (k, v) != ("precision", "float32")}
        inputs = [version, model, settings, self.seed, self.treebank.name]
        digest = hashlib.sha256(json.dumps([inputs, self.treebank.skipped]).encode())
        for sentence in self.treebank.sentences:
            digest.update(json.dumps([sentence.comments, sentence.rows]).encode())
        return digest.hexdigest()[:32]

    def _key_of_version_1(self) -> str:
        model = {key: self.model[key] for key in _MODEL_KEYS_1}
        identity = self.model["model_identity"].partition("/")[0]
        return self._key(1, {**model, "model_identity": f"{identity}/0.1.0"})

    @property
    def shards(self) -> list[Shard]:
        starts = shard_starts(self.treebank, self.settings["shard_size"])
        seeds = [None, self.seed] if self.settings["random"] else [None]
        return [Shard(seed, start) for seed in seeds for start in starts]

    def finished_run(self) -> Run | None:
        """The run that the folder holds, if these inputs made it, in this version or the first."""
        try:
            run = read_run(self.folder)
        except DataError:
            return None
        whole = all((self.folder / name).is_file() for name in (PREDICTIONS, REPORT))
        key = self.key if run.treebank else self._key_of_version_1()
        found = run.manifest.get("sweep_key"), run.manifest["data_hash"]
        return run if whole and found == (key, self.treebank.digest) else None

    def save_shard(self, shard: Shard, tally: Tally) -> None:
        out = io.BytesIO()
        arrays: dict[str, Any] = {f"{p.name}.marks": marks for p, marks in tally.marks.items()}
        arrays |= {f"{protocol.name}.links": links for protocol, links in tally.links.items()}
        if found := tally.ensemble:
            members = [[m.to_json() for m in part] for part in [found.members, *found.folds]]
            arrays |= {
                "members": json.dumps(members),
                "trees": found.trees,
                "sampled": found.sampled,
            }
        np.savez(
            out, heads=tally.grid.heads, layers=tally.grid.numbers, unknown=tally.unknown, **arrays
        )
        write_file(self._path(shard), out.getvalue())

    def read_shard(self, shard: Shard) -> Tally | None:
        try:
            arrays = dict(np.load(io.BytesIO(self._path(shard).read_bytes()), allow_pickle=False))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None
        marks, links = (
            {p: arrays[f"{p.name}.{part}"] for p in PROTOCOLS if f"{p.name}.{part}" in arrays}
            for part in ("marks", "links")
        )
        grid = Grid(len(arrays["layers"]), int(arrays["heads"]), arrays["layers"].tolist())
        ensemble = None
        if "members" in arrays:
            members, *folds = (
                list(map(Member.from_json, part)) for part in json.loads(str(arrays["members"]))
            )
            ensemble = Ensembled(members, folds, arrays["trees"], int(arrays["sampled"]))
        return Tally(grid, marks, links, int(arrays["unknown"]), ensemble)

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
            notes=self.notes,
        )
        run.save(self.folder)
        shutil.rmtree(self.folder / _SHARDS)
        return run

    def _path(self, shard: Shard) -> Path:
        weights = "trained" if shard.random_seed is None else "random"
        return self.folder / _SHARDS / f"{self.key}-{weights}-{shard.start}.npz"
