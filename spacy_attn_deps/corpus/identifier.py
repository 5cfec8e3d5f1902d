"""What py3langid says of a passage's language, and how far that can be trusted."""

import math
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from typing import TYPE_CHECKING

from .languages import known_code, treebank_languages

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

# No sentence among half of EWT train is that much likelier in another language than in English.
_PLAIN_ODDS = math.exp(5)
_ODDS_WITHOUT_NAMES = math.exp(2)
_SHORT_BYTES = 200
_SURE = 0.9
NO_LANGUAGE = "zxx"
_LABELS = {"nb": "no"}
# Within each group, the identifier takes one language for another too often to overrule a user.
_RELATIVES = (
    *("da no nn sv", "fo is", "af fy nl", "de lb", "en pcm", "ga gd", "ltg lv", "el grc"),
    *("bs hr sl sr", "cs sk", "be ru uk", "bg mk", "an ca es ext gl oc pt", "it lij vec"),
    *("fr oc wa", "gcf gcr ht", "az crh tk tr", "ba tt", "id ms", "xh zu", "nso st", "as bn"),
    *("gom hi mr ne sa", "ar ary arz", "fa sdh uzs", "hbo he", "wuu yue zh"),
)
# Many languages are written in one of these scripts beside their usual one.
_BORROWED_SCRIPTS = ("Latn", "Cyrl", "Arab", "Deva")
_HAN_SCRIPTS = ("Hans", "Hant", "Jpan", "Kana")


class Guess:
    """The probability of each language, for one passage."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.chances = {_codes()[label]: chance for label, chance in _identifier().rank(text)}

    @cached_property
    def best(self) -> str:
        return max(self.weighted, key=self.weighted.__getitem__)

    @cached_property
    def weighted(self) -> dict[str, float]:
        """The probabilities, with a prior in favour of the languages that are met most often."""
        weights = {code: chance * _prior(code) for code, chance in self.chances.items()}
        total = sum(weights.values())
        return {code: weight / total for code, weight in weights.items()}

    @property
    def is_sure(self) -> bool:
        """Whether the best language, or a close relative, leaves little room for any other."""
        return sum(self.weighted[code] for code in with_relatives([self.best])) >= _SURE

    def chance_of(self, codes: Iterable[str]) -> float:
        return max(self.chances.get(_LABELS.get(code, code), 0.0) for code in codes)

    def rules_out(self, expected: Collection[str]) -> bool:
        """Whether the passage is plainly in none of these languages, nor in a close relative."""
        allowed = with_relatives(expected)
        if self.best in allowed or self.best == NO_LANGUAGE:
            return False
        if any(_is_beyond_identifier(code, self.best) for code in expected):
            return False
        if self.chances[self.best] <= _PLAIN_ODDS * self.chance_of(allowed):
            return False
        return not self._rests_on_names(allowed)

    def contradicts(self, expected: Collection[str]) -> bool:
        """Whether it rules them out firmly enough to refuse the passage.

        An unsure guess does so only by its script, and not by Latin, which any language uses.
        """
        scripts = {"Latn", None, *map(_script_of, expected)}
        return self.rules_out(expected) and (self.is_sure or _script_of(self.best) not in scripts)

    def _rests_on_names(self, expected: Collection[str]) -> bool:
        """Whether a short passage looks foreign only for the names in it."""
        first, *others = self.text.split()
        common = [word for word in others if not word.istitle()]
        if len(self.text.encode(errors="replace")) > _SHORT_BYTES or common == others:
            return False
        rest = Guess(" ".join([first, *common]))
        return rest.chances[self.best] <= _ODDS_WITHOUT_NAMES * rest.chance_of(expected)


def _is_identifiable(code: str) -> bool:
    return _LABELS.get(code, code) in _codes().values()


def with_relatives(codes: Iterable[str]) -> set[str]:
    own = {_LABELS.get(code, code) for code in codes}
    return own.union(*(group for group in map(str.split, _RELATIVES) if own.intersection(group)))


def _prior(code: str) -> float:
    """How much to favour a language before any text is seen.

    A language with a named treebank is met more often, and one with no two-letter code less.
    """
    return 3.0 if code in treebank_languages() else 1.0 if len(code) == 2 else 0.15


def _is_beyond_identifier(code: str, found: str) -> bool:
    """Whether text that looks like `found` may be in a language or script that was not learned.

    For a language that the identifier lacks, only the script can speak against it.
    """
    own, other = _script_of(code), _script_of(found)
    if _is_identifiable(code):  # Punjabi, for one, is written in Arabic letters too
        return own != other and _script_of(f"{code}-{other}") is not None
    return own is None or other is None or own == other or other in _BORROWED_SCRIPTS


@cache
def _script_of(tag: str) -> str | None:
    """The usual script of a language, by Unicode's CLDR."""
    from langcodes.data_dicts import LIKELY_SUBTAGS

    script = LIKELY_SUBTAGS[tag].split("-")[1] if tag in LIKELY_SUBTAGS else None
    return "Hani" if script in _HAN_SCRIPTS else script


@cache
def _codes() -> dict[str, str]:
    """Our code for each of the identifier's labels."""
    return {
        label: label if len(label) == 2 else known_code(label) or label
        for label in _identifier().labels
    }


@cache
def _identifier() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
