"""Multiword tokens that a language makes freely, and that are not spelled as their words are."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix

from ...corpus.sentence import UPOS, Sentence
from ..folding import folded_tokens

_LEAST_FORMS, _LEAST_PRECISION, _LONGEST_PRONOUN = 2, 0.7, 4

Readings = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Patterns:
    """A host and a clitic, with a joint between them, or a word with a mark inside it.

    joints: what each stands for at the end of the host. It is nothing for the hyphen of
        "esconde-se", and "ando" for the "ándo" of "colocándolo".
    marks: those that are a word after the one that they stand in, as in Armenian "ո՞վ".
    """

    joints: Mapping[str, str] = field(default_factory=dict)
    clitics: Sequence[str] = ()
    marks: Sequence[str] = ()

    def words_of(self, form: str) -> tuple[str, ...]:
        """The token's words. It is the only one if no pattern fits."""
        for mark in self.marks:
            before, _, after = form.partition(mark)
            if before.isalpha() and after.isalpha():
                return before + after, mark
        for joint, ending in self.joints.items():
            host, found, clitic = form.lower().rpartition(joint)
            if found and clitic in self.clitics and (host + ending)[-1:].isalpha() and host:
                host = form[: -len(joint + clitic)] + (ending.upper() if form.isupper() else ending)
                return *self.words_of(host), form[-len(clitic) :]
        return (form,)


def learn_patterns(sentences: Sequence[Sentence], lang: str, start: Patterns) -> Patterns:
    """Learn how the treebank joins clitics and marks to words, adding to a start's patterns."""
    readings = {
        token.form.lower(): tuple(word.lower() for word in token.words)
        for sentence in sentences
        for token in folded_tokens(sentence, lang)
    }
    respelled = {
        f: words for f, words in readings.items() if len(words) == 2 and "".join(words) != f
    }
    marks = {
        m for f, (word, m) in respelled.items() if not m.isalnum() and f.replace(m, "") == word
    }
    joined = {form: joint for form in respelled if (joint := _joint(form, *respelled[form]))}
    counts = Counter(joined.values())
    joints = {j for j, count in counts.items() if count >= _LEAST_FORMS or not j[0].isalpha()}
    clitics = {respelled[form][1] for form, joint in joined.items() if joint in joints}
    if clitics and clitics & (pronouns := _short_pronouns(sentences)):
        clitics |= pronouns
    known = sorted({*clitics, *start.clitics})
    kept = {
        joint: ending
        for joint, ending in sorted({*joints, *start.joints.items()}, key=_longest_first)
        if _is_reliable(Patterns({joint: ending}, known), readings)
    }
    return Patterns(kept, known if kept else (), sorted({*marks, *start.marks}))


def _joint(form: str, host: str, clitic: str) -> tuple[str, str] | None:
    """What stands between the host's stem and the clitic, and the host's own ending."""
    stem = commonprefix([form.removesuffix(clitic), host])
    joint = form.removesuffix(clitic)[len(stem) :]
    is_productive = form.endswith(clitic) and len(stem) > 1 and joint
    return (joint, host[len(stem) :]) if is_productive else None


def _longest_first(joint: tuple[str, str]) -> tuple[int, tuple[str, str]]:
    return -len(joint[0]), joint


def _short_pronouns(sentences: Sequence[Sentence]) -> set[str]:
    return {
        word.lower()
        for sentence in sentences
        for word, tag in zip(sentence.words, sentence.column(UPOS), strict=True)
        if tag == "PRON" and len(word) <= _LONGEST_PRONOUN
    }


def _is_reliable(patterns: Patterns, readings: Readings) -> bool:
    found = ((patterns.words_of(form), words) for form, words in readings.items())
    are_right = [guess == words for guess, words in found if len(guess) > 1]
    return sum(are_right) >= _LEAST_PRECISION * len(are_right)
