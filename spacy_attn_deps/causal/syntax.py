"""What an ablation takes from a run of `evaluate`: heads to test, and their syntactic scores."""

import os
from collections.abc import Sequence

import numpy as np

from ..core.bootstrap import FREQUENT
from ..core.decoding import MAX
from ..errors import AttnDepsError, check_choice
from ..models.encoder import Encoder
from ..scoring.protocols import HELDOUT
from ..scoring.runs.run import Run
from ..wording import counted
from .experiment import SyntacticScores


def check_relations(run: Run, relations: Sequence[str]) -> None:
    """Refuse a relation for which the run's own report names no head."""

    for relation in relations:
        check_choice("--relation", relation, run.heldout.max)
        if (arcs := run.heldout.max[relation].count) < FREQUENT:
            raise AttnDepsError(
                f"The run has {counted(arcs, 'arc')} of {relation}, and fewer than {FREQUENT} are "
                "too few to name a head. Evaluate on more sentences, or name heads with --heads."
            )


def heads_of(run: Run, relations: Sequence[str]) -> list[str]:
    """The run's best heads for these relations, or else its ensemble or its best head."""
    if relations:
        return [run.heldout.max[relation].name for relation in relations]
    members = run.heldout.ensemble.heads if run.heldout.ensemble else [run.heldout.mst]
    return [member.name for member in members]


def syntax_of(run: Run, relations: Sequence[str]) -> SyntacticScores:
    """Each head's accuracy on these relations' arcs, or else the UUAS of its better trees."""

    if not relations:
        return SyntacticScores("UUAS", np.max([*run.heldout.mst.by_head.values()], axis=0).ravel())
    arcs = np.concatenate([run.gold.by_relation[relation] for relation in relations])
    found = run.outcomes[HELDOUT.name].hits.found(arcs, MAX)
    return SyntacticScores(f"{' + '.join(relations)} accuracy", found.mean(0))


def describe_run(run: Run, given: object) -> dict[str, object]:
    """Which run the heads came from, and all that is needed to make it again."""
    keys = ("treebank", "data_hash", "dev", "data", "settings", "seed")
    folder = os.path.abspath(given) if isinstance(given, str | os.PathLike) else None
    return {"folder": folder, **{key: run.manifest.get(key) for key in keys}}


def check_same_model(run: Run, encoder: Encoder) -> None:
    """Refuse a run of other weights, since its heads are not this model's."""
    manifest = run.manifest
    if not encoder.hashes.matches(str(manifest["model_hash"]), manifest.get("weights_hash")):
        raise AttnDepsError(
            f"The run is of {manifest['model']}, whose weights differ from those of "
            f"{encoder.name}. Evaluate this model, or name the heads with --heads."
        )
