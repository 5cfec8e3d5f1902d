"""A run as its directory, and as a summary in a notebook."""

from pathlib import Path

import numpy as np

from ..formats.drafts import marked
from ..formats.ledger import RUN
from ..formats.output import check_folder, staged_folder
from ..scoring.protocols import HELDOUT
from ..scoring.run import Run
from ..scoring.storage import ENSEMBLE_PREDICTIONS, PREDICTIONS, REPORT, write_run
from ..scoring.study import group_runs
from .contents import Contents
from .findings import headline
from .page import render_page
from .tables import summary_table
from .templating import render_template


def save_run(run: Run, output: Path) -> None:
    check_folder(output, RUN, run.require_treebank().files)
    with staged_folder(output, RUN) as folder:
        write_run(run, folder, output)
        heldout = run.outcomes[HELDOUT.name]
        _write_trees(run, heldout.heldout_trees(), folder / PREDICTIONS)
        if heldout.ensemble is not None:
            _write_trees(run, heldout.ensemble, folder / ENSEMBLE_PREDICTIONS)
        page = render_page(Contents.of(group_runs([run.shared_in(output)])))
        (folder / REPORT).write_text(page, encoding="utf-8")


def summary_html(run: Run) -> str:
    (study,) = group_runs([run])
    return render_template(
        "summary.html", headline=headline(study), table=summary_table(study), notes=run.notes
    )


def _write_trees(run: Run, governors: np.ndarray, path: Path) -> None:
    trees = zip(
        run.require_treebank().sentences, np.split(governors, run.gold.starts[1:]), strict=True
    )
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(marked(sentence.to_conllu(tree.tolist())) for sentence, tree in trees)
