"""The `token._` and `span._` attributes, and the plain records behind them.

A record lies in `Doc.user_data` under its token's character offset, where DocBin, pickling and
`Doc.from_docs` keep it. It locates other tokens by relative offset and length, and holds a
checksum of the text around it, so it can tell when they have changed. A weight lies under its
attribute's own name, where `Doc.to_json` looks.
"""

import zlib
from collections.abc import Sequence
from functools import partial
from typing import Any

from spacy.tokens import Doc, Span, Token

from ..errors import AttnDepsError, StaleError, check_version

RECORD_VERSION = 2
_CONTEXT = 150  # characters of the sentence, on each side of a token, that its record vouches for
_SPLIT_REACH = 100  # how many tokens back to look for the start of a token that was split

# How far the vouched text reaches before and after the token's start, its checksum, the word's.
Context = tuple[int, int, int, int]


def register_extensions(prefix: str = "attn") -> None:
    """Components call this. Call it yourself to read stored Docs that have another prefix."""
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


def contexts_of(words: Sequence[Token]) -> list[Context]:
    text, first = words[0].doc[words[0].i : words[-1].i + 1].text, words[0].idx
    contexts = []
    for word in words:
        start = word.idx - first
        before, after = min(start, _CONTEXT), min(len(text) - start, _CONTEXT)
        around = text[start - before : start + after]
        contexts.append((before, after, _checksum(around), _checksum(word.text)))
    return contexts


def store_arcs(
    prefix: str,
    method: str,
    words: Sequence[Token],
    governors: Sequence[Token],
    weights: Sequence[float],
    contexts: Sequence[Context],
) -> None:
    data = words[0].doc.user_data
    for word, governor, weight, context in zip(words, governors, weights, contexts, strict=True):
        arc = len(word), governor.idx - word.idx, len(governor), weight
        data[_key(prefix, method, word)] = (RECORD_VERSION, *arc, *context)
        data[_weight_key(prefix, method, word)] = weight


def store_labels(prefix: str, words: Sequence[Token], confidence: Sequence[float]) -> None:
    data = words[0].doc.user_data
    for word, chance in zip(words, confidence, strict=True):
        data[_key(prefix, "label", word)] = RECORD_VERSION, word.dep_
        data[_weight_key(prefix, "label", word)] = chance


def has_parse(prefix: str, doc: Doc) -> bool:
    return any(_weight_key(prefix, "parse", token) in doc.user_data for token in doc)


def store_matrix(prefix: str, words: list[Token], matrix: Any | None) -> None:
    """Keep a sentence's matrix under its first word, or drop an earlier one."""
    key = _key(prefix, "matrix", words[0])
    if matrix is None:
        words[0].doc.user_data.pop(key, None)
    else:
        words[0].doc.user_data[key] = (
            RECORD_VERSION,
            _layout(words),
            matrix,
            _words_checksum(words),
        )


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


def get_matrix(prefix: str, span: Span) -> Any | None:
    words = [token for token in span if not token.text.isspace()]
    record = span.doc.user_data.get(_key(prefix, "matrix", words[0])) if words else None
    if record is None:
        return None
    check_version("This Doc's attention matrix", record[0], RECORD_VERSION)
    if tuple(record[1]) != _layout(words) or list(record[3:]) not in ([], [_words_checksum(words)]):
        raise _stale(span.text, "its words are not those of the sentence that was read")
    return record[2]


def _key(prefix: str, kind: str, token: Token) -> Any:
    """The form of key whose offset spaCy shifts when it joins or cuts Docs."""
    return "._.", f"{prefix}_{kind}_record", token.idx, None


def _weight_key(prefix: str, method: str, token: Token) -> Any:
    name = {"parse": "confidence", "label": "label_confidence"}.get(method, f"{method}_weight")
    return "._.", f"{prefix}_{name}", token.idx, None


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _words_checksum(words: list[Token]) -> int:
    return _checksum(" ".join(word.text for word in words))


def _layout(words: list[Token]) -> tuple[int, ...]:
    return tuple(n for word in words for n in (word.idx - words[0].idx, len(word)))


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
    """`as_doc` copies the records of the whole Doc, and `from_docs` lays them over other words."""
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
