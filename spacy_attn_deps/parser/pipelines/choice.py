"""Which pipeline a verb is asked to run. It is light to import, and can go to a worker."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...about import MAX_WORDS, default_model
from ...errors import AttnDepsError
from ...models.reference import ModelRef, is_named

if TYPE_CHECKING:
    from spacy.language import Language


def holds_loaded_part(ref: ModelRef) -> bool:
    """Whether the model or its tokenizer is an object in memory, which no name can load again."""
    return ref.is_live or not (ref.tokenizer is None or is_named(ref.tokenizer))


@dataclass(frozen=True)
class PipelineChoice:
    """The user's pipeline, or else what a new one is built from for each language.

    has_model: the user named `ref`. Otherwise only its options count, and a language chooses.
    parser: a new pipeline gets the shipped `attn_parser`, and not `attn_deps`.
    """

    ref: ModelRef
    has_model: bool = False
    pipeline: "Language | str | os.PathLike[str] | None" = None
    parser: bool = False
    max_words: int = MAX_WORDS

    def __post_init__(self) -> None:
        has_files = self.ref.revision or self.ref.tokenizer
        if self.pipeline is not None and (self.has_model or self.parser or has_files):
            raise AttnDepsError(
                "A saved pipeline has its own model. Drop --model, --parser and their options."
            )

    @property
    def saved_name(self) -> str | None:
        """The folder or the package of a saved pipeline."""
        return os.fspath(self.pipeline) if isinstance(self.pipeline, str | os.PathLike) else None

    @property
    def is_live(self) -> bool:
        return self.ref.is_live or (self.pipeline is not None and self.saved_name is None)

    @property
    def folders(self) -> list[Path]:
        """What the model or the pipeline is read from, which no output may destroy."""
        return [*self.ref.folders, *([Path(self.saved_name)] if self.saved_name else [])]

    def ref_for(self, lang: str) -> ModelRef:
        return self.ref if self.has_model else replace(self.ref, source=default_model(lang))
