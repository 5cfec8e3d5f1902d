"""Learning curves: `attn_parser` at several sizes, beside its controls."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import DataError, check_choice, note
from ..formats.drafts import marked
from ..formats.ledger import CURVE
from ..formats.manifest import make_manifest
from ..formats.output import check_folder, staged_folder, to_json
from ..formats.paths import shareable
from ..formats.sentence import Sentence
from ..formats.sources import tell_notes
from ..formats.treebank import Treebank
from ..formats.vetting import text_hash, unseen, vet
from ..models.encoder import Encoder
from ..models.opening import describe_model, open_encoder
from ..models.reference import Model, ModelRef
from ..parser.features import FeatureSpec
from ..parser.fitting import fit_arcs
from ..parser.inference import Parse, parse_stored
from ..parser.model import Parser
from ..parser.self_training import without_gold
from ..parser.store import FeatureStore
from ..parser.transfer import check_start
from ..parser.weights import locate_start, read_start, start_files
from ..scoring.attachment import score_attachment
from ..views.curve import curve_chart, curve_table
from .fit import RECORD, draw_sentences
from .spacy_baseline import parse_with_spacy

SYSTEMS = ("all", "attention", "hidden", "random", "spacy")
SCHEMA = 1


class _Trial(NamedTuple):
    """overlap: how many sentences were not scored, because some system had learned them."""

    seed: int
    train: list[Sentence]
    scored: Treebank
    overlap: int


def learning_curve(
    treebanks: Sequence[Treebank],
    test: Treebank | None,
    model: Model,
    output: Path | None,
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
    options: dict[str, Any] = {"start": start_files(start), "raw": raw}
    systems = [*systems, *(name for name, value in options.items() if value)]
    treebanks, ref = [vet(treebank, learning=True) for treebank in treebanks], ModelRef.of(model)
    test = test and vet(test)
    sources = [*treebanks, *filter(None, [test, raw])]
    encoder = open_encoder(ref, gpu_id) if start else None  # it tells which weights are shipped
    initial = read_start(start, encoder) if start and encoder else None
    learned = _learned_by(start, initial, sources)
    trials = [list(_trials(treebank, test, sizes, seeds, learned)) for treebank in treebanks]
    for trial in chain.from_iterable(trials) if raw else ():
        _raw_for(raw, trial)  # refuses now, not after the other systems have run
    if output:
        inputs = [file for source in sources for file in source.files]
        check_folder(output, CURVE, [*inputs, *ref.folders])
    tell_notes(*sources)
    notes = [message for source in sources for message in source.notes]
    if overlap := max(trial.overlap for trial in chain.from_iterable(trials)):
        notes.append(f"Sentences that a fit has learned are not scored: up to {overlap} of them.")
        note(notes[-1])
    encoder = encoder or open_encoder(ref, gpu_id)
    if initial:
        check_start(initial.scorer, FeatureSpec.of(encoder, "all"))
    rows: list[dict[str, Any]] = []
    with staged_folder(output, CURVE) if output else nullcontext() as folder:
        for (number, treebank), system in product(enumerate(treebanks), systems):
            parse = _make_system(
                system,
                encoder,
                initial if system == "start" else None,
                raw if system == "raw" else None,
            )
            for trial in trials[number]:
                parses, size = parse(trial), len(trial.train)
                row = {"treebank": treebank.name, "system": system, "sentences": size}
                row |= {"seed": trial.seed, "scored": len(parses), "overlap": trial.overlap}
                name = f"predictions/{number + 1}-{system}-{size}-seed{trial.seed}.conllu"
                rows.append(
                    {**row, **_score(trial.scored, parses, system), "file": folder and name}
                )
                if folder:
                    _write_predictions(folder / name, trial.scored, parses)
                log("{treebank}, {system}, {sentences}: {uas:.1%} / {las:.1%}".format(**rows[-1]))
        record = {"schema": SCHEMA, "model": ref.name, **ref.record, "test": test and test.name}
        record |= {"start": str(start) if start else None, "raw": raw and raw.name}
        if folder:
            data = {f"treebank_{n}": treebank for n, treebank in enumerate(treebanks, 1)}
            settings = {"sentences": list(sizes), "system": systems, "seeds": seeds}
            record["manifest"] = make_manifest(
                describe_model(encoder), {**data, "test": test, "raw": raw}, settings
            )
            record |= {"notes": list(dict.fromkeys(notes)), "fits": rows}
            _write_results(folder, shareable(record, output or folder))
    return rows


def _write_predictions(path: Path, scored: Treebank, parses: Sequence[Parse]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for sentence, found in zip(scored.sentences, parses, strict=True):
            file.write(marked(sentence.to_conllu(found.governors, found.relations)))


def _write_results(folder: Path, record: dict[str, Any]) -> None:
    (folder / "curve.json").write_text(to_json(record), encoding="utf-8")
    (folder / "curve.csv").write_text(curve_table(record["fits"]).to_csv(), encoding="utf-8")
    for kind in ("svg", "pdf"):
        (folder / f"curve.{kind}").write_bytes(curve_chart(record["fits"]).to_bytes(kind))


def _learned_by(
    start: str | Path | None, parser: Parser | None, sources: Sequence[Treebank]
) -> list[Sentence]:
    """The start's own training sentences, where its record shows them to be among ours."""
    if start is None or parser is None:
        return []
    if parser.learned:
        return [s for source in sources for s in source.sentences if text_hash(s) in parser.learned]
    try:
        record = json.loads((locate_start(start).parent.parent / RECORD).read_bytes())
        same = (source for source in sources if source.digest == record["data_hash"])
        return [source.sentences[index] for source in same for index in record["sentences"]]
    except (OSError, ValueError, KeyError):
        note(f"{start} has no record of its trees. Check that none of them is scored here.")
        return []


def _trials(
    treebank: Treebank,
    test: Treebank | None,
    sizes: Sequence[int | None],
    seeds: int,
    learned: Sequence[Sentence],
) -> Iterator[_Trial]:
    for size in sizes:
        for seed in range(seeds if size else 1):
            drawn = draw_sentences(treebank, size, seed)
            train = [treebank.sentences[index] for index in drawn]
            rest = sorted(set(range(len(treebank.sentences))) - set(drawn))
            candidates = test.sentences if test else [treebank.sentences[i] for i in rest]
            name, scored = (test or treebank).name, unseen(candidates, [*train, *learned])
            if not scored:
                raise DataError(
                    f"No sentence of {name} is left to score, since all are in the training data. "
                    "Give --test other sentences, or draw fewer."
                )
            yield _Trial(
                seed, train, Treebank(name, scored).require_arcs(), len(candidates) - len(scored)
            )


def _raw_for(raw: Treebank | None, trial: _Trial) -> list[Sentence]:
    """Self-training on the scored sentences, even without their trees, would not be held out."""
    return without_gold(raw, [*trial.train, *trial.scored.sentences]) if raw else []


def _make_system(
    system: str, encoder: Encoder, start: Parser | None, raw: Treebank | None
) -> Callable[[_Trial], list[Parse]]:
    if system == "spacy":
        return lambda trial: parse_with_spacy(trial.train, trial.scored.sentences, trial.seed)
    source = encoder.randomised(0) if system == "random" else encoder
    spec = FeatureSpec.of(source, "attention" if system in ("attention", "random") else "all")
    store = FeatureStore(replace(spec, attention=system != "hidden"))

    def parse(trial: _Trial) -> list[Parse]:
        unparsed = _raw_for(raw, trial)
        parser = fit_arcs(source, store, trial.train, start=start, raw=unparsed, seed=trial.seed)
        store.add(source, trial.scored.sentences)
        return parse_stored(parser, store, trial.scored.sentences)

    return parse


def _score(scored: Treebank, parses: Sequence[Parse], system: str) -> dict[str, float]:
    confidence = np.concatenate([[parse.confidence, parse.label_confidence] for parse in parses], 1)
    return score_attachment(
        scored.gold,
        np.concatenate([parse.governors for parse in parses]),
        [relation for parse in parses for relation in parse.relations],
        None if system == "spacy" else confidence,
    )
