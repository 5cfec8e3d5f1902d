"""Word forms and their lemmas, from simplemma's dictionaries. It is light to import."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from .aliases import usual_code

if TYPE_CHECKING:
    from simplemma.strategies import DefaultStrategy

# simplemma's name for a language, where it is not ours.
_NAMES = {"bs": "hbs", "hr": "hbs", "sh": "hbs", "sr": "hbs"}


def dictionary_name(lang: str) -> str | None:
    """simplemma's name for the language's dictionary, if it has one."""
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    name = _NAMES.get(lang) or usual_code(lang)
    return name if name in SUPPORTED_LANGUAGES else None


def dictionary_for(lang: str) -> Mapping[str, str]:
    """Each form's lemma. It is empty for a language that has no dictionary."""
    from simplemma.strategies import LOW_MEMORY_DICTIONARY_FACTORY

    name = dictionary_name(lang)
    return LOW_MEMORY_DICTIONARY_FACTORY.get_dictionary(name) if name else {}


def guess_lemma(form: str, lang: str) -> str | None:
    """simplemma's lemma for a form that may be unlisted, by its known parts and its endings."""
    name = dictionary_name(lang)
    return _strategy().get_lemma(form, name) if name else None


@cache
def _strategy() -> "DefaultStrategy":
    from simplemma.strategies import DefaultStrategy

    return DefaultStrategy(low_memory=True)
