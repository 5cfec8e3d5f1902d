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
from .flags import Flag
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
from .signature import take, verb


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
    """Measure how the parser's accuracy grows with the number of trees.

    It trains a parser for each size and seed, and returns a row of scores for each. No parser is
    scored on a sentence that it was trained on.

    Args:
        treebank: The treebank to draw training sentences from. Several give a curve each.
        sentences: The numbers of sentences to train on, such as 20 100. 0 means all of them.
        model: The transformer, whose weights stay as they are. By default it is chosen as in `fit`.
        output: A folder for `curve.json`, the table, the figure and the predictions.
        test: The treebank to score on. By default it is the sentences that were not drawn.
        system: The parsers to train. `all` is `attn_parser` as `fit` trains it. `attention` reads
            only attention, and `hidden` only hidden states. The controls are `random`, which reads
            an untrained model's attention, and `spacy`, which is spaCy's own parser.
        start: Also measure a parser that starts from this one. Give the output of `fit`, or
            `shipped` for the parser that comes with this package.
        raw: Also measure a parser that self-trains on this text, as in `fit`.
        lang: The treebanks' language. By default it is found from each treebank, or taken from the
            starting parser.
        seeds: How many times to draw and train at each size.
        limit: Use only this many sentences, from the start of each training treebank.
        progress: Show progress on standard error.
        log: A function that is called with a line of text after each parser is scored.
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
