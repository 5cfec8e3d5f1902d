"""The parsers of one `parse` command. Nothing heavy is imported or loaded until it is used."""

from functools import cached_property
from typing import TYPE_CHECKING

from ...corpus.document import Document
from ...corpus.language_choice import LanguageChoice
from ...output.provenance import ParsingModel
from .job import ParseJob

if TYPE_CHECKING:
    from ..pipelines.by_language import Pipelines
    from .documents import DocumentParser


class CorpusParser:
    """Gives each document its language, and each language its parser."""

    def __init__(self, job: ParseJob) -> None:
        self.job = job
        self._models: dict[str, ParsingModel] = {}

    @cached_property
    def pipelines(self) -> "Pipelines":
        from ..pipelines.by_language import Pipelines

        return Pipelines(self.job.choice)

    def load(self) -> None:
        """Open the user's pipeline now, so that what is wrong with it is no document's fault."""
        _ = self.pipelines

    def language_of(self, document: Document) -> LanguageChoice:
        """Check a document, and tell its language."""
        document.check()
        if self.job.choice.pipeline is None:
            return document.language
        return self.pipelines.language_of([document])

    def model_for(self, language: LanguageChoice) -> ParsingModel:
        """What parses a language. Hashing it takes time, so that is done once."""
        if language.code not in self._models:
            self._models[language.code] = self.for_language(language).describe_model()
        return self._models[language.code]

    def for_language(self, language: LanguageChoice) -> "DocumentParser":
        from .documents import DocumentParser

        return DocumentParser(self.job, self.pipelines, language)
