"""Which files of a folder this package wrote, and so may replace."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import check_version
from .commit import stays_inside

LEDGER = ".written.json"
_VERSION = 1
_EDITED_BY_HAND = (".conllu", ".csv", ".tex", ".svg", ".pdf")

Entries = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Kind:
    """A kind of output folder.

    record: the JSON file that tells such a folder, where it is too old to have a ledger.
    patterns: the names that belong to it, so that a clash is found before the work starts.
    first_read: the file that is moved in last, because a reader opens it before we can recover.
    """

    name: str
    record: str | None
    patterns: tuple[str, ...] = ()
    first_read: str | None = None


_VOCAB = ("strings.json", "key2row", "lookups.bin", "vectors", "vectors.cfg")
_COMPONENT = ("state.json", "scorer.safetensors", "transformer/*")
RUN = Kind(
    "run", "metrics.json", ("arrays.npz", "predictions.conllu", "ensemble.conllu", "report.html")
)
COMPARISON = Kind("comparison", "comparison.json", ("report.html",))
SWEEP = Kind("sweep", "sweep.json", ("report.html", "table.csv"))
ABLATION = Kind(
    "ablation",
    "ablation.json",
    ("report.html", "tables/accuracy.*", "tables/margin.*", "figures/changes.*"),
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
)
_KINDS = (RUN, COMPARISON, SWEEP, CURVE, COMPONENT, PIPELINE, CHECKPOINT)
_LISTED_FOLDERS = {"tables": EXPORT, "figures": EXPORT, "predictions": CURVE}


def matching(folder: Path, kind: Kind) -> list[str]:
    """The existing files that have one of the kind's names."""
    patterns = filter(None, [kind.record, *kind.patterns])
    paths = {path for pattern in patterns for path in folder.glob(pattern) if not path.is_dir()}
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def read_ledger(folder: Path) -> Entries:
    """By name: the kind that wrote the file, and for some files a checksum."""
    ledger = _read_json(folder / LEDGER)
    if not isinstance(ledger.get("files"), dict):
        entries = _infer(folder)
    else:
        check_version(str(folder / LEDGER), ledger.get("version"), _VERSION)
        entries = ledger["files"]
    return {name: entry for name, entry in entries.items() if stays_inside(name)}


def ledger_text(entries: Entries) -> str:
    return json.dumps({"version": _VERSION, "files": entries}, indent=1, sort_keys=True) + "\n"


def entry_for(path: Path, kind: Kind) -> dict[str, Any]:
    checksum = {"crc32": zlib.crc32(path.read_bytes())} if path.suffix in _EDITED_BY_HAND else {}
    return {"by": kind.name, **checksum}


def was_edited(path: Path, entry: dict[str, Any]) -> bool:
    return path.is_symlink() or "crc32" in entry and zlib.crc32(path.read_bytes()) != entry["crc32"]


def _infer(folder: Path) -> Entries:
    """Version 1 kept a list in some subfolders, and wrote fixed names elsewhere."""
    entries: Entries = {}
    for kind in _KINDS:
        record = _read_json(folder / str(kind.record))
        if "schema" in record or {"version", "transformer"} <= set(record):
            entries |= {name: {"by": kind.name} for name in matching(folder, kind)}
    entries.pop("ensemble.conllu", None)  # a later name
    writer = next((k for k in (COMPARISON, SWEEP) if k.record in entries), EXPORT)
    for subfolder, kind in _LISTED_FOLDERS.items():
        listing = folder / subfolder / ".written"
        if listing.is_file():
            by = (writer if kind is EXPORT else kind).name
            for name in [listing.name, *listing.read_text("utf-8", "replace").split("\n")]:
                entries[f"{subfolder}/{name}"] = {"by": by}
    return entries


def _read_json(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}
