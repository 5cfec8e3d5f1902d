"""Learns a segmenter from a treebank's text and tokens."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from spacy.tokens import Doc

from ...corpus.sentence import Sentence
from .expansions import learn_expansions
from .lattice import Lattice, lattice_for, learn_lattice
from .lessons import (
    Cuts,
    Paragraph,
    Question,
    Text,
    choose_cases,
    end_questions,
    join_paragraphs,
    join_questions,
    texts_of,
    tokens_of,
)
from .lexicon import FoldedLexicon, Lexicon, pieces_for
from .linear import Decision, learn_decision
from .patterns import learn_patterns
from .segmenter import Segmenter, token_starts

_PENALTY, _PENALTY_OF_ENDS = 0.3, 0.5
_LEAST_SHARE_OF_MULTIWORD = 0.03


def learn_segmenter(
    sentences: Sequence[Sentence],
    lang: str,
    tokenize: Callable[[str], Doc],
    start: Segmenter | None = None,
    *,
    vocabulary: Mapping[str, int] | None = None,
) -> Segmenter:
    """Learn where the treebank's tokens, words and sentences differ from spaCy's.

    tokenize: spaCy's tokenizer for `lang`. A start of another language is not used.
    vocabulary: a transformer's word pieces, numbered from the most common. They stand in for a
        dictionary where words touch.
    """
    start = start if start and start.lang == lang else Segmenter(lang)
    texts = texts_of(sentences)
    lattice, known = start.lattice or lattice_for([text.tokens for text in texts]), start.lexicon
    if vocabulary and not known and (lattice or _has_many_clitics(texts)):
        known = Lexicon(pieces=pieces_for((w for s in sentences for w in s.words), vocabulary))
    lexicons = FoldedLexicon(
        ((text.fold, word) for text in texts for token in text.tokens for word in token.words),
        known,
    )
    start = replace(
        start,
        expansions=learn_expansions(sentences, lang, start.expansions),
        patterns=learn_patterns(sentences, lang, start.patterns),
        lexicon=lexicons.without(None),
    )
    if lattice:
        return _with_lattice(start, texts, lexicons, lattice)
    return _with_cuts(start, join_paragraphs(texts), Cuts(lang, tokenize, lexicons))


def _has_many_clitics(texts: Sequence[Text]) -> bool:
    are_split = [len(t.words) > 1 and t.is_spelled for text in texts for t in text.tokens]
    return sum(are_split) > _LEAST_SHARE_OF_MULTIWORD * len(are_split)


def _with_cuts(start: Segmenter, paragraphs: Sequence[Paragraph], cuts: Cuts) -> Segmenter:
    def learn(ask: Callable[[], Iterator[Question]], known: Decision) -> Decision:
        # Each kind has weights of its own, so it needs none while its rule is always right.
        return learn_decision(choose_cases(ask, of_every_kind=bool(known)), _PENALTY, known)

    ruled = [(p, by_rule) for p in paragraphs if (by_rule := cuts.add(p)) is not None]
    return replace(
        start,
        cuts=learn(cuts.questions, start.cuts),
        inner=learn(cuts.inner_questions, start.inner),
        joins=learn(partial(join_questions, paragraphs), start.joins),
        ends=_learn_ends(ruled, start.ends),
    )


def _with_lattice(
    start: Segmenter, texts: Sequence[Text], lexicons: FoldedLexicon, lattice: Lattice
) -> Segmenter:
    texts = texts if lattice.has_spaces else _as_running_text(texts)
    parts = (
        ([text.tokens for text in texts if text.fold == fold], lexicons.without(fold))
        for fold in sorted({text.fold for text in texts})
    )
    ruled = [(p, set(token_starts(tokens_of(p), start.lang))) for p in join_paragraphs(texts)]
    return replace(
        start, lattice=learn_lattice(parts, lattice), ends=_learn_ends(ruled, start.ends)
    )


def _as_running_text(texts: Sequence[Text]) -> list[Text]:
    """Thai ends a sentence with a space alone. After a full stop, writers differ on the space."""
    needs_space = 2 * sum(text.tokens[-1].form[0].isalnum() for text in texts) > len(texts)
    running = []
    for number, text in enumerate(texts):
        last = text.tokens[-1]._replace(space_after=needs_space or number % 2 == 1)
        running.append(text._replace(tokens=[*text.tokens[:-1], last]))
    return running


def _learn_ends(ruled: Sequence[tuple[Paragraph, set[int]]], start: Decision) -> Decision:
    cases = choose_cases(partial(end_questions, ruled), of_every_kind=True)
    return learn_decision(cases, _PENALTY_OF_ENDS, start)
