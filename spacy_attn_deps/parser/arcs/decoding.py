"""Finds the best labelled tree that keeps the user's constraints and UD's rules."""

import heapq
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

import numpy as np

from ...core.marginals import arc_marginals
from ...core.mst import decode_mst
from ...core.trees import ROOT, UNANNOTATED
from ..rules import LEAF, RIGHTWARD, Violation, find_violations, rule_of, same_relation

RULED_OUT = -1e5  # finite, so that there is a best tree whatever is given
_TREES_SEARCHED, _PAIRS_SEARCHED = 60, 200_000
_ALL = slice(None)


@dataclass(frozen=True)
class SentenceScores:
    """The scores from which one sentence's tree is chosen.

    arcs: (dependent, governor) log-weights, with root scores on the diagonal.
    labels: gives a dependent's (governor, labels) scores.
    """

    arcs: np.ndarray
    labels: Callable[[int], np.ndarray]
    names: Sequence[str]


@dataclass(frozen=True)
class Tree:
    """A labelled tree, with one entry for each word. What was given has confidence 1."""

    governors: np.ndarray
    relations: list[str]
    confidence: np.ndarray
    label_confidence: np.ndarray


@dataclass(frozen=True)
class _Subproblem:
    """A node of the search: some bans, and the best tree that keeps them.

    barred: for some dependents, the (governor, labels) that are ruled out.
    costs: for the same, what that takes from the arc to each governor.
    leaves: the words that may have no children.
    """

    barred: dict[int, np.ndarray] = field(default_factory=dict)
    costs: dict[int, np.ndarray] = field(default_factory=dict)
    leaves: frozenset[int] = frozenset()
    governors: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    labels: Sequence[int] = ()
    score: float = 0.0


def decode_tree(
    sentence: SentenceScores,
    rules: Collection[str],
    governors: np.ndarray,
    relations: Sequence[str | None],
) -> Tree:
    """Find the best tree that keeps the rules and, above all, what is given.

    governors, relations: what is given, or else UNANNOTATED and None.
    """
    return _Search(sentence, rules, governors, relations).run()


class _Search:
    """Branch and bound: each way to mend a violation is a ban, and the best node goes next."""

    def __init__(
        self,
        sentence: SentenceScores,
        rules: Collection[str],
        governors: np.ndarray,
        relations: Sequence[str | None],
    ) -> None:
        self.sentence, self.rules = sentence, rules
        self.given_governors, self.given_relations = governors, relations
        self.arcs = sentence.arcs.astype(np.float64)
        self._chosen: dict[tuple[int, int], np.ndarray] = {}
        for word, relation in enumerate(relations):
            if relation:
                self._fix_relation(word, relation)
        for word in np.flatnonzero(governors != UNANNOTATED).tolist():
            self.arcs[word] = 10 * RULED_OUT * len(governors)
            self.arcs[word, word if governors[word] == ROOT else governors[word]] = 0

    @cached_property
    def label_rules(self) -> np.ndarray:
        return np.array([rule_of(name) for name in self.sentence.names])

    def _fix_relation(self, word: int, relation: str) -> None:
        """Favour the heads that suit a given label, or its kin if the parser lacks that label."""
        names = self.sentence.names
        same = [name.casefold() == relation.casefold() for name in names]
        kin = same if any(same) else [same_relation(name, relation) for name in names]
        if any(kin):
            self.arcs[word] += _log_share(self.sentence.labels(word), np.array(kin))
        self.arcs[word, word] = 3 * RULED_OUT

    def run(self) -> Tree:
        order = count()
        queue = [(0.0, next(order), self._solve(_Subproblem()))]
        for _ in range(min(_TREES_SEARCHED, _PAIRS_SEARCHED // len(self.arcs) ** 2)):
            best = heapq.heappop(queue)[-1]
            ways = (list(self._bans(best, violation)) for violation in self._violations(best))
            if not (nodes := next(filter(None, ways), None)):
                return self._finish(best)
            for node in map(self._solve, nodes):
                heapq.heappush(queue, (-node.score, next(order), node))
        return self._finish(self._mend_at_once(queue[0][-1]))

    def _mend_at_once(self, node: _Subproblem) -> _Subproblem:
        """Past the search's limit, each violation takes its first ban, under every governor."""
        while True:
            banned = node
            for violation in self._violations(node):
                banned = next(self._bans(banned, violation, everywhere=True), banned)
            if banned is node:
                return node
            node = self._solve(banned)

    def _solve(self, node: _Subproblem) -> _Subproblem:
        arcs, own = self.arcs.copy(), np.arange(len(self.arcs))
        for word, costs in node.costs.items():
            arcs[word] += costs * (own != word)
        for leaf in node.leaves:
            arcs[:, leaf] += RULED_OUT * (own != leaf)
        governors = decode_mst(arcs, root_scores=arcs.diagonal())
        chosen, labels = np.where(governors == ROOT, own, governors), []
        for word, governor in enumerate(chosen.tolist()):
            scores = self._label_scores(word, governor)
            if word in node.barred:
                scores = scores + RULED_OUT * node.barred[word][governor]
            labels.append(int(scores.argmax()))
        return replace(node, governors=governors, labels=labels, score=arcs[own, chosen].sum())

    def _label_scores(self, word: int, governor: int) -> np.ndarray:
        if (word, governor) not in self._chosen:
            self._chosen[word, governor] = self.sentence.labels(word)[governor].astype(np.float64)
        return self._chosen[word, governor]

    def _relations(self, node: _Subproblem) -> list[str]:
        words = zip(node.governors, self.given_relations, node.labels, strict=True)
        return [
            "root" if governor == ROOT else given or self.sentence.names[label]
            for governor, given, label in words
        ]

    def _violations(self, node: _Subproblem) -> Iterator[Violation]:
        return find_violations(node.governors, self._relations(node), self.rules)

    def _bans(
        self, node: _Subproblem, violation: Violation, *, everywhere: bool = False
    ) -> Iterator[_Subproblem]:
        """The ways out of a violation. There is none if it was given."""
        rule, words = violation
        if rule == LEAF:
            mark, child = words
            if mark not in node.leaves and self.given_governors[child] == UNANNOTATED:
                yield replace(node, leaves=node.leaves | {mark})
            if not self.given_relations[mark]:
                yield from self._bar(node, mark, _ALL, rule)
            return
        for word in sorted(words, key=lambda word: self._log_probability(node, word)):
            governor, is_labelled = int(node.governors[word]), self.given_relations[word]
            if rule in RIGHTWARD:
                where = slice(word + 1, None)
            else:
                where = _ALL if everywhere and not is_labelled else slice(governor, governor + 1)
            if self.given_governors[word] == UNANNOTATED or not is_labelled:
                yield from self._bar(node, word, where, rule)

    def _log_probability(self, node: _Subproblem, word: int) -> float:
        governor = int(node.governors[word])
        scores = self._label_scores(word, governor)
        arc = self.arcs[word, governor] - np.logaddexp.reduce(self.arcs[word])
        return float(arc + scores[node.labels[word]] - np.logaddexp.reduce(scores))

    def _bar(
        self, node: _Subproblem, word: int, governors: slice, rule: str
    ) -> Iterator[_Subproblem]:
        """The node with one more ban, unless that is in force already and could not be kept."""
        before = node.barred.get(word, np.zeros((len(self.arcs), len(self.label_rules)), bool))
        barred = before.copy()
        barred[governors] |= True if self.given_relations[word] else self.label_rules == rule
        if (barred != before).any():
            costs = _log_share(self.sentence.labels(word), ~barred)
            yield replace(
                node, barred=node.barred | {word: barred}, costs=node.costs | {word: costs}
            )

    def _finish(self, node: _Subproblem) -> Tree:
        """Add confidences, from the scores before any ban, so that a mended arc is doubtful."""
        own = np.arange(len(self.arcs))
        chosen = np.where(node.governors == ROOT, own, node.governors)
        confidence = arc_marginals(self.arcs)[own, chosen]
        confidence[self.given_governors != UNANNOTATED] = 1
        scores = np.stack([self._label_scores(*arc) for arc in enumerate(chosen.tolist())])
        label_confidence = np.exp(scores[own, node.labels] - np.logaddexp.reduce(scores, -1))
        label_confidence[(chosen == own) | np.array(list(map(bool, self.given_relations)))] = 1
        return Tree(node.governors, self._relations(node), confidence, label_confidence)


def _log_share(scores: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """For each row, the log-probability of the allowed labels together."""
    kept = np.logaddexp.reduce(np.where(allowed, scores, -np.inf), -1, dtype=np.float64)
    return np.maximum(kept - np.logaddexp.reduce(scores, -1, dtype=np.float64), RULED_OUT)
