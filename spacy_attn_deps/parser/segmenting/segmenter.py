"""From spaCy's tokens to a treebank's tokens, words and sentences."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc, Token

from ...corpus.boundaries import (
    is_abbreviation,
    is_never_last,
    paragraphs_of,
    sentence_starts,
    word_starts,
)
from ...corpus.multiword import Written
from .expansions import Expansion, expand
from .features import SentenceEnds, cut_instance, following_kind, join_instance, places_in
from .lattice import Lattice
from .lexicon import Lexicon, key_of, pack_counts, unpack_counts
from .linear import BinaryClassifier, Instance
from .patterns import Patterns

CLASSIFIERS = ("cuts", "inner", "joins", "ends")
_LISTS = ("words", "pieces")
_ENDING_IN_SPACES = ("th", "lo")  # a space ends a clause or a sentence, and no mark does
_REMEMBERED = 2**14


class Chunk(NamedTuple):
    """A run of characters without a space, with the places at which spaCy cuts it."""

    text: str
    by_rule: frozenset[int]
    following: str

    def instance(self, place: int, lexicon: Lexicon) -> Instance:
        return cut_instance(self.text, place, place in self.by_rule, self.following, lexicon)


class Placed(NamedTuple):
    """A token at its offset in the text.

    ambiguous: its expansion into words, where only the context can tell if that holds.
    """

    start: int
    token: Written
    ambiguous: Expansion | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.token.form)


@dataclass(frozen=True)
class Segmenter:
    """Splits text as a treebank does, by overruling spaCy's tokenizer and the rules for sentences.

    cuts: whether a word ends within a chunk. inner: whether such a cut is within a token.
    joins: whether a space is within a word. ends: whether a sentence ends after a token.
    lattice: where spaces don't show the words, it finds them in place of the first three.
    """

    lang: str
    cuts: BinaryClassifier = field(default_factory=BinaryClassifier)
    inner: BinaryClassifier = field(default_factory=BinaryClassifier)
    joins: BinaryClassifier = field(default_factory=BinaryClassifier)
    ends: BinaryClassifier = field(default_factory=BinaryClassifier)
    expansions: Mapping[str, Expansion] = field(default_factory=dict)
    patterns: Patterns = field(default_factory=Patterns)
    lexicon: Lexicon = field(default_factory=Lexicon)
    lattice: Lattice | None = None
    _known: dict[Chunk, list[Placed]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def sentences(self, doc: Doc) -> Iterator[list[Placed]]:
        """Yield each sentence's tokens, from a Doc as spaCy's tokenizer made it."""
        text = doc.text
        for words in paragraphs_of(doc):
            if self.lattice:
                tokens = self._by_lattice(self.lattice, text, words)
                starts = set(token_starts([placed.token for placed in tokens], self.lang))
            else:
                tokens, by_rule = self._by_cuts(text, words), rule_starts(words, self.lang)
                starts = {i for i, placed in enumerate(tokens) if placed.start in by_rule}
            if self.ends:
                starts = self._overruled([placed.token for placed in tokens], starts)
            for first, end in pairwise(sorted({0, *starts, len(tokens)})):
                yield tokens[first:end]

    def _by_lattice(self, lattice: Lattice, text: str, words: Sequence[Token]) -> list[Placed]:
        end = words[-1].idx + len(words[-1])
        return [
            self._expand(start, [text[start:stop]], stop == end or text[stop].isspace())
            for start, stop in lattice.words(text, words[0].idx, end, self.lexicon)
        ]

    def _by_cuts(self, text: str, words: Sequence[Token]) -> list[Placed]:
        tokens = [
            placed._replace(start=start + placed.start)
            for start, chunk in chunks_of(text, words)
            for placed in self._cut(chunk)
        ]
        return self._join(tokens, text) if self.joins else tokens

    def _overruled(self, tokens: Sequence[Written], by_rule: set[int]) -> set[int]:
        forms = [token.form for token in tokens]
        ends = SentenceEnds(tokens, by_rule)
        positions = ends.positions()
        decided = zip(positions, self.ends([ends.instance(p) for p in positions]), strict=True)
        return {
            position
            for position, is_start in decided
            if is_start and (position in by_rule or not self._follows_abbreviation(forms, position))
        }

    def _follows_abbreviation(self, forms: Sequence[str], position: int) -> bool:
        """Whether the word before this position is an abbreviation, and so ends no sentence.

        Careless writers start sentences in lower case, but after a word that is spelled out.
        """
        has_own_stop = position > 1 and forms[position - 1] == "."
        written = forms[position - 2] + "." if has_own_stop else forms[position - 1]
        word = written.removesuffix(".")
        if word == written or not word.isalpha():
            return False
        if not (forms[position][0].islower() or forms[position][0].isdigit()):
            return is_never_last(word)
        is_unknown = bool(self.lexicon) and key_of(word) not in self.lexicon.words
        return is_unknown or is_abbreviation(word)

    def _cut(self, chunk: Chunk) -> list[Placed]:
        if (known := self._known.get(chunk)) is not None:
            return known
        text, places = chunk.text, places_in(chunk.text)
        instances = [chunk.instance(place, self.lexicon) for place in places]
        decided = zip(
            places, self.cuts(instances), self.inner([as_inner(c) for c in instances]), strict=True
        )
        is_inner = {place: inner for place, is_cut, inner in decided if is_cut}
        groups: list[tuple[int, list[str]]] = []
        for start, end in pairwise([0, *is_inner, len(text)]):
            if not is_inner.get(start):
                groups.append((start, []))
            groups[-1][1].append(text[start:end])
        tokens = [self._expand(start, words, start == groups[-1][0]) for start, words in groups]
        if len(self._known) < _REMEMBERED:
            self._known[chunk] = tokens
        return tokens

    def _expand(self, start: int, words: list[str], space_after: bool) -> Placed:
        form = "".join(words)
        token = Written(form, tuple(words), space_after)
        found = expand(form, self.expansions)
        if found is None and len(freely := self.patterns.words_of(form)) > 1:
            found = None if key_of(form) in self.lexicon.words else Expansion(freely)
        if found is None or found.whole_tag:
            return Placed(start, token, found)
        return Placed(start, token._replace(words=tuple(found.words)))

    def _join(self, tokens: list[Placed], text: str) -> list[Placed]:
        pairs = list(pairwise(tokens))
        decided = self.joins([join_instance(a.token.form, b.token.form) for a, b in pairs])
        joined = tokens[:1]
        for (a, b), is_joined in zip(pairs, decided, strict=True):
            are_words = len(a.token.words) == len(b.token.words) == 1
            if is_joined and are_words and text[a.end : b.start] == " ":
                start = joined.pop().start
                form = text[start : b.end]
                b = Placed(start, Written(form, (form,), b.token.space_after))
            joined.append(b)
        return joined


def as_inner(instance: Instance) -> Instance:
    """The same instance, to ask whether a cut is within a token. By spaCy's rules none is."""
    return Instance(False, instance.features)


def rule_starts(words: Sequence[Token], lang: str) -> set[int]:
    """The offset of each sentence's first word, among a paragraph's words."""
    return {words[position].idx for position in word_starts(words, lang)}


def token_starts(tokens: Sequence[Written], lang: str) -> list[int]:
    """The position of each sentence's first token, by the rules."""
    starts = sentence_starts([t.form for t in tokens], [t.space_after for t in tokens], lang)
    if lang not in _ENDING_IN_SPACES:
        return starts
    spaced = (
        position
        for position, (a, b) in enumerate(pairwise(tokens), 1)
        if a.space_after and not (a.form[-1].isascii() or b.form[0].isascii())
    )
    return sorted({*starts, *spaced})


def chunks_of(text: str, words: Sequence[Token]) -> Iterator[tuple[int, Chunk]]:
    """Yield each run without a space among spaCy's words of a paragraph, with its offset."""
    cuts = {word.idx for word in words}
    runs = list(re.compile(r"\S+").finditer(text, words[0].idx, words[-1].idx + len(words[-1])))
    for run, following in zip(runs, [*(run[0] for run in runs[1:]), ""], strict=True):
        inside = (place for place in range(1, len(run[0])) if run.start() + place in cuts)
        yield run.start(), Chunk(run[0], frozenset(inside), following_kind(following))


def pack_segmenter(segmenter: Segmenter) -> tuple[dict[str, object], dict[str, np.ndarray]]:
    """What a file keeps of a segmenter: a record for JSON, and arrays."""
    record: dict[str, object] = {
        "lang": segmenter.lang,
        "expansions": dict(segmenter.expansions),
        "patterns": asdict(segmenter.patterns),
    }
    classifiers = {name: getattr(segmenter, name) for name in CLASSIFIERS}
    if lattice := segmenter.lattice:
        record["lattice"] = {
            name: value for name, value in vars(lattice).items() if name != "weights"
        }
        classifiers["lattice"] = lattice.weights
    arrays = {}
    for name, classifier in classifiers.items():
        # Files call the features "clues". They are signed, since torch has no unsigned 32 bits.
        arrays[f"{name}.clues"] = classifier.features.view(np.int32)
        arrays[f"{name}.weights"] = classifier.weights
    for name in _LISTS:
        if counts := getattr(segmenter.lexicon, name):
            arrays[f"{name}.text"], arrays[f"{name}.numbers"] = pack_counts(counts)
    return record, arrays


def unpack_segmenter(record: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Segmenter:
    """The inverse of `pack_segmenter`. The first format had no patterns, lexicon or lattice."""

    def classifier(name: str) -> BinaryClassifier:
        return BinaryClassifier(arrays[f"{name}.clues"].view(np.uint32), arrays[f"{name}.weights"])

    lists = {
        name: unpack_counts(arrays[f"{name}.text"], arrays[f"{name}.numbers"])
        for name in _LISTS
        if f"{name}.text" in arrays
    }
    lattice = record.get("lattice")
    return Segmenter(
        record["lang"],
        **{name: classifier(name) for name in CLASSIFIERS},
        expansions={form: Expansion(*parts) for form, parts in record["expansions"].items()},
        patterns=Patterns(**record.get("patterns", {})),
        lexicon=Lexicon(**lists),
        lattice=Lattice(**lattice, weights=classifier("lattice")) if lattice else None,
    )
