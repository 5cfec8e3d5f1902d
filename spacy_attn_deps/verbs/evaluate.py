"""`evaluate`: every head of a model against a treebank."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from ..corpus.inputs import Data
from ..corpus.named import SAMPLE
from ..corpus.reader import Reader
from ..corpus.treebank import Treebank
from ..corpus.validation import apart_from_dev
from ..errors import UnreachableError, note
from ..models.reference import Model, ModelRef
from ..output.folders import check_folder
from ..output.journal import recover
from ..output.ledger import RUN
from ..progress import Progress
from ..scoring.plan import Plan
from .flags import Flag
from .options import (
    Limit,
    ModelAndGold,
    Output,
    PlanOptions,
    ShowProgress,
    StartOption,
    path_or_none,
)
from .signature import take, verb

if TYPE_CHECKING:
    from ..scoring.protocols import Protocol
    from ..scoring.runs.run import Run


class EvaluateOptions(PlanOptions, StartOption, ModelAndGold, total=False):
    pass


@verb
def evaluate(
    treebank: Data,
    *,
    model: Model | None = None,
    output: Output = None,
    dev: Data | None = None,
    limit: Limit = None,
    protocols: Annotated["Sequence[Protocol] | None", Flag(python_only=True)] = None,
    progress: ShowProgress = False,
    **options: Unpack[EvaluateOptions],
) -> "Run":
    """Score every attention head of a model against a treebank.

    Args:
        treebank: A name such as `en_pud`, a file, a folder or, in Python, a `Treebank` or parsed
            Docs. `default` is `en_pud`, or the bundled `sample` where that cannot be fetched.
        model: A hub name, a folder, a PEFT adapter's folder or, in Python, a live model.
            By default it is BERT-base for English, and XLM-R base for any other language.
        output: The run directory to write.
        dev: Choose heads on this treebank, and not by cross-validation.
        limit: Score only the first so many sentences.
        protocols: The protocols to score beside `heldout`. By default that is `paper`.
        progress: Show a progress bar.
    """
    reader, folder = take(Reader, options), path_or_none(output)
    plan = take(Plan, options, protocols=protocols)
    is_default = isinstance(treebank, str) and treebank == "default"
    scored = _pud_or_sample(reader, limit, folder) if is_default else reader.gold(treebank, limit)
    on_dev = None if dev is None else reader.gold(dev)
    scored = apart_from_dev(scored, on_dev)
    source = reader.default_model_for(scored, on_dev) if model is None else model
    ref = take(ModelRef, options, source=source)
    if folder:
        check_folder(folder, RUN, [*scored.files, *(on_dev.files if on_dev else ()), *ref.folders])

    from ..scoring.runs.evaluation import run_evaluation

    return run_evaluation(ref, scored, on_dev, plan, folder, Progress(progress))


def _pud_or_sample(reader: Reader, limit: int | None, output: Path | None) -> Treebank:
    try:
        return reader.gold("en_pud", limit)
    except UnreachableError as error:
        if output and _holds_real_run(output):
            raise UnreachableError(
                f"{error} The run in {output} stays as it is. To score the bundled sample "
                "instead, choose another output."
            ) from error
        note(
            "WARNING: English PUD is not available, so this run scores the bundled, model-labelled "
            f"`sample` instead. {error} The next run tries PUD again."
        )
        return reader.gold(SAMPLE, limit)


def _holds_real_run(folder: Path) -> bool:
    recover(folder)
    try:
        return json.loads((folder / str(RUN.record)).read_bytes())["manifest"]["treebank"] != SAMPLE
    except (OSError, ValueError, KeyError, TypeError):
        return False  # whatever else is there is checked as for any output
