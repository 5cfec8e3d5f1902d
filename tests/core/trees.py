"""All trees over a few words, by enumeration."""

import functools
import itertools

import numpy as np


def is_tree(governors):
    def depth_is_finite(word):
        for _ in governors:
            word = governors[word]
            if word < 0:
                return True
        return False

    return list(governors).count(-1) == 1 and all(map(depth_is_finite, range(len(governors))))


@functools.cache
def all_trees(words):
    return np.array([t for t in itertools.product(range(-1, words), repeat=words) if is_tree(t)])


def totals(trees, scores, root_scores):
    words = np.arange(len(scores))
    return np.where(trees < 0, root_scores, scores[words, trees]).sum(-1)
