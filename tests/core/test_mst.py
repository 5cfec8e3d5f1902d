import numpy as np
import pytest
from ufal.chu_liu_edmonds import chu_liu_edmonds

from spacy_attn_deps import AttnDepsError
from spacy_attn_deps.core.argmax import decode_max
from spacy_attn_deps.core.marginals import arc_marginals
from spacy_attn_deps.core.mst import decode_mst

from .trees import all_trees, is_tree, totals


@pytest.mark.parametrize("words", range(1, 7))
@pytest.mark.parametrize("kind", ["real", "tied", "huge", "tiny"])
def test_matches_enumeration(words, kind):
    generator = np.random.default_rng(words)
    scale = {"huge": 1e200, "tiny": 1e-200}.get(kind, 1)
    scores = generator.normal(size=(40, words, words + 1)) * scale
    scores = scores.round() if kind == "tied" else scores
    trees, nothing = all_trees(words), np.zeros(words)
    for matrix, roots in zip(scores[..., 1:], scores[..., 0], strict=True):
        root = generator.integers(words)
        for tree, allowed, bonus in [
            (decode_mst(matrix), trees, nothing),
            (decode_mst(matrix, root_scores=roots), trees, roots),
            (decode_mst(matrix, root=root), trees[trees[:, root] < 0], nothing),
        ]:
            assert (allowed == tree).all(1).any()
            best = totals(allowed, matrix, bonus).max()
            assert totals(tree, matrix, bonus) / scale == pytest.approx(best / scale)


@pytest.mark.parametrize("words", [9, 33, 150])
def test_matches_a_peer(words):
    scores = np.random.default_rng(words).random((20, words, words)).astype(np.float32) ** 8
    for matrix, tree in zip(scores, decode_mst(scores), strict=True):
        graph = np.full((words + 1, words + 1), np.nan)
        graph[1:, 1:], graph[1:, 0] = matrix, -1000  # so costly that one root arc is the best
        np.fill_diagonal(graph, np.nan)
        assert (tree + 1).tolist() == chu_liu_edmonds(graph)[0][1:]


def test_deeply_nested_cycles_need_no_recursion():
    position = np.arange(2500)
    tree = decode_mst(-np.maximum.outer(position, position) - abs(position[:, None] - position))
    assert tree.tolist() == (position - 1).tolist()


def test_ties_go_to_the_earlier_word():
    assert decode_mst(np.ones((4, 4))).tolist() == [-1, 0, 0, 0]
    assert decode_max(np.ones((4, 4))).tolist() == [1, 0, 0, 0]


def test_batches_keep_their_shape_and_their_input():
    scores = np.random.default_rng(0).random((2, 3, 5, 5))
    before, trees = scores.copy(), decode_mst(scores)
    assert np.array_equal(scores, before)
    assert trees[1, 2].tolist() == decode_mst(scores[1, 2]).tolist()
    assert all(is_tree(tree) for tree in trees.reshape(-1, 5))


@pytest.mark.parametrize("decode", [decode_mst, decode_max])
def test_nan_is_an_error(decode):
    scores = np.ones((2, 3, 3))
    scores[1, 2, 0] = np.nan
    with pytest.raises(AttnDepsError, match="NaN"):
        decode(scores)


@pytest.mark.parametrize("shape, root", [((2, 3), None), ((0, 0), None), ((3, 3), 3)])
def test_bad_arguments(shape, root):
    with pytest.raises(AttnDepsError):
        decode_mst(np.ones(shape), root=root)


def test_max_never_links_a_word_to_itself():
    assert decode_max(np.eye(3) + [[0, 0, 0.1], [0.1, 0, 0], [0, 0.1, 0]]).tolist() == [2, 0, 1]


@pytest.mark.parametrize("words", range(1, 6))
def test_marginals_match_enumeration(words):
    scores = np.random.default_rng(words).normal(size=(words, words)) * 2
    trees, expected = all_trees(words), np.zeros((words, words))
    chances = np.exp(totals(trees, scores, scores.diagonal()))
    for tree, chance in zip(trees, chances / chances.sum(), strict=True):
        expected[np.arange(words), np.where(tree < 0, np.arange(words), tree)] += chance
    assert arc_marginals(scores) == pytest.approx(expected)


def test_marginals_of_extreme_scores_are_still_chances():
    scores = np.random.default_rng(0).normal(size=(80, 80)) * 300
    assert arc_marginals(scores).sum(1) == pytest.approx(np.ones(80), abs=1e-4)
