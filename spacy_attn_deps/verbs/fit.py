"""`fit`: a whole spaCy pipeline, learned from a treebank."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, Unpack

from ..about import ANY_LANGUAGE, default_model
from ..corpus.languages import language_name, other_language, sample_of
from ..corpus.reader import Data, Reader, tell_notes
from ..corpus.sentence import Sentence
from ..corpus.tags import describe_unlearned
from ..corpus.treebank import Treebank
from ..errors import AttnDepsError, ModelError, check_choice, note
from ..models.reference import Model, ModelRef, is_named
from ..output.files import OutputFile
from ..output.folders import check_apart, check_folder, staged_folder
from ..output.ledger import PIPELINE
from ..output.records import make_manifest, record_text
from ..parser.training import selection
from ..progress import Progress
from .options import Limit, ModelAndGold, Output, Place, Seed, ShowProgress, path_or_none, several
from .signature import Flag, take, verb

if TYPE_CHECKING:
    from spacy.language import Language

_SCHEMA = 1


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
    check_choice("--features", features, ("attention", "all"))
    reader, folder = take(Reader, options), path_or_none(output)
    sources = [reader.gold(data, learning=True) for data in _treebanks(treebank)]
    codes = selection.languages_of(sources, several(lang or []))
    if hold_out:
        sources = [selection.hold_out(data, hold_out) for data in sources]
    parts = [
        selection.select(data, code, sentences, seed, at_most=len(sources) > 1)
        for data, code in zip(sources, codes, strict=True)
    ]
    is_several = len({code or "en" for code in codes}) > 1
    own_lang = ANY_LANGUAGE if is_several else codes[0] or "en"
    if is_several and raw is not None:
        raise AttnDepsError("--raw is text in one language. Fit that alone, or leave out --raw.")
    content = None if raw is None else reader.words(raw)

    from ..corpus.tokenising import blank_pipeline
    from ..models.pieces import describe_unknown
    from ..models.resolve import describe_model, frozen
    from ..parser import shipped
    from ..parser import weights as stored
    from ..parser.arcs.attribution import attribute_to_heads
    from ..parser.neural.features import FeatureSpec
    from ..parser.neural.optimising import with_gradients
    from ..parser.neural.store import FeatureStore
    from ..parser.training.multilingual import fit_languages
    from ..parser.training.trainer import Trainer, without_gold
    from ..pipeline.attn_parser import AttnParser
    from ..pipeline.building import build_pipeline, last_component
    from ..pipeline.languages import give_words
    from ..pipeline.sharing import pipeline_to_disk
    from ..pipeline.tokenizer import use_segmenter

    origin, trees = os.fspath(start) if start else None, [s for part in parts for s in part.trees]
    if model is None:
        model = shipped.model_of_start(origin) or _model_for(own_lang, any(codes), trees)
    ref, text = take(ModelRef, options, source=model), None
    if content is not None:
        give_words(cutter := blank_pipeline(own_lang))
        tell_notes(text := reader.sentences(content, cutter))
    unparsed = without_gold(text, trees) if text else []
    annotated = [sentence for part in parts for sentence in part.annotated]

    inputs = [file for data in (*sources, text) if data for file in data.files]
    inputs += [*ref.folders, *shipped.start_files(origin)]
    if folder:
        check_folder(folder, PIPELINE, inputs)
    if alone := OutputFile.at(
        weights, overwrite, "weights are safetensors", is_ours=stored.holds_parser
    ):
        if folder:
            check_apart(alone.path, folder, PIPELINE)
        alone.check(inputs)

    with with_gradients():
        nlp = build_pipeline(
            "attn_parser",
            _findable(ref) if small else frozen(ref),
            lang=own_lang,
            max_words=reader.max_words,
            features=features,
            save_transformer=not small,
        )
        component = last_component(nlp)
        assert isinstance(component, AttnParser)
        encoder = component.source.encoder()
        store = FeatureStore(FeatureSpec.of(encoder, features))
        initial = shipped.read_start(origin, encoder) if origin else None
        trainer = Trainer(encoder, store, initial, seed, Progress(progress), own_lang)
        if is_several:
            learned = fit_languages(trainer, parts)
        else:
            trainer = replace(trainer, start=initial and initial.for_language(own_lang))
            learned = trainer.fit_words(trainer.fit_arcs(trees, unparsed), annotated)
        reliance = attribute_to_heads(learned.scorer, store, trees, encoder.grid)

    notes = [
        *(message for data in sources for message in data.notes),
        *describe_unlearned(annotated),
    ]
    notes += [describe_unknown(store.unknown_words, encoder.name)] if store.unknown_words else []
    note(*notes)
    settings = {"sentences": sentences, "features": features, "start": origin, "lang": own_lang}
    named = {f"treebank{f'_{n}' * (n > 1)}": data for n, data in enumerate(sources, 1)}
    record = {
        "schema": _SCHEMA,
        "manifest": make_manifest(
            describe_model(encoder),
            {**named, "raw": text},
            {**settings, "hold_out": hold_out, "small": small},
            seed,
        ),
        "model": ref.name,
        **ref.record,
        "revision": encoder.revision,
        **settings,
        **parts[0].record,
        "lang": own_lang,
        "treebanks": [part.record for part in parts],
        "seed": seed,
        "raw": text and {"name": text.name, "sentences": len(unparsed)},
        "notes": notes,
        "recipe": asdict(learned.scorer.recipe),
        "columns": list(learned.columns),
        "rules": list(learned.rules),
        "reliance": {relation: asdict(found) for relation, found in reliance.items()},
    }
    nlp.meta.update(license="", sources=[])  # a shipped tokenizer is replaced, with its credit
    component.use_parser(stored.in_half_precision(learned) if small else learned)
    if learned.segmenter:
        use_segmenter(nlp, learned.segmenter)
    if folder:
        with staged_folder(folder, PIPELINE) as staging:
            pipeline_to_disk(nlp, staging, bound_for=folder)
            (staging / str(PIPELINE.record)).write_text(record_text(record, folder), "utf-8")
    if alone:
        alone.write(stored.parser_to_bytes(learned, half=True))
    nlp.meta["fit"] = record
    return nlp


def _treebanks(given: object) -> list[Data]:
    """A list of Docs is one treebank."""
    kinds = str | os.PathLike | Treebank | list
    is_several = isinstance(given, list | tuple) and given and isinstance(given[0], kinds)
    return several(given if is_several else [given])


def _model_for(lang: str, is_told: bool, trees: Sequence[Sentence]) -> str:
    """The default model. Trees are not taken for English where they plainly are not."""
    sample = sample_of(" ".join(sentence.words) for sentence in trees)
    if not is_told and (found := other_language(sample, ["en"])):
        raise AttnDepsError(
            f"These trees do not seem to be English, but perhaps {language_name(found)}. Give "
            f"--lang their language, as in --lang {found}, which also chooses the model."
        )
    return default_model(lang)


def _findable(ref: ModelRef) -> ModelRef:
    """The model by a name that holds wherever the pipeline is later opened from."""
    if ref.is_live or not (ref.tokenizer is None or is_named(ref.tokenizer)):
        raise ModelError(
            "A small parser finds its transformer by name, and a live model or tokenizer has "
            "none. Save it and give its folder, or leave out `small`."
        )
    source, tokenizer = (
        os.path.abspath(name) if name and os.path.isdir(name) else name
        for name in (ref.source, ref.tokenizer)
    )
    return replace(ref, source=source, tokenizer=tokenizer, label=None)
