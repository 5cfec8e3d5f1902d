"""Written tokens and their words, in a treebank's rows and on a Doc, which knows only one kind."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import regex

from ..errors import check_version
from .sentence import FORM, ID, MISC, Sentence

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token

RECORD_VERSION = 1
OPENS_PARAGRAPH = re.compile(r"#\s*new(par|doc)\b")
# A letter with its accents, and with the invisible characters beside it.
_LETTER = regex.compile(
    r"(?s)(?:\p{DI}\s*)*.(?:[\u0300-\u036f]|\s*\p{DI})*",
)


class Written(NamedTuple):
    """A token as it stands in the text. It has several words if it is a multiword token."""

    form: str
    words: tuple[str, ...]
    space_after: bool = True

    @property
    def is_spelled(self) -> bool:
        """Whether the words spell the token.

        True of "don't", which is "do" and "n't", and false of "du", which is "de" and "le".
        """
        return "".join(self.words) == self.form


def written_tokens(sentence: Sentence) -> list[Written]:
    """The spacing is that of the `# text` line where it fits, since people forget SpaceAfter."""
    tokens, covered = [], 0
    for row in (line.split("\t") for line in sentence.rows):
        first, _, last = row[ID].partition("-")
        if "." not in first and int(first) > covered:
            covered = int(last or first)
            words = sentence.words[int(first) - 1 : covered]
            tokens.append(Written(row[FORM], words, "SpaceAfter=No" not in row[MISC].split("|")))
    comments = (comment[1:].partition("=") for comment in sentence.comments)
    rest = next((text.strip() for key, _, text in comments if key.strip() == "text"), "")
    spaced = []
    for token in tokens:
        if not rest.startswith(token.form):
            return tokens
        after = rest[len(token.form) :]
        rest = after.lstrip()
        spaced.append(token._replace(space_after=rest != after if rest else token.space_after))
    return spaced


def pieces_of(token: Written) -> Sequence[str]:
    """A Doc keeps its text, so each word gets some of the token's letters, if there are enough."""
    if token.is_spelled:
        return token.words
    rest = _LETTER.findall(token.form)
    if len(rest) < len(token.words) or " " in rest:
        return [token.form]
    pieces = []
    for later, word in enumerate(reversed(token.words[1:])):
        letters = len(_LETTER.findall(word))
        length = max(min(letters, len(rest) - (len(token.words) - later - 1)), 1)
        pieces.append("".join(rest[-length:]))
        rest = rest[:-length]
    return ["".join(rest), *reversed(pieces)]


def record_multiword(doc: "Doc", start: int, token: Written) -> None:
    doc.user_data[_key(start)] = (RECORD_VERSION, token.form, token.words)


def group_words(words: Sequence["Token"]) -> Iterator[tuple[Written, Sequence["Token"]]]:
    """Each written token, with the Doc's tokens for it. A record that no longer fits is ignored."""
    position = 0
    while position < len(words):
        first = words[position]
        token, parts = Written(first.text, (first.text,)), words[position : position + 1]
        if record := first.doc.user_data.get(_key(first.idx)):
            check_version("This Doc's multiword token", record[0], RECORD_VERSION)
            pieces = list(pieces_of(recorded := Written(record[1], tuple(record[2]))))
            if [word.text for word in words[position : position + len(pieces)]] == pieces:
                token, parts = recorded, words[position : position + len(pieces)]
        following = first.doc[parts[-1].i + 1 : parts[-1].i + 2]
        spaced = parts[-1].whitespace_ or not following or following.text.isspace()
        yield token._replace(space_after=bool(spaced)), parts
        position += len(parts)


def respelled(sentence: "Span") -> "Span":
    """As a treebank spells its words, which is how the transformer learned them: "de le"."""
    doc = sentence.doc
    if not any(_key(token.idx) in doc.user_data for token in sentence):
        return sentence
    words: list[str] = []
    spaces: list[bool] = []
    for token, parts in group_words([token for token in sentence if not token.text.isspace()]):
        words += token.words if len(parts) > 1 else [token.form]
        spaces += [not token.is_spelled] * (len(parts) - 1) + [token.space_after]
    return type(doc)(doc.vocab, words=words, spaces=spaces)[:]


def _key(start: int) -> Any:
    """The form of key whose offset spaCy shifts when it joins or cuts Docs."""
    return "._.", "attn_multiword_record", start, None
