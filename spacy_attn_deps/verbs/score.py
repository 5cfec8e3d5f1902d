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
    """Score a parser against a treebank, and list its commonest errors.

    The measures are those of `udeval`, the scorer of Universal Dependencies. Sentences that the
    parser was trained on are left out.

    Args:
        treebank: The correct trees.
        pipeline: The parser to score: a saved pipeline, such as the output of `fit`. In Python it
            may also be a loaded pipeline.
        parser: Score the parser that comes with this package.
        lang: The treebank's language. By default it is found from the treebank, or taken from the
            pipeline.
        raw: Give the parser only the text, so that it must find the words and sentences too.
        output: A folder for `score.json` and `predictions.conllu`.
        limit: Score only this many sentences, from the start of the treebank.
        precision: The number type that the transformer runs in: `float32`, `bfloat16` or `int8`.
            By default it is the pipeline's.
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
