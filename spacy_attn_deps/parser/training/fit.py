"""Fits a parser, puts it into a spaCy pipeline, and saves that with its record."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from spacy.language import Language

from ...corpus.sentence import Sentence
from ...corpus.tags import describe_unlearned
from ...corpus.treebank import Treebank
from ...errors import ModelError, note
from ...models.encoder import Encoder
from ...models.pieces import describe_unknown
from ...models.reference import ModelRef
from ...models.resolve import describe_model, frozen
from ...output.files import OutputFile
from ...output.folders import check_apart, check_folder, staged_folder
from ...output.ledger import PIPELINE
from ...output.records import Manifest, make_manifest, record_text
from ...pipeline.sharing import pipeline_to_disk
from ...progress import Progress
from ..arcs.attribution import attribute_to_heads
from ..component.attn_parser import AttnParser
from ..component.tokenizer import use_segmenter
from ..inference import Parser
from ..neural.features import FeatureSpec
from ..neural.optimising import with_gradients
from ..neural.store import FeatureStore
from ..pipelines.building import build_pipeline, last_component
from ..pipelines.choice import holds_loaded_part
from ..shipped import read_start, start_files
from ..weights import holds_parser, in_half_precision, parser_to_bytes
from .multilingual import fit_languages
from .record import SCHEMA, FitRecord, FitSettings
from .selection import Selection
from .trainer import Trainer, without_gold


@dataclass(frozen=True)
class FitData:
    """What a fit learns from: a part of each treebank, and perhaps raw text to self-train on."""

    selections: Sequence[Selection]
    raw: Treebank | None

    @property
    def treebanks(self) -> list[Treebank]:
        return [selection.treebank for selection in self.selections]

    @property
    def trees(self) -> list[Sentence]:
        return [sentence for selection in self.selections for sentence in selection.trees]

    @property
    def annotated(self) -> list[Sentence]:
        return [sentence for selection in self.selections for sentence in selection.annotated]


def fit_pipeline(
    ref: ModelRef,
    data: FitData,
    settings: FitSettings,
    progress: Progress,
    *,
    folder: Path | None,
    weights: str | os.PathLike[str] | None,
    overwrite: bool,
) -> Language:
    """Fit a pipeline, and save it in `folder` and its weights in `weights`, if those are given."""
    unparsed = without_gold(data.raw, data.trees) if data.raw else []
    inputs = [file for source in (*data.treebanks, data.raw) if source for file in source.files]
    inputs += [*ref.folders, *start_files(settings.start)]
    weights_file = _check_outputs(folder, weights, overwrite, inputs)

    with with_gradients():
        nlp, component = _untrained_pipeline(ref, settings)
        trainer = _trainer(component.source.encoder(), settings, progress)
        parser = _train(trainer, data, unparsed)
        record = _record(ref, data, len(unparsed), settings, trainer, parser)
    note(*record["notes"])

    nlp.meta.update(license="", sources=[])  # a shipped tokenizer is replaced, with its credit
    component.use_parser(in_half_precision(parser) if settings.small else parser)
    if parser.segmenter:
        use_segmenter(nlp, parser.segmenter)
    if folder:
        with staged_folder(folder, PIPELINE) as staging:
            pipeline_to_disk(nlp, staging, bound_for=folder)
            (staging / str(PIPELINE.record)).write_text(record_text(record, folder), "utf-8")
    if weights_file:
        weights_file.write(parser_to_bytes(parser, half=True))
    nlp.meta["fit"] = record
    return nlp


def _check_outputs(
    folder: Path | None,
    weights: str | os.PathLike[str] | None,
    overwrite: bool,
    inputs: Sequence[Path],
) -> OutputFile | None:
    """Refuse outputs that would destroy something, and return the file for the weights."""
    if folder:
        check_folder(folder, PIPELINE, inputs)
    file = OutputFile.at(weights, overwrite, "weights are safetensors", is_ours=holds_parser)
    if file:
        if folder:
            check_apart(file.path, folder, PIPELINE)
        file.check(inputs)
    return file


def _untrained_pipeline(ref: ModelRef, settings: FitSettings) -> tuple[Language, AttnParser]:
    nlp = build_pipeline(
        "attn_parser",
        _findable(ref) if settings.small else frozen(ref),
        lang=settings.lang,
        max_words=settings.max_words,
        features=settings.features,
        save_transformer=not settings.small,
    )
    component = last_component(nlp)
    assert isinstance(component, AttnParser)
    return nlp, component


def _findable(ref: ModelRef) -> ModelRef:
    """The model by a name that holds wherever the pipeline is later opened from."""
    if holds_loaded_part(ref):
        raise ModelError(
            "A small parser finds its transformer by name, and a live model or tokenizer has "
            "none. Save it and give its folder, or leave out `small`."
        )
    source, tokenizer = (
        os.path.abspath(name) if name and os.path.isdir(name) else name
        for name in (ref.source, ref.tokenizer)
    )
    return replace(ref, source=source, tokenizer=tokenizer, label=None)


def _trainer(encoder: Encoder, settings: FitSettings, progress: Progress) -> Trainer:
    store = FeatureStore(FeatureSpec.of(encoder, settings.features))
    start = read_start(settings.start, encoder) if settings.start else None
    return Trainer(encoder, store, settings.lang, start, settings.seed, progress)


def _train(trainer: Trainer, data: FitData, unparsed: Sequence[Sentence]) -> Parser:
    if len({selection.lang for selection in data.selections}) > 1:
        return fit_languages(trainer, data.selections)
    if trainer.start:
        trainer = replace(trainer, start=trainer.start.for_language(trainer.lang))
    return trainer.fit_words(trainer.fit_arcs(data.trees, unparsed), data.annotated)


def _record(
    ref: ModelRef,
    data: FitData,
    raw_sentences: int,
    settings: FitSettings,
    trainer: Trainer,
    parser: Parser,
) -> FitRecord:
    encoder, store = trainer.encoder, trainer.store
    treebanks = [selection.record for selection in data.selections]
    attributions = attribute_to_heads(parser.scorer, store, data.trees, encoder.grid)
    notes = [message for treebank in data.treebanks for message in treebank.notes]
    notes += describe_unlearned(data.annotated)
    if store.unknown_words:
        notes.append(describe_unknown(store.unknown_words, encoder.name))
    return FitRecord(
        schema=SCHEMA,
        manifest=_manifest(encoder, data, settings),
        model=ref.name,
        revision=encoder.revision,
        tokenizer=ref.record["tokenizer"],
        trust_remote_code=ref.trust_remote_code,
        sentences=treebanks[0]["sentences"],
        features=settings.features,
        start=settings.start,
        lang=settings.lang,
        treebank=treebanks[0]["treebank"],
        data_hash=treebanks[0]["data_hash"],
        treebanks=treebanks,
        seed=settings.seed,
        raw={"name": data.raw.name, "sentences": raw_sentences} if data.raw else None,
        notes=notes,
        recipe=asdict(parser.scorer.recipe),
        columns=list(parser.columns),
        rules=list(parser.rules),
        reliance={relation: asdict(found) for relation, found in attributions.items()},
    )


def _manifest(encoder: Encoder, data: FitData, settings: FitSettings) -> Manifest:
    first, *others = data.treebanks
    numbered = {f"treebank_{number}": treebank for number, treebank in enumerate(others, 2)}
    names = ("sentences", "features", "start", "lang", "hold_out", "small")
    return make_manifest(
        describe_model(encoder),
        {"treebank": first, **numbered, "raw": data.raw},
        {name: getattr(settings, name) for name in names},
        settings.seed,
    )
