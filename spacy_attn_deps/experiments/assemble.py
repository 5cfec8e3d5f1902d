"""From a model's tallies to a run: the choice of heads, the scores and the predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ..about import SHARD_SENTENCES, __version__
from ..formats.atomic import staged_folder
from ..formats.named import SAMPLE
from ..formats.treebank import Treebank
from ..models.encoder import Encoder
from ..scoring.baselines import score_baselines
from ..scoring.hits import Hits
from ..scoring.metrics import score_heldout, score_paper
from ..scoring.run import PREDICTIONS, REPORT, SCHEMA, Run, Scored, Shown, write_run
from ..scoring.selection import FOLDS, choose_heads
from ..scoring.study import group_runs
from ..scoring.tally import Tally
from ..views.contents import Contents
from ..views.page import render_page

_SHOWN_SENTENCES = 10
_LIBRARIES = ("spacy", "spacy-transformers", "transformers", "torch", "numpy", "numba")


@dataclass(frozen=True)
class Passes:
    """One model's tallies, shard by shard, over the scored data and any dev data."""

    scored: Sequence[Tally]
    dev: Sequence[Tally] = ()


def describe_model(encoder: Encoder) -> dict[str, Any]:
    return {
        "model": encoder.name,
        "revision": encoder.revision,
        "model_hash": encoder.fingerprint,
        "architecture": {
            "type": encoder.module.config.model_type,
            **encoder.grid._asdict(),
            "width": encoder.width,
            "causal": encoder.causal,
        },
    }


def shard_starts(treebank: Treebank, size: int = SHARD_SENTENCES) -> range:
    return range(0, len(treebank.sentences), size)


def sentences_to_show(treebank: Treebank) -> list[int]:
    """Evenly spaced, from those of a length that draws well: never chosen by their scores."""
    annotated = [i for i, s in enumerate(treebank.sentences) if (s.governors >= 0).any()]
    lengths = treebank.gold.lengths
    pool = [i for i in annotated if 6 <= lengths[i] <= 16]
    pool = pool or sorted(annotated, key=lambda i: lengths[i])[:1]
    return pool[:: max(len(pool) // _SHOWN_SENTENCES, 1)][:_SHOWN_SENTENCES]


def assemble_run(
    model: dict[str, Any],
    treebank: Treebank,
    dev: Treebank | None,
    trained: Passes,
    random: Passes | None,
    *,
    seed: int,
    settings: dict[str, Any],
) -> Run:
    def score(passes: Passes) -> tuple[Scored, dict[str, Any]]:
        hits = _join(treebank, passes.scored)
        choices = choose_heads(hits, _join(dev, passes.dev) if dev else None)
        heldout = score_heldout(hits, choices, seed=seed)
        return Scored(hits, choices), {"paper": score_paper(hits), "heldout": heldout}

    gold = treebank.gold
    scored, scores = score(trained)
    random_scored, random_scores = score(random) if random else (None, None)
    manifest = {
        **model,
        "treebank": treebank.name,
        "data_hash": treebank.digest,
        "dev": dev.name if dev else None,
        "dev_hash": dev.digest if dev else None,
        "settings": settings,
        "seed": seed,
        "versions": {"spacy-attn-deps": __version__, **{n: version(n) for n in _LIBRARIES}},
    }
    metrics = {
        "schema": SCHEMA,
        "manifest": manifest,
        "counts": {
            "sentences": len(gold.lengths),
            "words": len(gold.governors),
            "arcs": len(gold.arcs),
        },
        "unscored": {
            "unannotated_words": len(gold.governors) - len(gold.annotated),
            "skipped_sentences": list(treebank.skipped),
            "skipped_dev_sentences": list(dev.skipped) if dev else [],
        },
        "notes": list(_notes(treebank, dev)),
        "baselines": {**score_baselines(gold, dev.gold if dev else None), "random": random_scores},
        **scores,
    }
    shown = [
        Shown(index, treebank.sentences[index].words, links)
        for tally in trained.scored
        for index, links in sorted(tally.shown.items())
    ]
    return Run(metrics, scored, random_scored, shown)


def save_run(run: Run, treebank: Treebank, tallies: Sequence[Tally], output: Path) -> None:
    with staged_folder(output) as folder:
        write_run(run, folder)
        with (folder / PREDICTIONS).open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(_predictions(run, treebank, tallies))
        (folder / REPORT).write_text(render_page(Contents.of(group_runs([run]))), encoding="utf-8")


def _join(treebank: Treebank, tallies: Sequence[Tally]) -> Hits:
    return Hits(treebank.gold, tallies[0].grid, np.concatenate([t.flags for t in tallies]))


def _predictions(run: Run, treebank: Treebank, tallies: Sequence[Tally]) -> Iterator[str]:
    trees = np.concatenate([tally.trees[:, run.scored.choices.mst] for tally in tallies])
    for index, sentence in enumerate(treebank.sentences):
        start = treebank.gold.starts[index]
        yield sentence.to_conllu(trees[start : start + len(sentence), index % FOLDS].tolist())


def _notes(treebank: Treebank, dev: Treebank | None) -> Iterator[str]:
    """What a reader must know before quoting the figures."""
    gold = treebank.gold
    if treebank.name == SAMPLE:
        yield "The sample is small and model-labelled. Do not publish its scores as a treebank's."
    if unannotated := len(gold.governors) - len(gold.annotated):
        yield f"Unannotated words (head _), which are not scored: {unannotated}."
    for source in (treebank, dev):
        if source and source.skipped:
            yield f"Invalid sentences skipped in {source.name}: {len(source.skipped)}."
    if dev:
        seen = {sentence.words for sentence in dev.sentences}
        if shared := sum(sentence.words in seen for sentence in treebank.sentences):
            yield f"Scored sentences that are in the dev data too, and so not held out: {shared}."
    elif len(set(gold.sentence[gold.arcs] % FOLDS)) < 2:
        yield "Too few sentences to cross-validate, so the held-out head is arbitrary. Give --dev."
