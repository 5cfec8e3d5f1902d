"""The folders that set several runs side by side: a comparison's and a sweep's."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...errors import DataError, note
from ...output.folders import Files, write_folder
from ...output.journal import recover
from ...output.ledger import COMPARISON, REPORT, SWEEP, cell_folder
from ...output.records import make_manifest, shareable
from ..report.page import Contents, link_to, render_page
from ..report.tables import treebank_table
from ..significance.study import Study, group_runs
from .run import Run

_SCHEMA = 1


def save_comparison(
    study: Study, output: Path, seed: int, notes: Sequence[str] = (), **others: object
) -> None:
    """others: further keys of `comparison.json`."""
    study = study.shared_in(output)
    record = {
        "schema": _SCHEMA,
        "manifest": make_manifest({}, {}, {}, seed),
        "seed": seed,
        **others,
        "notes": study.notes,
        "runs": {label: run.manifest for label, run in study.runs.items()},
        "comparisons": [{"first": a, "second": b, **found} for a, b, found in study.comparisons],
        "verdicts": [verdict._asdict() for verdict in study.verdicts],
    }
    contents = Contents.of([study])
    page = render_page(contents, shareable((others, notes), output)[1])
    write_folder(output, COMPARISON, {REPORT: page, **contents.files()}, record)


def save_sweep(
    runs: Mapping[tuple[str, str], Run],
    failures: Mapping[tuple[str, str], str],
    output: Path,
    settings: Mapping[str, object],
    seed: int,
) -> None:
    """runs, failures: by (model, treebank)."""
    cells = [
        {
            "model": model,
            "treebank": treebank,
            "folder": cell_folder(model, treebank).as_posix(),
            "uuas": run.heldout.mst.uuas,
            "ensemble_uuas": run.heldout.ensemble and run.heldout.ensemble.uuas,
        }
        for (model, treebank), run in runs.items()
    ]
    failed = [{"model": m, "treebank": t, "error": error} for (m, t), error in failures.items()]
    manifest = make_manifest({}, {}, settings, seed)
    shown = {run.shared_in(output): output / cell_folder(*at) for at, run in runs.items()}
    studies = group_runs(list(shown))
    contents = Contents.of(studies)
    record = {
        "schema": _SCHEMA,
        "manifest": manifest,
        "cells": cells,
        "failures": failed,
        "transfer": [row for transfer in contents.transfers for row in transfer.to_json()],
    }
    notes = ["{model} on {treebank} failed: {error}".format(**f) for f in shareable(failed, output)]
    page = render_page(contents, notes, {run: link_to(at, output) for run, at in shown.items()})
    files: Files = {REPORT: page, "table.csv": treebank_table(studies).to_csv(), **contents.files()}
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
