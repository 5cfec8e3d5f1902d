"""`fit`: a whole spaCy pipeline, learned from a treebank."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Unpack

from ..about import ANY_LANGUAGE, FEATURE_SETS, default_model
from ..corpus.languages import language_name, other_language, sample_of
from ..corpus.reader import Data, Reader, Text, tell_notes
from ..corpus.treebank import Treebank
from ..errors import AttnDepsError, check_choice
from ..models.reference import Model, ModelRef
from ..parser.training.record import FitSettings
from ..parser.training.selection import Selection, languages_of, select_sentences
from ..progress import Progress
from .options import Limit, ModelAndGold, Output, Place, Seed, ShowProgress, path_or_none, several
from .signature import Flag, take, verb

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
    **options: Unpack[ModelAndGold],
) -> "Language":
    """Learn words, tags and labelled arcs from a few trees, or from many.

    The result is a spaCy pipeline. Its `meta["fit"]` is the record that is saved as `fit.json`.

    Args:
        treebank: The trees to learn from: one treebank or several, in one language or several.
        model: The transformer, which stays frozen. By default it is BERT-base for English and
            XLM-R base for other languages, unless the start is on another shipped parser's model.
        output: The folder to save the pipeline in.
        sentences: Draw so many sentences, of 8 words or more while there are any. Of several
            treebanks, draw at most so many from each.
        hold_out: Leave each Nth sentence of a treebank unlearned, so that `score` can use it.
        seed: Seeds the draw and the training.
        features: `attention`, or `all` to add hidden states.
        start: A parser to go on from: the output of `fit`, or `shipped`.
        raw: Text, or a treebank whose trees are not read, to self-train on.
        lang: The language of all treebanks, or given once for each. By default a UD file's name
            tells it, and otherwise it is English.
        weights: Also write the weights alone to this file, in half precision.
        small: Save the transformer's name and hash in place of the transformer.
        overwrite: Replace the `weights` file even if it holds no parser.
        progress: Show progress bars.
    """
    check_choice("--features", features, FEATURE_SETS)
    reader, origin = take(Reader, options), os.fspath(start) if start else None
    treebanks = [reader.gold(data, learning=True) for data in _treebanks(treebank)]
    told = languages_of(treebanks, several(lang or []))
    languages = [code or "en" for code in told]
    own_lang = languages[0] if len(set(languages)) == 1 else ANY_LANGUAGE
    selections = select_sentences(treebanks, languages, sentences, hold_out, seed)
    if raw is not None and len(set(languages)) > 1:
        raise AttnDepsError("--raw is text in one language. Fit that alone, or leave out --raw.")
    content = None if raw is None else reader.words(raw)
    if model is None:
        model = _default_model(origin, own_lang, any(told), selections)
    ref = take(ModelRef, options, source=model)
    text = None if content is None else _cut_raw(reader, content, own_lang)

    from ..parser.training.fit import FitData, fit_pipeline

    return fit_pipeline(
        ref,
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


def _default_model(
    start: str | None, lang: str, is_told: bool, selections: Sequence[Selection]
) -> str:
    """The start's model, or else the language's. is_told: the language is not just assumed."""
    if start:
        from ..parser.shipped import model_of_start

        if model := model_of_start(start):
            return model
    sample = sample_of(" ".join(tree.words) for part in selections for tree in part.trees)
    if not is_told and (found := other_language(sample, ["en"])):
        raise AttnDepsError(
            f"These trees do not seem to be English, but perhaps {language_name(found)}. Give "
            f"--lang their language, as in --lang {found}, which also chooses the model."
        )
    return default_model(lang)


def _cut_raw(reader: Reader, content: Treebank | Text, lang: str) -> Treebank:
    """The text of `--raw`, in sentences and words."""
    from ..corpus.tokenising import blank_pipeline
    from ..pipeline.languages import give_words

    cutter = blank_pipeline(lang)
    give_words(cutter)
    text = reader.sentences(content, cutter)
    tell_notes(text)
    return text
