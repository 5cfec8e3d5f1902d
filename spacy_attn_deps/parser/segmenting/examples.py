"""The segmenter's training examples: places in a treebank's text, labelled by its tokens."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, groupby, pairwise
from math import isqrt
from typing import NamedTuple

from spacy.tokens import Doc

from ...corpus.boundaries import Starts, paragraphs_of
from ...corpus.multiword import OPENS_PARAGRAPH, Written
from ...corpus.sentence import Sentence
from ..folding import folded_tokens
from .features import SentenceEnds, WordCase, cut_kind, join_instance, join_kind, places_in
from .lexicon import FOLDS, FoldedLexicon, Lexicon
from .linear import Instance, TrainingSet
from .preprocessing import tokenize_apart
from .segmenter import Chunk, Segmenter, as_inner, chunks_of

_ENOUGH_INNER_ENDS, _LONGEST_PARAGRAPH = 200, 200
_RIGHT_FOR_EACH_WRONG, _SAMPLE = 300, 1000
_SENTENCE_ID = re.compile(r"#\s*sent_id\b")


class GoldSentence(NamedTuple):
    """A gold sentence's tokens. fold: the tenth of the treebank that it is in."""

    tokens: list[Written]
    fold: int
    opens_paragraph: bool


Paragraph = list[GoldSentence]


class BoundaryExample(NamedTuple):
    """A place in the text, with the rule's answer and the gold label.

    instance: makes its features, which is only done if it is chosen.
    detail: what places of one kind share if they resemble each other.
    """

    kind: str
    by_rule: bool
    label: bool
    instance: Callable[[], Instance]
    detail: str = ""


class _Run(NamedTuple):
    """A chunk. cuts: for each place at which a word ends, whether it is within a token."""

    fold: int
    chunk: Chunk
    cuts: Mapping[int, bool]


def in_folds(sentences: Sequence[Sentence], lang: str) -> list[GoldSentence]:
    """Divide sentences into folds. Versions of one sentence, as in two scripts, share a fold."""
    ids = [
        next(filter(_SENTENCE_ID.match, sentence.comments), position)
        for position, sentence in enumerate(sentences)
    ]
    order = {name: position for position, name in enumerate(dict.fromkeys(ids))}
    return [
        GoldSentence(
            folded_tokens(sentence, lang),
            order[name] * FOLDS // len(order),
            any(map(OPENS_PARAGRAPH.match, sentence.comments)),
        )
        for sentence, name in zip(sentences, ids, strict=True)
    ]


def join_paragraphs(texts: Sequence[GoldSentence]) -> list[Paragraph]:
    """The treebank's paragraphs, or longer ones if those leave too few sentence ends to learn."""
    inner_ends = sum(not text.opens_paragraph for text in texts)
    keeps_own = inner_ends >= max(_ENOUGH_INNER_ENDS, len(texts) / 3)
    paragraphs: list[Paragraph] = []
    for text in texts:
        is_full = not paragraphs or len(paragraphs[-1]) == _LONGEST_PARAGRAPH
        if is_full or (text.opens_paragraph and keeps_own):
            paragraphs.append([])
        paragraphs[-1].append(text)
    return paragraphs


def tokens_of(paragraph: Paragraph) -> list[Written]:
    return [token for text in paragraph for token in text.tokens]


def subsample(
    generate: Callable[[], Iterator[BoundaryExample]], *, of_every_kind: bool
) -> TrainingSet:
    """Choose the examples that are worth training on.

    They are all that the rule gets wrong, those that resemble one, and a sample of the rest.
    Most places are unlike any at which the rule errs, and they teach little.
    of_every_kind: also of the kinds at which it never does.
    """
    counts = Counter(((q.kind, q.by_rule), q.detail, q.label != q.by_rule) for q in generate())
    wrong = {(kind, detail): n for (kind, detail, is_wrong), n in counts.items() if is_wrong}
    erring, right = {kind for kind, _ in wrong}, Counter[Hashable]()
    for (kind, detail, is_wrong), count in counts.items():
        right[kind, detail if (kind, detail) in wrong else None] += count * (not is_wrong)
    instances, seen = TrainingSet(), Counter[Hashable]()
    for example in generate():
        kind = example.kind, example.by_rule
        if example.label != example.by_rule:
            instances.add(example.instance(), example.label)
        elif of_every_kind or kind in erring:
            errors = wrong.get((kind, example.detail), 0)
            group = kind, example.detail if errors else None
            stride = max(right[group] // max(_RIGHT_FOR_EACH_WRONG * errors, _SAMPLE), 1)
            seen[group] += 1
            if seen[group] % stride == 0:
                instances.add(example.instance(), example.label, stride)
    return instances


class _Repeats:
    """Thins out examples that occur many times."""

    def __init__(self) -> None:
        self._seen = Counter[Hashable]()

    def is_worth_keeping(self, example: Hashable) -> bool:
        """Keep about the square root of an example's repeats, which cost time and teach little."""
        self._seen[example] += 1
        count = self._seen[example]
        return count == 2 or isqrt(count) ** 2 == count


class CutExamples:
    """Collects examples of where words end within runs without spaces."""

    def __init__(
        self, start: Segmenter, tokenize: Callable[[str], Doc], lexicons: FoldedLexicon
    ) -> None:
        self._start, self._tokenize, self._lexicons = start, tokenize, lexicons
        self._runs: list[_Run] = []
        self._repeats = _Repeats()

    def add(self, paragraph: Paragraph) -> None:
        """Take in a paragraph."""
        tokens = tokens_of(paragraph)
        spaced = [token.form + " " * token.space_after for token in tokens]
        starts, text = [0, *accumulate(map(len, spaced))][:-1], "".join(spaced).rstrip()
        doc = tokenize_apart(self._tokenize, text)
        if doc.text != text:  # a few tokenizers rewrite their text
            return
        is_inner = dict.fromkeys(starts, False)
        for start, token in zip(starts, tokens, strict=True):
            if token.is_spelled:
                is_inner |= {start + n: True for n in accumulate(map(len, token.words[:-1]))}
        folds = dict(zip(starts, (t.fold for t in paragraph for _ in t.tokens), strict=True))
        words, fold = [word for part in paragraphs_of(doc) for word in part], paragraph[0].fold
        for start, chunk in chunks_of(text, words, self._start.lang, self._start.lexicon):
            cuts = {p: is_inner[start + p] for p in places_in(chunk.text) if start + p in is_inner}
            fold, following = folds.get(start, fold), chunk.following * (not chunk.text.isalpha())
            if self._repeats.is_worth_keeping((chunk.text, following, *cuts.items())):
                self._runs.append(_Run(fold, chunk, cuts))

    def examples(self) -> Iterator[BoundaryExample]:
        """Yield an example for each place at which a word might end."""
        for (_, chunk, cuts), lexicon in self._with_lexicons():
            for place in places_in(chunk.text):
                kind, instance = (
                    cut_kind(chunk.text, place),
                    partial(chunk.instance, place, lexicon, self._start.dictionary),
                )
                detail = chunk.text[place : place + 2].lower().rstrip(".,")
                yield BoundaryExample(kind, place in chunk.by_rule, place in cuts, instance, detail)

    def inner_examples(self) -> Iterator[BoundaryExample]:
        """Yield an example for each end of a word: is it within a multiword token?"""
        for (_, chunk, cuts), lexicon in self._with_lexicons():
            for place, is_inner in cuts.items():
                kind = f"{cut_kind(chunk.text, place)} {place in chunk.by_rule}"
                yield BoundaryExample(
                    kind, False, is_inner, partial(self._inner_instance, chunk, place, lexicon)
                )

    def _with_lexicons(self) -> Iterator[tuple[_Run, Lexicon]]:
        self._runs.sort(key=lambda run: run.fold)
        for fold, runs in groupby(self._runs, lambda run: run.fold):
            lexicon = self._lexicons.without(fold)
            yield from ((run, lexicon) for run in runs)

    def _inner_instance(self, chunk: Chunk, place: int, lexicon: Lexicon) -> Instance:
        return as_inner(chunk.instance(place, lexicon, self._start.dictionary))


def join_examples(paragraphs: Sequence[Paragraph]) -> Iterator[BoundaryExample]:
    """Yield an example for each space: is it within a word?"""
    repeats = _Repeats()
    for paragraph in paragraphs:
        parts = [
            (part, number > 0, token.space_after or number < token.form.count(" "))
            for token in tokens_of(paragraph)
            for number, part in enumerate(token.form.split(" "))
        ]
        for (left, _, is_spaced), (right, is_joined, _) in pairwise(parts):
            if is_spaced and repeats.is_worth_keeping((left, right, is_joined)):
                instance = partial(join_instance, left, right)
                yield BoundaryExample(join_kind(left, right), False, is_joined, instance)


def names_in(texts: Sequence[GoldSentence]) -> Iterator[tuple[int, str]]:
    """Yield each token that has a capital after another word of its sentence, with its fold."""
    for text in texts:
        for before, token in pairwise(text.tokens):
            if token.form[0].isupper() and (before.form[-1].isalnum() or before.form in ",("):
                yield text.fold, token.form


def end_examples(
    ruled: Sequence[tuple[Paragraph, Starts]], case_without: Callable[[int], WordCase]
) -> Iterator[BoundaryExample]:
    """Yield an example for each token: does a sentence start there?

    ruled: each paragraph, with the tokens at which the rules start a sentence.
    case_without: what is known of words without one fold of the treebank.
    """
    for paragraph, rules in ruled:
        ends = SentenceEnds(tokens_of(paragraph), rules)
        firsts = set(accumulate(len(text.tokens) for text in paragraph))
        folds = [text.fold for text in paragraph for _ in text.tokens]
        for position in ends.positions():
            instance = partial(ends.instance, position, case_without(folds[position]))
            yield BoundaryExample(
                ends.kind(position), position in rules.positions, position in firsts, instance
            )
