"""One model on one treebank, and the finished shards that it keeps on disk."""

import hashlib
import io
import json
import shutil
import zipfile
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.ensemble import Member
from ...core.heads import Grid
from ...corpus.treebank import Treebank
from ...errors import DataError
from ...output.files import write_file
from ...output.ledger import PREDICTIONS, REPORT
from ..accuracy.ensembles import HeldoutEnsemble
from ..accuracy.probes import HeldoutProbe
from ..accuracy.tally import Tallies, Tally
from ..plan import Plan
from ..protocols import PROTOCOLS
from ..runs.assembly import assemble_run
from ..runs.run import Run, read_run
from .worker import Description

_SHARDS = ".shards"
_SHARD_VERSION = 3  # part of every key, so shards in another format are computed again


class Shard(NamedTuple):
    """One task of a cell: the sentences from `start`, with trained or with random weights."""

    is_random: bool
    start: int


@dataclass
class Cell:
    """One model on one treebank in a sweep, with the folder that keeps its work.

    waiting: the shards that are being computed.
    """

    model: Description
    treebank: Treebank
    folder: Path
    plan: Plan
    shard_size: int
    waiting: list[Shard] = field(default_factory=list)

    @cached_property
    def key(self) -> str:
        """A hash of the model, the settings and the data, under which finished work is kept.

        All of the input counts, since predictions.conllu carries all of it through.
        """
        model, data = self.model, self.treebank
        inputs = [
            _SHARD_VERSION,
            model.manifest,
            model.identity,
            self.plan.settings,
            self._settings,
        ]
        inputs += [self.plan.seed, data.name, data.limit, data.skipped]
        digest = hashlib.sha256(json.dumps(inputs).encode())
        for sentence in data.sentences:
            digest.update(json.dumps([sentence.comments, sentence.rows]).encode())
        return digest.hexdigest()[:32]

    @property
    def _settings(self) -> dict[str, object]:
        return {"device": self.model.device, "shard_size": self.shard_size}

    @property
    def shards(self) -> list[Shard]:
        starts = range(0, len(self.treebank.sentences), self.shard_size)
        weights = (False, True) if self.plan.random else (False,)
        return [Shard(is_random, start) for is_random in weights for start in starts]

    def finished_run(self) -> Run | None:
        """The run that the folder holds, if these inputs made it."""
        try:
            run = read_run(self.folder)
        except DataError:
            return None
        whole = all((self.folder / name).is_file() for name in (PREDICTIONS, REPORT))
        found = run.manifest.get("sweep_key"), run.manifest["data_hash"]
        return (
            replace(run, is_own=True)
            if whole and found == (self.key, self.treebank.digest)
            else None
        )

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
        if probe := tally.probe:
            arrays |= {f"probe.{name}": value for name, value in vars(probe).items()}
        if tally.profile is not None:
            arrays["profile"] = tally.profile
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
        ensemble = probe = None
        if "probe.trees" in arrays:
            learned = int(arrays["probe.learned"])
            probe = HeldoutProbe(arrays["probe.trees"], arrays["probe.layers"], learned)
        if "members" in arrays:
            members, *folds = (
                list(map(Member.from_json, part)) for part in json.loads(str(arrays["members"]))
            )
            ensemble = HeldoutEnsemble(members, folds, arrays["trees"], int(arrays["sampled"]))
        return Tally(
            grid, marks, links, int(arrays["unknown"]), ensemble, probe, arrays.get("profile")
        )

    def finish(self) -> Run:
        trained: list[Tally] = []
        random: list[Tally] = []
        for shard in self.shards:
            tally = self.read_shard(shard)
            if tally is None:
                raise DataError(f"{self._path(shard)} has gone. Run the sweep again.")
            (random if shard.is_random else trained).append(tally)
        run = assemble_run(
            {**self.model.manifest, "model_identity": self.model.identity, "sweep_key": self.key},
            self.treebank,
            None,
            Tallies(trained),
            Tallies(random) if random else None,
            self.plan,
            self._settings,
            self.model.notes,
        )
        run.save(self.folder)
        shutil.rmtree(self.folder / _SHARDS)
        return run

    def _path(self, shard: Shard) -> Path:
        weights = "random" if shard.is_random else "trained"
        return self.folder / _SHARDS / f"{self.key}-{weights}-{shard.start}.npz"
