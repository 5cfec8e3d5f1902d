"""The cuts that are the same in every language, whatever a treebank's typography has taught.

An address, a number or an emoji is one token, and the marks around a word are apart from it.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import combinations, pairwise

import regex

from ...corpus.abbreviations import is_abbreviation, is_never_last, stands_before_numbers
from ...corpus.boundaries import has_dotted_ordinals
from ...corpus.scripts import CHINESE_AND_JAPANESE, UNSPACED
from .features import places_in
from .lexicon import Lexicon, key_of

Span = tuple[int, int]

_NAME = r"[\p{Latin}0-9]"
_DOMAIN = rf"(?:{_NAME}[\p{{Latin}}0-9-]*+\.)+"
_IN_PATH = rf"[[\w!#-'*-/:;=?@\\^|~]--[{UNSPACED}\p{{Hangul}}]]"
_PATH = rf"(?:{_IN_PATH}|\({_IN_PATH}*+\))*(?<=[\w/=)])"
_ENDING = r"(?:com|org|net|edu|gov|mil|int|info|biz|app|dev|xyz|(?<=\w{3}\.)[a-z]{2}|[a-z]{2}(?=/))"
_ADDRESS = regex.compile(
    rf"(?<!{_NAME})(?:(?i:(?:https?|ftp)://|www\.){_PATH}"
    rf"|{_NAME}[\p{{Latin}}0-9_.+-]{{0,63}}@{_DOMAIN}[A-Za-z]{{2,}}"
    rf"|(?<!{_NAME}[.@-]){_DOMAIN}{_ENDING}(?!\.?{_NAME})(?:(?=/){_PATH})?)",
    regex.V1,
)
_NUMBER = regex.compile(r"\d+(?:[.,．٫٬]\d+|(?<!\d{4})，\d{3}(?!\d))*")
_IN_NUMBERS = r"[[^\p{L}\d]\p{Latin}第多余餘幾几十百千万萬亿億兆]"
_WITH_NUMBER = regex.compile(rf"(?<=\d){_IN_NUMBERS}|(?<={_IN_NUMBERS})\d", regex.V1)
_EMOJI = regex.compile(r"(?:(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X)+")
# Finnish and Swedish set a colon before the ending of an acronym, a number or a sign. Dutch and
# Afrikaans start some words with an apostrophe.
_MARKS_IN_WORDS = {
    **dict.fromkeys(("fi", "sv"), regex.compile(r"[\w%€$§°]:\p{Ll}{1,8}(?!\w)")),
    **dict.fromkeys(("af", "nl"), regex.compile(r"(?<!\w)'[nst]\b(?:-\w)?")),
    "km": regex.compile("។ល។"),  # "and so on"
}
# What joins an address to a word: "example.com's", "ב-example.com".
_SUFFIX, _PREFIX = regex.compile(r"[-':]\p{L}"), regex.compile(r"(?<=\p{L}-)")

_OPENING = regex.compile(r"(?:[(\[{\"“”„«»‹›¿¡]|[—–](?!\d))+(?=[\w'])")
_CLOSING = regex.compile(
    r"(?r)(?<=[\w%'°+\p{Sc}\p{So}\p{Sk}])(?:[.,;:)\]}\"“”«»‹›…—–،؛]|\p{Sentence_Terminal})+"
)
_MARK = regex.compile(r"[:;]\)+|,+|[.…\p{Sentence_Terminal}]+|.")
# One letter is an abbreviation, unless it is a small vowel, which is a word in many languages.
_INITIAL = regex.compile(r"[\p{Lu}b-df-hj-np-tv-xz]|(?!\p{Latin})\p{L}")
_ABBREVIATED_SCRIPT = regex.compile(r"\p{Thai}")
_LAST_WORD = regex.compile(rf"(?r)[[\w.]--[{UNSPACED}]]*", regex.V1)
# Hebrew writes prefixes before a quotation, though an acronym has the same mark near its end.
# Korean writes particles after one.
_AT_QUOTATION = regex.compile(
    r'(?<=^ו?ש?[בהכלמ]?ה?)(?<=.)"(?=\w{4}|\w{2,}")'
    r"""|(?<=\p{Hangul})[.?!]+(?=["”']\p{Hangul})|(?<=[.?!])["”'](?=\p{Hangul})"""
)
# A lattice would take these into a word, if its treebank set spaces around them or lacked them.
_NEVER_IN_A_WORD = regex.compile(
    rf"(?<=[{CHINESE_AND_JAPANESE}])(?:[.．]+|…+)|^'(?=\w)|(?<=\w)'(?!\w)|(?<=\w)[—–](?=\p{{L}})"
)
# Some treebanks keep a tag or an entity of HTML as a token.
_MARKUP = re.compile(r'="|&#?\w+;')
_RUN = re.compile(r"\S+")
_MOST_PIECES = 8


def whole_spans(run: str, lang: str) -> list[Span]:
    """The parts of a run without spaces that are never cut."""
    if run.isalpha():
        return []
    patterns = [_ADDRESS, _NUMBER, *filter(None, [_MARKS_IN_WORDS.get(lang)])]
    return [found.span() for pattern in patterns for found in pattern.finditer(run)]


def required_cuts(run: str, following: str, lang: str, lexicon: Lexicon) -> list[int]:
    """Where a token certainly ends within a run without spaces.

    following: the next run's first character, or nothing at the end of a paragraph.
    lexicon: its words keep their marks, as "Yahoo!" may.
    """
    if run.isalpha() or _MARKUP.search(run):
        return []
    cuts = _around_marks(run, partial(_may_own_stop, following=following, lang=lang))
    edges = sorted({0, *cuts, len(run)})
    if lexicon and len(edges) <= _MOST_PIECES:
        for start, end in combinations(edges, 2):
            inner = cuts.intersection(range(start + 1, end))
            if inner and _is_known(run[start:end], lexicon):
                cuts -= inner
    return _with_tokens_apart(run, cuts, lang)


def _is_known(token: str, lexicon: Lexicon) -> bool:
    """Whether the treebank has this token. The initial "A." says nothing of the word in "il a."."""
    is_letter = len(token) == 2 and token.islower() and not _INITIAL.match(token)
    return key_of(token) in lexicon.words and not is_letter


def _with_tokens_apart(run: str, cuts: set[int], lang: str) -> list[int]:
    """These cuts and those around addresses and emoji, but for any that would break a token."""
    for found in _ADDRESS.finditer(run):
        cuts |= set() if _PREFIX.match(run, found.start()) else {found.start()}
        cuts |= set() if _SUFFIX.match(run, found.end()) else {found.end()}
    cuts |= _edges(_EMOJI.finditer(run)) | _edges(_AT_QUOTATION.finditer(run))
    if not cuts:
        return []
    return sorted(cuts.intersection(places_in(run)) - inside(whole_spans(run, lang)))


def _around_marks(run: str, may_own_stop: Callable[[str, str], bool]) -> set[int]:
    """The cuts at each mark that opens or closes the run.

    may_own_stop: whether a word may keep the first of the marks after it, which is a full stop.
    """
    start = found.end() if (found := _OPENING.match(run)) else 0
    cuts = set(range(1, start + 1))
    if not (closing := _CLOSING.match(run, start)):
        return cuts
    end, marks = closing.start(), closing[0]
    cuts |= _edges(_MARK.finditer(run, end))
    if marks[0] in ")]" and any(bracket in run[start:end] for bracket in "(["):
        cuts.discard(end)  # "friend(s)"
    if marks[0] == ".":
        word = _LAST_WORD.findall(run, start, end)[0]
        # Thai ends no sentence with a stop.
        if _ABBREVIATED_SCRIPT.match(run, end - 1) or may_own_stop(word, marks):
            cuts.discard(end)
    return cuts


def _may_own_stop(word: str, marks: str, *, following: str, lang: str) -> bool:
    """Whether a classifier should decide on this word's stop, as it may be an abbreviation."""
    goes_on = following.islower() or following.isdigit()
    if marks[1:2] in (",", ";", ":") or (goes_on and marks == "."):
        return True
    if word[-1:].isdigit():
        return has_dotted_ordinals(lang) and bool(following)
    is_capitalised = word.istitle() and stands_before_numbers(word)
    return is_capitalised or bool(_INITIAL.fullmatch(word)) or is_abbreviation(word, lang)


def _edges(matches: Iterable[regex.Match[str]]) -> set[int]:
    return {edge for found in matches for edge in found.span()}


def inside(spans: Iterable[Span]) -> set[int]:
    """The places between two characters of one span."""
    return {place for start, end in spans for place in range(start + 1, end)}


def guarded_words(
    find: Callable[[str], Iterable[Span]], text: str, lang: str, word_ends: Collection[int]
) -> Iterator[Span]:
    """Yield the words that a lattice finds in a paragraph, within what is certain.

    find: gives the offsets of a text's words, none of which crosses a line end.
    word_ends: further places at which a word ends.
    """
    cuts, whole = set(word_ends), set[int]()
    for found in _RUN.finditer(text):
        run, start = found[0], found.start()
        if run.isalpha():
            continue
        marks = _around_marks(run, lambda word, _: is_never_last(word, lang))
        marks |= _edges(_NEVER_IN_A_WORD.finditer(run))
        apart = {*_with_tokens_apart(run, marks, lang), *_edges(_ADDRESS.finditer(run))}
        cuts |= {start + place for place in apart | _beside_numbers(run)}
        whole |= {start + place for place in inside(whole_spans(run, lang))}
    edges = sorted({0, *(cuts - whole), len(text)})
    places = [p for start, end in pairwise(edges) for p in (*range(start, end), end)]
    spread = "\n".join(text[start:end] for start, end in pairwise(edges))
    first = None
    for start, end in find(spread):
        first = places[start] if first is None else first
        if places[end] not in whole:
            yield first, places[end]
            first = None


def _beside_numbers(run: str) -> set[int]:
    """The edges of each number, unless a sign, a numeral or a Latin letter may belong to it."""
    edges = _edges(_NUMBER.finditer(run))
    return {edge for edge in edges if not _WITH_NUMBER.match(run, edge)}
