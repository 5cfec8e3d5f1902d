"""The work of `paper`: tune models as Htut et al. (2019) did, score all, and judge the claims."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..corpus.treebank import Treebank
from ..errors import note
from ..models.reference import ModelRef, by_name
from ..output.ledger import COMPARISON
from ..progress import Progress
from ..scoring.plan import Plan
from ..scoring.runs.compare import save_comparison
from ..scoring.significance.study import Study, short_names
from ..scoring.significance.verdicts import judge_paper
from ..scoring.sweeps.schedule import Sweep
from ..workers import Cluster, working_folder
from .finetuning import TrainingSettings, Tuned, tune
from .tasks import TaskSplits

# The gentlest of BERT's recommended settings, since a large model can collapse on little data.
_SETTINGS = TrainingSettings(epochs=2, learning_rate=2e-5)
_RECORDS = {"cola": "finetune", "mnli": "finetune_mnli"}


@dataclass(frozen=True)
class PaperModels:
    """The models that `paper` was given. Without `mnli_model`, it tunes one from `mnli_base`."""

    untuned: list[ModelRef]
    cola_base: ModelRef
    mnli_base: ModelRef
    mnli_model: ModelRef | None


class _Lineup:
    """The distinct models to score, by name. Each one that is tuned here joins them.

    Attributes:
        labels: What the report calls each model.
        bases: For each task, the name of the model before tuning.
        tuned: For each task, the name of the model after it.
    """

    def __init__(self, models: PaperModels) -> None:
        ready = [models.mnli_model] if models.mnli_model else []
        self.refs, names = by_name([*models.untuned, models.mnli_base, *ready, models.cola_base])
        self.labels = dict(zip(self.refs, short_names(list(self.refs)), strict=True))
        self.bases = {"cola": names[-1], "mnli": names[len(models.untuned)]}
        self.tuned = {"mnli": names[-2]} if ready else {}

    def tune(self, task: str, splits: TaskSplits, folder: Path, progress: Progress) -> Tuned:
        """Tune the task's base model into `folder`, unless that is already done."""
        base = self.refs[self.bases[task]]
        result = tune(base, splits.train, splits.dev, _SETTINGS, folder, progress, reuse=True)
        self.tuned[task] = name = str(folder)
        self.refs[name] = replace(base, source=folder, revision=None, tokenizer=None, label=None)
        self.labels[name] = f"{self.labels[base.name]}-{task}"
        return result._replace(model=None)  # a large model must not stay in memory

    def pair(self, task: str) -> tuple[str, str]:
        """The labels of the model before and after it was tuned on this task."""
        return self.labels[self.bases[task]], self.labels[self.tuned[task]]


def run_paper(
    models: PaperModels,
    tasks: Mapping[str, TaskSplits],
    data: Treebank,
    output: Path | None,
    progress: Progress,
) -> Study:
    """Tune and score what `output` lacks, save the comparison and tell its notes.

    tasks: `cola`, and `mnli` where that is tuned here too.
    """
    lineup = _Lineup(models)
    with working_folder(output, COMPARISON, data.files) as folder:
        results = {
            task: lineup.tune(task, splits, folder / f"{task}-model", progress)
            for task, splits in tasks.items()
        }
        plans = [(ref, Plan(random=n == 0)) for n, ref in enumerate(lineup.refs.values())]
        runs = Sweep(folder, Cluster(), progress).run(plans, [data]).require_all("models")
        study = Study(dict(zip(lineup.labels.values(), runs, strict=True)))
        study = judge_paper(study, cola=lineup.pair("cola"), mnli=lineup.pair("mnli"))
        setting = _describe_setting(lineup, tasks, results)
        progress.tell(setting)
        if output:
            records = {_RECORDS[task]: result.record for task, result in results.items()}
            save_comparison(study, folder, 0, [setting], **records)
    note(*(message for run in runs for message in run.notes))
    return study


def _describe_setting(
    lineup: _Lineup, tasks: Mapping[str, TaskSplits], results: Mapping[str, Tuned]
) -> str:
    """How this comparison differs from the paper's."""
    parts = [
        f"Here {lineup.pair(task)[0]} is tuned on {tasks[task].train.name}, and then has "
        f"{result.dev_scores}."
        for task, result in results.items()
    ]
    if "mnli" not in results:
        parts.append(f"The MNLI model is {lineup.pair('mnli')[1]}.")
    return (
        f"The paper tunes BERT-large on CoLA and on MNLI. {' '.join(parts)} "
        "Each comparison covers one tuning run."
    )
