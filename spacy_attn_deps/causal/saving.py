"""Writes an ablation's folder, for pairs and for arcs alike."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

from ..output.folders import write_folder
from ..output.ledger import ABLATION
from ..output.records import shareable
from ..scoring.ablation import SCHEMA, Ablation, ArcAblation
from ..views.export import PlainReport
from .tables import exact_csv

Result = TypeVar("Result", Ablation, ArcAblation)


def save_ablation(
    result: Result, folder: Path, page: Callable[[Result], PlainReport], *, field: str, table: str
) -> None:
    """Write the record and the page. The single scores in `field` go only into the `table`."""
    emptied: dict[str, Any] = {field: {}}
    shared = shareable(replace(result, **emptied), folder)
    record = {key: value for key, value in asdict(shared).items() if key != field}
    files = {**page(shared).files(), f"tables/{table}.csv": exact_csv(getattr(result, field))}
    write_folder(folder, ABLATION, files, {"schema": SCHEMA, **record})
