"""Learns a segmenter from a treebank's text and tokens."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from spacy.tokens import Doc

from ...corpus.dictionary import dictionary_name
from ...corpus.sentence import Sentence
from .ends import rule_starts
from .examples import (
    BoundaryExample,
    CutExamples,
    GoldSentence,
    Paragraph,
    end_examples,
    in_folds,
    join_examples,
    join_paragraphs,
    names_in,
    subsample,
    tokens_of,
)
from .expansions import learn_expansions
from .features import WordCase
from .lattice import Lattice, lattice_for, learn_lattice
from .lexicon import FoldedLexicon, Lexicon, pieces_for
from .linear import BinaryClassifier, train_classifier
from .patterns import learn_patterns
from .segmenter import Segmenter

_PENALTY, _PENALTY_OF_ENDS = 0.3, 0.5
_LEAST_SHARE_OF_MULTIWORD, _FEWEST_MULTIWORD = 0.03, 50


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
    texts = in_folds(sentences, lang)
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
        texts = texts if lattice.has_spaces else _as_running_text(texts)
        start = _with_lattice(start, texts, lexicons, lattice)
    else:
        if dictionary_name(lang) and _makes_tokens_freely(texts):
            start = replace(start, dictionary=lang)
        start = _with_cuts(start, join_paragraphs(texts), CutExamples(start, tokenize, lexicons))
    return _with_ends(start, texts, lexicons)


def _has_many_clitics(texts: Sequence[GoldSentence]) -> bool:
    are_split = [len(t.words) > 1 and t.is_spelled for text in texts for t in text.tokens]
    return sum(are_split) > _LEAST_SHARE_OF_MULTIWORD * len(are_split)


def _makes_tokens_freely(texts: Sequence[GoldSentence]) -> bool:
    """Whether so many different tokens are several words that a dictionary is worth its time."""
    tokens = {t.form: t for text in texts for t in text.tokens if t.form.isalpha()}
    split = sum(len(token.words) > 1 and token.is_spelled for token in tokens.values())
    return split >= max(_LEAST_SHARE_OF_MULTIWORD * len(tokens), _FEWEST_MULTIWORD)


def _with_cuts(start: Segmenter, paragraphs: Sequence[Paragraph], cuts: CutExamples) -> Segmenter:
    def learn(
        generate: Callable[[], Iterator[BoundaryExample]], known: BinaryClassifier
    ) -> BinaryClassifier:
        # Each kind has weights of its own, so it needs none while its rule is always right.
        return train_classifier(subsample(generate, of_every_kind=bool(known)), _PENALTY, known)

    for paragraph in paragraphs:
        cuts.add(paragraph)
    return replace(
        start,
        cuts=learn(cuts.examples, start.cuts),
        inner=learn(cuts.inner_examples, start.inner),
        joins=learn(partial(join_examples, paragraphs), start.joins),
    )


def _with_lattice(
    start: Segmenter, texts: Sequence[GoldSentence], lexicons: FoldedLexicon, lattice: Lattice
) -> Segmenter:
    parts = (
        ([text.tokens for text in texts if text.fold == fold], lexicons.without(fold))
        for fold in sorted({text.fold for text in texts})
    )
    return replace(start, lattice=learn_lattice(parts, lattice))


def _as_running_text(texts: Sequence[GoldSentence]) -> list[GoldSentence]:
    """Set the spaces between sentences as running text would have them.

    Thai ends a sentence with a space alone. After a full stop, writers differ on the space.
    """
    needs_space = 2 * sum(text.tokens[-1].form[0].isalnum() for text in texts) > len(texts)
    running = []
    for number, text in enumerate(texts):
        last = text.tokens[-1]._replace(space_after=needs_space or number % 2 == 1)
        running.append(text._replace(tokens=[*text.tokens[:-1], last]))
    return running


def _with_ends(
    start: Segmenter, texts: Sequence[GoldSentence], lexicons: FoldedLexicon
) -> Segmenter:
    names = FoldedLexicon(names_in(texts), Lexicon(start.names))

    @lru_cache(1)
    def case_without(fold: int) -> WordCase:
        return WordCase(start.lang, lexicons.without(fold).words, names.without(fold).words)

    ruled = [(p, rule_starts(tokens_of(p), start.lang)) for p in join_paragraphs(texts)]
    instances = subsample(partial(end_examples, ruled, case_without), of_every_kind=True)
    ends = train_classifier(instances, _PENALTY_OF_ENDS, start.ends)
    return replace(start, ends=ends, names=names.without(None).words)
