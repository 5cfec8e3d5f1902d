"""The features of the segmenter's classifiers. Stored weights depend on every string here."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from os.path import commonprefix

import regex

from ...corpus.boundaries import Starts
from ...corpus.dictionary import dictionary_for
from ...corpus.multiword import Written
from .lexicon import Lexicon, key_of
from .linear import Instance

_REACH = 12  # of a run of characters without a space, on each side of a place in it
_BORDERS = (1, 2, 3, 4, 6, 9, 14, 22)
_LONGEST_WORD, _RAREST_PIECE = 30, 40
_ONE_QUOTE = str.maketrans(dict.fromkeys("“”„«»", '"'))
_NO_LETTER = regex.compile(r"[^\p{L}\p{M}]")


@lru_cache(2**12)
def kind_of(character: str) -> str:
    """A character's class: X, x or d for capitals, small letters and digits. A mark is its own."""
    category = unicodedata.category(character)
    if category[0] in "PS":
        return character
    return {"Lu": "X", "Lt": "X", "Ll": "x", "Nd": "d"}.get(category) or _kana_kind(character)


def _kana_kind(character: str) -> str:
    """Tell the kana apart, since Japanese words often end where the script changes."""
    name = unicodedata.name(character, "")
    return "h" if name.startswith("HIRAGANA") else "k" if name.startswith("KATAKANA") else "o"


@lru_cache(2**14)
def shape_of(text: str, run: int = 1) -> str:
    """The kinds of its characters: "Xx-d" for "Covid-19", or with runs of three, "Xxxx-dd"."""
    return re.sub(rf"(.)\1{{{run},}}", r"\1" * run, "".join(map(kind_of, text)))


def places_in(chunk: str) -> Sequence[int]:
    """Where a run without spaces may be cut: never within one written character."""
    if chunk.isascii():
        return range(1, len(chunk))
    return [found.start() for found in regex.finditer(r"\X", chunk)][1:]


def cut_kind(chunk: str, place: int) -> str:
    return kind_of(chunk[place - 1]).lower() + kind_of(chunk[place]).lower()


def cut_instance(
    chunk: str, place: int, by_rule: bool, following: str, lexicon: Lexicon, dictionary: str | None
) -> Instance:
    """The features for whether a word ends at this place in a run without spaces.

    following: the kind of the next run's first character, or nothing at the end of the text.
    dictionary: the language whose dictionary is asked about both sides, if any.
    """
    left, right = f" {chunk[max(place - _REACH, 0) : place]}", f"{chunk[place : place + _REACH]} "
    a, b = left.lower(), right.lower()
    before, after = shape_of(left[1:]), shape_of(right[:-1])
    word, next_word = re.split(r"\W(?=.)", a)[-1], re.split(r"(?<=.)\W", b)[0]
    context = following if place == len(chunk) - 1 else "-"
    is_address = "//" in chunk or "@" in chunk[1:] or "www." in chunk
    features = [
        *("", a[-1], a[-2:], a[-3:], a[-4:], b[0], b[:2], b[:3], b[:4]),
        *(a[-1] + b[0], f"{a[-2:]} {b[0]}", f"{a[-1]} {b[:2]}", f"{a[-2:]} {b[:2]}"),
        *(a, b, a + b, f"{a} {b}", word, next_word, f"{word} {next_word}", f"{before} {b}"),
        *(before, after, f"{before} {after}", f"{before[-2:]} {after[:2]}"),
        f"{shape_of(left[-5:].strip(), 4)} {shape_of(right[:5].strip(), 4)}",
        *(f"{before} {context}", f"{word} {context}", str(is_address)),
    ]
    if lexicon:
        left = _NO_LETTER.split(chunk[max(place - _LONGEST_WORD, 0) : place].lower())[-1]
        right = _NO_LETTER.split(chunk[place : place + _LONGEST_WORD].lower())[0]
        features += _known_sides(left, right, lexicon)
        features += _listed_sides(left, right, lexicon, dictionary) if dictionary else []
    return Instance.of(by_rule, cut_kind(chunk, place), features)


def _known_sides(left: str, right: str, lexicon: Lexicon) -> list[str]:
    """Whether the letters on each side are a known word, and whether they are one together."""
    a, b, both = map(lexicon.knows, (left, right, left + right))
    sizes = f"{min(len(left), 4)} {min(len(right), 4)}"
    return [
        *(f"{a} {b} {both}", f"{a} {b} {both} {sizes}"),
        *(f"{left[-4:]} {b} {both}", f"{right[:4]} {a} {both}"),
        f"{left[-3:]} {right[:1]} {b} {lexicon.knows(right[1:])}",
        f"{left[-3:]} {b} {lexicon.knows(right[:-1])} {lexicon.knows(right[:-2])}",
    ]


def _listed_sides(left: str, right: str, lexicon: Lexicon, lang: str) -> list[str]:
    """Whether either side has the lemma of the whole, so that the other is a clitic or an affix."""
    whole = left + right
    a, b, both = (_lemma(side, lang) for side in (left, right, whole))
    stem = max(-3, min(len(commonprefix([both, whole])) - len(left), 3)) if both else None
    listed = f"{bool(a)} {bool(b)} {stem} {a == both} {b == both} {both == whole}"
    short, host = (left, right) if len(left) <= len(right) else (f"-{right}", left)
    counts = [lexicon.words.get(key_of(side), 0) for side in (left, right, whole)]
    ranks = [lexicon.pieces.get(key_of(side), _RAREST_PIECE) // 3 for side in (host, whole)]
    return [
        listed,
        f"{listed} {min(len(left), 4)} {min(len(right), 4)}",
        f"{listed} {lexicon.knows(whole)} {lexicon.knows(right)}",
        f"{left * (len(left) < 4)} {bool(b)} {bool(both)} {b == both} {both[:1] == whole[:1]}",
        f"{right * (len(right) < 6)} {bool(a)} {stem} {both == whole}",
        *(str(counts), f"{host == left} {ranks}"),
        *(f"{short} {ranks[0] - ranks[1]}", f"{short} {min(len(whole), 7)}"),
    ]


@lru_cache(2**15)
def _lemma(word: str, lang: str) -> str:
    return dictionary_for(lang).get(word, "") if word else ""


def following_kind(text: str) -> str:
    return kind_of(text[0]) if text else ""


def join_kind(left: str, right: str) -> str:
    return kind_of(left[-1]) + kind_of(right[0])


def join_instance(left: str, right: str) -> Instance:
    """The features for whether a space lies within a word, as in "10 000"."""
    a, b, shapes = left.lower(), right.lower(), (shape_of(left, 4), shape_of(right, 4))
    features = ["", a, b, f"{a} {b}", *shapes, " ".join(shapes), f"{shape_of(left)} {shapes[1]}"]
    return Instance.of(False, join_kind(left, right), features)


@dataclass(frozen=True)
class WordCase:
    """Tells a name from a word that has its capital only because it starts a sentence.

    words, names: a `Lexicon`'s counts of all words, and of those with a capital in mid-sentence.
    """

    lang: str
    words: Mapping[str, int]
    names: Mapping[str, int]

    def is_name(self, word: str) -> bool:
        key = key_of(word)
        is_common = bool(self.names) and key in self.words and key not in self.names
        return word.istitle() and not is_common and not _lemma(word.lower(), self.lang)

    def describe(self, word: str) -> tuple[str, str]:
        """What the treebank and the dictionary know of a word with a capital, as features."""
        if not (self.names and word[0].isupper()):
            return "", ""
        key = key_of(word)
        return f"{self.words.get(key, 0)}{self.names.get(key, 0)}", _in_dictionary(word, self.lang)


def _in_dictionary(word: str, lang: str) -> str:
    lemma = _lemma(word.capitalize(), lang) or _lemma(word.lower(), lang)
    return "none" if not lemma else "small" if lemma.islower() else "capital"


class SentenceEnds:
    """Makes the features for whether a sentence starts at each token of a paragraph."""

    def __init__(self, tokens: Sequence[Written], rules: Starts) -> None:
        # A treebank shows one style of quotation marks, and a text may have any.
        self._forms = forms = [token.form.translate(_ONE_QUOTE) for token in tokens]
        self._written = [token.form[0] for token in tokens]
        self._certain, by_rule = rules.certain, rules.positions
        self._spaced, self._by_rule = [token.space_after for token in tokens], by_rule
        self._words = ["", "", "", *(form.lower()[:_REACH] for form in forms), "", ""]
        self._shapes = ["", "", "", *(shape_of(f[: 2 * _REACH], 2)[:6] for f in forms), "", ""]
        self._edges = sorted({0, *by_rule, len(forms)})

    def positions(self) -> list[int]:
        """Where a start is in doubt, which is never between two letters that touch."""
        neighbours = enumerate(pairwise(self._forms), 1)
        return [
            position
            for position, (a, b) in neighbours
            if position not in self._certain
            and (self._spaced[position - 1] or _NO_LETTER.search(a[-1] + b[0]))
        ]

    def kind(self, position: int) -> str:
        return kind_of(self._forms[position - 1][-1]).lower() + self._shapes[position + 3][0]

    def instance(self, position: int, case: WordCase) -> Instance:
        words, shapes, edges = self._words, self._shapes, self._edges
        x, a, b, c, d, e = words[position : position + 6]
        sx, sa, sb, sc, sd, se = shapes[position : position + 6]
        start = edges[bisect_right(edges, position - 1) - 1]
        end = edges[bisect_right(edges, position)]
        since, until = (bisect_right(_BORDERS, n) for n in (position - start, end - position))
        opening, closing = shapes[start + 3], shapes[end + 2]
        space = "_" if self._spaced[position - 1] else ""
        features = [
            *(space, a, b, c, d, f"{a} {b}", f"{b} {c}", f"{c} {d}", f"{b}{space} {sc}"),
            *(f"{sb}{space} {sc}", f"{sb} {c}", f"{sa} {sb} {sc}", f"{sb} {sc} {sd}"),
            *(f"{sa} {sb} {sc} {sd}", f"{a} {b} {sc}", f"{sc} {c}", f"{sc} {d}", f"{sa} {b}"),
            *(f"{sx} {sa} {sb} {sc[0]}", f"{sc} {sd} {se}", f"{sc[:2]} {b[-2:]}", f"{sc[0]} {x}"),
            *(f"{since} {sc}", f"{until} {sc}", f"{since} {start == 0} {sb} {sc[0]}"),
            *(f"{until} {end == edges[-1]} {sb[0]} {sc[0]}", f"{opening[0]} {sb} {sc[0]}"),
            *(f"{until} {closing} {sc[0]}", f"{words[start + 3]} {since} {sc[0]}", f"{sc[0]} {e}"),
        ]
        # The word after an opening quotation mark or a dash tells as much as a first word does.
        ahead = self._forms[position : position + 2]
        seen, listed = case.describe(ahead[0] if c[0].isalnum() else ahead[-1])
        known, ruled = f"{seen} {listed}", f"{sc[0]} {listed} {seen[1:] > '0'}"
        features += [f"{sc[0]} {seen}", f"{sc} {known}", ruled, f"{sb[0]} {ruled}"]
        features += [f"{sd[:1]} {ruled}", f"{since} {ruled}", f"{until} {ruled}"]
        features.append(space.join(self._written[position - 1 : position + 1]) * (b + c).count('"'))
        return Instance.of(position in self._by_rule, str(b[-1].isalnum()), features)
