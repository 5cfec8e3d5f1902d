"""Lemmas that hold a verb's separate particle, as Dutch `op_bellen` does for "belt ... op".

Only the tree tells whether a verb has one, so lemmas are learned without it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ...corpus.sentence import Sentence
from ...corpus.tags import Tags, tags_of
from .lemmas import lemma_form

_PARTICLE = "compound:prt"
_JOINTS = ("_", "")


def particles_of(
    forms: Sequence[str], governors: np.ndarray, relations: Sequence[str]
) -> dict[int, str]:
    """The particle of each word that has one, by the word's position."""
    return {
        int(governor): form.lower()
        for form, governor, relation in zip(forms, governors, relations, strict=True)
        if relation == _PARTICLE and governor >= 0
    }


def tags_to_learn(sentence: Sentence, lang: str) -> list[Tags]:
    """Each word's tags, with its lemma folded and without a separate particle."""
    tags = tags_of(sentence)
    for word, prefix, joint in _prefixes(sentence, tags):
        if joint is not None:
            tags[word] = tags[word]._replace(lemma=str(tags[word].lemma).removeprefix(prefix))
    return [t._replace(lemma=t.lemma and lemma_form(t.lemma, lang)) for t in tags]


def learn_joint(sentences: Sequence[Sentence], start: str | None) -> str | None:
    """What most of these lemmas have between particle and verb. None: they have no particle."""
    joints = Counter(joint for s in sentences for _, _, joint in _prefixes(s, tags_of(s)))
    return joints.most_common(1)[0][0] if joints else start


def _prefixes(sentence: Sentence, tags: Sequence[Tags]) -> Iterator[tuple[int, str, str | None]]:
    """Yield each word that has a particle, what its lemma holds of that, and the joint in it."""
    particles = particles_of(sentence.words, sentence.governors, sentence.relations)
    for word, particle in particles.items():
        if (lemma := tags[word].lemma) and not sentence.words[word].lower().startswith(particle):
            fitting = (j for j in _JOINTS if lemma[:-1].startswith(particle + j))
            joint = next(fitting, None)
            yield word, particle + (joint or ""), joint
