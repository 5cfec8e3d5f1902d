"""From spaCy's tokens to a treebank's tokens, words and sentences."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc

from ...corpus.boundaries import paragraphs_of, rule_sentences
from ...corpus.multiword import Written
from .clues import cut_case, end_cases, following_kind, join_case, places_in
from .expansions import Expansion, expand
from .linear import Case, Decision

DECISIONS = ("cuts", "inner", "joins", "ends")
_REMEMBERED = 2**16


class Chunk(NamedTuple):
    """A run of characters without a space, with the places at which spaCy cuts it."""

    text: str
    by_rule: frozenset[int]
    following: str


class Placed(NamedTuple):
    """A token at its offset. doubt: the expansion, where only the context can tell if it holds."""

    start: int
    token: Written
    doubt: Expansion | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.token.form)


@dataclass(frozen=True)
class Segmenter:
    """Splits text as a treebank does, by overruling spaCy's tokenizer and the rules for sentences.

    cuts: whether a word ends within a chunk. inner: whether such a cut is within a token.
    joins: whether a space is within a word. ends: whether a sentence ends after a token.
    """

    lang: str
    cuts: Decision = field(default_factory=Decision)
    inner: Decision = field(default_factory=Decision)
    joins: Decision = field(default_factory=Decision)
    ends: Decision = field(default_factory=Decision)
    expansions: Mapping[str, Expansion] = field(default_factory=dict)
    _known: dict[Chunk, list[Placed]] = field(default_factory=dict, repr=False, compare=False)

    def sentences(self, doc: Doc) -> Iterator[list[Placed]]:
        """Yield each sentence's tokens, from a Doc as spaCy's tokenizer made it."""
        text, cuts, by_rule = doc.text, {token.idx for token in doc}, rule_starts(doc)
        for words in paragraphs_of(doc):
            chunks = chunks_of(text, words[0].idx, words[-1].idx + len(words[-1]), cuts)
            tokens = [
                placed._replace(start=start + placed.start)
                for start, chunk in chunks
                for placed in self._cut(chunk)
            ]
            tokens = self._join(tokens, text) if self.joins else tokens
            starts = {i for i, placed in enumerate(tokens) if placed.start in by_rule}
            if self.ends:
                written = [placed.token for placed in tokens]
                cases = end_cases(
                    [t.form for t in written], [t.space_after for t in written], starts
                )
                starts = {i for i, is_start in enumerate(self.ends(cases), 1) if is_start}
            for first, end in pairwise(sorted({0, *starts, len(tokens)})):
                yield tokens[first:end]

    def _cut(self, chunk: Chunk) -> list[Placed]:
        if (known := self._known.get(chunk)) is not None:
            return known
        text, places = chunk.text, places_in(chunk.text)
        cases = [cut_case(text, place, place in chunk.by_rule, chunk.following) for place in places]
        decided = zip(places, self.cuts(cases), self.inner(as_inner(cases)), strict=True)
        is_inner = {place: inner for place, is_cut, inner in decided if is_cut}
        groups: list[tuple[int, list[str]]] = []
        for start, end in pairwise([0, *is_inner, len(text)]):
            if not is_inner.get(start):
                groups.append((start, []))
            groups[-1][1].append(text[start:end])
        tokens = [self._expand(start, words, len(text)) for start, words in groups]
        if len(self._known) < _REMEMBERED:
            self._known[chunk] = tokens
        return tokens

    def _expand(self, start: int, words: list[str], chunk_end: int) -> Placed:
        form = "".join(words)
        token = Written(form, tuple(words), start + len(form) == chunk_end)
        found = expand(form, self.expansions)
        if found is None or found.whole_tag:
            return Placed(start, token, found)
        return Placed(start, token._replace(words=tuple(found.words)))

    def _join(self, tokens: list[Placed], text: str) -> list[Placed]:
        pairs = list(pairwise(tokens))
        decided = self.joins([join_case(a.token.form, b.token.form) for a, b in pairs])
        joined = tokens[:1]
        for (a, b), is_joined in zip(pairs, decided, strict=True):
            are_words = len(a.token.words) == len(b.token.words) == 1
            if is_joined and are_words and text[a.end : b.start] == " ":
                start = joined.pop().start
                form = text[start : b.end]
                b = Placed(start, Written(form, (form,), b.token.space_after))
            joined.append(b)
        return joined


def as_inner(cases: Sequence[Case]) -> list[Case]:
    """The same cases, to ask whether a cut is within a token. By spaCy's rules none is."""
    return [case._replace(by_rule=False) for case in cases]


def rule_starts(doc: Doc) -> set[int]:
    """The offset of each sentence's first word."""
    return {
        next((token.idx for token in sentence if not token.text.isspace()), -1)
        for sentence in rule_sentences(doc)
    }


def chunks_of(text: str, start: int, end: int, cuts: set[int]) -> Iterator[tuple[int, Chunk]]:
    """Yield each run without a space, with its offset. cuts: the offsets of spaCy's tokens."""
    runs = list(re.compile(r"\S+").finditer(text, start, end))
    for run, following in zip(runs, [*(run[0] for run in runs[1:]), ""], strict=True):
        inside = (place for place in range(1, len(run[0])) if run.start() + place in cuts)
        yield run.start(), Chunk(run[0], frozenset(inside), following_kind(following))


def pack_segmenter(segmenter: Segmenter) -> tuple[dict[str, object], dict[str, np.ndarray]]:
    """What a file keeps of a segmenter: a record for JSON, and arrays."""
    arrays = {}
    for name in DECISIONS:
        decision = getattr(segmenter, name)
        arrays[f"{name}.clues"] = decision.clues.view(np.int32)  # torch has no unsigned 32 bits
        arrays[f"{name}.weights"] = decision.weights
    return {"lang": segmenter.lang, "expansions": dict(segmenter.expansions)}, arrays


def unpack_segmenter(record: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Segmenter:
    cuts, inner, joins, ends = (
        Decision(arrays[f"{name}.clues"].view(np.uint32), arrays[f"{name}.weights"])
        for name in DECISIONS
    )
    expansions = {form: Expansion(*parts) for form, parts in record["expansions"].items()}
    return Segmenter(record["lang"], cuts, inner, joins, ends, expansions)
