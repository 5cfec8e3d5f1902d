"""Finds where sentences start, for the components, the span getter and the commands alike."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import pairwise, takewhile
from typing import NamedTuple

from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span, Token

from .abbreviations import ends_a_list, is_abbreviation, is_never_last, stands_before_numbers
from .aliases import usual_code
from .speech import LONGEST_TAG, is_particle, is_speech_tag

# spaCy lacks Greek's question mark and Khmer's stops, and lists Burmese's comma.
_FINAL = frozenset(Sentencizer.default_punct_chars) - {"၊"} | {"\u037e", "។", "៕"}
_FINAL_IN = {"el": {";"}, "grc": {";"}}
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|\u2029")
_QUOTES = "\"'"
_CLOSED_BY = {'"': '"', "'": "'", "„": "“”"}
_OPENING_LOW = ("bg", "cs", "de", "et", "is", "ka", "lt", "sk", "sl")  # they quote „so“
_ELLIPSES = ("…", "...", "……")
_COMMAS = frozenset(",，、،")
_BRACKETS = {"」": "「", "』": "『", "）": "（", ")": "(", "》": "《"}
_UNSPACED_BRACKETS = {**_BRACKETS, "”": "“"}
_LONGEST_ASIDE, _LONGEST_QUOTATION, _SPELLED_OUT = 20, 100, 7
_DOTTED_ORDINALS = (
    *("cs", "da", "de", "et", "fi", "fo", "hr", "hu", "is"),
    *("lb", "lv", "nb", "nn", "pl", "sk", "sl", "sr", "tr"),
)


class Starts(NamedTuple):
    """The words that start a sentence by the rules.

    certain: the words, starts or not, at which nothing that is learned may overrule the rules.
    """

    positions: set[int]
    certain: set[int]


class _End(Enum):
    """Whether a mark ends its sentence."""

    NO, UNLIKELY, LIKELY = range(3)


def sentences_of(doc: Doc) -> list[Span]:
    """The Doc's sentences. The rules decide the tokens that no earlier pipe has decided."""
    if doc.has_annotation("SENT_START", require_complete=True):
        return list(doc.sents)
    by_rule = _rule_starts(doc)
    decided = ((token.i, token.is_sent_start) for token in doc)
    return _spans(
        doc, [i for i, given in decided if not i or (i in by_rule if given is None else given)]
    )


def rule_sentences(doc: Doc) -> list[Span]:
    """The Doc's sentences by the rules alone, whatever it has marked. The Doc is not changed."""
    return _spans(doc, sorted({0, *_rule_starts(doc)}) if len(doc) else [])


def sentence_spans(docs: list[Doc]) -> list[list[Span]]:
    """The sentences of each Doc, as a span getter for spacy-transformers."""
    return [sentences_of(doc) for doc in docs]


def paragraphs_of(doc: Doc) -> Iterator[list[Token]]:
    """The words of each paragraph of a Doc. A blank line ends a paragraph."""
    words: list[Token] = []
    for token in doc:
        if not token.text.isspace():
            words.append(token)
        elif words and _BLANK_LINE.search(token.text):
            yield words
            words = []
    if words:
        yield words


def has_dotted_ordinals(lang: str) -> bool:
    """Whether the language writes an ordinal as a number and a full stop."""
    return usual_code(lang) in _DOTTED_ORDINALS


def _spans(doc: Doc, starts: list[int]) -> list[Span]:
    return [doc[start:end] for start, end in zip(starts, [*starts[1:], len(doc)], strict=False)]


def _rule_starts(doc: Doc) -> set[int]:
    """The tokens that start a sentence by the rules, other than the first.

    A whitespace token goes with the sentence after it, as with spaCy's sentencizer.
    """
    starts = {words[i].i for words in paragraphs_of(doc) for i in _word_starts(words, doc.lang_)}
    later = starts - {min(starts, default=0)}
    return {start - doc[start - 1].text.isspace() for start in later}


def _word_starts(words: Sequence[Token], lang: str) -> set[int]:
    """Which of a paragraph's words start a sentence, by the rules."""
    gaps = [b.idx > a.idx + len(a) for a, b in pairwise(words)]
    return sentence_starts([word.text for word in words], [*gaps, True], lang).positions


def sentence_starts(texts: list[str], space_after: Sequence[bool], lang: str) -> Starts:
    """Which of these words start a sentence, by the rules. They need not be in a Doc."""
    final = _FINAL | _FINAL_IN.get(lang, set())
    # spaced[i]: whether a space stands before word i. There is one after the last word.
    spaced = [True, *space_after[:-1], True]
    starts, certain = [0] if texts else [], set[int]()
    ended, opening, closers = None, None, set[str]()
    for position, text in enumerate(texts):
        if ended is not None and not _is_mark(text):
            first = position if opening is None else opening
            end = _judge(texts, spaced, starts[-1], ended, first, position, lang)
            starts += [first] * (end is _End.LIKELY)
            places = set(range(ended + 1, position + 1))
            if end is _End.NO:
                certain |= places
            elif all(_has_plain_side(texts, spaced, i) for i in range(ended + 1, position)):
                certain |= places - {first}
            ended = opening = None
        trails_off = text in _ELLIPSES and position and not _is_mark(texts[position - 1])
        if text[-1] in final and text not in _ELLIPSES or trails_off:
            if ended is None or _is_mark(text):
                ended, opening = position, None
        elif ended is not None and opening is None:
            is_open = text in closers or (text == "“" and lang in _OPENING_LOW)
            opening = (
                position if _opens(text, spaced[position], spaced[position + 1], is_open) else None
            )
        if text in closers:
            closers -= {text, *"“”" * (text in "“”")}
        else:
            closers.update(_CLOSED_BY.get(text, ""))
    enclosed = _enclosed(texts, spaced, set(starts), lang)
    return Starts(set(starts) - enclosed, certain | enclosed)


def _has_plain_side(texts: list[str], spaced: list[bool], mark: int) -> bool:
    """Whether a quotation mark or a bracket shows, by form and spacing, which way it faces."""
    text, sides = texts[mark], (spaced[mark], spaced[mark + 1])
    kind = "Pi" if text in _QUOTES else unicodedata.category(text[0])
    if sides == (True, False):
        return kind in ("Ps", "Pi")
    if sides == (False, True):
        return kind in ("Pe", "Pi", "Pf")
    return text in "«»" if sides == (True, True) else kind in ("Ps", "Pe")


def _enclosed(texts: list[str], spaced: list[bool], starts: set[int], lang: str) -> set[int]:
    """The words within brackets after which the sentence goes on."""
    is_unspaced = lang in ("ja", "zh")
    pairs = _UNSPACED_BRACKETS if is_unspaced else _BRACKETS
    longest = _LONGEST_QUOTATION if is_unspaced else _LONGEST_ASIDE
    openers, opened, enclosed = set(pairs.values()), dict[str, int](), set[int]()
    for position, (text, following) in enumerate(pairwise(texts)):
        if text in openers and (spaced[position] or is_unspaced):
            opened[text] = position
        elif (first := opened.pop(pairs.get(text, ""), None)) is not None:
            goes_on = position + 1 not in starts and following not in openers
            if goes_on and not following[0].isupper() and position - first <= longest:
                enclosed.update(range(first + 1, position + 1))
    return enclosed


def _is_mark(text: str) -> bool:
    return all(unicodedata.category(c)[0] == "P" or c == "`" for c in text)


def _opens(mark: str, space_before: bool, space_after: bool, quote_is_open: bool) -> bool:
    """Whether a mark belongs to the words after it, as an opening quotation mark does.

    Spacing tells best, since German closes with the marks that English and French open with.
    """
    if space_before != space_after:
        return space_before
    if mark in _QUOTES or quote_is_open:
        return not quote_is_open
    kind = unicodedata.category(mark[0])
    return (
        kind in ("Ps", "Pi")
        or mark[0] in "¿¡`"
        or (space_before and (kind == "Pd" or mark in "•*"))
    )


def _judge(
    texts: list[str], spaced: list[bool], start: int, mark: int, first: int, word: int, lang: str
) -> _End:
    """Whether the final mark at `mark` ends the sentence that began at `start`.

    first: where the next sentence would start. word: its first word, after any opening marks.
    """
    after, between = texts[word], texts[mark + 1 : word]
    opener = next((text for text in texts[start : start + 4] if not _is_mark(text)), "")
    # A small letter tells only in a script with capitals, from a writer who uses them.
    uses_capitals = opener[:1].isupper() or not opener[:1].isalpha()
    goes_on = uses_capitals and after.islower() and after[0].isalpha() and texts[mark] != "。"
    is_closed = first > mark + 1
    if is_closed and (texts[first - 1] in _COMMAS or is_particle(after, lang)):
        return _End.NO
    if is_closed and lang == "ko" and not spaced[first] and first == word:
        return _End.NO  # a particle that is written onto the quotation mark
    is_stop = texts[mark].endswith(".") and not texts[mark].endswith("..")
    is_quoted = is_closed and (not spaced[mark + 1] or texts[mark + 1] == "»")
    if goes_on and (is_quoted or (between and not is_stop and spaced[word])):
        return _End.NO  # "Why?" he asked
    if is_stop:
        own, before = texts[mark][:-1], texts[mark - 1] if mark > start and not spaced[mark] else ""
        end = _after_stop(own or before, after, goes_on, lang, is_first=mark == start + 1)
        if own and end is not _End.NO:  # a token that keeps its stop is an abbreviation
            return _End.LIKELY if ends_a_list(own) and after[0].isupper() else _End.UNLIKELY
        return _End.LIKELY if is_closed and end in (_End.NO, _End.UNLIKELY) and not own else end
    if goes_on:
        return _End.NO if _is_mark(texts[start]) else _End.UNLIKELY
    if texts[mark] != "。" and is_particle(after, lang):
        return _End.NO
    if is_closed and first == word and texts[mark] != "。" and _starts_tag(texts, word, lang):
        return _End.NO
    is_ellipsis = texts[mark][-1] in ".…"
    return _End.UNLIKELY if is_ellipsis and not after[0].isupper() else _End.LIKELY


def _after_stop(before: str, after: str, goes_on: bool, lang: str, *, is_first: bool) -> _End:
    """Whether a full stop between these words ends a sentence. is_first: `before` began it."""
    if lang == "hy":  # Armenian has a stop of its own, and this one is its colon
        return _End.UNLIKELY
    if not before:
        return _End.LIKELY
    if is_never_last(before, lang):
        return _End.NO
    if before.isdigit() and len(before) <= 2 and (is_first or has_dotted_ordinals(lang)):
        return _End.UNLIKELY
    if (goes_on or after[0].isdigit()) and is_abbreviation(before, lang):
        return _End.UNLIKELY if ends_a_list(before) else _End.NO
    if after[0].isdigit():
        return _End.UNLIKELY if stands_before_numbers(before) else _End.LIKELY
    if after[0].islower() and is_abbreviation(before, lang):
        return _End.UNLIKELY
    is_short = before.isdigit() or len(before) < _SPELLED_OUT
    if (len(before) == 1 and before.isupper()) or (goes_on and is_short):
        return _End.UNLIKELY
    return _End.LIKELY


def _starts_tag(texts: list[str], word: int, lang: str) -> bool:
    """Whether the clause from this word on says who spoke the quotation before it."""
    ahead = texts[word : word + LONGEST_TAG + 2]
    clause = list(takewhile(lambda text: not _is_mark(text), ahead))
    introduces = ahead[len(clause) :][:1] in ([":"], ["："])
    return not introduces and is_speech_tag(clause, lang)
