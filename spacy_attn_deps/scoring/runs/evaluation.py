"""From a model and a treebank to a run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...about import SHARD_SENTENCES
from ...core.spool import check_spool_room
from ...corpus.sentence import Sentence
from ...corpus.treebank import Treebank
from ...errors import note
from ...models.encoder import Encoder
from ...models.fast.threads import thread_count
from ...models.reference import ModelRef
from ...models.resolve import describe_model, open_encoder
from ...progress import SILENT, Progress
from ..accuracy.probes import SpooledStates, hold_out_probe
from ..accuracy.tally import Tallies, protocols_of, read_all_heads, tally_parts
from ..plan import Plan
from .assembly import assemble_run
from .run import Run


def run_evaluation(
    ref: ModelRef,
    scored: Treebank,
    dev: Treebank | None,
    plan: Plan,
    output: Path | None,
    progress: Progress,
) -> Run:
    """Do the work of `evaluate`: score the model, save the run and tell its notes."""
    run = evaluate_model(ref, scored, dev, plan, progress)
    if output:
        run.save(output)
    note(*run.notes)
    return run


def evaluate_model(
    ref: ModelRef, scored: Treebank, dev: Treebank | None, plan: Plan, progress: Progress = SILENT
) -> Run:
    """Load a model and score all its heads, and those of its random twin if the plan asks."""
    protocols_of(plan)  # a clash of names is refused before the model loads
    encoder = open_encoder(ref)
    if plan.random:
        encoder.check_room_for_random()
    precision, notes = encoder.precision_for(plan.precision)
    plan, parts = replace(plan, precision=precision), [t.sentences for t in (scored, dev) if t]
    trained, random = tally_model(encoder, parts, plan, progress), None
    if plan.random:
        random = tally_model(encoder.randomised(plan.seed), parts, plan, progress, keep_links=False)
    ran = {"device": encoder.device.type, "precision": encoder.quantisation or precision}
    return assemble_run(describe_model(encoder), scored, dev, trained, random, plan, ran, notes)


def tally_model(
    encoder: Encoder,
    parts: Sequence[Sequence[Sentence]],
    plan: Plan,
    progress: Progress = SILENT,
    *,
    keep_links: bool = True,
) -> Tallies:
    """Run a loaded model over the data, tally every head, and learn any probe.

    parts: the scored sentences, and perhaps the dev ones.
    """
    layers = encoder.hidden_layers() if plan.probe else ()
    words = sum(len(sentence) for part in parts for sentence in part)
    check_spool_room(words * len(layers) * encoder.width, "The hidden states for --probe")
    states = [SpooledStates(part, len(layers)) for part in parts if layers]
    read = partial(read_all_heads, encoder, hidden_layers=layers, special=keep_links)
    streams = [read(part, protocols_of(plan), SHARD_SENTENCES, plan.precision) for part in parts]
    if states:
        streams = [kept.keep(stream) for kept, stream in zip(states, streams, strict=True)]
    title = f"{encoder.name}, layer by layer" if encoder.engine.stream else encoder.name
    bar = progress.bar(title, sum(map(len, parts)))
    with bar as move, encoder.engine.reporting(move) as advance:
        tallies = tally_parts(
            streams,
            parts,
            encoder.grid,
            plan,
            keep_links=keep_links,
            advance=advance,
            threads=thread_count(),
        )
    if not states:
        return tallies
    probe = hold_out_probe(states[0], states[1] if len(states) > 1 else None, plan.seed, progress)
    return replace(tallies, scored=[replace(tallies.scored[0], probe=probe)])
