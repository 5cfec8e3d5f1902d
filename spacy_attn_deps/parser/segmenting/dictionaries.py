"""How other packages' dictionaries cut a text, which the lattice takes as features.

Each is loaded when a text first needs it. Stored weights depend on what each name stands for.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING

import regex

if TYPE_CHECKING:
    from opencc import OpenCC

# Words with their parts of speech. Together they are as long as the text.
TaggedWords = Sequence[tuple[str, str]]

ICU = "icu"
_SURROGATE = re.compile("[\ud800-\udfff]")
_HAN, _KANA = regex.compile(r"\p{Han}"), regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_MOST_KANA_FOR_EACH_HAN = 0.1


@dataclass(frozen=True)
class Dictionary:
    """ICU's dictionaries for Chinese, Japanese, Thai, Lao, Khmer and Burmese, with any others.

    respell: gives text in the dictionary's own letters, one for one.
    taggers: cut respelled text as well. has: whether a respelled word is an entry.
    pronoun_tag: what the taggers call a pronoun.
    """

    respell: Callable[[str], str] = str
    taggers: Sequence[Callable[[str], TaggedWords]] = ()
    has: Callable[[str], bool] | None = None
    pronoun_tag: str | None = None

    def spelling(self, text: str) -> str:
        """The text as the dictionary reads it. Compiled code refuses a lone surrogate."""
        return self.respell(_SURROGATE.sub("\ufffd", text))


def cut_by_icu(text: str) -> TaggedWords:
    """ICU's words, spaces and marks. It chooses a dictionary by the script, and gives no tags."""
    from icu4py.breakers import WordBreaker

    return [(word, "") for word in WordBreaker(text, "und")]


def _cut_by_jieba(text: str, guesses_words: bool) -> TaggedWords:
    import rjieba

    return rjieba.tag(text, guesses_words)


def _is_in_jieba(word: str) -> bool:
    import rjieba

    return rjieba.has_word(word)


@cache
def _simplifier() -> "OpenCC":
    from opencc import OpenCC

    return OpenCC("t2s")


@lru_cache(2**14)
def _simplified_character(character: str) -> str:
    simplified: str = _simplifier().convert(character)
    return simplified if len(simplified) == 1 else character


def _simplified(text: str) -> str:
    """The text in simplified Chinese characters, since jieba knows few traditional words."""
    return "".join(map(_simplified_character, text))


DICTIONARIES = {
    ICU: Dictionary(),
    "jieba": Dictionary(
        _simplified,
        [partial(_cut_by_jieba, guesses_words=guesses) for guesses in (True, False)],
        _is_in_jieba,
        pronoun_tag="r",
    ),
}


def choose_dictionary(words: Iterable[str]) -> str:
    """The name of the dictionary that suits a treebank's words, by their script."""
    text = "".join(words)
    han, kana = len(_HAN.findall(text)), len(_KANA.findall(text))
    is_chinese = 2 * han > len(text) and kana <= _MOST_KANA_FOR_EACH_HAN * han
    return "jieba" if is_chinese else ICU
