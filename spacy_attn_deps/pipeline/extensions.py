"""The `token._` and `span._` attributes, and the plain records behind them.

A record lies in `Doc.user_data` under its token's character offset, where DocBin, pickling and
`Doc.from_docs` keep it. It locates other tokens by relative offset and length, and holds a
checksum of the text around it, so it can tell when they have changed. A weight lies under its
attribute's own name, where `Doc.to_json` looks.
"""

import zlib
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from spacy.tokens import Doc, Span, Token

from ..errors import AttnDepsError, StaleError, check_version

if TYPE_CHECKING:
    from .sentences import Words

RECORD_VERSION = 2
_CONTEXT = 150  # characters of the sentence, on each side of a token, that its record vouches for
_SPLIT_REACH = 100  # how many tokens back to look for the start of a token that was split

# How far the vouched text reaches before and after the token's start, its checksum, the word's.
Context = tuple[int, int, int, int]


def register_extensions(prefix: str = "attn") -> None:
    """Add the attributes to `Token` and `Span`, to read stored Docs of another prefix."""
    if not prefix.isidentifier():
        raise AttnDepsError(f"prefix is {prefix!r}. Use letters, digits and underscores.")
    for method in ("max", "mst"):
        for name, getter in (("head", get_governor), ("weight", get_weight)):
            Token.set_extension(
                f"{prefix}_{method}_{name}", getter=partial(getter, prefix, method), force=True
            )
    Token.set_extension(f"{prefix}_confidence", getter=partial(get_confidence, prefix), force=True)
    Token.set_extension(
        f"{prefix}_label_confidence", getter=partial(get_label_confidence, prefix), force=True
    )
    Span.set_extension(f"{prefix}_matrix", getter=partial(get_matrix, prefix), force=True)


class AttributeWriter:
    """Writes the attributes of one sentence to its Doc, as records in `Doc.user_data`."""

    def __init__(self, prefix: str, doc: Doc, words: "Words") -> None:
        self.prefix, self.data, self.words = prefix, doc.user_data, words
        self._contexts = _contexts_of(words)

    def store_arcs(self, method: str, links: np.ndarray, weights: np.ndarray) -> None:
        """Keep each word's arc. links: (words,) positions among the words, or ROOT."""
        governors = self.words.governors_of(links)
        forms, offsets = self.words.forms, self.words.offsets
        record, attribute = _record_name(self.prefix, method), _weight_name(self.prefix, method)
        arcs = zip(forms, offsets, governors, weights.tolist(), self._contexts, strict=True)
        for form, offset, governor, weight, context in arcs:
            arc = len(form), offsets[governor] - offset, len(forms[governor]), weight
            self.data[_key_at(record, offset)] = (RECORD_VERSION, *arc, *context)
            self.data[_key_at(attribute, offset)] = weight

    def store_labels(self, labels: Sequence[str], confidence: np.ndarray) -> None:
        record, attribute = _record_name(self.prefix, "label"), _weight_name(self.prefix, "label")
        for offset, label, chance in zip(
            self.words.offsets, labels, confidence.tolist(), strict=True
        ):
            self.data[_key_at(record, offset)] = RECORD_VERSION, label
            self.data[_key_at(attribute, offset)] = chance

    def store_matrix(self, matrix: np.ndarray | None) -> None:
        """Keep the sentence's matrix under its first word, or drop an earlier one."""
        forms, offsets = self.words.forms, self.words.offsets
        key = _key_at(_record_name(self.prefix, "matrix"), offsets[0])
        if matrix is None:
            self.data.pop(key, None)
        else:
            self.data[key] = RECORD_VERSION, _layout(forms, offsets), matrix, _words_checksum(forms)


def _contexts_of(words: "Words") -> list[Context]:
    text, first, contexts = words.text, words.offsets[0], []
    for form, offset in zip(words.forms, words.offsets, strict=True):
        start = offset - first
        before, after = min(start, _CONTEXT), min(len(text) - start, _CONTEXT)
        around = text[start - before : start + after]
        contexts.append((before, after, _checksum(around), _checksum(form)))
    return contexts


def has_parse(prefix: str, doc: Doc) -> bool:
    """Whether the Doc holds the attributes of an `attn_parser` with this prefix."""
    return any(_weight_key(prefix, "parse", token) in doc.user_data for token in doc)


def get_governor(prefix: str, method: str, token: Token) -> Token | None:
    arc = _read_arc(prefix, method, token)
    return arc[0] if arc else None


def get_weight(prefix: str, method: str, token: Token) -> float | None:
    arc = _read_arc(prefix, method, token)
    return arc[1] if arc else token.doc.user_data.get(_weight_key(prefix, method, token))


def get_confidence(prefix: str, token: Token) -> float | None:
    arc = _read_arc(prefix, "parse", token)
    if arc and arc[0].i != token.head.i:
        raise _stale(token.text, "it has been given another head")
    return arc[1] if arc else token.doc.user_data.get(_weight_key(prefix, "parse", token))


def get_label_confidence(prefix: str, token: Token) -> float | None:
    get_confidence(prefix, token)  # a label belongs to its arc, and goes stale with it
    if record := token.doc.user_data.get(_key(prefix, "label", token)):
        check_version("This Doc's label confidence", record[0], RECORD_VERSION)
        if record[1] != token.dep_:
            raise _stale(token.text, "it has been given another label")
    return token.doc.user_data.get(_weight_key(prefix, "label", token))


def get_matrix(prefix: str, span: Span) -> np.ndarray | None:
    words = [token for token in span if not token.text.isspace()]
    record = span.doc.user_data.get(_key(prefix, "matrix", words[0])) if words else None
    if record is None:
        return None
    check_version("This Doc's attention matrix", record[0], RECORD_VERSION)
    forms = [word.text for word in words]
    is_placed = tuple(record[1]) == _layout(forms, [word.idx for word in words])
    if not is_placed or list(record[3:]) not in ([], [_words_checksum(forms)]):
        raise _stale(span.text, "its words are not those of the sentence that was read")
    return record[2]


def _key_at(name: str, offset: int) -> Any:
    """A key for `Doc.user_data`, in the form that spaCy shifts when it joins or cuts Docs."""
    return "._.", name, offset, None


def _record_name(prefix: str, kind: str) -> str:
    return f"{prefix}_{kind}_record"


def _weight_name(prefix: str, method: str) -> str:
    name = {"parse": "confidence", "label": "label_confidence"}.get(method, f"{method}_weight")
    return f"{prefix}_{name}"


def _key(prefix: str, kind: str, token: Token) -> Any:
    return _key_at(_record_name(prefix, kind), token.idx)


def _weight_key(prefix: str, method: str, token: Token) -> Any:
    return _key_at(_weight_name(prefix, method), token.idx)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _words_checksum(forms: Sequence[str]) -> int:
    return _checksum(" ".join(forms))


def _layout(forms: Sequence[str], offsets: Sequence[int]) -> tuple[int, ...]:
    places = zip(forms, offsets, strict=True)
    return tuple(n for form, offset in places for n in (offset - offsets[0], len(form)))


def _read_arc(prefix: str, method: str, token: Token) -> tuple[Token, float] | None:
    doc = token.doc
    if not doc.user_data or token.text.isspace():
        return None
    record = doc.user_data.get(_key(prefix, method, token))
    if record is None:
        if _was_split_off(prefix, method, token):
            raise _stale(token.text, "it was split from a longer token")
        return None
    check_version("This Doc's attention arc", record[0], RECORD_VERSION)
    _, length, offset, governor_length, weight, *context = record
    start = token.idx + offset
    governor = doc.char_span(start, start + governor_length) if start >= 0 else None
    if length != len(token) or governor is None or len(governor) != 1:
        raise _stale(token.text, "it or its head has been merged, split or cut away")
    if context and not _is_own_context(prefix, method, token, *context[:3]):
        raise _stale(token.text, "joining Docs has given it the record of another sentence")
    return governor[0], weight


def _is_own_context(
    prefix: str, method: str, token: Token, before: int, after: int, checksum: int
) -> bool:
    """Whether the record was made for the text that is now around the token.

    `as_doc` copies the records of the whole Doc, and `from_docs` lays them over other words.
    """
    doc, start, end = token.doc, token.idx - before, token.idx + after
    last = doc[-1].idx + len(doc[-1])
    around: Any = doc.char_span(max(start, 0), min(end, last), alignment_mode="expand")
    if start >= 0 and end <= last:
        skipped = start - around.start_char
        text = (" " * -skipped + around.text_with_ws)[max(skipped, 0) :][: before + after]
        return _checksum(text) == checksum
    # The sentence was cut, so each word that is left has to vouch for itself.
    words = [word for word in around if not word.text.isspace()]
    records = (doc.user_data.get(_key(prefix, method, word)) or [None] for word in words)
    return all(r[-1] == _checksum(word.text) for r, word in zip(records, words, strict=True))


def _was_split_off(prefix: str, method: str, token: Token) -> bool:
    for position in range(token.i - 1, max(token.i - _SPLIT_REACH, -1), -1):
        earlier = token.doc[position]
        if record := token.doc.user_data.get(_key(prefix, method, earlier)):
            return bool(earlier.idx + record[1] > token.idx)
    return False


def _stale(text: str, cause: str) -> StaleError:
    return StaleError(
        f"The attribute of {text[:40]!r} is stale: {cause}. Run the component on the Doc again."
    )
