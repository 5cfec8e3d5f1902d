"""The settings by which heads are scored. Every verb's signature imports this, so it is light."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from ..about import PRECISIONS
from ..errors import AttnDepsError, check_choice

if TYPE_CHECKING:
    from .protocols import Protocol


@dataclass(frozen=True)
class Plan:
    """What `evaluate` does with a model's attention. `PlanOptions` describes each field.

    protocols: those to score beside `heldout`, where not the paper's.
    """

    random: bool = True
    ensemble: int | None = None
    probe: bool = False
    leftward: bool = False
    precision: str = "float32"
    seed: int = 0
    protocols: "Sequence[Protocol] | None" = None

    def __post_init__(self) -> None:
        check_choice("precision", self.precision, PRECISIONS)
        if self.probe and self.leftward:
            raise AttnDepsError(
                "--leftward limits what is read of the attention, and a probe would still read "
                "hidden states that saw the whole sentence. Give only one of the two."
            )

    @property
    def needs_whole_treebank(self) -> bool:
        """Whether something is learned from all the sentences, so that they cannot be sharded."""
        return bool(self.ensemble or self.probe)

    @property
    def settings(self) -> dict[str, object]:
        """The settings for a manifest, without those that are off.

        A manifest has the seed and the protocols apart.
        """
        named = (field.name for field in fields(self) if field.name not in ("seed", "protocols"))
        return {"random": self.random} | {n: getattr(self, n) for n in named if getattr(self, n)}
