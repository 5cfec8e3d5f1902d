"""A treebank: valid sentences that are held in memory together."""

import hashlib
import json
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..about import MAX_WORDS
from ..core.gold import Gold, is_punct
from ..core.trees import UNANNOTATED
from ..errors import DataError, note
from ..wording import counted
from .labels import merge_cases
from .named import ud_release
from .sentence import UPOS, Sentence

T = TypeVar("T")
_LONG_ENOUGH = 8


@dataclass(frozen=True, repr=False)
class Treebank:
    """Sentences with their gold trees.

    Attributes:
        name: The name or path that it was read from.
        sentences: Each has `words`, `governors` (from zero, -1 for the root) and `relations`.
        skipped: One message for each invalid sentence that was left out.
        limit: The number of sentences that was asked for, if any.
        notes: What a reader of its scores must know.
        files: The files that were read.
        options: Those that the files were read with.
        left_out: The positions, among the sentences that were read, of those that are no gold.
        languages: Those that its files or Docs state, as UD's file names do.
    """

    name: str
    sentences: Sequence[Sentence]
    skipped: Sequence[str] = field(default_factory=list)
    limit: int | None = None
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    options: dict[str, object] = field(default_factory=dict)
    left_out: frozenset[int] = frozenset()
    languages: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Treebank({self.name!r}, {counted(len(self.sentences), 'sentence')})"

    @cached_property
    def gold(self) -> Gold:
        gold = Gold.join(
            [sentence.governors for sentence in self.sentences],
            [sentence.relations for sentence in self.sentences],
        )
        if any(map(is_punct, set(gold.relations.tolist()))):
            return gold
        marks = [
            tag == "PUNCT" or (tag not in ("SYM", "CCONJ") and _is_punctuation(word))
            for sentence in self.sentences
            for word, tag in zip(sentence.words, sentence.column(UPOS), strict=True)
        ]
        return replace(gold, punctuation=np.array(marks))

    @cached_property
    def digest(self) -> str:
        """SHA-256 of what is scored, so that the layout of the file does not matter."""
        digest = hashlib.sha256()
        for s in self.sentences:
            scored = [s.words, s.spaces, s.governors.tolist(), s.relations]
            digest.update(json.dumps(scored).encode())
        return digest.hexdigest()

    @property
    def reading(self) -> dict[str, object]:
        """What a manifest says of how it was read."""
        release = ud_release(self.files[0]) if len(self.files) == 1 else None
        return {"ud_release": release, "limit": self.limit, **self.options}

    @cached_property
    def positions(self) -> list[int]:
        """Where each sentence stood among those that were read."""
        return list(self.pick(range(len(self.sentences) + len(self.left_out))))

    def pick(self, items: Iterable[T]) -> Iterator[T]:
        """Of one item for each sentence that was read, those for the sentences that remain."""
        return (item for position, item in enumerate(items) if position not in self.left_out)

    def without(self, unfit: Sequence[bool], reason: str) -> "Treebank":
        return replace(
            self,
            sentences=[
                s for s, is_unfit in zip(self.sentences, unfit, strict=True) if not is_unfit
            ],
            left_out=self.left_out | set(compress(self.positions, unfit)),
            notes=(*self.notes, reason),
        )

    def draw(self, count: int | None, seed: int) -> list[int]:
        """The indices of all annotated sentences, or of `count` of them, the long ones first."""
        sentences = self.require_arcs().sentences
        usable = [i for i, s in enumerate(sentences) if (s.governors != UNANNOTATED).any()]
        if count is None:
            return usable
        if not 0 < count <= len(usable):
            raise DataError(
                f"{self.name} has {counted(len(usable), 'annotated sentence')}, so {count} cannot "
                "be drawn. Ask for fewer, or leave out --sentences to use all."
            )
        shuffled = np.random.default_rng(seed).permutation(usable).tolist()
        return sorted(sorted(shuffled, key=lambda i: len(sentences[i]) < _LONG_ENOUGH)[:count])

    def require_arcs(self) -> "Treebank":
        if not len(self.gold.arcs):
            raise DataError(
                f"{self.name} has no annotated arc. Fill in its HEAD column, or use "
                "`attn-deps parse` on unannotated text."
            )
        return self


def collect(
    name: str,
    items: Iterable[Sentence | DataError | None],
    *,
    limit: int | None = None,
    skip_invalid: bool = False,
    max_words: int = MAX_WORDS,
) -> Treebank:
    if limit is not None and limit < 1:
        raise DataError(f"The limit is {limit}. Give 1 or more, or leave it out.")
    skipped: list[str] = []
    valid = valid_only(items, name, max_words, skipped.append if skip_invalid else None)
    sentences = list(islice(filter(None, valid), limit))
    spelling, notes = merge_cases((label for s in sentences for label in s.relations), name)
    if notes:
        sentences = [
            replace(s, relations=tuple(spelling[r] for r in s.relations)) for s in sentences
        ]
    return Treebank(name, sentences, skipped, limit, tuple(notes))


def valid_only(
    items: Iterable[Sentence | DataError | None],
    name: str,
    max_words: int,
    skip: Callable[[str], None] | None,
    *,
    may_be_empty: bool = False,
) -> Iterator[Sentence | None]:
    """Raise the first fault, or give each to `skip`. It is an error if no sentence is valid."""
    first_fault, has_any = None, False
    for item in items:
        if isinstance(item, Sentence) and len(item) > max_words:
            item = too_long(item.origin, str(len(item)), max_words)
        if not isinstance(item, DataError):
            has_any = has_any or item is not None
            yield item
        elif skip:
            first_fault = first_fault or item
            skip(str(item))
        else:
            raise refusal(item)
    if not has_any and (first_fault or not may_be_empty):
        cause = (
            f"The first fault: {first_fault}" if first_fault else "Give a CoNLL-U or .spacy file."
        )
        raise DataError(f"{name} has no valid sentences. {cause}")


def tell_notes(treebank: Treebank | None) -> None:
    if treebank:
        note(*(f"Skipped {message}" for message in treebank.skipped), *treebank.notes)
        tell_skipped(treebank.name, len(treebank.skipped))


def tell_skipped(name: str, count: int) -> None:
    if count:
        note(f"Invalid sentences skipped in {name}: {count}.")


def too_long(origin: str, words: str, max_words: int) -> DataError:
    return DataError(
        f"{origin}: the sentence has {words} words, and the limit is {max_words}. Split it, or "
        "raise --max-words."
    )


def refusal(fault: DataError) -> DataError:
    return DataError(f"{fault} (--skip-invalid leaves such sentences out.)")


def _is_punctuation(word: str) -> bool:
    marks = (unicodedata.category(c)[0] == "P" and c not in "%&#@§" or c == "`" for c in word)
    return all(marks) or word in ("-LRB-", "-RRB-", "-LSB-", "-RSB-", "-LCB-", "-RCB-")
