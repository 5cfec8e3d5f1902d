"""The work of `ablate --arcs`: cut the attention along gold arcs, test the changes, and save."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ...corpus.treebank import Treebank
from ...errors import DataError, note
from ...models.language_model import LanguageModel
from ...models.reference import ModelRef
from ...models.resolve import describe_model
from ...output.records import make_manifest
from ...progress import Progress
from ...scoring.ablation import ArcAblation
from ...wording import counted
from ..settings import AblationSettings
from ..syntax import HeadSource
from .cuts import CAUSES
from .effects import ArcChanges, judge_arcs
from .scores import ArcScorer


def run_arc_ablation(
    ref: ModelRef,
    data: Treebank,
    relations: Sequence[str],
    settings: AblationSettings,
    output: Path | None,
    progress: Progress,
) -> ArcAblation:
    """Cut the arcs of these relations in the chosen heads, or else in all."""
    source = HeadSource.of(settings)
    model = LanguageModel(ref, source.names)
    encoder, chosen = model.encoder, source.heads_in(model.encoder)
    scorer = ArcScorer(model, data.sentences, relations, chosen or encoder.grid.all())
    left_out = {r: {cause: scorer.left_out[r, cause] for cause in CAUSES} for r in relations}
    notes = [*data.notes, *_notes(left_out)]
    if not len(scorer.arcs):
        raise DataError(" ".join(["No arc can be cut.", *_notes(left_out), "Give other --arcs."]))
    note(*notes)
    with progress.bar(ref.name, scorer.steps) as advance:
        whole, *changed = scorer.scores(advance).T

    sentence, dependent = scorer.arcs.T[:2]
    relation = data.gold.relations[data.gold.starts[sentence] + dependent]
    changes = ArcChanges(sentence, relation, *changed)
    recorded = {"arcs": list(relations), "limit": data.limit, **source.record(chosen)}
    result = ArcAblation(
        manifest=make_manifest(
            describe_model(encoder), {"treebank": data}, recorded, settings.seed
        ),
        notes=notes,
        heads=list(map(str, chosen)),
        arcs=judge_arcs(changes, left_out, settings.seed),
        by_arc=_columns(data, scorer.arcs, changes, whole),
    )
    if output:
        from ..saving import save_ablation  # matplotlib is slow to import
        from .page import arc_page

        save_ablation(result, output, arc_page, field="by_arc", table="each-arc")
    return result


def _notes(left_out: dict[str, dict[str, int]]) -> Iterator[str]:
    for cause, reason in CAUSES.items():
        if count := sum(causes[cause] for causes in left_out.values()):
            yield f"We leave out arcs that {reason}. That is {counted(count, 'arc', commas=True)}."


def _columns(
    data: Treebank, arcs: np.ndarray, changes: ArcChanges, whole: np.ndarray
) -> dict[str, Sequence[str | float]]:
    """The table of single arcs. Words are numbered from 1, as in CoNLL-U."""
    columns: dict[str, Sequence[str | float]] = {
        "sentence": changes.sentence.tolist(),
        "relation": changes.relation.tolist(),
    }
    for name, words in zip(("target", "source", "control"), arcs[:, 2:].T, strict=True):
        places = zip(changes.sentence, words, strict=True)
        columns[f"{name}_word"] = (words + 1).tolist()
        columns[f"{name}_form"] = [data.sentences[number].words[word] for number, word in places]
    scores = {"whole": whole, "change": changes.change, "control": changes.control}
    scores["same_offset"] = changes.same_offset
    return columns | {name: values.tolist() for name, values in scores.items()}
