"""The words that a segmenter knows: a treebank's own, and a transformer's word pieces."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import log2

import numpy as np

FOLDS = 10
_DIGIT = re.compile(r"\d")
_COMMON, _MOST_PIECES, _LEAST_SHARE_OF_LETTERS = 3, 30_000, 0.02


@lru_cache(2**13)
def key_of(word: str) -> str:
    """The word without its case, its spaces, the width of its letters and its digits' values."""
    plain = unicodedata.normalize("NFKC", word).lower()
    return _DIGIT.sub("0", "".join(plain.split()))


@dataclass(frozen=True)
class Lexicon:
    """Words by their `key_of`, each with a small positive number.

    words: in how many tenths of the treebank each occurs, up to three.
    pieces: twice the binary logarithm of each one's place in the transformer's vocabulary.
    """

    words: Mapping[str, int] = field(default_factory=dict)
    pieces: Mapping[str, int] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.words)

    def knows(self, word: str) -> str:
        """Whether it is a word, and whether it is a piece, as a feature."""
        key = key_of(word)
        return f"{key in self.words:d}{key in self.pieces:d}"


class FoldedLexicon:
    """A lexicon for each tenth of a treebank, which lacks the words that only that tenth has.

    A model that learned with the whole lexicon would never have met an unknown word.
    """

    def __init__(self, words: Iterable[tuple[int, str]], start: Lexicon) -> None:
        """words: each with the number of its tenth."""
        found = {(fold, key_of(word)) for fold, word in words}
        counts = Counter(key for _, key in found) + Counter(start.words)
        self._whole = {key: min(count, _COMMON) for key, count in counts.items()}
        self._pieces = start.pieces
        self._rare: dict[int | None, list[str]] = defaultdict(list)
        for fold, key in found:
            if counts[key] <= _COMMON:
                self._rare[fold].append(key)

    def without(self, fold: int | None) -> Lexicon:
        """The lexicon without one fold's words, or with None the whole one."""
        words = {**self._whole, "": 1}  # never empty, so that every instance has the same features
        for key in self._rare[fold]:
            words[key] -= 1
            if not words[key]:
                del words[key]
        return Lexicon(words, self._pieces)


@lru_cache(2**15)
def _script(character: str) -> str:
    is_letter = unicodedata.category(character)[0] in "LM"
    return re.split("[ -]", unicodedata.name(character, ""))[0] if is_letter else ""


def pieces_for(words: Iterable[str], vocabulary: Mapping[str, int]) -> dict[str, int]:
    """The pieces in the scripts of these words, unless many other languages share them."""
    letters = Counter(filter(None, map(_script, "".join(words))))
    least = _LEAST_SHARE_OF_LETTERS * letters.total()
    scripts = {script for script, count in letters.items() if count >= least} - {"LATIN"}
    pieces: dict[str, int] = {}
    for piece in sorted(vocabulary, key=vocabulary.__getitem__) if scripts else ():
        text = piece.lstrip("▁#")
        if text and all(_script(character) in scripts for character in text):
            pieces.setdefault(key_of(text), int(2 * log2(vocabulary[piece] + 2)))
    return pieces if len(pieces) <= _MOST_PIECES else {}


def pack_counts(counts: Mapping[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of the sorted keys, a line each, and their numbers."""
    keys: Sequence[str] = sorted(counts)
    text = bytearray("\n".join(keys).encode(errors="surrogatepass"))
    return np.array(text, np.uint8), np.array([counts[key] for key in keys], np.uint8)


def unpack_counts(text: np.ndarray, numbers: np.ndarray) -> dict[str, int]:
    """The inverse of `pack_counts`."""
    keys = text.tobytes().decode(errors="surrogatepass").split("\n") if len(numbers) else []
    return dict(zip(keys, numbers.tolist(), strict=True))
