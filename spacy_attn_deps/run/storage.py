"""The run directory: `metrics.json` and `arrays.npz`, written as version 2 and read as any."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from ..core.gold import Gold
from ..core.heads import Grid
from ..corpus.drafts import marked
from ..corpus.sentence import Sentence
from ..corpus.treebank import Treebank
from ..errors import AttnDepsError, DataError, cause_of, check_version
from ..output.journal import recover
from ..output.ledger import ARRAYS, METRICS, PREDICTIONS
from ..output.records import found_from, shareable, to_json
from ..scoring.folds import Choices
from ..scoring.hits import Hits, mark_hits
from ..scoring.outcome import Outcome
from ..scoring.protocols import HELDOUT, Protocol
from ..scoring.record import Record
from . import version1

R = TypeVar("R", bound=Record)
SCHEMA = 2
ENSEMBLE_PREDICTIONS = "ensemble.conllu"
_RANDOM = "random."
_PATH_KEYS = ("model", "source", "tokenizer", "treebank", "dev")
_MANIFEST_KEYS = ("model", "model_hash", "architecture", "treebank", "data_hash", "dev")


def write_record(run: Record, folder: Path, output: Path) -> None:
    """folder: where the files are written. output: where they will be."""
    treebank, gold = run.require_treebank(), run.gold
    sentences = [[sentence.comments, sentence.rows] for sentence in treebank.sentences]
    text = json.dumps({"sentences": sentences, "relations": gold.relations.tolist()})
    arrays: dict[str, Any] = {
        "schema": SCHEMA,
        "treebank": np.frombuffer(text.encode(), np.uint8),
        "lengths": gold.lengths,
        "governors": gold.governors,
        "relations": gold.relations,
    }
    for prefix, outcomes in (("", run.outcomes), (_RANDOM, run.random_outcomes)):
        for name, outcome in outcomes.items():
            arrays |= {f"{prefix}{name}.{key}": value for key, value in _arrays_of(outcome)}
    # The fastest level: links are too irregular for a slower one to gain much.
    with zipfile.ZipFile(folder / ARRAYS, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
    run.manifest["arrays_sha256"] = hashlib.sha256((folder / ARRAYS).read_bytes()).hexdigest()
    metrics = shareable(run.metrics, output)
    if paths := [key for key in _PATH_KEYS if os.path.isabs(run.manifest.get(key) or "")]:
        metrics["manifest"]["relative"] = paths
    (folder / METRICS).write_text(to_json(metrics), encoding="utf-8")
    heldout = run.outcomes[HELDOUT.name]
    _write_trees(run, heldout.heldout_trees(), folder / PREDICTIONS)
    if heldout.ensemble is not None:
        _write_trees(run, heldout.ensemble, folder / ENSEMBLE_PREDICTIONS)


def _write_trees(run: Record, governors: np.ndarray, path: Path) -> None:
    sentences = run.require_treebank().sentences
    trees = zip(sentences, np.split(governors, run.gold.starts[1:]), strict=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(marked(sentence.to_conllu(tree.tolist())) for sentence, tree in trees)


def _arrays_of(outcome: Outcome) -> Iterator[tuple[str, Any]]:
    if outcome.links is None:
        yield "marks", outcome.hits.marks
    else:
        yield "links", outcome.links
    if outcome.ensemble is not None:
        yield "ensemble", outcome.ensemble
    if outcome.choices is not None:
        yield "mst_choices", outcome.choices.mst
        yield "max_choices", [outcome.choices.max[r] for r in outcome.hits.gold.by_relation]


def read_record(folder: Path, kind: type[R]) -> R:
    recover(folder)
    try:
        metrics = json.loads((folder / METRICS).read_bytes())
        check_version(f"The run in {folder}", metrics["schema"], SCHEMA)
        for key in metrics["manifest"].pop("relative", ()):
            metrics["manifest"][key] = found_from(folder, metrics["manifest"][key])
        stored = (folder / ARRAYS).read_bytes()
        if hashlib.sha256(stored).hexdigest() != metrics["manifest"]["arrays_sha256"]:
            raise DataError(f"{folder}: {ARRAYS} does not belong to {METRICS}. Evaluate again.")
        arrays = np.load(io.BytesIO(stored), allow_pickle=False)
        return _checked(
            (_read_version_1 if metrics["schema"] == 1 else _read)(metrics, arrays, kind)
        )
    except AttnDepsError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = cause_of(error)
        if isinstance(error, ValidationError):
            fault = error.errors()[0]
            cause = f"In {METRICS}, {'.'.join(map(str, fault['loc']))}: {fault['msg'].lower()}."
        raise DataError(
            f"{folder} is not a whole run directory: {cause} Give the output folder of "
            "`attn-deps evaluate`, or evaluate again."
        ) from error


def _checked(run: R) -> R:
    """Read now all that a report will, so that a damaged file fails here."""
    for key in _MANIFEST_KEYS:
        run.manifest[key]
    parts: list[Mapping[str, Any]] = [run.baselines.offset, run.baselines.distance]
    for random in (False, True) if run.random_outcomes else (False,):
        for scores in (run.scores(name, random=random) for name in run.outcomes):
            parts += [scores.max, scores.mst.by_relation]
    for relation in run.gold.by_relation:
        if not all(relation in part for part in parts):
            raise KeyError(relation)
    _ = run.counts, run.notes, [run.heldout.mst.by_length[name] for name in run.gold.by_length]
    return run


def _read_version_1(metrics: dict[str, Any], arrays: Any, kind: type[R]) -> R:
    trained, random = (version1.read_outcomes(arrays, prefix) for prefix in ("", "random_"))
    return kind(metrics, trained, random, stored_examples=version1.read_examples(arrays))


def _read(metrics: dict[str, Any], arrays: Any, kind: type[R]) -> R:
    manifest, shape = metrics["manifest"], metrics["manifest"]["architecture"]
    treebank = _read_treebank(metrics, arrays)
    grid = Grid(shape["layers"], shape["heads"], shape.get("attention_layers", ()))
    protocols = [Protocol(**fields) for fields in manifest["protocols"]]

    def outcomes(prefix: str) -> dict[str, Outcome]:
        return {p.name: _read_outcome(arrays, prefix, p, treebank.gold, grid) for p in protocols}

    random = outcomes(_RANDOM) if metrics["baselines"]["random"] else {}
    return kind(metrics, outcomes(""), random, treebank)


def _read_treebank(metrics: dict[str, Any], arrays: Any) -> Treebank:
    """Heads and relations are those that were scored, which vetting may have changed."""
    stored, governors = json.loads(arrays["treebank"].tobytes()), arrays["governors"]
    name, sentences, start = metrics["manifest"]["treebank"], [], 0
    for number, (comments, rows) in enumerate(stored["sentences"], 1):
        cells = [row.split("\t") for row in rows]
        sentence = Sentence.from_rows(cells, comments, f"{name}, sentence {number}")
        words = slice(start, start := start + len(sentence))
        relations = tuple(stored["relations"][words])
        sentences.append(replace(sentence, governors=governors[words], relations=relations))
    skipped, settings = metrics["unscored"]["skipped_sentences"], metrics["manifest"]["settings"]
    return Treebank(name, sentences, skipped, settings.get("limit"))


def _read_outcome(arrays: Any, prefix: str, protocol: Protocol, gold: Gold, grid: Grid) -> Outcome:
    key, choices = f"{prefix}{protocol.name}", None
    links = arrays.get(f"{key}.links")
    if links is None:
        marks = arrays[f"{key}.marks"]
    else:
        parts = (np.split(whole, gold.starts[1:]) for whole in (links, gold.governors))
        marks = np.vstack([mark_hits(a.transpose(1, 2, 0), b) for a, b in zip(*parts, strict=True)])
    if protocol.held_out:
        by_relation = dict(zip(gold.by_relation, arrays[f"{key}.max_choices"], strict=True))
        choices = Choices(arrays[f"{key}.mst_choices"], by_relation)
    return Outcome(Hits(protocol, gold, grid, marks), choices, links, arrays.get(f"{key}.ensemble"))
