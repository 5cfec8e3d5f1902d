"""The text as the segmenter sees it: cut by spaCy, and at marks that it leaves glued."""

import re
from collections.abc import Callable
from itertools import pairwise

import regex
from spacy.tokens import Doc

_CLOSING, _OPENING, _QUOTE = r"[)\]”»]", r"[(\[“„«]", "[\"']"
# spaCy takes marks off the ends of a run without spaces, and finds few of them inside it.
_GLUED = regex.compile(
    "|".join(
        [
            r"(?<=[^\s–—―])(?=[–—―])",
            r"(?<=[–—―])(?=[^\s–—―])",
            rf"(?<=\w[.,!?]?(?:{_CLOSING}|{_QUOTE}))(?=--+\w)",
            rf"(?<=\w[.,!?]?(?:{_CLOSING}|{_QUOTE})--+)(?=\w)",
            rf"(?<=\w--+)(?=(?:{_OPENING}|{_QUOTE})\w)",
            rf"(?<=\w\w[.,!?]?{_CLOSING}+[.,;:!?]?)(?=\p{{L}}{{2}}|{_OPENING})",
            rf"(?<=\p{{L}}{{2}}[.,;:!?]?)(?={_OPENING}\w\w)",
            r"(?<=\p{L}{2}(?:;|[!?]+))(?=\p{L}{2})",
            rf"(?<=\d{{4}})(?=\.\s+{_OPENING}?\p{{Lu}})",  # spaCy's German takes it for an ordinal
        ]
    )
)
_MAY_BE_GLUED = re.compile(r"[–—―)\]”»;!?]\S|\S[–—―(\[“„«]|--|\d\.$")
_MAY_HOLD_ADDRESS = re.compile(r"://|www\.|\w@\w")


def tokenize_apart(tokenize: Callable[[str], Doc], text: str) -> Doc:
    """Tokenize as if there were spaces at dashes, brackets and quotation marks within a run."""
    places = [
        glued.start()
        for run in re.finditer(r"\S+", text)
        if _MAY_BE_GLUED.search(run[0]) and not _MAY_HOLD_ADDRESS.search(run[0])
        for glued in _GLUED.finditer(text, run.start(), run.end() + 3)
        if run.start() < glued.start() < run.end()
    ]
    spread = " ".join(text[start:end] for start, end in pairwise([0, *places, len(text)]))
    doc = tokenize(spread)
    if not places or doc.text != spread:  # a few tokenizers rewrite their text
        return tokenize(text) if places else doc
    added = {place + number for number, place in enumerate(places)}
    spaces = [bool(token.whitespace_) and token.idx + len(token) not in added for token in doc]
    apart = Doc(doc.vocab, words=[token.text for token in doc], spaces=spaces)
    for token, original in zip(apart, doc, strict=True):
        token.norm_ = original.norm_
    return apart if apart.text == text else tokenize(text)
