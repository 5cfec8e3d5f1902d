"""The one form of a text that the tokenizer, the transformer and the lemmatiser read.

Characters that differ only in typography are the same in it. The user's text is never changed.
"""

import unicodedata
from functools import lru_cache

import regex

# Joiners are not among these: they are part of the spelling in Persian, in Marathi and in emoji.
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}--[\u200c\u200d]]", regex.V1)
# Other widths, ligatures and positional forms. Wide punctuation stays, since it needs no space.
_COMPATIBLE = regex.compile(
    r"[０-９Ａ-Ｚａ-ｚ\uff61-\uffdc\ufb00-\ufb4f\ufb50-\ufdef\ufe80-\ufefcĲĳŉ]+"
)
_EVERYWHERE = {
    **dict.fromkeys("’‘ʼ´＇׳", "'"),
    **dict.fromkeys("‐‑־", "-"),
    "״": '"',
}
_BY_LANGUAGE = {
    "ro": dict(zip("şţŞŢ", "șțȘȚ", strict=True)),
    "fa": dict(zip("يىك", "ییک", strict=True)),
}
_SPACE = regex.compile(r"\p{Zs}")


@lru_cache(2**6)
def _variants(lang: str) -> dict[int, str]:
    return str.maketrans(_EVERYWHERE | _BY_LANGUAGE.get(lang, {}))


def fold(text: str, lang: str) -> str:
    """The text in composed letters, without invisible characters, and with one of each variant."""
    if text.isascii():
        return text
    text = _SPACE.sub(" ", _INVISIBLE.sub("", text))
    text = _COMPATIBLE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", text).translate(_variants(lang))


def fold_word(word: str, lang: str) -> str:
    """The folded word. One that is wholly invisible stays as it is."""
    return fold(word, lang).strip() or word
