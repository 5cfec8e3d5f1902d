"""What the explorer is asked to show. Its verbs import this, so it is light."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import regex

from ..about import default_model
from ..corpus.languages import is_unspaced, sample_of
from ..corpus.reader import Text
from ..corpus.treebank import Treebank
from ..errors import AttnDepsError
from ..models.reference import ModelRef

if TYPE_CHECKING:
    from spacy.language import Language

EXPLORED_WORDS = 150
_UNSPACED_SCRIPTS = {"ja": r"[\p{Hiragana}\p{Katakana}]", "th": r"\p{Thai}", "zh": r"\p{Han}{2}"}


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

    def ref_for(self, lang: str | None) -> ModelRef:
        """The model for a language. A revision or a tokenizer is of the model at the start."""
        if self.has_model:
            return self.ref
        is_bound = self.ref.revision or self.ref.tokenizer
        return replace(self.ref, source=default_model(self.lang if is_bound else lang))


def language_by_script(content: Treebank | Text) -> str | None:
    """Chinese, Japanese or Thai, for text that no other tokenizer could cut into words."""
    sample = sample_of(content.lines).strip() if isinstance(content, Text) else ""
    if " " in sample and not is_unspaced(sample):
        return None
    found = (lang for lang, script in _UNSPACED_SCRIPTS.items() if regex.search(script, sample))
    return next(found, None)
