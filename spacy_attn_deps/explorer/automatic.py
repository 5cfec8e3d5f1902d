"""The language of a typed text, where the menu says "Automatic".

The other verbs stay with English unless a text is plainly in another language, and a typed
sentence is often too short for that. Here the likeliest language wins, since the page can show its
doubt and has a menu to correct it.
"""

import re
from collections.abc import Collection

from ..about import DEFAULT_LANGUAGE
from ..corpus.identifier import NO_LANGUAGE, Guess

# Against 1 for a learned language. A rare one has no two-letter code.
_DEFAULT_PRIOR, _UNLEARNED_PRIOR, _RARE_PRIOR = 3.0, 0.1, 0.01
_SAY_OF_NAMES = 0.15  # not none, since German nouns look like names
_WORTH_NAMING, _MOST_NAMED = 0.1, 2
_LONGEST_PARTICLE = 2  # as in "Juan de la Cruz"


def likely_languages(text: str, learned: Collection[str]) -> list[str]:
    """The likeliest language, and then any that come close to it.

    English is preferred, and then the `learned` languages.
    """
    if not any(map(str.isalpha, text)):
        return [DEFAULT_LANGUAGE]
    whole, nameless = Guess(text).chances, Guess(_without_names(text)).chances
    weights = {
        code: _prior(code, learned) * chance**_SAY_OF_NAMES * nameless[code] ** (1 - _SAY_OF_NAMES)
        for code, chance in whole.items()
        if code != NO_LANGUAGE
    }
    best, *others = sorted(weights, key=weights.__getitem__, reverse=True)
    least = _WORTH_NAMING * weights[best]
    return [best, *(code for code in others[:_MOST_NAMED] if weights[code] > least)]


def _prior(code: str, learned: Collection[str]) -> float:
    if code == DEFAULT_LANGUAGE:
        return _DEFAULT_PRIOR
    return 1 if code in learned else _UNLEARNED_PRIOR if len(code) == 2 else _RARE_PRIOR


def _without_names(text: str) -> str:
    """Names say little of the language around them. A first word alone is not taken for one."""
    words = text.split()
    shape = "".join(  # N is a capitalised word, p a particle and w any other word
        "N" if word.istitle() else "p" if len(word) <= _LONGEST_PARTICLE else "w" for word in words
    )
    names = re.finditer("N(p{0,2}N)+|(?!^)N", shape)
    dropped = {place for name in names for place in range(*name.span())}
    return " ".join(word for place, word in enumerate(words) if place not in dropped)
