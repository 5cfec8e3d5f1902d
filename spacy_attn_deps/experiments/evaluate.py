"""Score every head of a model on a treebank."""

from collections.abc import Sequence
from pathlib import Path

from ..about import DEFAULT_MODEL, SHARD_SENTENCES
from ..formats.ledger import RUN
from ..formats.output import check_folder
from ..formats.sources import Reader
from ..formats.treebank import Treebank
from ..models.backends.threads import thread_count
from ..models.encoder import Encoder
from ..models.opening import describe_model, open_encoder
from ..models.reference import Model, ModelRef
from ..scoring.assembly import assemble_run
from ..scoring.passes import Passes, Plan, run_passes
from ..scoring.protocols import PROTOCOLS, Protocol, with_heldout
from ..scoring.run import Run
from ..scoring.tally import read_all_heads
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
    ensemble: int | None = None,
    leftward: bool = False,
    precision: str = "float32",
) -> Run:
    """Score the model, and write the run directory if `output` is given."""
    plan = Plan(with_heldout(protocols), ensemble, leftward, precision)
    scored = Reader().gold(treebank)
    dev_data = None if dev is None else Reader().gold(dev)
    sources = [scored, dev_data] if dev_data else [scored]
    if output is not None:
        files = [file for source in sources for file in source.files]
        check_folder(Path(output), RUN, [*files, *ModelRef.of(model).folders])
    trained = open_encoder(model, gpu_id)
    used, notes = trained.precision_for(precision)

    def passes_of(encoder: Encoder) -> Passes:
        parts = [source.sentences for source in sources]
        with progress_bar(encoder.name, sum(map(len, parts)), show=progress) as advance:
            return run_passes(
                lambda n: read_all_heads(encoder, parts[n], plan.protocols, SHARD_SENTENCES, used),
                parts,
                encoder.grid,
                plan,
                keep_links=encoder is trained,
                advance=advance,
                threads=thread_count(),
            )

    passes = passes_of(trained), passes_of(trained.randomised(seed)) if random else None
    settings = {"random": random, "limit": scored.limit, "device": trained.module.device.type}
    run = assemble_run(
        describe_model(trained),
        scored,
        dev_data,
        *passes,
        seed=seed,
        settings={**settings, "precision": used, **plan.settings},
        notes=notes,
    )
    if output is not None:
        run.save(output)
    return run
