"""UD's relations, its rules for trees, and which of those rules a treebank keeps."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..corpus.sentence import Sentence

RIGHTWARD = ("conj", "flat", "fixed", "appos")
SINGLE = ("subject", "object")
LEAF = "punct"
RULES = (*SINGLE, *RIGHTWARD, LEAF)
_SLIPS = 0.01  # the share of a relation's arcs that may break a rule that a treebank means to keep


class Violation(NamedTuple):
    """A place where a tree breaks a rule.

    words: two with one governor and role; one that points left; or a mark and its child.
    """

    rule: str
    words: tuple[int, ...]

    def __str__(self) -> str:
        if self.rule in SINGLE:
            return f"a word has a second {self.rule}"
        return "punctuation has a child" if self.rule == LEAF else f"{self.rule} goes leftwards"


def describe_rule(rule: str) -> str:
    if rule in SINGLE:
        return f"a word has at most one {rule}"
    return "punctuation has no children" if rule == LEAF else f"{rule} goes from left to right"


def base_relation(label: str) -> str:
    """A relation without its subtype, and in lower case, since spaCy calls the root `ROOT`."""
    return label.partition(":")[0].casefold()


def same_relation(first: str, second: str) -> bool:
    """Whether two labels are equal but for their subtypes and letter case."""
    return base_relation(first) == base_relation(second)


def rule_of(label: str) -> str | None:
    """The rule that bears on a relation, if any does."""
    base = base_relation(label)
    if base in ("nsubj", "csubj"):
        return None if label.casefold().endswith(":outer") else "subject"
    return "object" if base == "obj" else base if base in (*RIGHTWARD, LEAF) else None


def find_violations(
    governors: Sequence[int] | np.ndarray, relations: Sequence[str], rules: Collection[str]
) -> Iterator[Violation]:
    """Yield each place where a tree breaks one of these rules."""
    kinds = [rule if (rule := rule_of(label)) in rules else None for label in relations]
    holders: dict[tuple[int, str], list[int]] = defaultdict(list)
    for word, (governor, rule) in enumerate(zip(governors, kinds, strict=True)):
        if governor < 0:
            continue
        if rule in SINGLE:
            yield from (Violation(rule, (earlier, word)) for earlier in holders[governor, rule])
            holders[governor, rule].append(word)
        elif rule in RIGHTWARD and governor > word:
            yield Violation(rule, (word,))
        if kinds[governor] == LEAF:
            yield Violation(LEAF, (int(governor), word))


def rules_kept_by(sentences: Sequence[Sentence]) -> tuple[str, ...]:
    """The rules that these trees break so seldom that a parser of them should keep them."""
    uses = Counter(rule_of(label) for sentence in sentences for label in sentence.relations)
    violations = Counter(
        violation.rule
        for s in sentences
        for violation in find_violations(s.governors, s.relations, RULES)
    )
    return tuple(rule for rule in RULES if violations[rule] <= _SLIPS * uses[rule])
