"""The whole comparison of Htut et al. (2019)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import AttnDepsError
from ..formats.glue import load_task
from ..formats.treebank import load_treebank
from ..scoring.study import Study, short_names
from ..views.verdicts import judge_claims
from .compare import compare_pair, save_study
from .finetune import finetune
from .sweep import SweepSettings, run_cells


@dataclass(frozen=True)
class PaperModels:
    """others: the first of them is also scored with random weights."""

    others: Sequence[str]
    cola_base: str
    mnli_base: str
    mnli_tuned: str


def reproduce_paper(
    models: PaperModels,
    treebank: str,
    output: Path,
    *,
    cola: tuple[str, str] = ("cola_train", "cola_dev"),
    settings: SweepSettings | None = None,
    log: Callable[[str], None] = lambda message: None,
    progress: bool = False,
) -> Study:
    """Tuning and runs that `output` already holds, from the same inputs, are kept."""
    settings = replace(settings or SweepSettings(), random=models.others[:1])
    load_treebank(treebank, limit=settings.limit).require_arcs()  # fail before the tuning
    tasks, cola_tuned = (load_task(cola[0]), load_task(cola[1])), str(output / "cola-model")
    record = finetune(
        *tasks, cola_tuned, models.cola_base, gpu_id=settings.gpu_id, reuse=True, progress=progress
    )
    pairs = [(models.cola_base, cola_tuned), (models.mnli_base, models.mnli_tuned)]
    names = list(dict.fromkeys([*models.others, *pairs[1], *pairs[0]]))
    result = run_cells(names, [treebank], output, settings, log)
    if result.failures:
        causes = "\n".join(f"{model}: {cause}" for (model, _), cause in result.failures.items())
        raise AttnDepsError(f"Some models failed. The others' runs are kept.\n{causes}")
    labels = dict(zip(names, short_names(names), strict=True))
    labels[cola_tuned] = f"{labels[models.cola_base]}-cola"
    study = Study({labels[name]: result.runs[name, treebank] for name in names})
    comparisons = [compare_pair(study, labels[base], labels[tuned]) for base, tuned in pairs]
    study = replace(study, comparisons=comparisons, verdicts=judge_claims(study, comparisons[1]))
    note = (
        f"The paper tunes BERT-large on CoLA and on MNLI. Here {labels[models.cola_base]} is tuned "
        f"on {cola[0]} (dev Matthews correlation {record['dev']['matthews']:.3f}), and the MNLI "
        f"model is {labels[models.mnli_tuned]}. Each comparison covers one tuning run."
    )
    log(note)
    save_study(study, output, {"finetune": record}, [note])
    return study
