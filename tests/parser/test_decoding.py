import itertools

import numpy as np
import pytest

from spacy_attn_deps import load_treebank
from spacy_attn_deps.core.trees import ROOT, UNANNOTATED
from spacy_attn_deps.parser.arcs import decoding
from spacy_attn_deps.parser.arcs.decoding import SentenceScores, decode_tree
from spacy_attn_deps.parser.rules import RULES, find_violations, rules_kept_by

from ..core.trees import all_trees, is_tree, totals
from ..helpers import conllu

NAMES = ["nsubj", "nsubj:outer", "obj", "conj", "punct", "amod"]


def random_scores(words, seed):
    generator = np.random.default_rng(seed)
    labels = 4 * generator.normal(size=(words, words, len(NAMES))) + [4, 0, 2, 2, 2, 0]
    return SentenceScores(2 * generator.normal(size=(words, words)), labels.__getitem__, NAMES)


def decode(scores, rules=RULES, governors=(), relations=()):
    words = range(len(scores.arcs))
    heads = np.array([dict(governors).get(word, UNANNOTATED) for word in words])
    return decode_tree(scores, rules, heads, [dict(relations).get(word) for word in words])


def violations(tree):
    return list(find_violations(tree.governors, tree.relations, RULES))


@pytest.mark.parametrize("seed", range(20))
def test_without_rules_it_is_the_best_tree_that_keeps_a_given_head(seed):
    scores, trees = random_scores(5, seed), all_trees(5)
    trees = trees[trees[:, 3] == 1]
    weights = totals(trees, scores.arcs, scores.arcs.diagonal())
    tree = decode(scores, (), governors={3: 1})
    assert tree.governors.tolist() == trees[weights.argmax()].tolist()
    shares = np.exp(weights - np.logaddexp.reduce(weights))
    assert tree.confidence == pytest.approx(shares @ (trees == tree.governors), abs=1e-5)


@pytest.mark.parametrize("searched", [0, 60])
def test_rules_hold_and_leave_a_lawful_tree_alone(searched, monkeypatch):
    monkeypatch.setattr(decoding, "_TREES_SEARCHED", searched)
    broken = set()
    for words, seed in itertools.product([1, 2, 3, 6, 15], range(12)):
        scores = random_scores(words, seed)
        free, ruled = decode(scores, ()), decode(scores)
        assert is_tree(ruled.governors.tolist()) and not violations(ruled)
        broken |= {violation.rule for violation in violations(free)}
        if not violations(free):
            assert (list(free.governors), free.relations) == (
                list(ruled.governors),
                ruled.relations,
            )
    assert broken == {"subject", "object", "conj", "punct"}


@pytest.mark.parametrize("seed", range(20))
def test_what_is_given_stays_and_the_rest_keeps_the_rules(seed):
    governors, relations = {0: 2, 2: ROOT}, {0: "nsubj", 1: "unheard:of", 4: "punct", 5: "conj"}
    tree = decode(random_scores(7, seed), RULES, governors, relations)
    assert is_tree(tree.governors.tolist()) and not violations(tree)
    assert {word: tree.governors[word] for word in governors} == governors
    assert {word: tree.relations[word] for word in relations} == relations
    assert tree.confidence[0] == tree.label_confidence[4] == 1


def test_what_is_given_outranks_a_rule():
    tree = decode(random_scores(4, 0), RULES, {0: 2, 1: 2}, {0: "nsubj", 1: "nsubj"})
    assert [violation.words for violation in violations(tree)] == [(0, 1)]


def test_the_weaker_subject_gives_way_and_shows_as_doubtful():
    arcs, labels = np.full((3, 3), -20.0), np.full((3, 3, len(NAMES)), -20.0)
    arcs[:, 2], labels[..., 0], labels[0, :, 5], labels[1, :, 5] = 0, 0, -3, -1
    tree = decode(SentenceScores(arcs, labels.__getitem__, NAMES))
    assert tree.relations == ["nsubj", "amod", "root"] and tree.confidence[1] > 0.99
    assert tree.label_confidence[1] == pytest.approx(1 / (1 + np.e))


def test_a_rule_holds_only_where_the_trees_keep_it(tmp_path):
    head_final = "cats/3/conj and/1/cc dogs/4/nsubj ran/0/root"
    outer = "it/4/nsubj:outer is/4/cop we/4/nsubj ran/0/root"
    (tmp_path / "trees.conllu").write_text(conllu(head_final, outer))
    kept = rules_kept_by(load_treebank(tmp_path / "trees.conllu").sentences)
    assert set(RULES) - set(kept) == {"conj"}
