"""What an ablation takes from a run of `evaluate`: heads to test, and their syntactic scores."""

import os
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.bootstrap import FREQUENT
from ..core.decoding import MAX
from ..core.heads import Head
from ..errors import AttnDepsError, check_choice
from ..models.encoder import Encoder
from ..scoring.protocols import HELDOUT
from ..scoring.runs.run import Run, as_run
from ..scoring.significance.position import head_roles
from ..wording import counted
from .experiment import SyntacticScores
from .settings import AblationSettings


@dataclass(frozen=True)
class HeadSource:
    """The heads that an ablation names, or the run that chooses them."""

    settings: AblationSettings
    run: Run | None

    @classmethod
    def of(cls, settings: AblationSettings) -> Self:
        """Open any run, and refuse a relation for which its own report names no head."""
        if settings.run is None:
            return cls(settings, None)
        run = as_run(settings.run)
        for relation in settings.relations:
            check_choice("--relation", relation, run.heldout.max)
            if (arcs := run.heldout.max[relation].count) < FREQUENT:
                raise AttnDepsError(
                    f"The run has {counted(arcs, 'arc')} of {relation}, and fewer than {FREQUENT} "
                    "are too few to name a head. Evaluate on more sentences, or give --heads."
                )
        return cls(settings, run)

    @property
    def names(self) -> list[str]:
        """The named heads, or the run's for the relations, or its ensemble, or its best head."""
        if self.settings.heads or self.run is None:
            return self.settings.heads
        held = self.run.heldout
        if self.settings.relations:
            return [held.max[relation].name for relation in self.settings.relations]
        return [member.name for member in (held.ensemble.heads if held.ensemble else [held.mst])]

    def heads_in(self, encoder: Encoder) -> tuple[Head, ...]:
        """Those heads in a model. A run of other weights is refused, since its heads differ."""
        manifest = self.run.manifest if self.run else None
        if manifest and not encoder.hashes.matches(
            str(manifest["model_hash"]), manifest.get("weights_hash")
        ):
            raise AttnDepsError(
                f"The run is of {manifest['model']}, whose weights differ from those of "
                f"{encoder.name}. Evaluate this model, or name the heads with --heads."
            )
        return encoder.grid.expand(self.names) if self.names else ()

    def syntax(self) -> SyntacticScores | None:
        """Each head's accuracy on the relations' arcs, or else the UUAS of its better trees."""
        if (run := self.run) is None:
            return None
        if not (relations := self.settings.relations):
            uuas = np.max([*run.heldout.mst.by_head.values()], axis=0).ravel()
            return SyntacticScores(
                "UUAS", uuas, run.baselines.right_branching.uuas, head_roles(run)
            )
        arcs = np.concatenate([run.gold.by_relation[relation] for relation in relations])
        found = run.outcomes[HELDOUT.name].hits.found(arcs, MAX).mean(0)
        guessed = sum(
            run.baselines.distance[r].accuracy * len(run.gold.by_relation[r]) for r in relations
        )
        name = f"{' + '.join(relations)} accuracy"
        return SyntacticScores(name, found, guessed / len(arcs), head_roles(run))

    def record(self, chosen: tuple[Head, ...]) -> dict[str, object]:
        """The heads for a manifest, with all that is needed to make their run again."""
        recorded: dict[str, object] = {"heads": list(map(str, chosen))}
        if self.run is None:
            return recorded
        given = self.settings.run
        keys = ("treebank", "data_hash", "dev", "data", "settings", "seed")
        folder = os.path.abspath(given) if isinstance(given, str | os.PathLike) else None
        run = {"folder": folder, **{key: self.run.manifest.get(key) for key in keys}}
        return recorded | {
            "run": run,
            "relation": self.settings.relations,
            "heads_from_run": not self.settings.heads,
        }
