"""`fit`: a whole spaCy pipeline, learned from a treebank."""

import os
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, Unpack

from ..about import DEFAULT_MODEL
from ..corpus.reader import Data, Reader, tell_notes
from ..corpus.tags import describe_unlearned
from ..errors import ModelError, check_choice, note
from ..models.reference import Model, ModelRef, is_named
from ..output.files import OutputFile
from ..output.folders import check_apart, check_folder, staged_folder
from ..output.ledger import PIPELINE
from ..output.records import make_manifest, record_text
from ..progress import Progress
from .options import Limit, ModelAndGold, Output, Place, Seed, ShowProgress, path_or_none
from .signature import Flag, take, verb

if TYPE_CHECKING:
    from spacy.language import Language

_SCHEMA = 1


@verb
def fit(
    treebank: Data,
    *,
    model: Model = DEFAULT_MODEL,
    output: Output = None,
    sentences: Limit = None,
    seed: Seed = 0,
    features: str = "all",
    start: Place | None = None,
    raw: Annotated[Data | None, Flag(file=True)] = None,
    lang: str | None = None,
    weights: Place | None = None,
    small: bool = False,
    overwrite: bool = False,
    progress: ShowProgress = False,
    **options: Unpack[ModelAndGold],
) -> "Language":
    """Learn words, tags and labelled arcs from a few trees, or from many.

    The result is a spaCy pipeline. Its `meta["fit"]` is the record that is saved as `fit.json`.

    Args:
        treebank: The trees to learn from.
        model: The transformer, which stays frozen.
        output: The folder to save the pipeline in.
        sentences: Draw so many sentences, of 8 words or more while there are any.
        seed: Seeds the draw and the training.
        features: `attention`, or `all` to add hidden states.
        start: A parser to go on from: the output of `fit`, or `shipped`.
        raw: Text, or a treebank whose trees are not read, to self-train on.
        lang: The tokenizer's language. By default it is the UD code of the file's name, or `en`.
        weights: Also write the weights alone to this file, in half precision.
        small: Save the transformer's name and hash in place of the transformer.
        overwrite: Replace the `weights` file even if it holds no parser.
        progress: Show progress bars.
    """
    check_choice("--features", features, ("attention", "all"))
    reader, ref = take(Reader, options), take(ModelRef, options, source=model)
    data, folder = reader.gold(treebank, learning=True), path_or_none(output)
    content, chosen = None if raw is None else reader.words(raw), data.draw(sentences, seed)

    from ..corpus.tokenising import blank_pipeline, guess_language
    from ..models.pieces import describe_unknown
    from ..models.resolve import describe_model, frozen
    from ..parser import weights as stored
    from ..parser.features import FeatureSpec
    from ..parser.fitting import Trainer, with_tagged_alone, without_gold
    from ..parser.optimising import with_gradients
    from ..parser.reliance import head_reliance
    from ..parser.store import FeatureStore
    from ..pipeline.attn_parser import AttnParser
    from ..pipeline.building import build_pipeline, last_component
    from ..pipeline.sharing import pipeline_to_disk
    from ..pipeline.tokenizer import use_segmenter

    lang, origin = lang or guess_language(data.name), os.fspath(start) if start else None
    text = None if content is None else reader.sentences(content, blank_pipeline(lang))
    tell_notes(text)
    trees = [data.sentences[index] for index in chosen]
    unparsed = without_gold(text, trees) if text else []
    worded = trees if sentences else with_tagged_alone(data, chosen)

    inputs = [*data.files, *(text.files if text else ()), *ref.folders, *stored.start_files(origin)]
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
            lang=lang,
            max_words=reader.max_words,
            features=features,
            save_transformer=not small,
        )
        component = last_component(nlp)
        assert isinstance(component, AttnParser)
        encoder = component.source.encoder()
        store = FeatureStore(FeatureSpec.of(encoder, features))
        initial = stored.read_start(origin, encoder) if origin else None
        trainer = Trainer(encoder, store, initial, seed, Progress(progress))
        learned = trainer.fit_words(trainer.fit_arcs(trees, unparsed), worded, nlp)
        reliance = head_reliance(learned.scorer, store, trees, encoder.grid)

    notes = [*data.notes, *describe_unlearned(worded)]
    notes += [describe_unknown(store.unknown_words, encoder.name)] if store.unknown_words else []
    note(*notes)
    settings = {"sentences": sentences, "features": features, "start": origin, "lang": lang}
    record = {
        "schema": _SCHEMA,
        "manifest": make_manifest(
            describe_model(encoder),
            {"treebank": data, "raw": text},
            {**settings, "small": small},
            seed,
        ),
        "model": ref.name,
        **ref.record,
        "revision": encoder.revision,
        "treebank": data.name,
        "data_hash": data.digest,
        **settings,
        "sentences": [data.positions[index] for index in chosen],
        "seed": seed,
        "raw": text and {"name": text.name, "sentences": len(unparsed)},
        "notes": notes,
        "recipe": asdict(learned.scorer.recipe),
        "columns": list(learned.columns),
        "rules": list(learned.rules),
        "reliance": {relation: asdict(found) for relation, found in reliance.items()},
    }
    component.use_parser(stored.in_half_precision(learned) if small else learned)
    assert learned.segmenter is not None
    use_segmenter(nlp, learned.segmenter)
    if folder:
        with staged_folder(folder, PIPELINE) as staging:
            pipeline_to_disk(nlp, staging, bound_for=folder)
            (staging / str(PIPELINE.record)).write_text(record_text(record, folder), "utf-8")
    if alone:
        alone.write(stored.parser_to_bytes(learned, half=True))
    nlp.meta["fit"] = record
    return nlp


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
