"""A sweep's summary: `sweep.json`, and the report that sets its runs side by side."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from ...errors import DataError, note
from ...output.folders import Files, write_folder
from ...output.journal import recover
from ...output.ledger import REPORT, SWEEP, cell_folder
from ...output.records import Manifest, make_manifest, shareable
from ..report.page import Contents, link_to, render_page
from ..report.tables import treebank_table
from ..runs.run import Run
from ..significance.study import group_runs, short_names

_SCHEMA = 1


class SweepEntry(TypedDict):
    """One finished run in `sweep.json`. Its `folder` is relative to that file."""

    model: str
    treebank: str
    folder: str
    uuas: float
    ensemble_uuas: float | None
    probe_uuas: float | None


class SweepRecord(TypedDict):
    """What `sweep.json` holds."""

    schema: int
    manifest: Manifest
    cells: list[SweepEntry]
    failures: list[dict[str, str]]
    transfer: list[dict[str, object]]


def save_sweep(
    runs: Mapping[tuple[str, str], Run],
    failures: Mapping[tuple[str, str], str],
    output: Path,
    settings: Mapping[str, object],
    seed: int,
) -> None:
    """Write the summary of the runs and the failures, which are both by (model, treebank)."""
    cells: list[SweepEntry] = [
        {
            "model": model,
            "treebank": treebank,
            "folder": cell_folder(model, treebank).as_posix(),
            "uuas": run.heldout.mst.uuas,
            "ensemble_uuas": run.heldout.ensemble.uuas if run.heldout.ensemble else None,
            "probe_uuas": run.heldout.probe.uuas if run.heldout.probe else None,
        }
        for (model, treebank), run in runs.items()
    ]
    failed = [{"model": m, "treebank": t, "error": error} for (m, t), error in failures.items()]
    manifest = make_manifest({}, {}, settings, seed)
    shown = {run.shared_in(output): output / cell_folder(*at) for at, run in runs.items()}
    studies = group_runs(list(shown))
    contents = Contents.of(studies)
    record: SweepRecord = {
        "schema": _SCHEMA,
        "manifest": manifest,
        "cells": cells,
        "failures": failed,
        "transfer": [row for transfer in contents.transfers for row in transfer.to_json()],
    }
    notes = ["{model} on {treebank} failed: {error}".format(**f) for f in shareable(failed, output)]
    page = render_page(contents, notes, {run: link_to(at, output) for run, at in shown.items()})
    table = treebank_table(studies, short_names([study.treebank for study in studies]))
    files: Files = {REPORT: page, "table.csv": table.to_csv(), **contents.files()}
    write_folder(output, SWEEP, files, record)
    note(*(message for study in studies for message in study.notes))


def runs_of_sweep(folder: Path) -> list[Path]:
    """The run directories that a sweep's folder stands for. Any other stands for itself."""
    if not (summary := folder / str(SWEEP.record)).is_file():
        return [folder]
    recover(folder)
    try:
        return [folder / cell["folder"] for cell in json.loads(summary.read_bytes())["cells"]]
    except (ValueError, KeyError, TypeError) as error:
        raise DataError(f"{folder} holds a damaged {SWEEP.record}. Run the sweep again.") from error
