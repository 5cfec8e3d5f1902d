"""Languages: their codes and names, and the one that a UD file's name states."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..about import ANY_LANGUAGE, DEFAULT_LANGUAGE
from ..errors import AttnDepsError
from .named import SAMPLE_FILE, TREEBANKS

if TYPE_CHECKING:
    from iso639 import Lang

# ISO 639-3 has a code of its own for the standard form of these languages.
_SAME_AS = {"cmn": "zh", "pes": "fa", "arb": "ar", "mul": ANY_LANGUAGE, "und": ANY_LANGUAGE}
_FOR_LOCAL_USE = re.compile("q[a-t][a-z]")
_UD_FILE = re.compile(r"([a-z]{2,3})_[a-z0-9_]+-ud-(train|dev|test)\b")


def language_code(given: str) -> str:
    """The code by which we know a language, from any ISO 639 code, a tag like pt-BR, or a name."""
    if code := known_code(given):
        return code
    from spacy.util import lang_class_is_loaded  # slow to import

    if lang_class_is_loaded(given):  # a language of the user's own
        return given
    raise AttnDepsError(
        f"{given!r} is no language code. Give --lang an ISO 639 code, such as fr or cym, or "
        f"{ANY_LANGUAGE} for any language."
    )


def known_code(given: str) -> str | None:
    """As `language_code`, but None for what ISO 639 does not have."""
    code = re.split("[-_]", given.strip().lower())[0]
    if code == ANY_LANGUAGE or _FOR_LOCAL_USE.fullmatch(code):
        return code
    found = _look_up(code) if len(code) <= 3 else _by_name(given.strip().title())
    if found is None:
        return None
    code = found.pt1 or found.pt3 or found.pt5
    return _SAME_AS.get(code, code)


def language_name(code: str) -> str:
    if code == ANY_LANGUAGE:
        return "any language"
    found = _look_up(code)
    return _usual_name(found) if found else code


def language_of_file(name: str | Path) -> str | None:
    """The language of a named treebank, or of a file such as fr_gsd-ud-dev.conllu."""
    if name == SAMPLE_FILE:
        return DEFAULT_LANGUAGE
    named = TREEBANKS.get(name) if isinstance(name, str) else None
    found = _UD_FILE.match(named.file if named else Path(name).name)
    return found and known_code(found[1])


@cache
def treebank_languages() -> frozenset[str]:
    """The languages of the named treebanks, which are those that users bring most often."""
    return frozenset(filter(None, (language_of_file(data.file) for data in TREEBANKS.values())))


@cache
def _look_up(code: str) -> "Lang | None":
    from iso639 import Lang, exceptions

    try:
        return Lang(code)
    except exceptions.DeprecatedLanguageValue as error:
        return _look_up(error.change_to) if error.change_to else None
    except exceptions.InvalidLanguageValue:
        return None


def _by_name(name: str) -> "Lang | None":
    from iso639 import iter_langs

    namesakes = (language for language in iter_langs() if _usual_name(language) == name)
    return _look_up(name) or min(namesakes, key=lambda language: not language.pt1, default=None)


def _usual_name(language: "Lang") -> str:
    """ISO's name without its qualifiers: Greek for "Modern Greek (1453-)"."""
    return re.sub(r"^Modern | \(.*", "", language.name)
