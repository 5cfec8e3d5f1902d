"""The one form of a text that the tokenizer, the transformer and the lemmatiser read.

Characters that differ only in typography are the same in it. The user's text is never changed.
"""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from ..corpus.multiword import Written, written_tokens
from ..corpus.sentence import Sentence

# Joiners stay where they are part of the spelling, as in Persian, in Marathi and in emoji.
_JOINING = r"[[\p{L}--[\p{Latin}\p{Greek}\p{Cyrillic}]]\p{Extended_Pictographic}]"
_INVISIBLE = regex.compile(
    r"\p{Default_Ignorable_Code_Point}"
    rf"(?<!{_JOINING}[\p{{M}}\p{{Cf}}\p{{Emoji_Modifier}}]{{0,4}}[\u200c\u200d])",
    regex.V1,
)
# Thai, Khmer and their kin end a word with a zero-width space.
_WORD_END = regex.compile(
    r"\u200b(?:(?<=\p{Line_Break=Complex_Context}.)|(?=\p{Line_Break=Complex_Context}))"
)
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
_RUN, _CHARACTER = re.compile(r"\s|\S+"), regex.compile(r"\X")


class Folded(NamedTuple):
    """A folded text, with the way back to the text as it was written.

    offsets: where each folded character starts in `written`, and then its end. None if unmoved.
    word_ends: the places in `text` at which an invisible character ended a word.
    """

    text: str
    written: str
    offsets: Sequence[int] | None = None
    word_ends: frozenset[int] = frozenset()

    def offset(self, place: int) -> int:
        """Where a place in the folded text is. Invisible characters go with what they follow."""
        return place if self.offsets is None else self.offsets[place]


@lru_cache(2**6)
def _variants(lang: str) -> dict[int, str]:
    return str.maketrans(_EVERYWHERE | _BY_LANGUAGE.get(lang, {}))


def fold(text: str, lang: str) -> str:
    """The text in composed letters, without invisible characters, and with one of each variant."""
    if text.isascii():
        return text
    return _unify(_compose(visible(text)), lang)


def visible(text: str) -> str:
    """The text without its invisible characters."""
    return _INVISIBLE.sub("", text)


def _compose(text: str) -> str:
    text = _COMPATIBLE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", text)


def _unify(text: str, lang: str) -> str:
    """Replace one character by another, which moves none."""
    return _SPACE.sub(" ", text).translate(_variants(lang))


def fold_with_offsets(text: str, lang: str) -> Folded:
    """The folded text, and where each of its characters came from."""
    if text.isascii():
        return Folded(text, text)
    hidden = {found.start() for found in _INVISIBLE.finditer(text)}
    if not hidden and _compose(text) == text:
        return Folded(_unify(text, lang), text)
    shown = [place for place in range(len(text) + 1) if place not in hidden]
    parts, sources, reached = [], [], 0
    for part, composed in _composed_parts("".join(text[place] for place in shown[:-1])):
        start, reached = reached, reached + len(part)
        parts.append(composed)
        if composed == part:
            sources += shown[start:reached]
        else:
            sources += [shown[start], *[shown[reached]] * (len(composed) - 1)]
    offsets = [*sources, len(text)]
    ends = frozenset(bisect(offsets, found.start()) for found in _WORD_END.finditer(text))
    return Folded(_unify("".join(parts), lang), text, offsets, ends)


def _composed_parts(text: str) -> Iterator[tuple[str, str]]:
    """Each part of the text with its composed form. One that changes is a single character."""
    for run in _RUN.findall(text):
        for part in [run] if _compose(run) == run else _CHARACTER.findall(run):
            yield part, _compose(part)


def fold_word(word: str, lang: str) -> str:
    """The folded word. One that is wholly invisible stays as it is."""
    return fold(word, lang).strip() or word


def folded_tokens(sentence: Sentence, lang: str) -> list[Written]:
    """A treebank sentence's tokens, as a segmenter would find them in folded text."""
    tokens = []
    for token in written_tokens(sentence):
        form, *words = (" ".join(fold_word(t, lang).split()) for t in (token.form, *token.words))
        folded = Written(form, tuple(words), token.space_after)
        tokens.append(token if folded == token else folded)
    return tokens
