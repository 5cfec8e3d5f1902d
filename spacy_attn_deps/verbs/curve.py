"""`curve`: the parser at several training sizes, beside its controls."""

import os
from collections.abc import Sequence
from typing import Annotated, Unpack

from ..about import DEFAULT_MODEL
from ..corpus.reader import Data, Reader, tell_notes
from ..errors import check_choice
from ..models.reference import Model, ModelRef
from ..parser.curve.record import SYSTEMS, CurvePoint, CurveSettings
from ..parser.training.selection import languages_of
from ..progress import Progress
from .options import Count, Limit, LogLines, ModelAndGold, Output, Place, path_or_none, several
from .signature import Flag, take, verb


@verb
def curve(
    treebank: Annotated[Data | list[Data], Flag(option=True, several=True)],
    *,
    sentences: Annotated[int | Sequence[int], Flag(least=0, several=True)] = 20,
    model: Model = DEFAULT_MODEL,
    output: Output = None,
    test: Data | None = None,
    system: Annotated[str | Sequence[str], Flag(several=True)] = "all",
    start: Place | None = None,
    raw: Data | None = None,
    lang: str | None = None,
    seeds: Count = 3,
    limit: Limit = None,
    log: LogLines = None,
    **options: Unpack[ModelAndGold],
) -> list[CurvePoint]:
    """Measure `attn_parser` at several training sizes, beside its controls.

    The result has a row of scores for each fit. A sentence that a fit has learned is never scored.

    Args:
        treebank: One treebank to learn from, or several.
        sentences: One training size or several. 0 is the whole treebank.
        model: The transformer, which stays frozen.
        output: A folder for `curve.json`, the table, the figure and the predictions.
        test: Score on this treebank, and not on the sentences that were not drawn.
        system: Any of `all`, `attention`, `hidden`, `random` and `spacy`.
        start: Also measure a start from this parser: the output of `fit`, or `shipped`.
        raw: Also measure self-training on this treebank's words.
        lang: The treebanks' language, which chooses the start's part. By default a UD file's name
            tells it, and otherwise it is English.
        seeds: How many draws of each size.
        limit: Use only the first so many sentences of each treebank to learn from.
        log: Is called with a line after each fit.
    """
    systems, origin = several(system or "all"), os.fspath(start) if start else None
    for name in systems:
        check_choice("--system", name, SYSTEMS)
    settings = CurveSettings(several(sentences), systems, seeds, origin, lang)
    reader, ref = take(Reader, options), take(ModelRef, options, source=model)
    treebanks = [reader.gold(data, limit, learning=True) for data in several(treebank)]
    languages = [languages_of([data], several(lang or []))[0] or "en" for data in treebanks]
    scored = None if test is None else reader.gold(test)
    unparsed = None if raw is None else reader.treebank(raw, trees=False)
    tell_notes(unparsed)

    from ..parser.curve.measuring import CurveData, measure_curve

    data = CurveData(treebanks, languages, scored, unparsed)
    return measure_curve(ref, data, settings, path_or_none(output), Progress(log=log))
