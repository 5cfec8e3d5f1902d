"""Fit `attn_parser` on a treebank, and save it as a spaCy pipeline."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..about import DEFAULT_MODEL, MAX_WORDS
from ..core.trees import UNANNOTATED
from ..errors import AttnDepsError, DataError
from ..formats.atomic import check_output, staged_folder, to_json, write_file
from ..formats.sentence import Sentence
from ..formats.treebank import Treebank
from ..parser.features import FeatureSpec
from ..parser.reliance import head_reliance
from ..parser.self_training import second_recipe, self_train, without_gold
from ..parser.store import FeatureStore
from ..parser.training import choose_recipe, train_scorer
from ..parser.transfer import check_start
from ..parser.weights import read_start, scorer_to_bytes
from ..pipeline.attn_parser import AttnParser
from .parse import blank_pipeline, build_pipeline, last_component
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
        return str(blank_pipeline(code[0]).lang) if code else "en"
    except AttnDepsError:
        return "en"


def fit(
    treebank: Treebank,
    output: str | Path,
    model: str = DEFAULT_MODEL,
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
    chosen = draw_sentences(treebank, sentences, seed)
    training: Sequence[Sentence] = [treebank.sentences[index] for index in chosen]
    initial = None if start is None else read_start(start)
    steps = choose_recipe(training, initial).steps
    unparsed = without_gold(raw, training) if raw else []
    check_output(Path(output), folder=True)
    if weights:
        check_output(weights, folder=False)
    lang = lang or guess_language(treebank.name)
    nlp = build_pipeline(
        "attn_parser", model, lang=lang, max_words=max_words, gpu_id=gpu_id, features=features
    )
    parser = last_component(nlp)
    assert isinstance(parser, AttnParser)
    encoder = parser.source.encoder()
    store = FeatureStore(FeatureSpec.of(encoder, features))
    if initial:
        check_start(initial, store.spec)
    with progress_bar("Reading", len(training) + len(unparsed), show=progress) as advance:
        store.add(encoder, training, advance)
        store.add(encoder, unparsed, advance)
    with progress_bar("Fitting", steps, show=progress) as advance:
        device = parser.source.device
        scorer = train_scorer(
            store, training, start=initial, seed=seed, device=device, advance=advance
        )
    if unparsed:
        steps = second_recipe(scorer.recipe, len(unparsed)).steps
        with progress_bar("Self-training", steps, show=progress) as advance:
            scorer = self_train(
                scorer, store, training, unparsed, start=initial, seed=seed, advance=advance
            )
    record = {
        "schema": SCHEMA,
        "model": model,
        "treebank": treebank.name,
        "data_hash": treebank.digest,
        "sentences": chosen,
        "seed": seed,
        "features": features,
        "start": str(start) if start else None,
        "raw": raw and {"name": raw.name, "sentences": len(unparsed)},
        "lang": lang,
        "recipe": asdict(scorer.recipe),
        "reliance": head_reliance(scorer, store, training),
    }
    parser.use_network(scorer)
    with staged_folder(Path(output)) as folder:
        nlp.to_disk(folder)
        (folder / RECORD).write_text(to_json(record), encoding="utf-8")
    if weights:
        write_file(weights, scorer_to_bytes(scorer, half=True))
    return record
