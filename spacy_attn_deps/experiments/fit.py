"""Fit `attn_parser` on a treebank, and save it as a spaCy pipeline."""

import os
import re
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.util import get_lang_class

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..core.trees import UNANNOTATED
from ..errors import DataError, ModelError, note
from ..formats.ledger import PIPELINE
from ..formats.manifest import make_manifest
from ..formats.output import (
    OutputFile,
    check_apart,
    check_folder,
    staged_folder,
    to_json,
    write_file,
)
from ..formats.paths import shareable
from ..formats.sentence import HEAD, Sentence
from ..formats.sources import tell_notes
from ..formats.tags import describe_unlearned
from ..formats.treebank import Treebank
from ..formats.vetting import vet
from ..models.opening import describe_model, frozen
from ..models.pieces import describe_unknown
from ..models.reference import Model, ModelRef, is_named
from ..parser.features import FeatureSpec
from ..parser.fitting import fit_arcs, fit_words
from ..parser.optimising import with_gradients
from ..parser.reliance import head_reliance
from ..parser.self_training import without_gold
from ..parser.store import FeatureStore
from ..parser.tagging.training import is_tagged
from ..parser.weights import (
    holds_parser,
    in_half_precision,
    parser_to_bytes,
    read_start,
    start_files,
)
from ..pipeline.attn_parser import AttnParser
from ..pipeline.sharing import pipeline_to_disk
from ..pipeline.tokenizer import use_segmenter
from .parse import build_pipeline, last_component, ud_code
from .progress import progress_bar

RECORD = "fit.json"
SCHEMA = 1
_LONG_ENOUGH = 8


def draw_sentences(treebank: Treebank, count: int | None, seed: int) -> list[int]:
    """The positions of all annotated sentences, or of `count` of them, the long ones first."""
    sentences = treebank.require_arcs().sentences
    usable = [i for i, s in enumerate(sentences) if (s.governors != UNANNOTATED).any()]
    if count is None:
        return usable
    if not 0 < count <= len(usable):
        raise DataError(
            f"{treebank.name} has {len(usable)} annotated sentences, so {count} cannot be drawn. "
            "Ask for fewer, or leave out --sentences to use all."
        )
    shuffled = np.random.default_rng(seed).permutation(usable).tolist()
    return sorted(sorted(shuffled, key=lambda i: len(sentences[i]) < _LONG_ENOUGH)[:count])


def guess_language(treebank: str) -> str:
    """UD's files start with a language code. English is the fallback."""
    code = re.match("[a-z]{2,3}(?=_)", Path(treebank).name)
    try:
        return str(get_lang_class(code[0]).lang) if code else "en"
    except ImportError:
        if ud_code(treebank):
            note(f"spaCy has no tokenizer for {treebank}, so the English one is used. See --lang.")
        return "en"


def fit(
    treebank: Treebank,
    output: str | Path,
    model: Model = DEFAULT_MODEL,
    *,
    sentences: int | None = None,
    seed: int = 0,
    features: str = "all",
    start: str | Path | None = None,
    raw: Treebank | None = None,
    lang: str | None = None,
    weights: Path | None = None,
    max_words: int = MAX_WORDS,
    gpu_id: int = -1,
    progress: bool = False,
) -> dict[str, Any]:
    """Returns the record that is saved as fit.json.

    start: a parser to go on from. raw: sentences to self-train on, whose trees are not read.
    weights: also write the weights alone.
    """
    options: dict[str, Any] = {"start": start, "raw": raw, "lang": lang, "weights": weights}
    options |= {"sentences": sentences, "seed": seed, "features": features}
    options |= {"max_words": max_words, "gpu_id": gpu_id, "progress": progress}
    return fit_pipeline(treebank, Path(output), ModelRef.of(model), **options).meta["fit"]


@with_gradients()
def fit_pipeline(
    treebank: Treebank,
    output: Path | None,
    ref: ModelRef,
    *,
    sentences: int | None,
    seed: int,
    features: str,
    start: str | Path | None,
    raw: Treebank | None,
    lang: str | None,
    weights: Path | None,
    max_words: int,
    gpu_id: int,
    progress: bool,
    small: bool = False,
    overwrite: bool = False,
) -> Language:
    """The pipeline has the record in `meta["fit"]`."""
    treebank = vet(treebank, learning=True)
    chosen = draw_sentences(treebank, sentences, seed)
    training = [treebank.sentences[index] for index in chosen]
    unparsed = without_gold(raw, training) if raw else []
    inputs = [*treebank.files, *(raw.files if raw else ()), *ref.folders]
    _check_outputs(output, weights, [*inputs, *start_files(start)], overwrite)
    tell_notes(treebank, raw)
    lang = lang or guess_language(treebank.name)
    nlp = build_pipeline(
        "attn_parser",
        _findable(ref) if small else frozen(ref),
        lang=lang,
        max_words=max_words,
        gpu_id=gpu_id,
        features=features,
        save_transformer=not small,
    )
    parser = last_component(nlp)
    assert isinstance(parser, AttnParser)
    encoder = parser.source.encoder()
    store, stage = (
        FeatureStore(FeatureSpec.of(encoder, features)),
        partial(progress_bar, show=progress),
    )
    initial = read_start(start, encoder) if start else None
    options: dict[str, Any] = {"start": initial, "seed": seed, "stage": stage}
    learned = fit_arcs(encoder, store, training, raw=unparsed, **options)
    # A sentence that has tags and no tree yet still teaches words and tags.
    tagged = [s for s in treebank.sentences if _is_tagged_alone(s)] if sentences is None else []
    in_order = {id(s) for s in (*training, *tagged)}
    worded = [sentence for sentence in treebank.sentences if id(sentence) in in_order]
    segmenter, tagger = fit_words(encoder, store, worded, nlp, **options)
    learned = replace(learned, segmenter=segmenter, tagger=tagger).having_learned(worded)
    notes = list(treebank.notes)
    for message in describe_unlearned(worded):
        notes.append(message)
        note(message)
    if store.unknown_words:
        notes.append(describe_unknown(store.unknown_words, encoder.name))
        note(notes[-1])
    record = {
        "schema": SCHEMA,
        "manifest": make_manifest(
            describe_model(encoder),
            {"treebank": treebank, "raw": raw},
            {"sentences": sentences, "features": features, "lang": lang, "small": small},
            seed,
        ),
        "model": ref.name,
        **ref.record,
        "revision": encoder.revision,
        "treebank": treebank.name,
        "data_hash": treebank.digest,
        "sentences": [treebank.positions[index] for index in chosen],
        "seed": seed,
        "features": features,
        "start": str(start) if start else None,
        "raw": raw and {"name": raw.name, "sentences": len(unparsed)},
        "lang": lang,
        "notes": notes,
        "recipe": asdict(learned.scorer.recipe),
        "columns": list(learned.columns),
        "rules": list(learned.rules),
        "reliance": head_reliance(learned.scorer, store, training, encoder.grid),
    }
    parser.use_parser(in_half_precision(learned) if small else learned)
    use_segmenter(nlp, segmenter)
    if output:
        with staged_folder(output, PIPELINE) as folder:
            pipeline_to_disk(nlp, folder, bound_for=output)
            (folder / RECORD).write_text(to_json(shareable(record, output)), encoding="utf-8")
    if weights:
        write_file(weights, parser_to_bytes(learned, half=True))
    nlp.meta["fit"] = record
    return nlp


def _is_tagged_alone(sentence: Sentence) -> bool:
    """Sentences that were withdrawn as unfit have lost their governors, but not their heads."""
    return set(sentence.column(HEAD)) == {"_"} and is_tagged(sentence)


def _findable(ref: ModelRef) -> ModelRef:
    """By a name that holds wherever the pipeline is later opened from."""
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


def _check_outputs(
    output: Path | None, weights: Path | None, inputs: list[Path], overwrite: bool
) -> None:
    if output:
        check_folder(output, PIPELINE, inputs)
    if weights:
        OutputFile(weights, overwrite, holds_parser).check(inputs)
    if output and weights:
        check_apart(weights, output, PIPELINE)
