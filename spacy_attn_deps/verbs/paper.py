"""`paper`: the whole comparison of Htut et al. (2019)."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from ..corpus.reader import Data, Reader
from ..errors import AttnDepsError, DataError, note
from ..models.reference import Model, ModelRef, by_name
from ..output.ledger import COMPARISON
from ..progress import Progress
from ..scoring.plan import Plan
from ..tuning.tasks import load_task
from ..workers import Cluster, working_folder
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
from .signature import Flag, take, verb

if TYPE_CHECKING:
    from ..scoring.significance.study import Study

_BERT_LARGE = ("google-bert/bert-large-uncased", "google-bert/bert-large-cased")
_TUNED_BY_OTHERS = ("FacebookAI/roberta-large", "FacebookAI/roberta-large-mnli")
# The gentlest of BERT's recommended settings, since a large model can collapse on little data.
_EPOCHS, _LEARNING_RATE = 2, 2e-5
_RECORDS = {"cola": "finetune", "mnli": "finetune_mnli"}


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
    cola_train: str = "cola_train",
    cola_dev: str = "cola_dev",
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
    reader, shown = take(Reader, options), Progress(progress, log)
    data, files = reader.gold(treebank, limit), {"cola": (cola_train, cola_dev)}
    if mnli is not None:
        files["mnli"] = _mnli_files(Path(mnli))
        on_mnli: list[Model | None] = [cola_base if mnli_base is None else mnli_base]
    else:
        on_mnli = [*_TUNED_BY_OTHERS] if mnli_model is None else [mnli_base, mnli_model]
    tasks = {
        task: [load_task(name, encoding=reader.encoding) for name in pair]
        for task, pair in files.items()
    }
    sources = [*several(model), *on_mnli, cola_base]
    refs, names = by_name(take(ModelRef, options, source=source) for source in sources)
    bases, tuned = {"cola": names[-1], "mnli": names[len(several(model))]}, {"mnli": names[-2]}

    from ..scoring.runs.studies import save_comparison
    from ..scoring.significance.comparison import compare_pair
    from ..scoring.significance.study import Study, short_names
    from ..scoring.significance.verdicts import judge_claims
    from ..scoring.sweeps.schedule import Sweep
    from ..tuning.finetuning import Tuning, tune

    labels, made = dict(zip(refs, short_names(list(refs)), strict=True)), {}
    tuning = Tuning(epochs=_EPOCHS, learning_rate=_LEARNING_RATE)
    with working_folder(path_or_none(output), COMPARISON, data.files) as folder:
        for task, (training, development) in tasks.items():
            base, place = refs[bases[task]], folder / f"{task}-model"
            made[task] = tune(base, training, development, tuning, place, shown, reuse=True)
            made[task] = made[task]._replace(model=None)  # a large model must not stay in memory
            tuned[task] = name = str(place)
            refs[name] = replace(base, source=place, revision=None, tokenizer=None, label=None)
            labels[name] = f"{labels[base.name]}-{task}"
        models = [(ref, Plan(random=name == names[0])) for name, ref in refs.items()]
        runs = Sweep(folder, Cluster(), shown).run(models, [data]).require_all("models")
        study = Study(dict(zip(labels.values(), runs, strict=True)))
        pairs = [compare_pair(study, labels[bases[task]], labels[tuned[task]]) for task in bases]
        study = replace(study, comparisons=pairs, verdicts=judge_claims(study, pairs[1]))
        parts = [
            f"{labels[bases[task]]} is tuned on {files[task][0]} ({made[task].dev_scores})"
            if task in made
            else f"the MNLI model is {labels[tuned[task]]}"
            for task in bases
        ]
        setting = (
            f"The paper tunes BERT-large on CoLA and on MNLI. Here {', and '.join(parts)}. "
            "Each comparison covers one tuning run."
        )
        shown.tell(setting)
        if output is not None:
            records = {_RECORDS[task]: result.record for task, result in made.items()}
            save_comparison(study, folder, 0, [setting], **records)
    note(*(message for run in runs for message in run.notes))
    return study


def _mnli_files(glue: Path) -> tuple[str, str]:
    folder = glue / "MNLI" if (glue / "MNLI").is_dir() else glue
    training, development = folder / "train.tsv", folder / "dev_matched.tsv"
    if not (training.is_file() and development.is_file()):
        raise DataError(
            f"{glue} does not hold MNLI's train.tsv and dev_matched.tsv. Give GLUE's folder, "
            "unpacked, or the MNLI folder in it."
        )
    return str(training), str(development)
