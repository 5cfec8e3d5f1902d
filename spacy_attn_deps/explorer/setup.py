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
_SCRIPTS = {"ja": r"\p{Hiragana}\p{Katakana}", "th": r"\p{Thai}", "zh": r"\p{Han}"}
_UNSPACED_LETTER = regex.compile(f"[{''.join(_SCRIPTS.values())}]")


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
    """Chinese, Japanese or Thai, for text that is mostly in their scripts, with spaces or none."""
    sample = sample_of(content.lines) if isinstance(content, Text) else ""
    rest, letters = _UNSPACED_LETTER.subn(" ", sample)
    other_words = len(regex.findall(r"[\p{L}\p{M}]+", rest))
    if letters <= other_words and not is_unspaced(sample):
        return None
    return next(lang for lang, script in _SCRIPTS.items() if regex.search(f"[{script}]", sample))
