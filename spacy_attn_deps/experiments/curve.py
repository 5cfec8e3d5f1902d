"""Learning curves: `attn_parser` at several sizes, beside its controls."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import DataError, check_choice
from ..formats.atomic import check_output, staged_folder, to_json
from ..formats.sentence import Sentence
from ..formats.treebank import Treebank
from ..models.encoder import Encoder
from ..models.loading import choose_device
from ..parser.features import FeatureSpec
from ..parser.inference import Parse, parse_stored
from ..parser.network import Scorer
from ..parser.self_training import self_train, without_gold
from ..parser.store import FeatureStore
from ..parser.training import train_scorer
from ..parser.transfer import check_start
from ..parser.weights import read_start
from ..scoring.attachment import score_attachment
from ..views.curve import curve_chart, curve_table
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
    start: str | Path | None = None,
    raw: Treebank | None = None,
    seeds: int = 3,
    gpu_id: int = -1,
    log: Callable[[str], None] = lambda message: None,
) -> list[dict[str, Any]]:
    """Train as `fit` does, and score on `test` or else on the sentences that were not drawn.

    A size of None is the whole treebank, which is trained once. `start` and `raw` each add a
    system of that name, which uses that option of `fit`. Returns one row for each fit.
    """
    for system in systems:
        check_choice("--system", system, SYSTEMS)
    initial = None if start is None else read_start(start)
    options: dict[str, Any] = {"start": initial, "raw": raw}
    systems = [*systems, *(name for name, value in options.items() if value)]
    trials = [list(_trials(treebank, test, sizes, seeds)) for treebank in treebanks]
    if raw:
        for _, train, _ in chain.from_iterable(trials):
            without_gold(raw, train)  # refuses now, not after the other systems have run
    check_output(output, folder=True)
    encoder = Encoder.load(model, device=choose_device(gpu_id))
    if initial:
        check_start(initial, FeatureSpec.of(encoder, "all"))
    rows: list[dict[str, Any]] = []
    with staged_folder(output, ["predictions"]) as folder:
        for (number, treebank), system in product(enumerate(treebanks), systems):
            parse = _make_system(
                system,
                encoder,
                initial if system == "start" else None,
                raw if system == "raw" else None,
            )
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
        record |= {"start": str(start) if start else None, "raw": raw and raw.name}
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
    system: str, encoder: Encoder, start: Scorer | None, raw: Treebank | None
) -> Callable[[Sequence[Sentence], Sequence[Sentence], int], list[Parse]]:
    if system == "spacy":
        return parse_with_spacy
    source = encoder.randomised(0) if system == "random" else encoder
    store = FeatureStore(
        FeatureSpec.of(source, "attention" if system in ("attention", "random") else "all")
    )

    def parse(train: Sequence[Sentence], test: Sequence[Sentence], seed: int) -> list[Parse]:
        store.add(source, train)
        store.add(source, test)
        scorer = train_scorer(store, train, start=start, seed=seed, device=source.module.device)
        if raw:
            unparsed = without_gold(raw, train)
            store.add(source, unparsed)
            scorer = self_train(scorer, store, train, unparsed, seed=seed)
        return parse_stored(scorer, store, test)

    return parse


def _score(scored: Treebank, parses: Sequence[Parse], system: str) -> dict[str, float]:
    return score_attachment(
        scored.gold,
        np.concatenate([parse.governors for parse in parses]),
        [relation for parse in parses for relation in parse.relations],
        None if system == "spacy" else np.concatenate([parse.confidence for parse in parses]),
    )
