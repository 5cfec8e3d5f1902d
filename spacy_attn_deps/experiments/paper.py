"""The whole comparison of Htut et al. (2019)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import AttnDepsError
from ..formats.glue import load_task
from ..formats.sources import Data
from ..models.reference import Model, ModelRef, by_name
from ..scoring.study import Study, short_names
from ..scoring.verdicts import judge_claims
from .compare import check_not_a_run, compare_pair, save_study
from .finetune import describe_dev_scores, finetune
from .sweep import SweepSettings, run_cells


@dataclass(frozen=True)
class PaperModels:
    """others: the first of them is also scored with random weights."""

    others: Sequence[Model]
    cola_base: Model
    mnli_base: Model
    mnli_tuned: Model


def reproduce_paper(
    models: PaperModels,
    treebank: Data,
    output: Path,
    *,
    cola: tuple[str, str] = ("cola_train", "cola_dev"),
    settings: SweepSettings | None = None,
    log: Callable[[str], None] = lambda message: None,
    progress: bool = False,
) -> Study:
    """Tuning and runs that `output` already holds, from the same inputs, are kept."""
    cola_tuned, settings = str(output / "cola-model"), settings or SweepSettings()
    given = [*models.others, models.mnli_base, models.mnli_tuned, models.cola_base, cola_tuned]
    refs, named = by_name(given)
    names, pairs = list(refs), [(named[-2], named[-1]), (named[-4], named[-3])]
    settings = replace(settings, random=names[:1])
    data = settings.reader.gold(treebank, settings.limit)  # fail before the tuning
    check_not_a_run(output)
    tasks = [load_task(name, encoding=settings.encoding) for name in cola]
    base = ModelRef.of(models.cola_base)
    record = finetune(
        tasks[0], tasks[1], cola_tuned, base, gpu_id=settings.gpu_id, reuse=True, progress=progress
    )
    refs[cola_tuned] = ModelRef(cola_tuned, trust_remote_code=base.trust_remote_code)
    result = run_cells(list(refs.values()), [data], output, settings, log)
    if result.failures:
        causes = "\n".join(f"{model}: {cause}" for (model, _), cause in result.failures.items())
        raise AttnDepsError(f"Some models failed. The others' runs are kept.\n{causes}")
    labels = dict(zip(names, short_names(names), strict=True))
    labels[cola_tuned] = f"{labels[pairs[0][0]]}-cola"
    study = Study({labels[name]: result.runs[name, data.name] for name in names})
    comparisons = [compare_pair(study, labels[base], labels[tuned]) for base, tuned in pairs]
    study = replace(study, comparisons=comparisons, verdicts=judge_claims(study, comparisons[1]))
    note = (
        f"The paper tunes BERT-large on CoLA and on MNLI. Here {labels[pairs[0][0]]} is tuned "
        f"on {cola[0]} ({describe_dev_scores(record)}), and the MNLI "
        f"model is {labels[pairs[1][1]]}. Each comparison covers one tuning run."
    )
    log(note)
    save_study(study, output, {"finetune": record}, [note])
    return study
