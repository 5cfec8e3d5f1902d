"""`score`: a parser against a treebank, from its words or from its raw text."""

from typing import Unpack

from ..about import PRECISIONS
from ..corpus.inputs import Data
from ..corpus.reader import Reader
from ..errors import AttnDepsError, check_choice
from ..output.folders import check_folder
from ..output.ledger import SCORE
from ..parser.evaluation.parse_score import ParseScore
from ..progress import Progress
from .options import (
    GoldOptions,
    LanguageOption,
    Limit,
    LoadOptions,
    Pipeline,
    Place,
    ShowProgress,
    path_or_none,
    pipeline_choice,
)
from .signature import take, verb


class ScoreOptions(LoadOptions, LanguageOption, GoldOptions, total=False):
    pass


@verb
def score(
    treebank: Data,
    *,
    pipeline: Pipeline = None,
    parser: bool = False,
    lang: str | None = None,
    raw: bool = False,
    output: Place | None = None,
    limit: Limit = None,
    precision: str | None = None,
    progress: ShowProgress = False,
    **options: Unpack[ScoreOptions],
) -> ParseScore:
    """Score a parser as UD's `udeval` does, and count its commonest errors.

    The figures are over the sentences that the parser has not learned.

    Args:
        treebank: The gold trees.
        pipeline: A saved pipeline, as from `fit` or, in Python, a loaded one.
        parser: Score the shipped parser.
        lang: The treebank's language. By default it is the one that the treebank is in, or the
            pipeline's.
        raw: Start from the treebank's text, and not from its words and sentences.
        output: A folder for `score.json` and `predictions.conllu`.
        limit: Score only the first so many sentences.
        precision: `float32`, `bfloat16` or `int8`. By default it is the pipeline's.
        progress: Show a progress bar.
    """
    if parser == (pipeline is not None):
        raise AttnDepsError(
            "Name one parser to score: --pipeline DIR, or --parser for the shipped one."
        )
    check_choice("--precision", precision or "float32", PRECISIONS)
    reader, folder = take(Reader, options, lang=lang), path_or_none(output)
    gold, choice = reader.gold(treebank, limit), pipeline_choice(options, None, pipeline, parser)
    if folder:
        check_folder(folder, SCORE, [*gold.files, *choice.folders])

    from ..parser.pipelines.scoring import ParserScoring

    return ParserScoring(reader, gold, choice, raw, precision, Progress(progress)).run(folder)
