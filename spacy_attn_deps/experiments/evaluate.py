"""Score every head of a model on a treebank."""

from collections.abc import Sequence
from pathlib import Path

from ..about import DEFAULT_MODEL, SHARD_SENTENCES
from ..formats.ledger import RUN
from ..formats.output import check_folder
from ..formats.sources import Reader
from ..formats.treebank import Treebank
from ..models.encoder import Encoder
from ..models.opening import describe_model, open_encoder
from ..models.reference import Model, ModelRef
from ..scoring.assembly import Passes, assemble_run
from ..scoring.protocols import PROTOCOLS, Protocol, with_heldout
from ..scoring.run import Run
from ..scoring.tally import read_all_heads, tally_stream
from .progress import progress_bar


def evaluate(
    treebank: Treebank | str | Path,
    model: Model = DEFAULT_MODEL,
    output: str | Path | None = None,
    *,
    dev: Treebank | str | Path | None = None,
    random: bool = True,
    seed: int = 0,
    gpu_id: int = -1,
    progress: bool = False,
    protocols: Sequence[Protocol] = PROTOCOLS,
) -> Run:
    """Score the model, and write the run directory if `output` is given."""
    scored, protocols = Reader().gold(treebank), with_heldout(protocols)
    dev_data = None if dev is None else Reader().gold(dev)
    sources = [scored, dev_data] if dev_data else [scored]
    if output is not None:
        files = [file for source in sources for file in source.files]
        check_folder(Path(output), RUN, [*files, *ModelRef.of(model).folders])
    trained = open_encoder(model, gpu_id)

    def run_passes(encoder: Encoder) -> Passes:
        total, tallies = sum(len(source.sentences) for source in sources), []
        with progress_bar(encoder.name, total, show=progress) as advance:
            for source in sources:
                stream = read_all_heads(encoder, source.sentences, protocols, SHARD_SENTENCES)
                keep = encoder is trained and source is scored
                tally = tally_stream(
                    stream,
                    source.sentences,
                    encoder.grid,
                    protocols,
                    keep_links=keep,
                    advance=advance,
                )
                tallies.append([tally])
        return Passes(*tallies)

    passes = run_passes(trained), run_passes(trained.randomised(seed)) if random else None
    settings = {"random": random, "limit": scored.limit, "device": trained.module.device.type}
    run = assemble_run(
        describe_model(trained), scored, dev_data, *passes, seed=seed, settings=settings
    )
    if output is not None:
        run.save(output)
    return run
