"""The figures of the CoNLL 2018 shared task (Zeman et al.), for any two cuttings of one text."""

import unicodedata
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix

import numpy as np

from ...core.trees import ELSEWHERE, ROOT, UNANNOTATED
from ...corpus.multiword import written_tokens
from ...corpus.sentence import FEATS, LEMMA, UPOS, Sentence
from ...errors import DataError
from .attachment import RightArcs, judge_arcs

_FUNCTIONAL = {"aux", "case", "cc", "clf", "cop", "det", "mark"}
_CONTENT = {
    *("acl", "advcl", "advmod", "amod", "appos", "ccomp", "compound", "conj", "csubj", "dep"),
    *("discourse", "dislocated", "expl", "fixed", "flat", "goeswith", "iobj", "list", "nmod"),
    *("nsubj", "nummod", "obj", "obl", "orphan", "parataxis", "reparandum", "root", "vocative"),
    "xcomp",
}
UNIVERSAL_RELATIONS = {*_FUNCTIONAL, *_CONTENT, "punct"}
_SCORED_FEATURES = {
    *("Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender"),
    *("Mood", "NumType", "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex"),
    *("Tense", "VerbForm", "Voice"),
}

Span = tuple[int, int]


@dataclass(frozen=True)
class Figure:
    """How many items are `correct`, of those in the `gold` and those that were `predicted`."""

    correct: int
    gold: int
    predicted: int

    @property
    def precision(self) -> float:
        return self.correct / (self.predicted or 1)

    @property
    def recall(self) -> float:
        return self.correct / (self.gold or 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / (self.gold + self.predicted or 1)


@dataclass
class Word:
    """A word with its place and its annotation.

    position, governor: among all words of the text. span: its token's, in the text without spaces.
    """

    position: int
    form: str
    span: Span
    is_part: bool
    governor: int
    relation: str
    upos: str
    feats: frozenset[str]
    lemma: str
    function_words: list[int] = field(default_factory=list)


class Segmentation:
    """A text's sentences, tokens and words."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.sentences: list[Span] = []
        self.tokens: list[Span] = []
        self.words: list[Word] = []
        self.origins = [sentence.origin for sentence in sentences]
        self.text = "".join(part for sentence in sentences for part in self._add(sentence))
        for position, word in enumerate(self.words):
            if word.relation in _FUNCTIONAL and word.governor >= 0:
                self.words[word.governor].function_words.append(position)

    def _add(self, sentence: Sentence) -> Iterator[str]:
        start = end = self.tokens[-1][1] if self.tokens else 0
        governors = sentence.governors + len(self.words) * (sentence.governors >= 0)
        columns = map(sentence.column, (UPOS, FEATS, LEMMA))
        rows = zip(governors.tolist(), sentence.relations, *columns, strict=True)
        for token in written_tokens(sentence):
            yield (text := _bare(token.form))
            self.tokens.append(span := (end, end := end + len(text)))
            for form, (governor, label, upos, feats, lemma) in zip(token.words, rows, strict=False):
                scored = (f for f in feats.split("|") if f.partition("=")[0] in _SCORED_FEATURES)
                tags = upos, frozenset(scored), unicodedata.normalize("NFC", lemma)
                place = span, len(token.words) > 1, governor
                relation = label.partition(":")[0]
                self.words.append(Word(len(self.words), _bare(form), *place, relation, *tags))
        self.sentences.append((start, end))

    def origin_at(self, offset: int) -> str:
        return self.origins[bisect_right(self.sentences, offset, key=lambda span: span[0]) - 1]


def _bare(form: str) -> str:
    return unicodedata.normalize("NFC", "".join(form.split()))


class Alignment:
    """The gold and the predicted segmentation of one text, aligned word by word.

    partners: for each gold word that was found, the predicted word.
    """

    def __init__(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> None:
        self.gold, self.predicted = Segmentation(gold), Segmentation(predicted)
        if self.gold.text != self.predicted.text:
            offset = len(commonprefix([self.gold.text, self.predicted.text]))
            raise DataError(
                f"The texts differ from {self.gold.origin_at(offset)} and "
                f"{self.predicted.origin_at(offset)} on. Give the same text, in the same order."
            )
        self.partners = dict(_align(self.gold.words, self.predicted.words))
        self._right = self._judge()

    def pairs(self) -> Iterator[tuple[Word, Word]]:
        return ((self.gold.words[g], self.predicted.words[p]) for g, p in self.partners.items())

    def is_attached(self, gold: Word) -> bool:
        return bool(self._right.attached[gold.position])

    def is_labelled(self, gold: Word) -> bool:
        return bool(self._right.labelled[gold.position])

    def _judge(self) -> RightArcs:
        words = self.gold.words
        as_gold = {ROOT: ROOT} | {found: gold for gold, found in self.partners.items()}
        governors, relations = np.full(len(words), ELSEWHERE), [""] * len(words)
        for gold, found in self.pairs():
            governors[gold.position] = as_gold.get(found.governor, ELSEWHERE)
            relations[gold.position] = found.relation
        gold_governors = np.array([word.governor for word in words])
        return judge_arcs(gold_governors, [word.relation for word in words], governors, relations)

    def _has_all(self, gold: Word, found: Word) -> bool:
        """The arc and the tags, of the word and of its function words."""
        helpers = [(self.gold.words[g], self.partners.get(g)) for g in gold.function_words]
        if [partner for _, partner in helpers] != found.function_words:
            return False
        pairs = [(gold, found), *((w, self.predicted.words[p or 0]) for w, p in helpers)]
        return all(self.is_labelled(a) and (a.upos, a.feats) == (b.upos, b.feats) for a, b in pairs)

    def figures(self) -> dict[str, Figure]:
        """Each of UD's scores, by its name."""

        def is_labelled(gold: Word, found: Word) -> bool:
            return self.is_labelled(gold)

        def has_lemma(gold: Word, found: Word) -> bool:
            return gold.lemma in ("_", found.lemma)

        def has_head(word: Word) -> bool:
            return word.governor != UNANNOTATED

        def has_label(word: Word) -> bool:
            return has_head(word) and word.relation != "_"

        return {
            "Tokens": _overlap(self.gold.tokens, self.predicted.tokens),
            "Sentences": _overlap(self.gold.sentences, self.predicted.sentences),
            "Words": self._count(lambda gold, found: True),
            "UPOS": self._count(lambda gold, found: gold.upos == found.upos),
            "UFeats": self._count(lambda gold, found: gold.feats == found.feats),
            "Lemmas": self._count(has_lemma),
            "UAS": self._count(lambda gold, found: self.is_attached(gold), has_head),
            "LAS": self._count(is_labelled, has_label),
            "CLAS": self._count(is_labelled, has_label, content=True),
            "MLAS": self._count(self._has_all, has_label, content=True),
            "BLEX": self._count(
                lambda *pair: is_labelled(*pair) and has_lemma(*pair), has_label, content=True
            ),
        }

    def _count(
        self,
        is_right: Callable[[Word, Word], bool],
        is_annotated: Callable[[Word], bool] = lambda word: True,
        *,
        content: bool = False,
    ) -> Figure:
        """Count the right words. One that the gold leaves open counts on neither side."""

        def counts(word: Word) -> bool:
            return not content or word.relation in _CONTENT

        scored = [pair for pair in self.pairs() if is_annotated(pair[0]) and counts(pair[0])]
        open_words = sum(counts(found) for gold, found in self.pairs() if not is_annotated(gold))
        return Figure(
            sum(is_right(*pair) for pair in scored),
            sum(is_annotated(word) and counts(word) for word in self.gold.words),
            sum(map(counts, self.predicted.words)) - open_words,
        )


def _overlap(gold: list[Span], predicted: list[Span]) -> Figure:
    return Figure((Counter(gold) & Counter(predicted)).total(), len(gold), len(predicted))


def _align(gold: list[Word], predicted: list[Word]) -> Iterator[tuple[int, int]]:
    """Pair words by their place in the text, or by their forms within a multiword token."""
    sides = deque(enumerate(gold)), deque(enumerate(predicted))
    while all(sides):
        (ours, first), (theirs, second) = (side[0] for side in sides)
        if first.is_part or second.is_part:
            ours_in, theirs_in = _take_region(sides, 0 if first.is_part else 1)
            forms = [gold[g].form.lower() for g in ours_in]
            shared = _common_subsequence(forms, [predicted[p].form.lower() for p in theirs_in])
            yield from ((ours_in[g], theirs_in[p]) for g, p in shared)
        elif first.span == second.span:
            yield ours, theirs
            for side in sides:
                side.popleft()
        else:
            sides[second.span[0] < first.span[0]].popleft()


def _take_region(sides: Sequence[deque[tuple[int, Word]]], opener: int) -> list[list[int]]:
    """Remove the words up to the end of a run of overlapping multiword tokens, and give them."""
    (start, end), other = sides[opener][0][1].span, sides[1 - opener]
    if not other[0][1].is_part and other[0][1].span[0] < start:
        other.popleft()
    taken: list[list[int]] = [[], []]
    while True:
        waiting = {number: side[0][1] for number, side in enumerate(sides) if side}
        if not any(w.span[0] < end if w.is_part else w.span[1] <= end for w in waiting.values()):
            return taken
        _, earliest = min((word.span[0], number) for number, word in waiting.items())
        position, word = sides[earliest].popleft()
        taken[earliest].append(position)
        end = max(end, word.span[1]) if word.is_part else end


def _common_subsequence(first: list[str], second: list[str]) -> Iterator[tuple[int, int]]:
    if first == second:
        yield from enumerate(range(len(first)))
        return
    longest = np.zeros((len(first) + 1, len(second) + 1), int)  # of what is left of each
    for a, b in reversed(list(np.ndindex(len(first), len(second)))):
        matched = longest[a + 1, b + 1] + (first[a] == second[b])
        longest[a, b] = max(matched, longest[a + 1, b], longest[a, b + 1])
    a = b = 0
    while longest[a, b]:
        if first[a] == second[b]:
            yield a, b
            a, b = a + 1, b + 1
        else:
            a, b = (a + 1, b) if longest[a + 1, b] == longest[a, b] else (a, b + 1)
