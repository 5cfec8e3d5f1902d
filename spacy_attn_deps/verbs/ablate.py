"""`ablate`: minimal pairs, with the whole model and with some heads switched off or patched."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import numpy as np

from ..about import CONTROLS
from ..causal.pairs import Pairs, load_pairs
from ..core.heads import parse_heads
from ..errors import AttnDepsError, check_choice, note
from ..models.reference import Model, ModelRef
from ..output.folders import check_folder, write_folder
from ..output.ledger import ABLATION
from ..output.records import make_manifest, shareable
from ..progress import Progress
from ..scoring.ablation import MASKINGS, Ablation, scoring_name
from ..wording import counted
from .options import (
    Limit,
    ModelAndEncoding,
    Output,
    Place,
    Seed,
    ShowProgress,
    path_or_none,
    several,
)
from .signature import Flag, take, verb

if TYPE_CHECKING:
    from ..causal.experiment import Experiment, Syntax
    from ..causal.likelihood import PairScorer
    from ..models.encoder import Encoder
    from ..scoring.runs.run import Run

_SCHEMA = 1
_LEFT_OUT = {
    "unequal_length": "whose sentences differ in their number of pieces",
    "nothing_follows": "in which no piece follows a difference",
}
Names = Annotated[str | Sequence[str] | None, Flag(several=True)]


@verb
def ablate(
    pairs: Pairs,
    *,
    model: Model,
    output: Output = None,
    heads: Names = None,
    each: bool = False,
    run: "Run | Place | None" = None,
    relation: Names = None,
    mode: str = "mean",
    controls: Annotated[int, Flag(least=0)] = CONTROLS,
    masking: str = MASKINGS[0],
    good: str | None = None,
    bad: str | None = None,
    only: Names = None,
    skip: Annotated[int, Flag(least=0)] = 0,
    limit: Limit = None,
    seed: Seed = 0,
    progress: ShowProgress = False,
    **options: Unpack[ModelAndEncoding],
) -> Ablation:
    """Score minimal pairs with the whole model, and again with some heads switched off or patched.

    Args:
        pairs: `blimp`; a JSON Lines, CSV or TSV file; a folder or zip of those or, in Python,
            (good, bad) tuples, with a phenomenon as an optional third item.
        model: A causal or masked model with a trained language-model head.
        output: A folder for `ablation.json`, the report, its tables and its figures.
        heads: The heads to test together, as in `4-3,10-5`.
        each: Also give the effect of every head alone. With `run`, set it against their syntax.
        run: Without `heads`, test this run's ensemble, or else its best head.
        relation: With `run`, take the best head for each of these relations, and their scores.
        mode: `mean` puts in a head's mean output, and `zero` zeroes it. `patch` gives it, in the
            good sentence, its output in the bad one, and scores what follows the difference.
        controls: How many random sets of other heads, from the same or the nearest layers, to
            compare with. A test needs 19. With `each`, one head is compared with all others.
        masking: A masked model scores a piece with the rest of its word hidden, or with
            `original` in view.
        good: The column of the good sentences, in a file of no known suite.
        bad: The column of the bad sentences.
        only: Use only the pairs of these phenomena or paradigms.
        skip: Leave out the first so many pairs of each paradigm, as when they chose the heads.
        limit: Use only the first so many pairs of each paradigm, after any that are skipped.
        seed: Seeds the controls, the intervals and the tests.
        progress: Show a progress bar.
    """
    check_choice("--mode", mode, ("mean", "zero", "patch"))
    check_choice("--masking", masking, MASKINGS)
    names, relations = _items(heads), _items(relation)
    _check_arguments(names, each, run is not None, relations, controls)
    ref, folder = take(ModelRef, options, source=model), path_or_none(output)
    data = load_pairs(
        pairs,
        good=good,
        bad=bad,
        only=several(only or []),
        skip=skip,
        limit=limit,
        encoding=options.get("encoding"),
    )
    if folder:
        check_folder(folder, ABLATION, [*data.files, *ref.folders])

    from ..causal.experiment import Experiment
    from ..causal.likelihood import PairScorer
    from ..models.language_model import LanguageModel
    from ..models.resolve import describe_model
    from ..scoring.runs.run import Run, read_run

    source = run if run is None or isinstance(run, Run) else read_run(run)
    if source:
        _check_relations(source, relations)
        names = names or _heads_of(source, relations)
    language_model = LanguageModel(ref, names, whole_words=masking != "original")
    encoder = language_model.encoder
    if source:
        _check_same_model(source, encoder)
    chosen = encoder.grid.expand(names) if names else ()
    syntax = _syntax_of(source, relations) if source and each else None
    experiment = Experiment(encoder.grid, chosen, controls, each, syntax, seed)
    scorer = PairScorer(language_model, data.pairs, mode)
    notes = [*data.notes, *_notes(experiment, scorer)]
    note(*notes)
    with Progress(progress).bar(ref.name, scorer.steps(len(experiment.sets))) as advance:
        scores = scorer.replacing(experiment.sets, advance)

    settings: dict[str, object] = {"heads": list(map(str, chosen)), "each": each, "mode": mode}
    settings |= {"controls": controls, "masking": masking, "limit": limit}
    if source:
        settings |= {"run": _describe_run(source, run), "relation": relations}
    manifest = make_manifest(describe_model(encoder), {"pairs": data}, settings, seed) | {
        "data_hash": data.digest,
        "scoring": scoring_name(encoder.causal, masking),
        "mode": mode,
        "limit": limit,
    }
    kept = [data.pairs[number] for number in scorer.kept]
    result = experiment.result(scores, kept, manifest, notes, scorer.left_out)
    if folder:
        _save(result, folder)
    return result


def _items(given: str | Sequence[str] | None) -> list[str]:
    parts = (item.strip() for part in several(given or []) for item in str(part).split(","))
    return list(dict.fromkeys(filter(None, parts)))


def _check_arguments(
    heads: Sequence[str], each: bool, has_run: bool, relations: Sequence[str], controls: int
) -> None:
    if not each and bool(heads) == has_run:
        raise AttnDepsError("Give either --heads or --run, or give --each to try every head.")
    if relations and not has_run:
        raise AttnDepsError("--relation takes its heads from a run. Give --run too.")
    if controls < 0:
        raise AttnDepsError(f"--controls is {controls}. Give 0 or more.")
    if heads:
        parse_heads(heads)


def _check_relations(run: "Run", relations: Sequence[str]) -> None:
    """Refuse a relation for which the run's own report names no head."""
    from ..core.bootstrap import FREQUENT

    for relation in relations:
        check_choice("--relation", relation, run.heldout.max)
        if (arcs := run.heldout.max[relation].count) < FREQUENT:
            raise AttnDepsError(
                f"The run has {counted(arcs, 'arc')} of {relation}, and fewer than {FREQUENT} are "
                "too few to name a head. Evaluate on more sentences, or name heads with --heads."
            )


def _heads_of(run: "Run", relations: Sequence[str]) -> list[str]:
    """The best heads for these relations; without any, its ensemble, or else its best head."""
    if relations:
        return [run.heldout.max[relation].name for relation in relations]
    members = run.heldout.ensemble.heads if run.heldout.ensemble else [run.heldout.mst]
    return [member.name for member in members]


def _syntax_of(run: "Run", relations: Sequence[str]) -> "Syntax":
    """Each head's accuracy on these relations' arcs; without any, the UUAS of its better trees."""
    from ..causal.experiment import Syntax
    from ..core.decoding import MAX
    from ..scoring.protocols import HELDOUT

    if not relations:
        return Syntax("UUAS", np.max([*run.heldout.mst.by_head.values()], axis=0).ravel())
    arcs = np.concatenate([run.gold.by_relation[relation] for relation in relations])
    found = run.outcomes[HELDOUT.name].hits.found(arcs, MAX)
    return Syntax(f"{' + '.join(relations)} accuracy", found.mean(0))


def _describe_run(run: "Run", given: "Run | Place | None") -> dict[str, object]:
    """Which run the heads came from, and all that is needed to make it again."""
    keys = ("treebank", "data_hash", "dev", "data", "settings", "seed")
    folder = os.path.abspath(given) if isinstance(given, str | os.PathLike) else None
    return {"folder": folder, **{key: run.manifest.get(key) for key in keys}}


def _check_same_model(run: "Run", encoder: "Encoder") -> None:
    manifest = run.manifest
    if not encoder.hashes.matches(str(manifest["model_hash"]), manifest.get("weights_hash")):
        raise AttnDepsError(
            f"The run is of {manifest['model']}, whose weights differ from those of "
            f"{encoder.name}. Evaluate this model, or name the heads with --heads."
        )


def _notes(experiment: "Experiment", scorer: "PairScorer") -> Iterator[str]:
    """They come before the long work, so that the user can stop it."""
    from ..causal.effects import FEWEST_PAIRS

    controls, layers = experiment.rivals.controls, sorted(head.layer for head in experiment.chosen)
    for cause, count in scorer.left_out.items():
        if count:
            yield f"Patching leaves out {counted(count, 'pair')} {_LEFT_OUT[cause]}."
    if len(scorer.kept) < FEWEST_PAIRS:
        yield f"A test needs {FEWEST_PAIRS} pairs, and this run has {len(scorer.kept)}."
    if layers and len(controls) < experiment.controls and not experiment.has_all_rivals:
        yield f"The model has other heads for only {counted(len(controls), 'control')}."
    if layers and len(controls) < CONTROLS:
        yield f"A test of the chosen heads needs {CONTROLS} controls."
    elif not experiment.has_all_rivals and any(
        [head.layer for head in control] != layers for control in controls
    ):
        yield "The chosen heads' own layers give too few controls, so some are from other layers."
    if scorer.unknown:
        yield f"Sentences that have a piece unknown to the model: {scorer.unknown}."


def _save(result: Ablation, folder: Path) -> None:
    from ..causal.page import ablation_page, pairs_csv

    shared = shareable(replace(result, by_pair={}), folder)
    record = {key: value for key, value in asdict(shared).items() if key != "by_pair"}
    files = {**ablation_page(shared).files(), "tables/pairs.csv": pairs_csv(result)}
    write_folder(folder, ABLATION, files, {"schema": _SCHEMA, **record})
