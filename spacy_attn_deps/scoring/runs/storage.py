"""The run directory: `metrics.json` and `arrays.npz`, written as version 2 and read as any."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from ...core.decoding import MAX
from ...core.gold import Gold
from ...core.heads import Grid
from ...corpus.drafts import marked
from ...corpus.sentence import Sentence
from ...corpus.treebank import Treebank
from ...errors import AttnDepsError, DataError, cause_of, check_version
from ...output.command import CommandLine
from ...output.journal import recover
from ...output.ledger import ARRAYS, METRICS, PREDICTIONS
from ...output.records import found_from, shareable, to_json
from ..accuracy.folds import HeadChoices
from ..accuracy.hits import EITHER, REVERSED, SAME, Hits, mark_hits
from ..manifest import grid_of
from ..protocols import HELDOUT, PAPER, Protocol
from ..record import ExampleSentence, Metrics, Outcome, Record

R = TypeVar("R", bound=Record)
Arrays = Mapping[str, np.ndarray]
SCHEMA = 2
ENSEMBLE_PREDICTIONS = "ensemble.conllu"
_RANDOM = "random."
_OPTIONAL_ARRAYS = ("ensemble", "probe", "profile")
_PATH_KEYS = ("model", "source", "tokenizer", "treebank", "dev")
_MANIFEST_KEYS = ("model", "model_hash", "architecture", "treebank", "data_hash", "dev")
# What each bit of version 1's flags says, from the lowest up.
_VERSION_1_BITS = (
    (PAPER, MAX, EITHER),
    (PAPER, "governor", EITHER),
    (HELDOUT, MAX, SAME),
    (HELDOUT, MAX, REVERSED),
    (HELDOUT, "dependent", SAME),
    (HELDOUT, "governor", SAME),
    (HELDOUT, "dependent", EITHER),
    (HELDOUT, "governor", EITHER),
)


def write_record(run: Record, folder: Path, output: Path) -> None:
    """Write a run's metrics, arrays and predictions.

    folder: where the files are written. output: where they will be.
    """
    treebank, gold = run.require_treebank(), run.gold
    sentences = [[sentence.comments, sentence.rows] for sentence in treebank.sentences]
    text = json.dumps({"sentences": sentences, "relations": gold.relations.tolist()})
    arrays: dict[str, ArrayLike] = {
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
    with (folder / ARRAYS).open("rb") as written:
        run.manifest["arrays_sha256"] = hashlib.file_digest(written, "sha256").hexdigest()
    metrics = shareable(run.metrics, output)
    if paths := [key for key in _PATH_KEYS if os.path.isabs(str(run.manifest.get(key)))]:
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


def _arrays_of(outcome: Outcome) -> Iterator[tuple[str, ArrayLike]]:
    if outcome.links is None:
        yield "marks", outcome.hits.marks
    else:
        yield "links", outcome.links
    for name in _OPTIONAL_ARRAYS:
        if (array := getattr(outcome, name)) is not None:
            yield name, array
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
        if command := metrics["manifest"].get("command"):
            whole = CommandLine(command).map_relative_paths(partial(found_from, folder))
            metrics["manifest"]["command"] = whole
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
        if key not in run.manifest:
            raise KeyError(key)
    parts: list[Mapping[str, object]] = [run.baselines.offset, run.baselines.distance]
    for random in (False, True) if run.random_outcomes else (False,):
        for scores in (run.scores(name, random=random) for name in run.outcomes):
            parts += [scores.max, scores.mst.by_relation]
    for relation in run.gold.by_relation:
        if not all(relation in part for part in parts):
            raise KeyError(relation)
    _ = run.counts, run.notes, [run.heldout.mst.by_length[name] for name in run.gold.by_length]
    return run


def _read_version_1(metrics: Metrics, arrays: Arrays, kind: type[R]) -> R:
    trained, random = (_read_flags(arrays, prefix) for prefix in ("", "random_"))
    return kind(metrics, trained, random, stored_examples=_read_examples(arrays))


def _read(metrics: Metrics, arrays: Arrays, kind: type[R]) -> R:
    manifest = metrics["manifest"]
    treebank = _read_treebank(metrics, arrays)
    grid = grid_of(manifest["architecture"])
    protocols = [Protocol(**fields) for fields in manifest["protocols"]]

    def outcomes(prefix: str) -> dict[str, Outcome]:
        return {p.name: _read_outcome(arrays, prefix, p, treebank.gold, grid) for p in protocols}

    random = outcomes(_RANDOM) if metrics["baselines"]["random"] else {}
    return kind(metrics, outcomes(""), random, treebank)


def _read_treebank(metrics: Metrics, arrays: Arrays) -> Treebank:
    """Read the scored sentences back from a run's arrays.

    Heads and relations are those that were scored, which vetting may have changed.
    """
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


def _read_outcome(
    arrays: Arrays, prefix: str, protocol: Protocol, gold: Gold, grid: Grid
) -> Outcome:
    key, choices = f"{prefix}{protocol.name}", None
    links = arrays.get(f"{key}.links")
    if links is None:
        marks = arrays[f"{key}.marks"]
    else:
        parts = (np.split(whole, gold.starts[1:]) for whole in (links, gold.governors))
        marks = np.vstack([mark_hits(a.transpose(1, 2, 0), b) for a, b in zip(*parts, strict=True)])
    if protocol.held_out:
        by_relation = dict(zip(gold.by_relation, arrays[f"{key}.max_choices"], strict=True))
        choices = HeadChoices(arrays[f"{key}.mst_choices"], by_relation)
    optional = {name: arrays.get(f"{key}.{name}") for name in _OPTIONAL_ARRAYS}
    return Outcome(Hits(protocol, gold, grid, marks), choices, links, **optional)


def _read_flags(arrays: Arrays, prefix: str) -> dict[str, Outcome]:
    """Read the outcomes of version 1, which kept a byte of flags for each word and head.

    They do not say which way an arc of `paper` was found, and no score asks.
    """
    if f"{prefix}flags" not in arrays:
        return {}
    gold = Gold(arrays["lengths"], arrays["governors"], arrays["relations"])
    grid, flags = Grid(*arrays["grid"].tolist()), arrays[f"{prefix}flags"]
    marks = {protocol: np.zeros_like(flags) for protocol in (PAPER, HELDOUT)}
    for bit, (protocol, decoding, way) in enumerate(_VERSION_1_BITS):
        found, shift = flags >> bit & 1, 2 * protocol.decodings.index(decoding)
        if way == EITHER:
            found &= ~(marks[protocol] >> shift)
        marks[protocol] |= found << shift + (way != SAME)
    by_relation = dict(zip(gold.by_relation, arrays[f"{prefix}max_choices"], strict=True))
    choices = {HELDOUT: HeadChoices(arrays[f"{prefix}mst_choices"], by_relation)}
    return {p.name: Outcome(Hits(p, gold, grid, marks[p]), choices.get(p)) for p in marks}


def _read_examples(arrays: Arrays) -> list[ExampleSentence]:
    shown = json.loads(str(arrays["shown"]))
    return [
        ExampleSentence(index, tuple(words), arrays[f"links_{index}"]) for index, words in shown
    ]
