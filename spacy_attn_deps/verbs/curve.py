"""`curve`: the parser at several training sizes, beside its controls."""

import os
from collections.abc import Sequence
from typing import Annotated, Unpack

from ..about import ANY_LANGUAGE
from ..corpus.inputs import Data
from ..corpus.reader import Reader
from ..errors import check_choice
from ..models.reference import Model, ModelRef
from ..parser.curve.record import SYSTEMS, CurvePoint, CurveSettings
from ..parser.training.inputs import languages_to_learn, model_to_learn_on, raw_sentences
from ..progress import Progress
from .options import (
    Count,
    LearningOptions,
    Limit,
    LogLines,
    Output,
    Place,
    ShowProgress,
    path_or_none,
    several,
)
from .signature import Flag, take, verb


@verb
def curve(
    treebank: Annotated[Data | list[Data], Flag(option=True, several=True)],
    *,
    sentences: Annotated[int | Sequence[int], Flag(least=0, several=True)] = 20,
    model: Model | None = None,
    output: Output = None,
    test: Data | None = None,
    system: Annotated[str | Sequence[str], Flag(several=True)] = "all",
    start: Place | None = None,
    raw: Data | None = None,
    lang: str | None = None,
    seeds: Count = 3,
    limit: Limit = None,
    progress: ShowProgress = False,
    log: LogLines = None,
    **options: Unpack[LearningOptions],
) -> list[CurvePoint]:
    """Measure `attn_parser` at several training sizes, beside its controls.

    The result has a row of scores for each fit. A sentence that a fit has learned is never scored.

    Args:
        treebank: One treebank to learn from, or several.
        sentences: One training size or several. 0 is the whole treebank.
        model: The transformer, which stays frozen. By default it is chosen as in `fit`.
        output: A folder for `curve.json`, the table, the figure and the predictions.
        test: Score on this treebank, and not on the sentences that were not drawn.
        system: Any of `all`, `attention`, `hidden`, `random` and `spacy`.
        start: Also measure a start from this parser: the output of `fit`, or `shipped`.
        raw: Also measure self-training on this text, or on this treebank's words.
        lang: The treebanks' language, which chooses the start's part. By default it is the
            start's, or the one that each treebank is in.
        seeds: How many draws of each size.
        limit: Use only the first so many sentences of each treebank to learn from.
        progress: Show how far the work is, on standard error.
        log: Is called with a line after each fit.
    """
    systems, origin = several(system or "all"), os.fspath(start) if start else None
    for name in systems:
        check_choice("--system", name, SYSTEMS)
    settings = CurveSettings(several(sentences), systems, seeds, origin, lang)
    reader = take(Reader, options)
    treebanks = [reader.gold(data, limit, learning=True) for data in several(treebank)]
    languages = languages_to_learn(reader, treebanks, several(lang or []), origin)
    scored = None if test is None else reader.gold(test)
    own_lang = languages[0] if len(set(languages)) == 1 else ANY_LANGUAGE
    unparsed = None if raw is None else raw_sentences(reader, raw, own_lang)
    if model is None:  # it must also read the test data, which may be in another language
        tested = languages_to_learn(reader, [scored], [], None) if scored and not lang else []
        model = model_to_learn_on([*languages, *tested], origin)
    ref = take(ModelRef, options, source=model)

    from ..parser.curve.measuring import CurveData, measure_curve

    data = CurveData(treebanks, languages, scored, unparsed)
    return measure_curve(ref, data, settings, path_or_none(output), Progress(progress, log))
