"""`load`: the shipped parser as a spaCy pipeline."""

from typing import TYPE_CHECKING, Unpack

from ..about import DEFAULT_LANGUAGE
from ..corpus.languages import language_code
from .options import LoadOptions, pipeline_choice
from .signature import verb

if TYPE_CHECKING:
    from spacy.language import Language


@verb
def load(lang: str = DEFAULT_LANGUAGE, **options: Unpack[LoadOptions]) -> "Language":
    """Load the parser that comes with this package, as a spaCy pipeline for one language.

    It is the pipeline that `parse --parser` uses, and it has its own tokenizer.

    Args:
        lang: An ISO 639 code such as `de`, or a language's name.
    """
    code, choice = language_code(lang), pipeline_choice(options, None, parser=True)

    from ..parser.pipelines.building import new_pipeline

    return new_pipeline(choice, code)
