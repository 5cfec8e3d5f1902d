"""Learning curves: `attn_parser` at several sizes, beside its controls."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ..attention.encoder import Encoder
from ..attention.loading import choose_device
from ..core.attachment import score_attachment
from ..errors import DataError, check_choice
from ..formats.atomic import check_output, staged_folder, to_json
from ..formats.sentence import Sentence
from ..formats.treebank import Treebank
from ..parser.features import FeatureSpec
from ..parser.inference import Parse, parse_stream
from ..parser.store import FeatureStore
from ..parser.training import train_scorer
from ..report.curve import curve_chart, curve_table
from .fit import draw_sentences
from .spacy_baseline import parse_with_spacy

SYSTEMS = ("all", "attention", "random", "spacy")
SCHEMA = 1


def learning_curve(
    treebanks: Sequence[Treebank],
    test: Treebank | None,
    model: str,
    output: Path,
    *,
    sizes: Sequence[int | None] = (20,),
    systems: Sequence[str] = ("all",),
    seeds: int = 3,
    gpu_id: int = -1,
    log: Callable[[str], None] = lambda message: None,
) -> list[dict[str, Any]]:
    """Train as `fit` does, and score on `test` or else on the sentences that were not drawn.

    A size of None is the whole treebank, which is trained once. Returns one row for each fit.
    """
    for system in systems:
        check_choice("--system", system, SYSTEMS)
    trials = [list(_trials(treebank, test, sizes, seeds)) for treebank in treebanks]
    check_output(output, folder=True)
    encoder = Encoder.load(model, device=choose_device(gpu_id))
    rows: list[dict[str, Any]] = []
    with staged_folder(output, ["predictions"]) as folder:
        for (number, treebank), system in product(enumerate(treebanks), systems):
            parse = _make_system(system, encoder)
            for seed, train, scored in trials[number]:
                parses = parse(train, scored.sentences, seed)
                name = f"predictions/{number + 1}-{system}-{len(train)}-seed{seed}.conllu"
                with (folder / name).open("w", encoding="utf-8", newline="\n") as file:
                    for sentence, found in zip(scored.sentences, parses, strict=True):
                        file.write(sentence.to_conllu(found.governors, found.relations))
                row = {"treebank": treebank.name, "system": system, "sentences": len(train)}
                rows.append({**row, "seed": seed, **_score(scored, parses, system), "file": name})
                log("{treebank}, {system}, {sentences}: {uas:.1%} / {las:.1%}".format(**rows[-1]))
        record = {"schema": SCHEMA, "model": model, "test": test and test.name, "fits": rows}
        (folder / "curve.json").write_text(to_json(record), encoding="utf-8")
        (folder / "curve.csv").write_text(curve_table(rows).to_csv(), encoding="utf-8")
        for kind in ("svg", "pdf"):
            (folder / f"curve.{kind}").write_bytes(curve_chart(rows).to_bytes(kind))
    return rows


def _trials(
    treebank: Treebank, test: Treebank | None, sizes: Sequence[int | None], seeds: int
) -> Iterator[tuple[int, list[Sentence], Treebank]]:
    for size in sizes:
        for seed in range(seeds if size else 1):
            drawn = draw_sentences(treebank, size, seed)
            train = [treebank.sentences[index] for index in drawn]
            rest = sorted(set(range(len(treebank.sentences))) - set(drawn))
            scored = test or Treebank(treebank.name, [treebank.sentences[i] for i in rest])
            if not scored.sentences:
                raise DataError(f"No sentence of {treebank.name} is left to score. Give --test.")
            yield seed, train, scored.require_arcs()


def _make_system(
    system: str, encoder: Encoder
) -> Callable[[Sequence[Sentence], Sequence[Sentence], int], list[Parse]]:
    if system == "spacy":
        return parse_with_spacy
    source = encoder.randomised(0) if system == "random" else encoder
    store = FeatureStore(FeatureSpec.of(source, "all" if system == "all" else "attention"))

    def parse(train: Sequence[Sentence], test: Sequence[Sentence], seed: int) -> list[Parse]:
        store.add(source, train)
        store.add(source, test)
        scorer = train_scorer(store, train, seed=seed, device=source.module.device)
        order = sorted(range(len(test)), key=lambda index: len(test[index]))
        items = ((i, (store.units(test[i]), store.read(test[i]))) for i in order)
        parses = dict(parse_stream(scorer, items))
        return [parses[index] for index in range(len(test))]

    return parse


def _score(scored: Treebank, parses: Sequence[Parse], system: str) -> dict[str, float]:
    return score_attachment(
        scored.gold,
        np.concatenate([parse.governors for parse in parses]),
        [relation for parse in parses for relation in parse.relations],
        None if system == "spacy" else np.concatenate([parse.confidence for parse in parses]),
    )
