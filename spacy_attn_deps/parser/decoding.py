"""The best labelled tree that keeps what is given, and UD's rules."""

import heapq
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from ..core.marginals import arc_marginals
from ..core.mst import decode_mst
from ..core.trees import ROOT, UNANNOTATED
from .evaluation.attachment import same_relation
from .rules import LEAF, RIGHTWARD, Breach, find_breaches, rule_of

RULED_OUT = -1e5  # finite, so that there is a best tree whatever is given
_TREES_SEARCHED, _PAIRS_SEARCHED = 60, 200_000
_ALL = slice(None)


@dataclass(frozen=True)
class Chances:
    """The scores from which a tree is chosen.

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
class _Draft:
    """The best tree under some bans.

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
    chances: Chances,
    rules: Collection[str],
    governors: np.ndarray,
    relations: Sequence[str | None],
) -> Tree:
    """Find the best tree that keeps the rules and, above all, what is given.

    governors, relations: what is given, or else UNANNOTATED and None.
    """
    return _Search(chances, rules, governors, relations).run()


class _Search:
    """Branch and bound: each way to mend a breach is a ban, and the best draft is taken next."""

    def __init__(
        self,
        chances: Chances,
        rules: Collection[str],
        governors: np.ndarray,
        relations: Sequence[str | None],
    ) -> None:
        self.chances, self.rules = chances, rules
        self.given_governors, self.given_relations = governors, relations
        self.label_rules = np.array([rule_of(name) for name in chances.names])
        self.arcs = chances.arcs.astype(np.float64)
        self._chosen: dict[tuple[int, int], np.ndarray] = {}
        for word, relation in enumerate(relations):
            if relation:
                self._fix_relation(word, relation)
        for word in np.flatnonzero(governors != UNANNOTATED).tolist():
            self.arcs[word] = 10 * RULED_OUT * len(governors)
            self.arcs[word, word if governors[word] == ROOT else governors[word]] = 0

    def _fix_relation(self, word: int, relation: str) -> None:
        """Favour the heads that suit a given label, or its kin if the parser lacks that label."""
        names = self.chances.names
        same = [name.casefold() == relation.casefold() for name in names]
        kin = same if any(same) else [same_relation(name, relation) for name in names]
        if any(kin):
            self.arcs[word] += _log_share(self.chances.labels(word), np.array(kin))
        self.arcs[word, word] = 3 * RULED_OUT

    def run(self) -> Tree:
        order = count()
        queue = [(0.0, next(order), self._solve(_Draft()))]
        for _ in range(min(_TREES_SEARCHED, _PAIRS_SEARCHED // len(self.arcs) ** 2)):
            best = heapq.heappop(queue)[-1]
            ways = (list(self._bans(best, breach)) for breach in self._breaches(best))
            if not (drafts := next(filter(None, ways), None)):
                return self._finish(best)
            for draft in map(self._solve, drafts):
                heapq.heappush(queue, (-draft.score, next(order), draft))
        return self._finish(self._mend_at_once(queue[0][-1]))

    def _mend_at_once(self, draft: _Draft) -> _Draft:
        """Past the search's limit, each breach takes its first ban, under every governor."""
        while True:
            banned = draft
            for breach in self._breaches(draft):
                banned = next(self._bans(banned, breach, everywhere=True), banned)
            if banned is draft:
                return draft
            draft = self._solve(banned)

    def _solve(self, draft: _Draft) -> _Draft:
        arcs, own = self.arcs.copy(), np.arange(len(self.arcs))
        for word, costs in draft.costs.items():
            arcs[word] += costs * (own != word)
        for leaf in draft.leaves:
            arcs[:, leaf] += RULED_OUT * (own != leaf)
        governors = decode_mst(arcs, root_scores=arcs.diagonal())
        chosen, labels = np.where(governors == ROOT, own, governors), []
        for word, governor in enumerate(chosen.tolist()):
            scores = self._label_scores(word, governor)
            if word in draft.barred:
                scores = scores + RULED_OUT * draft.barred[word][governor]
            labels.append(int(scores.argmax()))
        return replace(draft, governors=governors, labels=labels, score=arcs[own, chosen].sum())

    def _label_scores(self, word: int, governor: int) -> np.ndarray:
        if (word, governor) not in self._chosen:
            self._chosen[word, governor] = self.chances.labels(word)[governor].astype(np.float64)
        return self._chosen[word, governor]

    def _relations(self, draft: _Draft) -> list[str]:
        words = zip(draft.governors, self.given_relations, draft.labels, strict=True)
        return [
            "root" if governor == ROOT else given or self.chances.names[label]
            for governor, given, label in words
        ]

    def _breaches(self, draft: _Draft) -> Iterator[Breach]:
        return find_breaches(draft.governors, self._relations(draft), self.rules)

    def _bans(self, draft: _Draft, breach: Breach, *, everywhere: bool = False) -> Iterator[_Draft]:
        """The ways out of a breach. There is none if it was given."""
        rule, words = breach
        if rule == LEAF:
            mark, child = words
            if mark not in draft.leaves and self.given_governors[child] == UNANNOTATED:
                yield replace(draft, leaves=draft.leaves | {mark})
            if not self.given_relations[mark]:
                yield from self._bar(draft, mark, _ALL, rule)
            return
        for word in sorted(words, key=lambda word: self._sureness(draft, word)):
            governor, is_labelled = int(draft.governors[word]), self.given_relations[word]
            if rule in RIGHTWARD:
                where = slice(word + 1, None)
            else:
                where = _ALL if everywhere and not is_labelled else slice(governor, governor + 1)
            if self.given_governors[word] == UNANNOTATED or not is_labelled:
                yield from self._bar(draft, word, where, rule)

    def _sureness(self, draft: _Draft, word: int) -> float:
        governor = int(draft.governors[word])
        scores = self._label_scores(word, governor)
        arc = self.arcs[word, governor] - np.logaddexp.reduce(self.arcs[word])
        return float(arc + scores[draft.labels[word]] - np.logaddexp.reduce(scores))

    def _bar(self, draft: _Draft, word: int, governors: slice, rule: str) -> Iterator[_Draft]:
        """The draft with one more ban, unless that is in force already and could not be kept."""
        before = draft.barred.get(word, np.zeros((len(self.arcs), len(self.label_rules)), bool))
        barred = before.copy()
        barred[governors] |= True if self.given_relations[word] else self.label_rules == rule
        if (barred != before).any():
            costs = _log_share(self.chances.labels(word), ~barred)
            yield replace(
                draft, barred=draft.barred | {word: barred}, costs=draft.costs | {word: costs}
            )

    def _finish(self, draft: _Draft) -> Tree:
        """Add the chances as they were before any ban, so that a mended arc shows as doubtful."""
        own = np.arange(len(self.arcs))
        chosen = np.where(draft.governors == ROOT, own, draft.governors)
        confidence = arc_marginals(self.arcs)[own, chosen]
        confidence[self.given_governors != UNANNOTATED] = 1
        scores = np.stack([self._label_scores(*arc) for arc in enumerate(chosen.tolist())])
        label_confidence = np.exp(
            _log_share(scores, np.eye(scores.shape[1], dtype=bool)[draft.labels])
        )
        label_confidence[(chosen == own) | np.array(list(map(bool, self.given_relations)))] = 1
        return Tree(draft.governors, self._relations(draft), confidence, label_confidence)


def _log_share(scores: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """For each row, the log-probability of the allowed labels together."""
    kept = np.logaddexp.reduce(np.where(allowed, scores, -np.inf), -1, dtype=np.float64)
    return np.maximum(kept - np.logaddexp.reduce(scores, -1, dtype=np.float64), RULED_OUT)
