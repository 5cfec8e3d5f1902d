"""A treebank, from a name, a file or a folder."""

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
from ..errors import DataError
from ..wording import counted
from .conllu import parse_conllu
from .drafts import is_uncorrected
from .folder import describe_files, is_docbin, scan
from .labels import merge_cases
from .named import is_name, locate_treebank, ud_release
from .sentence import UPOS, Sentence
from .text import decode_lines, read_bytes

T = TypeVar("T")
_LONG_ENOUGH = 8
PREDICTED = "a parser's output with no sign of correction (--drafts accept reads it)"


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
    """

    name: str
    sentences: Sequence[Sentence]
    skipped: Sequence[str] = field(default_factory=list)
    limit: int | None = None
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    options: dict[str, object] = field(default_factory=dict)
    left_out: frozenset[int] = frozenset()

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

    def without(self, unfit: Sequence[bool], note: str) -> "Treebank":
        return replace(
            self,
            sentences=[
                s for s, is_unfit in zip(self.sentences, unfit, strict=True) if not is_unfit
            ],
            left_out=self.left_out | set(compress(self.positions, unfit)),
            notes=(*self.notes, note),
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


def load_treebank(
    source: str | Path,
    *,
    limit: int | None = None,
    skip_invalid: bool = False,
    max_words: int = MAX_WORDS,
    encoding: str | None = None,
    trees: bool = True,
    drafts: str | None = None,
) -> Treebank:
    """Read a treebank.

    Args:
        source: A name such as `en_pud`, a CoNLL-U or `.spacy` file, or a folder of them.
        limit: Read only the first so many valid sentences.
        skip_invalid: Leave out invalid sentences and list them in `skipped`, instead of failing.
        max_words: A sentence with more words is invalid.
        encoding: The files' encoding, where it is not UTF-8, UTF-16 or UTF-32.
        trees: Set it to false if only the words are needed. Broken heads are then no error.
        drafts: With `"accept"`, a folder's files of untouched drafts are read too.
    """
    path, encoding = locate_treebank(source), None if is_name(source) else encoding
    files, notes = [path], list[str]()
    items: Iterable[Sentence | DataError]
    if path.is_dir():
        files, items, notes = _read_folder(path, encoding, trees, drafts)
    else:
        items = _read_file(path, encoding, trees)
    found = collect(str(source), items, limit=limit, skip_invalid=skip_invalid, max_words=max_words)
    options = {"skip_invalid": skip_invalid, "max_words": max_words, "encoding": encoding}
    return replace(found, notes=(*notes, *found.notes), files=tuple(files), options={**options})


def collect(
    name: str,
    items: Iterable[Sentence | DataError],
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
    if not has_any:
        cause = (
            f"The first fault: {first_fault}" if first_fault else "Give a CoNLL-U or .spacy file."
        )
        raise DataError(f"{name} has no valid sentences. {cause}")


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


def _read_file(path: Path, encoding: str | None, trees: bool) -> Iterator[Sentence | DataError]:
    if is_docbin(path):
        from .docs import read_docbin  # spaCy is slow to import

        return read_docbin(path)
    return parse_conllu(decode_lines(read_bytes(path), str(path), encoding), str(path), trees=trees)


def _read_folder(
    folder: Path, encoding: str | None, trees: bool, drafts: str | None
) -> tuple[list[Path], list[Sentence | DataError], list[str]]:
    """Files of predicted trees are left out, unless the folder holds nothing else."""
    files, left_out = scan(folder)
    items = {file: list(_read_file(file, encoding, trees)) for file in files}
    predicted = [file for file in files if _is_predicted(items[file])]
    if len(predicted) < len(files) and drafts != "accept":
        files = [file for file in files if file not in predicted]
        left_out |= dict.fromkeys(predicted, PREDICTED)
    notes = describe_files(folder, files, left_out)
    if not files:
        raise DataError(" ".join([f"{folder} holds no CoNLL-U or .spacy file to read.", *notes]))
    return files, [item for file in files for item in items[file]], notes


def _is_predicted(items: list[Sentence | DataError]) -> bool:
    trees = [item for item in items if isinstance(item, Sentence) and (item.governors >= 0).any()]
    return bool(trees) and all(map(is_uncorrected, trees))
