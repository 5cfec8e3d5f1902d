"""Score every head of a model on a treebank, under both protocols."""

from pathlib import Path

from ..about import DEFAULT_MODEL, SHARD_SENTENCES
from ..formats.atomic import check_output
from ..formats.treebank import Treebank, load_treebank
from ..models.encoder import Encoder
from ..models.loading import choose_device
from ..scoring.run import Run
from ..scoring.tally import Advance, Tally, tally_shard
from .assemble import (
    Passes,
    assemble_run,
    describe_model,
    save_run,
    sentences_to_show,
    shard_starts,
)
from .progress import progress_bar


def evaluate(
    treebank: Treebank | str | Path,
    model: Encoder | str | Path = DEFAULT_MODEL,
    output: str | Path | None = None,
    *,
    dev: Treebank | str | Path | None = None,
    random: bool = True,
    seed: int = 0,
    gpu_id: int = -1,
    progress: bool = False,
) -> Run:
    """Score the model, and write the run directory if `output` is given."""
    scored = _as_treebank(treebank)
    dev_data = None if dev is None else _as_treebank(dev)
    if output is not None:
        check_output(Path(output), folder=True)
    if not isinstance(model, Encoder):
        model = Encoder.load(model, device=choose_device(gpu_id))

    def run_passes(encoder: Encoder) -> Passes:
        sources = [scored, dev_data] if dev_data else [scored]
        total = sum(len(source.sentences) for source in sources)
        with progress_bar(encoder.name, total, show=progress) as advance:
            return Passes(*(_tally(encoder, source, advance) for source in sources))

    trained = run_passes(model)
    untrained = run_passes(model.randomised(seed)) if random else None
    settings = {"random": random, "limit": scored.limit, "device": model.module.device.type}
    run = assemble_run(
        describe_model(model), scored, dev_data, trained, untrained, seed=seed, settings=settings
    )
    if output is not None:
        save_run(run, scored, trained.scored, Path(output))
    return run


def _as_treebank(source: Treebank | str | Path) -> Treebank:
    return (source if isinstance(source, Treebank) else load_treebank(source)).require_arcs()


def _tally(encoder: Encoder, treebank: Treebank, advance: Advance) -> list[Tally]:
    show = sentences_to_show(treebank)
    return [
        tally_shard(
            encoder,
            treebank.sentences[start : start + SHARD_SENTENCES],
            start=start,
            show=show,
            advance=advance,
        )
        for start in shard_starts(treebank)
    ]
