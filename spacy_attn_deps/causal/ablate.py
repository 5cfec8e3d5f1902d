"""The work of `ablate`: score minimal pairs with heads replaced, test the changes, and save."""

from collections.abc import Iterator
from pathlib import Path

from ..about import CONTROLS
from ..errors import note
from ..models.encoder import Encoder
from ..models.language_model import LanguageModel
from ..models.reference import ModelRef
from ..models.resolve import describe_model
from ..output.records import Manifest, make_manifest
from ..progress import Progress
from ..scoring.ablation import Ablation
from ..wording import counted
from .effects import FEWEST_PAIRS
from .experiment import Experiment
from .likelihood import PairScorer, describe_left_out
from .pairs import MinimalPairs
from .settings import AblationSettings, scoring_name
from .syntax import HeadSource


def run_ablation(
    ref: ModelRef,
    data: MinimalPairs,
    settings: AblationSettings,
    output: Path | None,
    progress: Progress,
) -> Ablation:
    """Score the pairs with the whole model, and again with each set of heads replaced."""
    source = HeadSource.of(settings)
    model = LanguageModel(ref, source.names, whole_words=settings.masking != "original")
    encoder = model.encoder
    experiment = Experiment(
        encoder.grid,
        chosen=source.heads_in(encoder),
        controls=settings.controls,
        each=settings.each,
        syntax=source.syntax() if settings.each else None,
        seed=settings.seed,
    )
    scorer = PairScorer(model, data.pairs, settings.mode, settings.at)
    notes = [*data.notes, *_notes(experiment, scorer)]
    note(*notes)
    with progress.bar(ref.name, scorer.steps(len(experiment.sets))) as advance:
        scores = scorer.replacing(experiment.sets, advance)

    manifest = _manifest(encoder, data, settings, source.record(experiment.chosen))
    kept = [data.pairs[number] for number in scorer.kept]
    result = experiment.result(scores, kept, manifest, notes, scorer.left_out)
    if output:
        from .page import ablation_page  # matplotlib is slow to import
        from .saving import save_ablation

        save_ablation(result, output, ablation_page, field="by_pair", table="pairs")
    return result


def _manifest(
    encoder: Encoder, data: MinimalPairs, settings: AblationSettings, heads: dict[str, object]
) -> Manifest:
    named = ("each", "mode", "at", "controls", "masking", "limit")
    recorded = heads | {name: getattr(settings, name) for name in named}
    return make_manifest(describe_model(encoder), {"pairs": data}, recorded, settings.seed) | {
        "data_hash": data.digest,
        "scoring": scoring_name(encoder.causal, settings.masking),
        "mode": settings.mode,
        "limit": settings.limit,
    }


def _notes(experiment: Experiment, scorer: PairScorer) -> Iterator[str]:
    """What limits the tests. It is told before the long work, so that the user can stop it."""
    controls, layers = (
        experiment.control_sets.controls,
        sorted(head.layer for head in experiment.chosen),
    )
    yield from describe_left_out(scorer.left_out)
    if len(scorer.kept) < FEWEST_PAIRS:
        yield f"A test needs {FEWEST_PAIRS} pairs, and this run has {len(scorer.kept)}."
    if layers and len(controls) < experiment.controls and not experiment.all_heads_are_controls:
        yield f"The model has other heads for only {counted(len(controls), 'control')}."
    if layers and len(controls) < CONTROLS:
        yield f"A test of the chosen heads needs {CONTROLS} controls."
    elif not experiment.all_heads_are_controls and any(
        [head.layer for head in control] != layers for control in controls
    ):
        yield "The chosen heads' layers have too few heads, so some controls are from other layers."
    if count := scorer.differ_at_the_start:
        yield (
            "Without a start token, a sentence's first word piece is not scored. Pairs that differ "
            f"in it: {count}."
        )
    if scorer.unknown:
        yield f"Sentences that have a piece unknown to the model: {scorer.unknown}."
