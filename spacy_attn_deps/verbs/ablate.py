"""`ablate`: what a model loses when heads are switched off or patched, or arcs are cut."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Unpack, cast

from ..about import CONTROLS
from ..causal.pairs import Pairs, load_pairs
from ..causal.settings import MASKINGS, MODES, PLACES, AblationSettings, relations_to_cut
from ..corpus.inputs import Data
from ..corpus.reader import Reader
from ..errors import AttnDepsError
from ..models.reference import Model, ModelRef
from ..output.folders import check_folder
from ..output.ledger import ABLATION
from ..progress import Progress
from ..scoring.ablation import Ablation, ArcAblation
from .flags import Flag
from .options import (
    Limit,
    ModelAndGold,
    Output,
    Place,
    Seed,
    ShowProgress,
    StartOption,
    path_or_none,
    several,
)
from .signature import take, verb

if TYPE_CHECKING:
    from ..scoring.runs.run import Run

Names = Annotated[str | Sequence[str] | None, Flag(several=True)]


class AblateOptions(StartOption, ModelAndGold, total=False):
    pass


@verb
def ablate(
    pairs: Pairs | Data,
    *,
    model: Model | None = None,
    output: Output = None,
    heads: Names = None,
    each: bool = False,
    run: "Run | Place | None" = None,
    relation: Names = None,
    arcs: Names = None,
    mode: str = MODES[0],
    at: str = PLACES[0],
    controls: Annotated[int, Flag(least=0)] = CONTROLS,
    masking: str = MASKINGS[0],
    good: str | None = None,
    bad: str | None = None,
    only: Names = None,
    skip: Annotated[int, Flag(least=0)] = 0,
    limit: Limit = None,
    seed: Seed = 0,
    progress: ShowProgress = False,
    **options: Unpack[AblateOptions],
) -> Ablation | ArcAblation:
    """Test whether a model uses some heads, or its attention along a treebank's arcs.

    Args:
        pairs: The minimal pairs: `blimp`, a JSON Lines, CSV or TSV file, or a folder or zip of
            those. Python also takes (good, bad) tuples. With `arcs`, give a treebank instead.
        model: A causal or masked model with a trained language-model head. With `arcs`, the
            default is BERT-base for English, and XLM-R base for any other language.
        output: A folder for `ablation.json`, the report, its tables and its figures.
        heads: The heads to test together, as in `4-3,10-5`. Layers and heads count from zero.
        each: Also test every head alone. With `run`, compare their effects with their syntax.
        run: Without `heads`, test this run's ensemble, or else its best head.
        relation: With `run`, take the best head for each of these relations.
        arcs: Cut the attention along the gold arcs of these relations, or of `all` frequent ones.
            It is cut in every head, unless `heads` or `run` chooses some.
        mode: How a head is changed. `mean` replaces its output with its mean, and `zero` with
            zero. `patch` gives it, in the good sentence, the output that it has in the bad one.
        at: Where a head is changed: at `all` positions, or with `difference` only at those that
            predict the word pieces in which a pair differs.
        controls: How many random sets of other heads to compare with. A test needs 19.
        masking: A masked model scores a word piece with the rest of its word hidden too. With
            `original`, only the piece is hidden.
        good: The column of the good sentences, in a file of your own.
        bad: The column of the bad sentences.
        only: Use only the pairs of these phenomena or paradigms.
        skip: Leave out the first so many pairs of each paradigm.
        limit: Use only so many pairs of each paradigm or, with `arcs`, so many sentences.
        seed: Seeds the controls, the intervals and the tests.
        progress: Show a progress bar.
    """
    named = _items(heads), each, run, _items(relation), _items(arcs)
    settings = AblationSettings(*named, mode, at, controls, masking, limit, seed)
    reader, folder = take(Reader, options), path_or_none(output)
    if settings.arcs:
        settings.check_for_arcs(good=good, bad=bad, only=only, skip=skip)
        treebank = reader.gold(cast(Data, pairs), limit)
        relations = relations_to_cut(settings.arcs, treebank.gold)
        source = reader.default_model_for(treebank) if model is None else model
        ref = take(ModelRef, options, source=source)
        if folder:
            check_folder(folder, ABLATION, [*treebank.files, *ref.folders])

        from ..causal.arcs.ablate import run_arc_ablation

        return run_arc_ablation(ref, treebank, relations, settings, folder, Progress(progress))
    if model is None:
        raise AttnDepsError("Name the model that scores the pairs with --model.")
    ref = take(ModelRef, options, source=model)
    data = load_pairs(
        cast(Pairs, pairs),
        good=good,
        bad=bad,
        only=several(only or []),
        skip=skip,
        limit=limit,
        encoding=reader.encoding,
    )
    if folder:
        check_folder(folder, ABLATION, [*data.files, *ref.folders])

    from ..causal.ablate import run_ablation

    return run_ablation(ref, data, settings, folder, Progress(progress))


def _items(given: str | Sequence[str] | None) -> list[str]:
    """The distinct names in a list, or in a string with commas."""
    parts = (item.strip() for part in several(given or []) for item in str(part).split(","))
    return list(dict.fromkeys(filter(None, parts)))
