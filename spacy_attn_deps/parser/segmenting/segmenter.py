"""From spaCy's tokens to a treebank's tokens, words and sentences."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc, Token

from ...corpus.abbreviations import is_abbreviation, is_never_last, keeps_stops
from ...corpus.boundaries import paragraphs_of
from ...corpus.multiword import Written
from .clitics import clitic_words, french_cuts, splits_clitics, verbs_with_clitics
from .ends import learned_starts
from .expansions import Expansion, expand
from .features import WordCase, cut_instance, following_kind, join_instance, places_in
from .guards import guarded_words, inside, required_cuts, whole_spans
from .lattice import Lattice
from .lexicon import Lexicon, key_of, pack_counts, unpack_counts
from .linear import BinaryClassifier, Instance
from .patterns import Patterns

CLASSIFIERS = ("cuts", "inner", "joins", "ends")
_LISTS = ("words", "pieces")
_REMEMBERED = 2**14


class Chunk(NamedTuple):
    """A run of characters between two spaces or certain cuts, with the places of spaCy's cuts."""

    text: str
    by_rule: frozenset[int]
    following: str

    def instance(self, place: int, lexicon: Lexicon, dictionary: str | None) -> Instance:
        by_rule = place in self.by_rule
        return cut_instance(self.text, place, by_rule, self.following, lexicon, dictionary)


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
    names: the words that have a capital in mid-sentence, counted as in the lexicon.
    dictionary: the language whose dictionary helps to cut words, where many are multiword tokens.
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
    names: Mapping[str, int] = field(default_factory=dict)
    dictionary: str | None = None
    _known: dict[Chunk, list[Placed]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def sentences(self, doc: Doc, word_ends: Collection[int] = ()) -> Iterator[list[Placed]]:
        """Yield each sentence's tokens, from spaCy's Doc of a folded text.

        word_ends: the offsets at which the writer has marked one, in a script without spaces.
        """
        text, case = doc.text, WordCase(self.lang, self.lexicon.words, self.names)
        for words in paragraphs_of(doc):
            if self.lattice:
                tokens = self._by_lattice(self.lattice, text, words, word_ends)
            else:
                tokens = self._by_cuts(text, words, word_ends)
            starts = learned_starts([placed.token for placed in tokens], self.ends, case)
            for first, end in pairwise(sorted({0, *starts, len(tokens)})):
                yield tokens[first:end]

    @cached_property
    def _splits_clitics(self) -> bool:
        return splits_clitics(self.lang, self.expansions, self.lexicon)

    @cached_property
    def _keeps_stops(self) -> bool:
        return keeps_stops(self.lexicon.words, self.lang)

    def _by_lattice(
        self, lattice: Lattice, text: str, words: Sequence[Token], word_ends: Collection[int]
    ) -> list[Placed]:
        first = words[0].idx
        part = text[first : words[-1].idx + len(words[-1])]
        spans = guarded_words(
            lambda spread: lattice.words(spread, 0, len(spread), self.lexicon),
            part,
            self.lang,
            [place for place in range(len(part)) if first + place in word_ends],
        )
        return [
            self._expand(first + start, [part[start:end]], not part[end : end + 1].strip())
            for start, end in spans
        ]

    def _by_cuts(
        self, text: str, words: Sequence[Token], word_ends: Collection[int]
    ) -> list[Placed]:
        tokens = []
        for start, chunk in chunks_of(text, words, self.lang, self.lexicon, word_ends):
            tokens += [placed._replace(start=start + placed.start) for placed in self._cut(chunk)]
            if text[start + len(chunk.text) : start + len(chunk.text) + 1].strip():
                tokens[-1] = tokens[-1]._replace(token=tokens[-1].token._replace(space_after=False))
        return self._join(tokens, text) if self.joins else tokens

    def _certain_cuts(self, chunk: Chunk) -> dict[int, bool]:
        """Whether a token ends, at those places of a chunk that are not left to the classifier."""
        text = chunk.text
        whole, cuts = whole_spans(text, self.lang), {}
        if self._splits_clitics and self.lang == "fr":
            cuts = french_cuts(text)
        elif self._splits_clitics and key_of(text) not in self.lexicon.words:
            whole += verbs_with_clitics(text, self.lang)
        if self._keeps_stops and self._is_new_abbreviation(chunk):
            whole.append((0, len(text)))
        return cuts | dict.fromkeys(inside(whole), False)

    def _is_new_abbreviation(self, chunk: Chunk) -> bool:
        """Whether the chunk is an abbreviation in mid-sentence, which the treebank never cut."""
        word = chunk.text[:-1]
        if chunk.text[-1] != "." or not word.isalpha() or key_of(word) in self.lexicon.words:
            return False
        if chunk.following in ("x", "d"):
            return is_abbreviation(word, self.lang)
        return bool(chunk.following) and is_never_last(word, self.lang)

    def _cut(self, chunk: Chunk) -> list[Placed]:
        if (known := self._known.get(chunk)) is not None:
            return known
        text, certain = chunk.text, self._certain_cuts(chunk)
        places = [place for place in places_in(text) if place not in certain]
        instances = [chunk.instance(place, self.lexicon, self.dictionary) for place in places]
        decided = zip(
            places, self.cuts(instances), self.inner([as_inner(c) for c in instances]), strict=True
        )
        is_inner = {place: inner for place, is_cut, inner in decided if is_cut}
        is_inner |= {place: False for place, is_cut in certain.items() if is_cut}
        groups: list[tuple[int, list[str]]] = []
        for start, end in pairwise([0, *sorted(is_inner), len(text)]):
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
        if found is None and key_of(form) not in self.lexicon.words:
            freely = clitic_words(form, self.lang) if self._splits_clitics else ()
            freely = freely or self.patterns.words_of(form)
            found = Expansion(freely) if len(freely) > 1 else None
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


def chunks_of(
    text: str, words: Sequence[Token], lang: str, lexicon: Lexicon, word_ends: Collection[int] = ()
) -> Iterator[tuple[int, Chunk]]:
    """Yield each chunk of a paragraph with its offset, from spaCy's words.

    A word is a chunk apart from the marks around it, so their style and spacing cannot change it.
    """
    by_rule, spans = {word.idx for word in words}, list[tuple[int, int]]()
    runs = list(re.compile(r"\S+").finditer(text, words[0].idx, words[-1].idx + len(words[-1])))
    for run, following in zip(runs, [*(run[0][0] for run in runs[1:]), ""], strict=True):
        cuts = {run.start() + place for place in required_cuts(run[0], following, lang, lexicon)}
        marked = (place for place in range(*run.span()) if place in word_ends) if word_ends else ()
        spans += pairwise(sorted({*run.span(), *cuts, *marked}))
    for (start, end), following in zip(spans, [*(text[s] for s, _ in spans[1:]), ""], strict=True):
        places = frozenset(place - start for place in range(start + 1, end) if place in by_rule)
        yield start, Chunk(text[start:end], places, following_kind(following))


def pack_segmenter(segmenter: Segmenter) -> tuple[dict[str, object], dict[str, np.ndarray]]:
    """What a file keeps of a segmenter: a record for JSON, and arrays."""
    record: dict[str, object] = {
        "lang": segmenter.lang,
        "expansions": dict(segmenter.expansions),
        "patterns": asdict(segmenter.patterns),
        "dictionary": segmenter.dictionary,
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
    lists = {name: getattr(segmenter.lexicon, name) for name in _LISTS}
    for name, counts in {**lists, "names": segmenter.names}.items():
        if counts:
            arrays[f"{name}.text"], arrays[f"{name}.numbers"] = pack_counts(counts)
    return record, arrays


def unpack_segmenter(record: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Segmenter:
    """The inverse of `pack_segmenter`. Earlier formats lack some of the parts."""

    def classifier(name: str) -> BinaryClassifier:
        return BinaryClassifier(arrays[f"{name}.clues"].view(np.uint32), arrays[f"{name}.weights"])

    lists = {
        name: unpack_counts(arrays[f"{name}.text"], arrays[f"{name}.numbers"])
        for name in (*_LISTS, "names")
        if f"{name}.text" in arrays
    }
    lattice = record.get("lattice")
    return Segmenter(
        record["lang"],
        **{name: classifier(name) for name in CLASSIFIERS},
        expansions={form: Expansion(*parts) for form, parts in record["expansions"].items()},
        patterns=Patterns(**record.get("patterns", {})),
        dictionary=record.get("dictionary"),
        names=lists.pop("names", {}),
        lexicon=Lexicon(**lists),
        lattice=Lattice(**lattice, weights=classifier("lattice")) if lattice else None,
    )
