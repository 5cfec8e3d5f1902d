"""Gives spaCy a language for each code that it lacks. Entry points import this, so it is light."""

import re
from functools import cache
from importlib import import_module
from typing import Any

import catalogue
from spacy.lang.punctuation import TOKENIZER_INFIXES, TOKENIZER_SUFFIXES
from spacy.language import BaseDefaults, Language
from spacy.util import get_lang_class, registry
from thinc.api import Config

from .aliases import usual_code
from .scripts import UNSPACED_INFIXES

CODE = re.compile("[a-z]{2,3}")
UNDETERMINED = "und"
_SECTION, _CLASS_PREFIX = "language", "Generic_"
_RIGHT_TO_LEFT = re.compile(
    "aii|ajp|apc|arc|ary|arz|bal|ckb|dv|hbo|ks|pnb|prs|ps|sdh?|sy[cr]|ug|yi"
)

# spaCy takes a full stop off a word only in the scripts that it lists, which Georgian is not in.
_STOP_AFTER_CASELESS = r"(?<=[^\x00-\u052f]{2})\."


class Generic(Language):
    """spaCy's rules for any language, under one language's code.

    `spacy.load` finds a language only by an entry point, and ISO 639 has too many codes to give
    each one. A config therefore names the others as "und", and keeps the code in a section.
    """

    lang = UNDETERMINED

    @classmethod
    def from_config(cls, config: Any = None, **options: Any) -> Language:
        config = Config(config or {})
        if _SECTION in config:
            language = generic_language(config.pop(_SECTION)["code"])
            config["nlp"] = {**config["nlp"], "lang": language.lang}
            return language.from_config(config, **options)
        return super().from_config(config, **options)

    @property
    def config(self) -> Config:
        config = super().config
        if registry.languages.get_entry_point(self.lang) is None:
            config["nlp"]["lang"], config[_SECTION] = UNDETERMINED, {"code": self.lang}
        return config

    @config.setter
    def config(self, value: Config) -> None:
        self._config = value


@cache
def generic_language(code: str) -> type[Generic]:
    """The language class for a code that spaCy has none for."""

    class Defaults(BaseDefaults):
        infixes = [*UNSPACED_INFIXES, *TOKENIZER_INFIXES]
        suffixes = [*TOKENIZER_SUFFIXES, _STOP_AFTER_CASELESS]
        writing_system = {
            **BaseDefaults.writing_system,
            "direction": "rtl" if _RIGHT_TO_LEFT.fullmatch(code) else "ltr",
        }

    # An alias borrows the rules, but keeps its own code, which saved pipelines hold.
    defaults = Defaults if usual_code(code) == code else get_lang_class(usual_code(code)).Defaults
    return type(_CLASS_PREFIX + code, (Generic,), {"lang": code, "Defaults": defaults})


def __getattr__(name: str) -> type[Language]:
    """The class that a pickle names, or that an entry point does.

    spaCy takes the first entry point of a name. Ours must not hide a class that the user or
    another plugin has registered, or that spaCy has gained.
    """
    if name.startswith(_CLASS_PREFIX):
        return generic_language(name.removeprefix(_CLASS_PREFIX))
    if not CODE.fullmatch(name):
        raise AttributeError(name)
    if registered := catalogue.REGISTRY.get((*registry.languages.namespace, name)):
        return registered
    group = registry.languages.entry_point_namespace
    for entry_point in catalogue.AVAILABLE_ENTRY_POINTS.select(group=group, name=name):
        if entry_point.module != __name__:
            return entry_point.load()
    try:
        module = import_module(f"spacy.lang.{name}")
    except ModuleNotFoundError:
        return generic_language(name)
    return getattr(module, module.__all__[0])
