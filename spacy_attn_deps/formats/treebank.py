"""A treebank, from a name, a file or a folder."""

import hashlib
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..about import MAX_WORDS
from ..core.gold import Gold
from ..errors import DataError
from .conllu import looks_like_conllu, parse_conllu
from .named import locate_treebank
from .sentence import Sentence
from .text import check_decoded, decode_lines, read_bytes

SUFFIXES = (".conllu", ".conll", ".conllx", ".spacy")


@dataclass(frozen=True)
class Treebank:
    """skipped: one message for each invalid sentence that was left out."""

    name: str
    sentences: Sequence[Sentence]
    skipped: Sequence[str] = field(default_factory=list)
    limit: int | None = None

    @cached_property
    def gold(self) -> Gold:
        return Gold.join(
            [sentence.governors for sentence in self.sentences],
            [sentence.relations for sentence in self.sentences],
        )

    @cached_property
    def digest(self) -> str:
        """SHA-256 of what is scored, so that the layout of the file does not matter."""
        digest = hashlib.sha256()
        for s in self.sentences:
            scored = [s.words, s.spaces, s.governors.tolist(), s.relations]
            digest.update(json.dumps(scored).encode())
        return digest.hexdigest()

    def require_arcs(self) -> "Treebank":
        if not len(self.gold.arcs):
            raise DataError(
                f"{self.name} has no annotated arc. Fill in its HEAD column, or use "
                "`attn-deps parse` on unannotated text."
            )
        return self


def has_treebank_suffix(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(SUFFIXES)


def load_treebank(
    source: str | Path,
    *,
    limit: int | None = None,
    skip_invalid: bool = False,
    max_words: int = MAX_WORDS,
) -> Treebank:
    """Read the first `limit` valid sentences, or all."""
    return collect(
        str(source),
        _read_path(locate_treebank(source)),
        limit=limit,
        skip_invalid=skip_invalid,
        max_words=max_words,
    )


def load_text_or_treebank(
    source: str, *, text: bool = False, skip_invalid: bool = False, max_words: int = MAX_WORDS
) -> Treebank | list[str]:
    """A treebank where the name or the content says so, and else lines of text. - is stdin."""
    path = None if source == "-" else locate_treebank(source)
    if path and not text and (path.is_dir() or has_treebank_suffix(path)):
        return load_treebank(source, skip_invalid=skip_invalid, max_words=max_words)
    name = source if path else "<stdin>"
    lines = decode_lines(read_bytes(path) if path else sys.stdin.buffer.read(), name)
    if not text and looks_like_conllu(lines):
        sentences = parse_conllu(lines, name)
        return collect(name, sentences, skip_invalid=skip_invalid, max_words=max_words)
    check_decoded(lines, name)
    if not any(line.strip() for line in lines):
        raise DataError(f"{name} is empty. Give text or CoNLL-U.")
    return lines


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
    sentences, skipped = [], []
    for item in items:
        if isinstance(item, Sentence) and len(item) > max_words:
            item = DataError(
                f"{item.origin}: the sentence has {len(item)} words, and the limit is "
                f"{max_words}. Split it, or raise --max-words."
            )
        if isinstance(item, Sentence):
            sentences.append(item)
        elif skip_invalid:
            skipped.append(str(item))
        else:
            raise DataError(f"{item} (--skip-invalid leaves such sentences out.)")
        if len(sentences) == limit:
            break
    if not sentences:
        cause = f"The first fault: {skipped[0]}" if skipped else "Give a CoNLL-U or .spacy file."
        raise DataError(f"{name} has no valid sentences. {cause}")
    return Treebank(name, sentences, skipped, limit)


def _read_path(path: Path) -> Iterator[Sentence | DataError]:
    if path.is_dir():
        for file in sorted(path.rglob("*")):
            hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            if file.is_file() and has_treebank_suffix(file) and not hidden:
                yield from _read_path(file)
    elif path.suffix == ".spacy":
        from .docs import read_docbin  # spaCy is slow to import

        yield from read_docbin(path)
    else:
        yield from parse_conllu(decode_lines(read_bytes(path), str(path)), str(path))
