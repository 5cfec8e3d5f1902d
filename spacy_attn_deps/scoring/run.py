"""A run directory: what `evaluate` writes, and `compare` and `report` read."""

import hashlib
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.gold import Gold
from ..core.heads import Grid
from ..errors import DataError, check_version
from ..formats.atomic import to_json
from .hits import Hits
from .selection import Choices

SCHEMA = 1
METRICS, ARRAYS, PREDICTIONS, REPORT = (
    "metrics.json",
    "arrays.npz",
    "predictions.conllu",
    "report.html",
)


@dataclass(frozen=True)
class Shown:
    """A sentence that reports draw. links: (DECODINGS, heads, words)."""

    index: int
    words: tuple[str, ...]
    links: np.ndarray


@dataclass(frozen=True)
class Scored:
    """One model on one treebank."""

    hits: Hits
    choices: Choices


@dataclass(frozen=True)
class Run:
    """random: the same architecture with random weights, where that was scored."""

    metrics: dict[str, Any]
    scored: Scored
    random: Scored | None
    shown: list[Shown]

    @property
    def manifest(self) -> dict[str, Any]:
        return self.metrics["manifest"]

    @property
    def gold(self) -> Gold:
        return self.scored.hits.gold

    @property
    def grid(self) -> Grid:
        return self.scored.hits.grid


def write_run(run: Run, folder: Path) -> None:
    gold = run.gold
    arrays: dict[str, Any] = {
        "schema": SCHEMA,
        "grid": run.grid,
        "lengths": gold.lengths,
        "governors": gold.governors,
        "relations": gold.relations,
        # JSON, because numpy's strings lose a final NUL.
        "shown": json.dumps([[shown.index, shown.words] for shown in run.shown]),
        **{f"links_{shown.index}": shown.links for shown in run.shown},
    }
    for prefix, scored in (("", run.scored), ("random_", run.random)):
        if scored is not None:
            arrays[f"{prefix}flags"] = scored.hits.flags
            arrays[f"{prefix}mst_choices"] = scored.choices.mst
            arrays[f"{prefix}max_choices"] = [scored.choices.max[r] for r in gold.by_relation]
    np.savez_compressed(folder / ARRAYS, **arrays)
    run.manifest["arrays_sha256"] = hashlib.sha256((folder / ARRAYS).read_bytes()).hexdigest()
    (folder / METRICS).write_text(to_json(run.metrics), encoding="utf-8")


def read_run(folder: str | Path) -> Run:
    folder = Path(folder)
    try:
        metrics = json.loads((folder / METRICS).read_bytes())
        schema = metrics["schema"]
        stored = (folder / ARRAYS).read_bytes()
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(
            f"{folder} is not a whole run directory ({error}). "
            "Give the output folder of `attn-deps evaluate`."
        ) from error
    check_version(f"The run in {folder}", schema, SCHEMA)
    if hashlib.sha256(stored).hexdigest() != metrics.get("manifest", {}).get("arrays_sha256"):
        raise DataError(f"{folder}: {ARRAYS} does not belong to {METRICS}. Evaluate again.")
    arrays = np.load(io.BytesIO(stored), allow_pickle=False)
    gold = Gold(arrays["lengths"], arrays["governors"], arrays["relations"])

    def read_scored(prefix: str) -> Scored:
        hits = Hits(gold, Grid(*arrays["grid"].tolist()), arrays[f"{prefix}flags"])
        by_relation = dict(zip(gold.by_relation, arrays[f"{prefix}max_choices"], strict=True))
        return Scored(hits, Choices(arrays[f"{prefix}mst_choices"], by_relation))

    shown = [
        Shown(index, tuple(words), arrays[f"links_{index}"])
        for index, words in json.loads(str(arrays["shown"]))
    ]
    random = read_scored("random_") if "random_flags" in arrays else None
    return Run(metrics, read_scored(""), random, shown)
