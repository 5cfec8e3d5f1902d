"""Annotation that a parser must keep."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.trees import ROOT, UNANNOTATED, find_cycle
from ..errors import DataError
from .sentence import Sentence
from .tags import Tags, tags_of


@dataclass(frozen=True)
class Constraints:
    """One entry for each word: UNANNOTATED or None where nothing is given.

    is_binding: false where the tags only guide other tags, and leave the tree alone.
    """

    governors: np.ndarray
    relations: Sequence[str | None]
    tags: Sequence[Tags]
    is_binding: bool = True

    @classmethod
    def empty(cls, words: int) -> "Constraints":
        return cls(np.full(words, UNANNOTATED), [None] * words, [Tags()] * words, False)

    @classmethod
    def checked(
        cls,
        governors: np.ndarray,
        relations: Sequence[str | None],
        tags: Sequence[Tags],
        origins: Sequence[str],
    ) -> "Constraints":
        """Build the constraints, and refuse any that contradict each other.

        origins: where each word stands, for the message about a contradiction.
        """
        governors, root = governors.copy(), None
        for word, relation in enumerate(relations):
            is_root = relation is not None and relation.casefold() == "root"
            if is_root and governors[word] >= 0:
                fault = f"the relation is root, but the head is {governors[word] + 1} and not 0"
            elif governors[word] == ROOT and relation and not is_root:
                fault = f"the head is 0, but the relation is {relation} and not root"
            elif not is_root and governors[word] != ROOT:
                continue
            elif root is not None:
                fault = f"this word is a root, and so is word {root + 1}"
            else:
                governors[root := word] = ROOT
                continue
            raise DataError(f"{origins[word]}: {fault}. Correct one of the two, or write _ for it.")
        if cycle := find_cycle(governors.tolist()):
            raise DataError(f"{origins[min(cycle)]}: the heads form a cycle. Correct one of them.")
        if root is None and all(
            relation or governor >= 0
            for relation, governor in zip(relations, governors, strict=True)
        ):
            raise DataError(
                f"{origins[0]}: every word has a head or a relation, and none is the root. Give "
                "one word the head 0 and the relation root, or write _ for both."
            )
        return cls(
            governors,
            [None if g == ROOT else r for g, r in zip(governors, relations, strict=True)],
            tags,
        )

    @classmethod
    def of(cls, sentence: Sentence) -> "Constraints":
        """The annotation that a sentence already has.

        A word's `_` in FEATS is kept as no features only once the word is otherwise done.
        """
        relations = [None if relation == "_" else relation for relation in sentence.relations]
        tags = [
            tags if tags.feats or (tags.upos and relation) else tags._replace(feats=None)
            for tags, relation in zip(tags_of(sentence), relations, strict=True)
        ]
        return cls.checked(sentence.governors, relations, tags, sentence.word_origins())

    def has_governor(self, word: int) -> bool:
        return bool(self.governors[word] != UNANNOTATED)
