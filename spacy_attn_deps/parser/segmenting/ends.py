"""Where a paragraph's sentences start: by the rules, where a classifier does not overrule them."""

from collections.abc import Sequence
from itertools import pairwise

from ...corpus.abbreviations import ends_a_list, is_abbreviation
from ...corpus.boundaries import Starts, sentence_starts
from ...corpus.dictionary import dictionary_for
from ...corpus.multiword import Written
from .features import SentenceEnds, WordCase
from .lexicon import key_of
from .linear import BinaryClassifier

_ENDING_IN_SPACES = ("th",)  # a space ends a clause or a sentence, and no mark does
_LONGEST_UNLISTED, _LEAST_LEFT_OUT = 4, 3


def rule_starts(tokens: Sequence[Written], lang: str) -> Starts:
    """The position of each sentence's first token, by the rules."""
    starts = sentence_starts([t.form for t in tokens], [t.space_after for t in tokens], lang)
    if lang not in _ENDING_IN_SPACES:
        return starts
    spaced = {
        position
        for position, (a, b) in enumerate(pairwise(tokens), 1)
        if a.space_after and not (a.form[-1].isascii() or b.form[0].isascii())
    }
    return starts._replace(positions=starts.positions | (spaced - starts.certain))


def learned_starts(tokens: Sequence[Written], ends: BinaryClassifier, case: WordCase) -> set[int]:
    """The position of each sentence's first token, as a treebank has taught."""
    rules, forms = rule_starts(tokens, case.lang), [token.form for token in tokens]
    starts = rules.positions - rules.certain
    if ends:
        places = SentenceEnds(tokens, rules)
        doubtful = places.positions()
        decided = zip(doubtful, ends([places.instance(p, case) for p in doubtful]), strict=True)
        starts = {position for position, is_start in decided if is_start}
    return (rules.positions & rules.certain) | {
        position
        for position in starts
        if not _follows_abbreviation(forms, position, position in rules.positions, case)
    }


def _follows_abbreviation(
    forms: Sequence[str], position: int, by_rule: bool, case: WordCase
) -> bool:
    """Whether the word before this position is an abbreviation that no list has."""
    at = position - 1 - (position > 1 and forms[position - 1] == ".")
    written, following = "".join(forms[max(at, 0) : position]), forms[position]
    word = written.removesuffix(".")
    if word == written or not word.isalpha() or key_of(word) in case.words:
        return False
    if not by_rule and (following[0].islower() or following[0].isdigit()):
        # Careless writers start sentences in lower case, but after a word that is spelled out.
        return bool(case.words) or is_abbreviation(word, case.lang)
    is_unit = at > 0 and forms[at - 1][-1].isdigit()
    if is_unit or ends_a_list(word) or not word.islower() or len(word) > _LONGEST_UNLISTED:
        return False
    return _is_cut_short(word, case.lang) and (following[0].isdigit() or case.is_name(following))


def _is_cut_short(word: str, lang: str) -> bool:
    """Whether the dictionary lacks this word, or has it only as the start of a longer one."""
    known = dictionary_for(lang)
    if (lemma := known.get(word)) is None:
        return bool(known)
    return lemma.startswith(word) and len(lemma) >= len(word) + _LEAST_LEFT_OUT
