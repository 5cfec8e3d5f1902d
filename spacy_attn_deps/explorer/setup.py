"""What the explorer is asked to show. Its verbs import this, so it is light."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from ..about import DEFAULT_LANGUAGE, DEFAULT_MODEL, default_model
from ..corpus.document import Document
from ..corpus.inputs import Data
from ..corpus.languages import language_code
from ..corpus.multiword import written_tokens
from ..corpus.reader import Input, Reader
from ..corpus.sentence import Sentence
from ..errors import AttnDepsError, DataError
from ..models.reference import ModelRef
from ..parser.pipelines.choice import PipelineChoice

if TYPE_CHECKING:
    from spacy.language import Language

EXPLORED_WORDS = 150


@dataclass(frozen=True)
class Setup:
    """What the explorer shows. `ExplorerOptions` describes each option.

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
        object.__setattr__(self, "lang", language_code(self.lang) if self.lang else None)
        if self.pipeline is not None and self.parser:
            raise AttnDepsError("Give --pipeline or --parser, not both.")
        has_files = self.ref.revision or self.ref.tokenizer
        if self.pipeline is not None and not self.has_model and has_files:
            raise AttnDepsError(
                "A pipeline has its own model, so leave out --revision and --tokenizer."
            )
        if not isinstance(self.ensemble, bool | list):
            raise AttnDepsError(
                f"ensemble is {self.ensemble!r}. Give True, False or a list of members."
            )

    @property
    def choice(self) -> PipelineChoice:
        """The pipelines that cut and parse. Beside a pipeline, a named model gives only heads."""
        if self.pipeline is not None:
            options = replace(self.ref, source=DEFAULT_MODEL, revision=None, tokenizer=None)
            return PipelineChoice(options, pipeline=self.pipeline)
        return PipelineChoice(self.ref, self.has_model, parser=self.parser)

    def bound_to_its_model(self) -> "Setup":
        """For a server, whose language changes: a revision or a tokenizer is of the first model."""
        if self.has_model or not (self.ref.revision or self.ref.tokenizer):
            return self
        source = default_model(self.lang or DEFAULT_LANGUAGE)
        return replace(self, ref=replace(self.ref, source=source), has_model=True)


def in_gold_words(text: Input, reader: Reader, gold: Data) -> Input:
    """The gold trees of a text, as the input that is shown in its place."""

    def letters(documents: Sequence[Document]) -> str:
        parts = (part for document in documents for part in _written(document))
        return unicodedata.normalize("NFC", "".join("".join(parts).split()))

    trees = reader.open(reader.treebank(gold).require_arcs())
    if letters(trees.documents) != letters(text.documents):
        raise DataError(
            "--gold has other words than the text. Give the gold trees alone, as the text."
        )
    return trees


def _written(document: Document) -> Iterator[str]:
    if document.is_text:
        return (excerpt.text for excerpt in document.excerpts())
    sentences = (item for item in document.items() if isinstance(item, Sentence))
    return (token.form for sentence in sentences for token in written_tokens(sentence))
