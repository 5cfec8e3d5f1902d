"""Languages: their codes and names, and which one a file's name or a text plainly shows."""

import math
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from ..about import ANY_LANGUAGE
from ..errors import AttnDepsError
from .named import TREEBANKS

if TYPE_CHECKING:
    from iso639 import Lang
    from py3langid.langid import LanguageIdentifier

# ISO 639-3 has a code of its own for the standard form of these languages.
_SAME_AS = {"cmn": "zh", "pes": "fa", "arb": "ar", "mul": ANY_LANGUAGE, "und": ANY_LANGUAGE}
_FOR_LOCAL_USE = re.compile("q[a-t][a-z]")
_UD_FILE = re.compile(r"([a-z]{2,3})_[a-z0-9_]+-ud-(train|dev|test)\b")
_NO_LANGUAGE = "zxx"
_SAMPLE_CHARACTERS = 2000
# No sentence among half of EWT train is that much likelier in another language than in English.
_PLAIN_ODDS = math.exp(5)
_UNSPACED_RUN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{4,}")


def language_code(given: str) -> str:
    """The code by which we know a language, from any ISO 639 code, a tag like pt-BR, or a name."""
    code = re.split("[-_]", given.strip().lower())[0]
    if code == ANY_LANGUAGE or _FOR_LOCAL_USE.fullmatch(code):
        return code
    if found := _look_up(code if len(code) <= 3 else given.strip().title()):
        code = found.pt1 or found.pt3 or found.pt5
        return _SAME_AS.get(code, code)
    from spacy.util import lang_class_is_loaded  # slow to import

    if lang_class_is_loaded(given):  # a language of the user's own
        return given
    raise AttnDepsError(
        f"{given!r} is no language code. Give --lang an ISO 639 code, such as fr or cym, or "
        f"{ANY_LANGUAGE} for any language."
    )


def language_name(code: str) -> str:
    found = _look_up(code)
    return re.sub(r" \(.*", "", found.name) if found else code


def _look_up(code: str) -> "Lang | None":
    from iso639 import Lang, exceptions

    try:
        return Lang(code)
    except exceptions.DeprecatedLanguageValue as error:
        return _look_up(error.change_to) if error.change_to else None
    except exceptions.InvalidLanguageValue:
        return None


def language_of_file(name: str | Path) -> str | None:
    """The language of named data, or of a file that is named as UD's are: fr_gsd-ud-dev.conllu."""
    pinned = TREEBANKS.get(str(name))
    found = _UD_FILE.match(pinned.file if pinned else Path(name).name)
    return found[1] if found else None


def choose_language(given: str | None, name: str | Path = "") -> str | None:
    """The language that the user gave, or else the one that the data's name tells."""
    return language_code(given) if given else language_of_file(name)


def sample_of(texts: Iterable[str]) -> str:
    """The start of some texts, which is enough to tell their language."""
    sample = ""
    for text in texts:
        sample += f"{text[:_SAMPLE_CHARACTERS]} "
        if len(sample) >= _SAMPLE_CHARACTERS:
            break
    return sample[:_SAMPLE_CHARACTERS]


def is_unspaced(text: str) -> bool:
    """Whether much of a text is in a script that sets no spaces between its words."""
    return 3 * sum(map(len, _UNSPACED_RUN.findall(text))) > len(text)


def is_identifiable(code: str) -> bool:
    return code in _identifier().labels


def likeliest_language(text: str) -> str:
    return str(_identifier().classify(text)[0])


def other_language(text: str, expected: Iterable[str]) -> str | None:
    """The language that a text is plainly in, unless it may be in one that is expected.

    A language that the identifier does not know counts as its macrolanguage, if it has one.
    """
    chances = dict(ranking := _identifier().rank(text))
    codes = list(expected)
    wider = (found.macro() for found in map(_look_up, codes) if found)
    codes += [language.pt1 for language in wider if language]
    known = [chances[code] for code in codes if code in chances]
    best, chance = ranking[0]
    is_plain = known and best != _NO_LANGUAGE and chance > _PLAIN_ODDS * max(known)
    return str(best) if is_plain else None


@cache
def _identifier() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
