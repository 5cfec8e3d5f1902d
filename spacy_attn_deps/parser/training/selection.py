"""What `fit` learns from: the sentences that it takes of each treebank, and their languages."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...about import ANY_LANGUAGE
from ...corpus.languages import language_code, language_of_file
from ...corpus.sentence import HEAD, Sentence
from ...corpus.tags import is_tagged
from ...corpus.treebank import Treebank
from ...errors import AttnDepsError
from ...wording import counted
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


def languages_of(treebanks: Sequence[Treebank], given: Sequence[str]) -> list[str | None]:
    """Each treebank's language: the one that is given for all or for it, or else its files'."""
    codes = [language_code(code) for item in given for code in item.split(",") if code.strip()]
    if len(codes) not in (0, 1, len(treebanks)):
        raise AttnDepsError(
            f"--lang names {counted(len(codes), 'language')} for "
            f"{counted(len(treebanks), 'treebank')}. Give one for all, or one for each."
        )
    if ANY_LANGUAGE in codes and len(set(codes)) > 1:
        raise AttnDepsError(f"--lang {ANY_LANGUAGE} is no one language. Give each treebank's own.")
    if codes:
        return [codes[number % len(codes)] for number in range(len(treebanks))]
    found = list(map(_language_of, treebanks))
    if None in found and set(found) - {None, "en"}:
        raise AttnDepsError(
            f"The name of {treebanks[found.index(None)].name} tells no language, as UD's own "
            "names do. Give --lang once for each treebank, in their order."
        )
    return found


def _language_of(treebank: Treebank) -> str | None:
    found = {language_of_file(file) for file in treebank.files}
    if len(found - {None}) > 1:
        raise AttnDepsError(
            f"{treebank.name} holds treebanks of several languages. Give its files in its place, "
            "so that each is learned in its own language."
        )
    return next(iter(found - {None}), None)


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
