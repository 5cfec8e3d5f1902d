"""`score_matrices`: any method's word-by-word matrices, scored as a model's heads are."""

from collections.abc import Iterable
from typing import Unpack

from ..corpus.inputs import Data
from ..corpus.reader import Reader
from ..corpus.validation import apart_from_dev
from ..output.folders import check_folder
from ..output.ledger import RUN
from ..scoring.plan import Plan
from ..scoring.runs.matrices import evaluate_matrices
from ..scoring.runs.run import Run
from .options import GoldOptions, Limit, Output, Seed, path_or_none
from .signature import take, verb


@verb
def score_matrices(
    treebank: Data,
    matrices: Iterable[object],
    *,
    name: str = "matrices",
    output: Output = None,
    dev: Data | None = None,
    dev_matrices: Iterable[object] = (),
    causal: bool | None = None,
    ensemble: Limit = None,
    limit: Limit = None,
    seed: Seed = 0,
    **options: Unpack[GoldOptions],
) -> Run:
    """Score any method's word-by-word matrices, as `evaluate` scores a model's heads.

    A larger value is a likelier arc, so negate distances. The run has no `paper` protocol, since
    that needs word pieces.

    Args:
        treebank: The gold trees.
        matrices: For each sentence in turn, an array or tensor of shape (k, attending word,
            attended word), whose matrices are named `0-0` to `0-(k-1)`. One matrix, a (layers,
            heads, words, words) array and what `read_attention` gives are accepted too.
        name: What reports call the method.
        output: The run directory to write.
        dev: Choose matrices on this treebank, and not by cross-validation.
        dev_matrices: The matrices of the sentences of `dev`.
        causal: Whether words see only those before them, so that trees read each weight both
            ways. By default it is so if the matrices are dense below the diagonal and empty above.
        ensemble: Also choose so many matrices, and score the one tree that they give together.
        limit: Score only the first so many sentences.
        seed: Seeds the intervals.
    """
    reader, folder = take(Reader, options), path_or_none(output)
    scored, on_dev = reader.gold(treebank, limit), None if dev is None else reader.gold(dev)
    scored = apart_from_dev(scored, on_dev)
    if folder:
        check_folder(folder, RUN, [*scored.files, *(on_dev.files if on_dev else ())])
    plan = Plan(random=False, ensemble=ensemble, seed=seed, protocols=())
    return evaluate_matrices(name, scored, matrices, on_dev, dev_matrices, causal, plan, folder)
