"""Which files of a folder this package wrote, and so may replace."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from ..errors import check_version
from .journal import stays_inside
from .ownership import checksum_of, ownership_of

LEDGER = ".written.json"
_VERSION = 1
Entries = dict[str, dict[str, Any]]
_VOCAB = ("strings.json", "key2row", "lookups.bin", "vectors", "vectors.cfg")
_COMPONENT = ("state.json", "scorer.safetensors", "transformer/*")
METRICS, ARRAYS, PREDICTIONS, REPORT = (
    "metrics.json",
    "arrays.npz",
    "predictions.conllu",
    "report.html",
)


@dataclass(frozen=True)
class Kind:
    """A kind of output folder.

    record: the JSON file that holds its result.
    patterns: the names that belong to it, so that a clash is found before the work starts.
    first_read: the file that is moved in last, because a reader opens it before we can recover.
    """

    name: str
    record: str | None
    patterns: tuple[str, ...] = ()
    first_read: str | None = None


RUN = Kind(
    "run", "metrics.json", ("arrays.npz", "predictions.conllu", "ensemble.conllu", "report.html")
)

COMPARISON = Kind("comparison", "comparison.json", ("report.html",))

SWEEP = Kind("sweep", "sweep.json", ("report.html", "table.csv"))

ABLATION = Kind(
    "ablation",
    "ablation.json",
    (
        "report.html",
        *(f"tables/{name}.*" for name in ("changes", "heads", "pairs", "arcs", "each-arc")),
        *(f"figures/{name}.*" for name in ("change-by-phenomenon", "head-effects")),
        *(f"figures/{name}.*" for name in ("effect-and-syntax", "cut-arcs")),
    ),
)

TRACE = Kind(
    "trace",
    "trace.json",
    ("report.html", "tables/steps.*", "tables/roles.*", "figures/over-steps.*"),
)

SCORE = Kind("score", "score.json", ("predictions.conllu",))

EXPORT = Kind("export", None)

CURVE = Kind(
    "curve",
    "curve.json",
    ("curve.csv", "curve.svg", "curve.pdf", "predictions/[0-9]*-*-[0-9]*-seed[0-9]*.conllu"),
)

COMPONENT = Kind("component", "state.json", _COMPONENT)

PIPELINE = Kind(
    "pipeline",
    "fit.json",
    (
        *("config.cfg", "meta.json", "tokenizer", "tokenizer/*"),
        *(f"vocab/{name}" for name in _VOCAB),
        *(f"attn_parser/{name}" for name in _COMPONENT),
    ),
    first_read="config.cfg",
)

CHECKPOINT = Kind(
    "checkpoint",
    "finetune.json",
    (
        *("config.json", "model*.safetensors*", "adapter_config.json", "tokenizer*.json"),
        *("special_tokens_map.json", "added_tokens.json", "chat_template.jinja"),
    ),
    first_read="config.json",
)


def matching(folder: Path, kind: Kind) -> list[str]:
    """The existing files that have one of the kind's names."""
    patterns = filter(None, [kind.record, *kind.patterns])
    paths = {path for pattern in patterns for path in folder.glob(pattern) if not path.is_dir()}
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def read_ledger(folder: Path) -> Entries:
    """For each of our files in a folder, the kind of result that wrote it, and its checksum."""
    ledger = _read_json(folder / LEDGER)
    if not isinstance(ledger.get("files"), dict):
        return {}
    check_version(str(folder / LEDGER), ledger.get("version"), _VERSION)
    return {name: entry for name, entry in ledger["files"].items() if stays_inside(name)}


def ledger_text(entries: Entries) -> str:
    return json.dumps({"version": _VERSION, "files": entries}, indent=1, sort_keys=True) + "\n"


def entry_for(path: Path, kind: Kind) -> dict[str, Any]:
    return {"by": kind.name, "crc32": checksum_of(path)}


def was_edited(folder: Path, name: str, entry: dict[str, Any]) -> bool:
    path = folder / name
    if path.is_symlink():
        return True
    if "crc32" in entry:
        return ownership_of(path, [entry["crc32"]]) == "edited"
    # Release 0.2 kept few checksums, but it wrote the ledger after every other file.
    return path.stat().st_mtime_ns > (folder / LEDGER).stat().st_mtime_ns


def with_checksums(folder: Path, entries: Entries) -> Entries:
    """Entries that stay valid under a later ledger, whose time says nothing of these files."""
    return {
        name: entry if "crc32" in entry else {**entry, "crc32": checksum_of(folder / name)}
        for name, entry in entries.items()
        if "crc32" in entry or ((folder / name).is_file() and not was_edited(folder, name, entry))
    }


def _read_json(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def cell_folder(model: str, treebank: str) -> Path:
    return Path("cells", _folder_name(model), _folder_name(treebank))


def _folder_name(name: str) -> str:
    """A folder's name that is readable, and distinct whatever else is in the sweep."""
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", PurePath(name).name)[:60]
    return (
        name if readable == name else f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    )
