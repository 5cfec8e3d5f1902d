"""What the explorer is asked to show. Both its verbs import this, so it is light."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

from ..errors import AttnDepsError
from ..models.reference import ModelRef

if TYPE_CHECKING:
    from spacy.language import Language

EXPLORED_WORDS = 150


@dataclass(frozen=True)
class Setup:
    """`ExplorerOptions` describes each option.

    has_model: the user named `ref`, so its heads are shown and not the pipeline's.
    """

    ref: ModelRef
    has_model: bool = False
    pipeline: "Language | str | PathLike[str] | None" = None
    parser: bool = False
    ensemble: bool | list[dict[str, Any]] = True
    layers: int | Sequence[int] | None = None
    lang: str | None = None

    def __post_init__(self) -> None:
        if self.pipeline is not None and self.parser:
            raise AttnDepsError("Give --pipeline or --parser, not both.")
        has_files = self.ref.revision or self.ref.tokenizer
        if self.pipeline is not None and not self.has_model and has_files:
            raise AttnDepsError("A pipeline has its own model. Drop --revision and --tokenizer.")
        if not isinstance(self.ensemble, bool | list):
            raise AttnDepsError(
                f"ensemble is {self.ensemble!r}. Give True, False or a list of members."
            )
