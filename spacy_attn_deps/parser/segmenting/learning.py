"""Learns a segmenter from a treebank's text and tokens."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from math import isqrt

from spacy.tokens import Doc

from ...corpus.multiword import OPENS_PARAGRAPH, Written, written_tokens
from ...corpus.sentence import Sentence
from .clues import cut_case, end_cases, join_case, places_in
from .expansions import learn_expansions
from .linear import AnsweredCases, learn_decision
from .segmenter import DECISIONS, Segmenter, as_inner, chunks_of, rule_starts

_PENALTIES = {"cuts": 0.3, "inner": 0.3, "joins": 0.3, "ends": 0.5}
_ENOUGH_INNER_ENDS, _LONGEST_PARAGRAPH = 200, 200

Paragraph = list[list[Written]]


def learn_segmenter(
    sentences: Sequence[Sentence],
    lang: str,
    tokenize: Callable[[str], Doc],
    start: Segmenter | None = None,
) -> Segmenter:
    """Learn where the treebank's tokens, words and sentences differ from spaCy's.

    tokenize: spaCy's tokenizer for `lang`. A start of another language is not used.
    """
    start = start if start and start.lang == lang else Segmenter(lang)
    cases = _cases_of(sentences, tokenize)
    cuts, inner, joins, ends = (
        learn_decision(cases.pop(name), _PENALTIES[name], getattr(start, name))
        for name in DECISIONS
    )
    expansions = learn_expansions(sentences, lang, start.expansions)
    return Segmenter(lang, cuts, inner, joins, ends, expansions)


def _cases_of(
    sentences: Sequence[Sentence], tokenize: Callable[[str], Doc]
) -> dict[str, AnsweredCases]:
    lessons = _Lessons()
    for paragraph in _paragraphs(sentences):
        lessons.add(paragraph, tokenize)
    return lessons.of


def _paragraphs(sentences: Sequence[Sentence]) -> Iterator[Paragraph]:
    """The treebank's paragraphs, or longer ones if those leave too few sentence ends to learn."""
    opens = [any(map(OPENS_PARAGRAPH.match, sentence.comments)) for sentence in sentences]
    keeps_own = opens.count(False) >= max(_ENOUGH_INNER_ENDS, len(opens) / 3)
    paragraph: Paragraph = []
    for sentence, is_first in zip(sentences, opens, strict=True):
        if paragraph and (is_first and keeps_own or len(paragraph) == _LONGEST_PARAGRAPH):
            yield paragraph
            paragraph = []
        paragraph.append([_composed(token) for token in written_tokens(sentence)])
    yield paragraph


def _composed(token: Written) -> Written:
    """The token in composed letters, as `parse` gives its text to a tokenizer."""
    form, *words = (
        unicodedata.normalize("NFC", " ".join(text.split())) for text in (token.form, *token.words)
    )
    return Written(form, tuple(words), token.space_after)


class _Lessons:
    """The cases of each decision, with the treebank's answers."""

    def __init__(self) -> None:
        self.of = {name: AnsweredCases() for name in DECISIONS}
        self._seen: dict[object, int] = {}

    def add(self, paragraph: Paragraph, tokenize: Callable[[str], Doc]) -> None:
        tokens = [token for sentence in paragraph for token in sentence]
        spaced = [token.form + " " * token.space_after for token in tokens]
        starts, text = [0, *accumulate(map(len, spaced))][:-1], "".join(spaced).rstrip()
        doc = tokenize(text)
        if doc.text == text:  # a few tokenizers rewrite their text
            self._add_cuts(doc, tokens, starts)
            self._add_joins(tokens)
            by_rule, firsts = rule_starts(doc), set(accumulate(map(len, paragraph)))
            ruled = {position for position, start in enumerate(starts) if start in by_rule}
            cases = end_cases([t.form for t in tokens], [t.space_after for t in tokens], ruled)
            self.of["ends"].add(cases, [position in firsts for position in range(1, len(tokens))])

    def _add_cuts(self, doc: Doc, tokens: list[Written], starts: list[int]) -> None:
        is_inner, text = dict.fromkeys(starts, False), doc.text
        for start, token in zip(starts, tokens, strict=True):
            if token.is_spelled:
                is_inner |= {start + n: True for n in accumulate(map(len, token.words[:-1]))}
        for start, chunk in chunks_of(text, 0, len(text), {token.idx for token in doc}):
            places = places_in(chunk.text)
            kinds = tuple(is_inner.get(start + place) for place in places)
            following = "" if chunk.text.isalpha() else chunk.following
            if self._is_worth_keeping((chunk.text, following, kinds)):
                cases = [
                    cut_case(chunk.text, p, p in chunk.by_rule, chunk.following) for p in places
                ]
                self.of["cuts"].add(cases, [kind is not None for kind in kinds])
                cut = [case for case, kind in zip(cases, kinds, strict=True) if kind is not None]
                self.of["inner"].add(as_inner(cut), [kind for kind in kinds if kind is not None])

    def _add_joins(self, tokens: list[Written]) -> None:
        parts = [
            (part, number > 0, token.space_after or number < token.form.count(" "))
            for token in tokens
            for number, part in enumerate(token.form.split(" "))
        ]
        for (left, _, is_spaced), (right, is_joined, _) in pairwise(parts):
            if is_spaced and self._is_worth_keeping((left, right, is_joined)):
                self.of["joins"].add([join_case(left, right)], [is_joined])

    def _is_worth_keeping(self, lesson: object) -> bool:
        """Keep about the square root of a lesson's repeats, which cost time and teach little."""
        count = self._seen[lesson] = self._seen.get(lesson, 0) + 1
        return count == 2 or isqrt(count) ** 2 == count
