"""What `fit` learns from: the sentences that it takes of each treebank."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...corpus.sentence import HEAD, Sentence
from ...corpus.tags import is_tagged
from ...corpus.treebank import Treebank
from .record import TreebankRecord


@dataclass(frozen=True)
class Selection:
    """The part of one treebank that is learned.

    chosen: the indices of its trees.
    annotated: the sentences that words and tags are learned from, which may lack trees.
    """

    treebank: Treebank
    lang: str
    chosen: Sequence[int]
    annotated: Sequence[Sentence]

    @property
    def trees(self) -> list[Sentence]:
        return [self.treebank.sentences[index] for index in self.chosen]

    @property
    def record(self) -> TreebankRecord:
        return {
            "treebank": self.treebank.name,
            "data_hash": self.treebank.digest,
            "lang": self.lang,
            "sentences": [self.treebank.positions[index] for index in self.chosen],
        }


def select_sentences(
    treebanks: Sequence[Treebank],
    languages: Sequence[str],
    sentences: int | None,
    hold_out: int | None,
    seed: int,
) -> list[Selection]:
    """Choose what to learn from each treebank, by the options of `fit` that have these names."""
    if hold_out:
        treebanks = [_hold_out(treebank, hold_out) for treebank in treebanks]
    return [
        _select(treebank, lang, sentences, seed, at_most=len(treebanks) > 1)
        for treebank, lang in zip(treebanks, languages, strict=True)
    ]


def _hold_out(treebank: Treebank, every: int) -> Treebank:
    """The treebank without each `every`th sentence."""
    held = [(index + 1) % every == 0 for index in range(len(treebank.sentences))]
    return treebank.without(held, f"Sentences of {treebank.name} that are held out: {sum(held)}.")


def _select(
    treebank: Treebank, lang: str, sentences: int | None, seed: int, *, at_most: bool
) -> Selection:
    """Take all that is annotated, or so many trees. at_most: a smaller treebank is taken whole."""
    every = treebank.draw(None, seed)
    if sentences and not (at_most and sentences >= len(every)):
        chosen = treebank.draw(sentences, seed)
        return Selection(treebank, lang, chosen, [treebank.sentences[index] for index in chosen])
    trees = set(every)
    # Sentences that were withdrawn as unfit have lost their governors, but not their heads.
    annotated = [
        sentence
        for index, sentence in enumerate(treebank.sentences)
        if index in trees or (set(sentence.column(HEAD)) == {"_"} and is_tagged(sentence))
    ]
    return Selection(treebank, lang, every, annotated)
