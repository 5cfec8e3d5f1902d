"""A spaCy pipeline with nothing but a tokenizer, for any language."""

from typing import cast

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.util import compile_infix_regex, get_lang_class

from ..errors import AttnDepsError, cause_of
from .generic import CODE, generic_language
from .scripts import UNSPACED_INFIXES

# spaCy's tokenizers for these languages need other packages.
_NEEDING_PACKAGES = ("ja", "ko", "th", "vi")


def blank_pipeline(lang: str) -> Language:
    """A pipeline for any ISO 639 code, whose tokenizer needs no further package."""
    try:
        language = get_lang_class(lang)
    except ImportError as error:
        if not CODE.fullmatch(lang):
            raise AttnDepsError(
                f"{lang!r} is no language code. Give --lang an ISO 639 code, such as en or de."
            ) from error
        language = generic_language(lang)
    if language.lang not in _NEEDING_PACKAGES:
        try:
            return language.from_config({})
        except ImportError as error:
            raise missing_tokenizer(f"for {lang!r}", error) from error
    nlp = language.from_config({"nlp": {"tokenizer": {"@tokenizers": "spacy.Tokenizer.v1"}}})
    infixes = compile_infix_regex([*UNSPACED_INFIXES, *(language.Defaults.infixes or ())])
    cast(Tokenizer, nlp.tokenizer).infix_finditer = infixes.finditer
    return nlp


def missing_tokenizer(whose: str, error: ImportError) -> AttnDepsError:
    """The error for a spaCy tokenizer that needs a package which is not installed."""
    return AttnDepsError(
        f"spaCy has no tokenizer ready {whose}: {cause_of(error)} Install what it needs, or give "
        "--lang a code such as en or de, or xx for any language."
    )
