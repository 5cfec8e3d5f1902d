"""`ablate`: minimal pairs, with the whole model and with some heads switched off or patched."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Unpack

from ..about import CONTROLS
from ..causal.pairs import Pairs, load_pairs
from ..causal.settings import MASKINGS, AblationSettings
from ..models.reference import Model, ModelRef
from ..output.folders import check_folder
from ..output.ledger import ABLATION
from ..progress import Progress
from ..scoring.ablation import Ablation
from .options import (
    Limit,
    ModelAndEncoding,
    Output,
    Place,
    Seed,
    ShowProgress,
    path_or_none,
    several,
)
from .signature import Flag, take, verb

if TYPE_CHECKING:
    from ..scoring.runs.run import Run

Names = Annotated[str | Sequence[str] | None, Flag(several=True)]


@verb
def ablate(
    pairs: Pairs,
    *,
    model: Model,
    output: Output = None,
    heads: Names = None,
    each: bool = False,
    run: "Run | Place | None" = None,
    relation: Names = None,
    mode: str = "mean",
    controls: Annotated[int, Flag(least=0)] = CONTROLS,
    masking: str = MASKINGS[0],
    good: str | None = None,
    bad: str | None = None,
    only: Names = None,
    skip: Annotated[int, Flag(least=0)] = 0,
    limit: Limit = None,
    seed: Seed = 0,
    progress: ShowProgress = False,
    **options: Unpack[ModelAndEncoding],
) -> Ablation:
    """Score minimal pairs with the whole model, and again with some heads switched off or patched.

    Args:
        pairs: `blimp`; a JSON Lines, CSV or TSV file; a folder or zip of those or, in Python,
            (good, bad) tuples, with a phenomenon as an optional third item.
        model: A causal or masked model with a trained language-model head.
        output: A folder for `ablation.json`, the report, its tables and its figures.
        heads: The heads to test together, as in `4-3,10-5`.
        each: Also give the effect of every head alone. With `run`, set it against their syntax.
        run: Without `heads`, test this run's ensemble, or else its best head.
        relation: With `run`, take the best head for each of these relations, and their scores.
        mode: `mean` puts in a head's mean output, and `zero` zeroes it. `patch` gives it, in the
            good sentence, its output in the bad one, and scores what follows the difference.
        controls: How many random sets of other heads, from the same or the nearest layers, to
            compare with. A test needs 19. With `each`, one head is compared with all others.
        masking: A masked model scores a piece with the rest of its word hidden, or with
            `original` in view.
        good: The column of the good sentences, in a file of no known suite.
        bad: The column of the bad sentences.
        only: Use only the pairs of these phenomena or paradigms.
        skip: Leave out the first so many pairs of each paradigm, as when they chose the heads.
        limit: Use only the first so many pairs of each paradigm, after any that are skipped.
        seed: Seeds the controls, the intervals and the tests.
        progress: Show a progress bar.
    """
    settings = AblationSettings(
        _items(heads), each, run, _items(relation), mode, controls, masking, limit, seed
    )
    ref, folder = take(ModelRef, options, source=model), path_or_none(output)
    data = load_pairs(
        pairs,
        good=good,
        bad=bad,
        only=several(only or []),
        skip=skip,
        limit=limit,
        encoding=options.get("encoding"),
    )
    if folder:
        check_folder(folder, ABLATION, [*data.files, *ref.folders])

    from ..causal.ablate import run_ablation

    return run_ablation(ref, data, settings, folder, Progress(progress))


def _items(given: str | Sequence[str] | None) -> list[str]:
    """The distinct names in a list, or in a string with commas."""
    parts = (item.strip() for part in several(given or []) for item in str(part).split(","))
    return list(dict.fromkeys(filter(None, parts)))
