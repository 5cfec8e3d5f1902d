"""`paper`: the whole comparison of Htut et al. (2019)."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Unpack

from ..corpus.reader import Data, Reader
from ..corpus.tasks import load_task
from ..errors import note
from ..jobs.runners import Cluster, working_folder
from ..models.reference import Model, ModelRef, by_name
from ..output.ledger import COMPARISON
from ..progress import Progress
from ..scoring.plan import Plan
from .options import Limit, LogLines, ModelAndGold, Output, ShowProgress, path_or_none, several
from .signature import Flag, take, verb

if TYPE_CHECKING:
    from ..stats.study import Study


@verb
def paper(
    treebank: Annotated[Data, Flag(option=True)] = "en_pud",
    *,
    model: Annotated[Model | list[Model], Flag(several=True)],
    cola_base: Model,
    mnli_base: Model,
    mnli_model: Model,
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
        mnli_base: The model that `mnli_model` was tuned from.
        mnli_model: A model that was tuned on MNLI.
        output: A folder for `comparison.json`, the report, the tuned model and each run.
        cola_train: CoLA's training file.
        cola_dev: CoLA's dev file.
        limit: Score only the first so many sentences.
        log: Is called with a line of progress after each task.
        progress: Show a progress bar while tuning.
    """
    reader, shown = take(Reader, options), Progress(progress, log)
    data = reader.gold(treebank, limit)
    training, development = (load_task(n, encoding=reader.encoding) for n in (cola_train, cola_dev))
    sources = [*several(model), mnli_base, mnli_model, cola_base]
    refs, names = by_name(take(ModelRef, options, source=source) for source in sources)

    from ..jobs.schedule import Sweep
    from ..models.finetuning import Tuning, tune
    from ..run.studies import save_comparison
    from ..stats.comparison import compare_pair
    from ..stats.study import Study, short_names
    from ..stats.verdicts import judge_claims

    with working_folder(path_or_none(output), COMPARISON, data.files) as folder:
        base, place = refs[names[-1]], folder / "cola-model"
        tuned = tune(base, training, development, Tuning(), place, shown, reuse=True)
        labels = dict(zip(refs, short_names(list(refs)), strict=True))
        refs[str(place)] = replace(base, source=place, revision=None, tokenizer=None, label=None)
        labels[str(place)] = f"{labels[base.name]}-cola"
        models = [(ref, Plan(random=name == names[0])) for name, ref in refs.items()]
        runs = Sweep(folder, Cluster(), shown).run(models, [data]).require_all("models")
        study = Study(dict(zip(labels.values(), runs, strict=True)))
        on_cola = compare_pair(study, labels[base.name], labels[str(place)])
        on_mnli = compare_pair(study, labels[names[-3]], labels[names[-2]])
        study = replace(
            study, comparisons=[on_cola, on_mnli], verdicts=judge_claims(study, on_mnli)
        )
        setting = (
            f"The paper tunes BERT-large on CoLA and on MNLI. Here {on_cola.first} is tuned "
            f"on {cola_train} ({tuned.dev_scores}), and the MNLI model is {on_mnli.second}. "
            "Each comparison covers one tuning run."
        )
        shown.tell(setting)
        if output is not None:
            save_comparison(study, folder, 0, [setting], finetune=tuned.record)
    note(*(message for run in runs for message in run.notes))
    return study
