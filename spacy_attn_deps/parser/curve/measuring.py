"""Measures a learning curve: fits each system on each split, scores it, and saves the result."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import cast

import numpy as np

from ...corpus.drafts import marked
from ...corpus.treebank import Treebank
from ...errors import note
from ...models.encoder import Encoder
from ...models.reference import ModelRef
from ...models.resolve import describe_model, open_encoder
from ...output.folders import check_folder, put_files, staged_folder
from ...output.ledger import CURVE
from ...output.records import make_manifest, record_text, shareable
from ...progress import Progress
from ..arcs.transfer import check_start
from ..evaluation.attachment import score_attachment
from ..inference import Parse, Parser
from ..neural.features import FeatureSpec
from ..shipped import read_start, start_files
from .record import SCHEMA, CurvePoint, CurveRecord, CurveSettings
from .report import curve_files, describe_fit
from .splits import Split, draw_splits, learned_by
from .systems import make_system


@dataclass(frozen=True)
class CurveData:
    """The treebanks to learn from, their languages, and those to score and self-train on."""

    treebanks: Sequence[Treebank]
    languages: Sequence[str]
    test: Treebank | None
    raw: Treebank | None

    @property
    def sources(self) -> list[Treebank]:
        return [*self.treebanks, *filter(None, [self.test, self.raw])]


def measure_curve(
    ref: ModelRef, data: CurveData, settings: CurveSettings, folder: Path | None, progress: Progress
) -> list[CurvePoint]:
    """Score every fit, and save the curve in `folder` if that is given."""
    if folder:
        inputs = [file for source in data.sources for file in source.files]
        check_folder(folder, CURVE, [*inputs, *ref.folders, *start_files(settings.start)])
    encoder, start, learned = None, None, frozenset[int]()
    if settings.start:
        encoder = open_encoder(ref)  # it tells which of the shipped parsers is meant
        start = read_start(settings.start, encoder)
        learned = learned_by(settings.start, start, data.sources)
    splits = [
        list(draw_splits(treebank, data.test, settings.sizes, settings.seeds, learned, data.raw))
        for treebank in data.treebanks
    ]
    notes = _notes(data, splits)
    note(*notes)
    encoder = encoder or open_encoder(ref)  # a draw that is refused needs no model
    if start:
        check_start(start.scorer, FeatureSpec.of(encoder, "all"), encoder)

    points = []
    with staged_folder(folder, CURVE) if folder else nullcontext() as staging:
        for point in _fit_all(encoder, start, data, _systems(data, settings), splits, staging):
            points.append(point)
            progress.tell(describe_fit(point))
        if folder and staging:
            record = _record(ref, encoder, data, settings, notes, points)
            put_files(staging, curve_files(shareable(points, folder)))
            put_files(staging, {str(CURVE.record): record_text(record, folder)})
    return points


def _systems(data: CurveData, settings: CurveSettings) -> list[str]:
    """The systems that were asked for. A start and raw text each add one."""
    return [*settings.systems, *["start"] * bool(settings.start), *["raw"] * bool(data.raw)]


def _notes(data: CurveData, splits: Sequence[Sequence[Split]]) -> list[str]:
    notes = [message for source in data.sources for message in source.notes]
    if overlap := max(split.overlap for own in splits for split in own):
        notes.append(f"Sentences that a fit has learned are not scored: up to {overlap} of them.")
    return list(dict.fromkeys(notes))


def _fit_all(
    encoder: Encoder,
    start: Parser | None,
    data: CurveData,
    systems: Sequence[str],
    splits: Sequence[Sequence[Split]],
    staging: Path | None,
) -> Iterator[CurvePoint]:
    """Fit and score each system on each treebank's splits. Predictions are saved in `staging`."""
    for (number, treebank), system in product(enumerate(data.treebanks), systems):
        fit_and_parse = make_system(system, encoder, start, data.languages[number])
        for split in splits[number]:
            parses = fit_and_parse(split)
            point = _score(treebank, system, split, parses)
            if staging:
                name = f"{number + 1}-{system}-{len(split.train)}-seed{split.seed}"
                point["file"] = file = f"predictions/{name}.conllu"
                put_files(staging, {file: _to_conllu(split.scored, parses)})
            yield point


def _score(treebank: Treebank, system: str, split: Split, parses: Sequence[Parse]) -> CurvePoint:
    confidence = np.concatenate([[parse.confidence, parse.label_confidence] for parse in parses], 1)
    scores = score_attachment(
        split.scored.gold,
        np.concatenate([parse.governors for parse in parses]),
        [relation for parse in parses for relation in parse.relations],
        None if system == "spacy" else confidence,
    )
    point = {
        "treebank": treebank.name,
        "system": system,
        "sentences": len(split.train),
        "seed": split.seed,
        "scored": len(parses),
        "overlap": split.overlap,
        **scores,
        "file": None,
    }
    return cast(CurvePoint, point)


def _to_conllu(scored: Treebank, parses: Sequence[Parse]) -> str:
    return "".join(
        marked(sentence.to_conllu(parse.governors, parse.relations))
        for sentence, parse in zip(scored.sentences, parses, strict=True)
    )


def _record(
    ref: ModelRef,
    encoder: Encoder,
    data: CurveData,
    settings: CurveSettings,
    notes: list[str],
    points: list[CurvePoint],
) -> CurveRecord:
    numbered = {f"treebank_{n}": treebank for n, treebank in enumerate(data.treebanks, 1)}
    options = {
        "sentences": settings.sizes,
        "system": _systems(data, settings),
        "seeds": settings.seeds,
        "start": settings.start,
        "lang": settings.lang,
    }
    sources = {**numbered, "test": data.test, "raw": data.raw}
    return CurveRecord(
        schema=SCHEMA,
        manifest=make_manifest(describe_model(encoder), sources, options),
        model=ref.name,
        revision=ref.revision,
        tokenizer=ref.record["tokenizer"],
        trust_remote_code=ref.trust_remote_code,
        test=data.test.name if data.test else None,
        start=settings.start,
        raw=data.raw.name if data.raw else None,
        notes=notes,
        fits=points,
    )
