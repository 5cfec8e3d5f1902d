"""Finds where sentences start, for the components, the span getter and the commands alike."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span, Token

_FINAL = frozenset(Sentencizer.default_punct_chars) | {"\u037e"}
_FINAL_IN = {"el": {";"}, "grc": {";"}}
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|\u2029")
_QUOTES = "\"'"
# Before a number, these are abbreviations and end no sentence.
_BEFORE_NUMBERS = re.compile(
    "(?i)figs?|tab|eqs?|nos?|nr|vols?|pp?|ch|chap|sec|sect|art|ex|ca|approx|abb|bd|kap|s|tel|ref"
    "|est|min|max|para|pt|pág|núm|str|рис|табл|стр|см"
)
# Common abbreviations, and whatever has no vowel.
_ABBREVIATIONS = re.compile(
    "(?i)abbr|abbrev|acc|addr|admin|anon|approx|appt|assn|assoc|asst|attn|ave|avg|bros|co|corp|dept"
    "|dist|div|doz|eds?|env|equiv|esp|est|excl|ext|gov|govt|ibid|illus|inc|incl|inst|intl"
    "|maj|max|min|misc|natl|opp|orig|oz|pres|prev|prof|qty|ref|reg|rep|resp|rev|sec|sect|sep"
    "|supp|suppl|temp|trans|univ|usu|viz|vols?|yrs?|[b-df-hj-np-tv-xz]{2,5}"
)
# These lead on to another word, even to a name.
_NEVER_LAST = re.compile(
    "approx|asst|cf|esp|excl|incl|viz|vs|bzw|evtl|ggf|inkl|sog|vgl|tzv|Capt|Col|Cpl|Lt|Sgt|Prof|Rev"
)
# These languages write an ordinal as a number and a full stop.
_DOTTED_ORDINALS = (
    *("cs", "da", "de", "et", "fi", "fo", "hr", "hu", "is"),
    *("lb", "lv", "nb", "nn", "no", "pl", "sk", "sl", "sr", "tr"),
)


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


def _spans(doc: Doc, starts: list[int]) -> list[Span]:
    return [doc[start:end] for start, end in zip(starts, [*starts[1:], len(doc)], strict=False)]


def _rule_starts(doc: Doc) -> set[int]:
    """The tokens that start a sentence by the rules, other than the first.

    A whitespace token goes with the sentence after it, as with spaCy's sentencizer.
    """
    starts = {words[i].i for words in paragraphs_of(doc) for i in word_starts(words, doc.lang_)}
    later = starts - {min(starts, default=0)}
    return {start - doc[start - 1].text.isspace() for start in later}


def word_starts(words: Sequence[Token], lang: str) -> list[int]:
    """Which of a paragraph's words start a sentence, by the rules."""
    gaps = [b.idx > a.idx + len(a) for a, b in pairwise(words)]
    return sentence_starts([word.text for word in words], [*gaps, True], lang)


def sentence_starts(texts: list[str], space_after: Sequence[bool], lang: str) -> list[int]:
    """Which of these words start a sentence, by the rules. They need not be in a Doc."""
    final = _FINAL | _FINAL_IN.get(lang, set())
    # spaced[i]: whether a space stands before word i. There is one after the last word.
    spaced = [True, *space_after[:-1], True]
    starts, ended, opening, quotes = [0] if texts else [], None, None, dict.fromkeys(_QUOTES, 0)
    for position, text in enumerate(texts):
        if ended is not None and not _is_mark(text):
            if _ends_sentence(texts, spaced, starts[-1], ended, position, lang):
                starts.append(position if opening is None else opening)
            ended = opening = None
        if text in final or (text[-1] in final and text[-1] != "."):
            ended, opening = position, None
        elif ended is not None and opening is None:
            is_open = bool(quotes.get(text, 0) % 2)
            opening = (
                position if _opens(text, spaced[position], spaced[position + 1], is_open) else None
            )
        if text in quotes:
            quotes[text] += 1
    return starts


def is_abbreviation(word: str) -> bool:
    """Whether a full stop after this word is likely to be part of it."""
    return bool(_ABBREVIATIONS.fullmatch(word)) and not word.isupper()


def is_never_last(word: str) -> bool:
    """Whether this is an abbreviation that no sentence ends in."""
    return bool(_NEVER_LAST.fullmatch(word))


def _is_mark(text: str) -> bool:
    return all(unicodedata.category(c)[0] == "P" or c == "`" for c in text)


def _opens(mark: str, space_before: bool, space_after: bool, quote_is_open: bool) -> bool:
    """Whether a mark belongs to the words after it, as an opening quotation mark does.

    Spacing tells best, since German closes with the marks that English and French open with.
    """
    if space_before != space_after:
        return space_before
    if mark in _QUOTES:
        return not quote_is_open
    kind = unicodedata.category(mark[0])
    return (
        kind in ("Ps", "Pi")
        or mark[0] in "¿¡`"
        or (space_before and (kind == "Pd" or mark in "•*"))
    )


def _ends_sentence(
    texts: list[str], spaced: list[bool], start: int, mark: int, following: int, lang: str
) -> bool:
    """Whether the final mark at `mark` ends the sentence, given the next word."""
    before, after = texts[mark - 1] if mark > start else "", texts[following]
    first = next((text for text in texts[start : start + 4] if not _is_mark(text)), "")
    goes_on = after.islower() and after[0].isalpha() and not first[:1].islower()
    if texts[mark] != ".":
        is_quoted = following > mark + 1 and (not spaced[mark + 1] or texts[mark + 1] == "»")
        return not (goes_on and is_quoted)  # "Why?" he asked
    if spaced[mark] or following > mark + 1:
        return True
    if before.isdigit() and len(before) <= 2 and (mark == start + 1 or lang in _DOTTED_ORDINALS):
        return False
    if after[0].isdigit():
        return not (_BEFORE_NUMBERS.fullmatch(before) or is_abbreviation(before))
    if is_never_last(before) or (after[0].islower() and is_abbreviation(before)):
        return False
    is_initial = len(before) == 1 and before.isupper() and spaced[mark - 1]
    return not (is_initial or (goes_on and _may_be_short(before)))


def _may_be_short(word: str) -> bool:
    return word.isdigit() or len(word) <= 6
