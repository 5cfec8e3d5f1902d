"""Fit `attn_parser` on a treebank, and save it as a spaCy pipeline."""

import re
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.util import get_lang_class

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..core.trees import UNANNOTATED
from ..errors import DataError, note
from ..formats.ledger import PIPELINE
from ..formats.output import (
    check_apart,
    check_file,
    check_folder,
    staged_folder,
    to_json,
    write_file,
)
from ..formats.sources import tell_notes
from ..formats.treebank import Treebank
from ..formats.vetting import vet
from ..models.opening import frozen
from ..models.pieces import describe_unknown
from ..models.reference import Model, ModelRef
from ..parser.features import FeatureSpec
from ..parser.fitting import fit_scorer
from ..parser.reliance import head_reliance
from ..parser.self_training import without_gold
from ..parser.store import FeatureStore
from ..parser.weights import locate_start, read_start, scorer_to_bytes
from ..pipeline.attn_parser import AttnParser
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
    weights: also write the scorer alone.
    """
    options: dict[str, Any] = {"start": start, "raw": raw, "lang": lang, "weights": weights}
    options |= {"sentences": sentences, "seed": seed, "features": features}
    options |= {"max_words": max_words, "gpu_id": gpu_id, "progress": progress}
    return fit_pipeline(treebank, Path(output), ModelRef.of(model), **options).meta["fit"]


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
) -> Language:
    """The pipeline has the record in `meta["fit"]`."""
    treebank = vet(treebank, learning=True)
    chosen = draw_sentences(treebank, sentences, seed)
    training = [treebank.sentences[index] for index in chosen]
    unparsed = without_gold(raw, training) if raw else []
    inputs = [*treebank.files, *(raw.files if raw else ()), *ref.folders]
    _check_outputs(output, weights, [*inputs, *([locate_start(start)] if start else [])])
    tell_notes(treebank, raw)
    initial, lang = read_start(start) if start else None, lang or guess_language(treebank.name)
    nlp = build_pipeline(
        "attn_parser", frozen(ref), lang=lang, max_words=max_words, gpu_id=gpu_id, features=features
    )
    parser = last_component(nlp)
    assert isinstance(parser, AttnParser)
    encoder = parser.source.encoder()
    store, stage = (
        FeatureStore(FeatureSpec.of(encoder, features)),
        partial(progress_bar, show=progress),
    )
    scorer = fit_scorer(
        encoder, store, training, start=initial, raw=unparsed, seed=seed, stage=stage
    )
    notes = list(treebank.notes)
    if store.unknown_words:
        notes.append(describe_unknown(store.unknown_words, encoder.name))
        note(notes[-1])
    record = {
        "schema": SCHEMA,
        "model": ref.name,
        **ref.record,
        "revision": encoder.revision,
        "treebank": treebank.name,
        "data_hash": treebank.digest,
        "sentences": chosen,
        "seed": seed,
        "features": features,
        "start": str(start) if start else None,
        "raw": raw and {"name": raw.name, "sentences": len(unparsed)},
        "lang": lang,
        "notes": notes,
        "recipe": asdict(scorer.recipe),
        "reliance": head_reliance(scorer, store, training, encoder.grid),
    }
    parser.use_network(scorer)
    if output:
        with staged_folder(output, PIPELINE) as folder:
            nlp.to_disk(folder)
            (folder / RECORD).write_text(to_json(record), encoding="utf-8")
    if weights:
        write_file(weights, scorer_to_bytes(scorer, half=True))
    nlp.meta["fit"] = record
    return nlp


def _check_outputs(output: Path | None, weights: Path | None, inputs: list[Path]) -> None:
    if output:
        check_folder(output, PIPELINE, inputs)
    if weights:
        check_file(weights, inputs)
    if output and weights:
        check_apart(weights, output, PIPELINE)
