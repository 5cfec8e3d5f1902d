"""`fit`: a whole spaCy pipeline, learned from a treebank."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Unpack

from ..about import ANY_LANGUAGE, FEATURE_SETS
from ..corpus.inputs import Data
from ..corpus.reader import Reader
from ..corpus.treebank import Treebank
from ..errors import AttnDepsError, check_choice
from ..models.reference import Model, ModelRef
from ..parser.training.inputs import languages_to_learn, model_to_learn_on, raw_sentences
from ..parser.training.record import FitSettings
from ..parser.training.selection import select_sentences
from ..progress import Progress
from .flags import Flag
from .options import (
    LearningOptions,
    Limit,
    Output,
    Place,
    Seed,
    ShowProgress,
    path_or_none,
    several,
)
from .signature import take, verb

if TYPE_CHECKING:
    from spacy.language import Language


@verb
def fit(
    treebank: Annotated[Data | list[Data], Flag(several=True)],
    *,
    model: Model | None = None,
    output: Output = None,
    sentences: Limit = None,
    hold_out: Annotated[int | None, Flag(least=2)] = None,
    seed: Seed = 0,
    features: str = "all",
    start: Place | None = None,
    raw: Annotated[Data | None, Flag(file=True)] = None,
    lang: Annotated[str | Sequence[str] | None, Flag(several=True, repeated=True)] = None,
    weights: Place | None = None,
    small: bool = False,
    overwrite: bool = False,
    progress: ShowProgress = False,
    **options: Unpack[LearningOptions],
) -> "Language":
    """Train a parser on your trees. Twenty sentences are enough to start.

    It learns words, sentences, tags, lemmas and labelled arcs. The result is a spaCy pipeline,
    whose `meta["fit"]` is the record that is saved as `fit.json`.

    Args:
        treebank: The trees to learn from. Give one treebank or several, in any languages.
        model: The transformer, whose weights stay as they are. By default it is BERT-base for
            English and XLM-R base for other languages. A `start` that was trained on the model of
            a shipped parser brings that model.
        output: The folder to save the pipeline in.
        sentences: Train on only this many sentences of each treebank, drawn at random. Sentences
            of 8 words or more are drawn first.
        hold_out: Do not train on every Nth sentence, so that `score` can test on those.
        seed: The random seed for drawing sentences and for training.
        features: What the parser reads from the transformer: `attention` alone, or `all`, which
            adds the hidden states.
        start: Start from this parser, and not from scratch. Give the output of `fit`, or `shipped`
            for the parser that comes with this package.
        raw: Also self-train on this text: parse it, and learn from the confident arcs. If it is a
            treebank, only its words are used.
        lang: The language. Give it once for all treebanks, or once for each. By default it is
            found from each treebank, or taken from the starting parser.
        weights: Also write the parser's weights alone to this file, in half precision.
        small: Do not save the transformer with the parser. It is then loaded by its name.
        overwrite: Replace the `weights` file even if it holds something other than a parser.
        progress: Show progress bars.
    """
    check_choice("--features", features, FEATURE_SETS)
    reader, origin = take(Reader, options), os.fspath(start) if start else None
    treebanks = [reader.gold(data, learning=True) for data in _treebanks(treebank)]
    languages = languages_to_learn(reader, treebanks, several(lang or []), origin)
    own_lang = languages[0] if len(set(languages)) == 1 else ANY_LANGUAGE
    selections = select_sentences(treebanks, languages, sentences, hold_out, seed)
    if raw is not None and len(set(languages)) > 1:
        raise AttnDepsError("--raw is text in one language. Fit that alone, or leave out --raw.")
    text = None if raw is None else raw_sentences(reader, raw, own_lang)
    source = model_to_learn_on(languages, origin) if model is None else model

    from ..parser.training.fit import FitData, fit_pipeline

    return fit_pipeline(
        take(ModelRef, options, source=source),
        FitData(selections, text),
        FitSettings(own_lang, sentences, hold_out, seed, features, origin, small, reader.max_words),
        Progress(progress),
        folder=path_or_none(output),
        weights=weights,
        overwrite=overwrite,
    )


def _treebanks(given: object) -> list[Data]:
    """The treebanks that an argument names. A list of Docs is one treebank."""
    kinds = str | os.PathLike | Treebank | list
    is_several = isinstance(given, list | tuple) and given and isinstance(given[0], kinds)
    return several(given if is_several else [given])
