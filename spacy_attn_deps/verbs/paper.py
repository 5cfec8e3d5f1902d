"""`paper`: the whole comparison of Htut et al. (2019)."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from ..corpus.inputs import Data
from ..corpus.reader import Reader
from ..errors import AttnDepsError
from ..models.reference import Model, ModelRef
from ..progress import Progress
from ..tuning.tasks import TaskSplits, mnli_files
from .flags import Flag
from .options import (
    Limit,
    LogLines,
    ModelAndGold,
    Output,
    Place,
    ShowProgress,
    path_or_none,
    several,
)
from .signature import take, verb

if TYPE_CHECKING:
    from ..scoring.significance.study import Study

_BERT_LARGE = ("google-bert/bert-large-uncased", "google-bert/bert-large-cased")
_TUNED_BY_OTHERS = ("FacebookAI/roberta-large", "FacebookAI/roberta-large-mnli")


@verb
def paper(
    treebank: Annotated[Data, Flag(option=True)] = "en_pud",
    *,
    model: Annotated[Model | Sequence[Model], Flag(several=True)] = _BERT_LARGE,
    cola_base: Model = _BERT_LARGE[0],
    mnli: Place | None = None,
    mnli_base: Model | None = None,
    mnli_model: Model | None = None,
    output: Output = None,
    cola_train: Place = "cola_train",
    cola_dev: Place = "cola_dev",
    limit: Limit = None,
    log: LogLines = None,
    progress: ShowProgress = False,
    **options: Unpack[ModelAndGold],
) -> "Study":
    """Run the comparison of Htut et al. (2019), keeping what is already done.

    The result's `verdicts` judge the paper's claims.

    Args:
        treebank: The treebank to score on.
        model: Untuned models. The first also gives the random baseline.
        cola_base: The model to tune on CoLA.
        mnli: GLUE's folder, or its MNLI folder, to tune on as well. Without it, RoBERTa-large is
            set beside the MNLI model that its authors published.
        mnli_base: The model to tune on `mnli`, if not `cola_base`. Or else the one that
            `mnli_model` was tuned from.
        mnli_model: A model that is already tuned on MNLI.
        output: A folder for `comparison.json`, the report, the tuned models and each run.
        cola_train: CoLA's training file.
        cola_dev: CoLA's dev file.
        limit: Score only the first so many sentences.
        log: Is called with a line of progress after each task.
        progress: Show a progress bar while tuning.
    """
    if mnli is None and (mnli_base is None) != (mnli_model is None):
        raise AttnDepsError("Give --mnli-base with --mnli-model, or --mnli to tune it here.")
    if mnli is not None and mnli_model is not None:
        raise AttnDepsError("Give --mnli to tune a model, or --mnli-model, not both.")
    reader = take(Reader, options)
    data = reader.gold(treebank, limit)
    files = {"cola": (os.fspath(cola_train), os.fspath(cola_dev))}
    if mnli is not None:
        files["mnli"] = mnli_files(Path(mnli))
        mnli_base = cola_base if mnli_base is None else mnli_base
    elif mnli_model is None:
        mnli_base, mnli_model = _TUNED_BY_OTHERS
    tasks = {name: TaskSplits.read(*pair, reader.encoding) for name, pair in files.items()}

    def ref_of(source: Model | None) -> ModelRef:
        return take(ModelRef, options, source=source)

    from ..tuning.paper import PaperModels, run_paper

    models = PaperModels(
        untuned=[ref_of(source) for source in several(model)],
        cola_base=ref_of(cola_base),
        mnli_base=ref_of(mnli_base),
        mnli_model=None if mnli_model is None else ref_of(mnli_model),
    )
    return run_paper(models, tasks, data, path_or_none(output), Progress(progress, log))
