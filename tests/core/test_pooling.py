import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_attn_deps.core.alignment import cut_windows, link_offsets
from spacy_attn_deps.core.pooling import mirror_causal, plan_pooling

# "cannot playing": [CLS] cannot play ##ing [SEP], and the words can, not, playing.
PIECES = np.array([(0, 0), (0, 6), (7, 11), (11, 14), (0, 0)])
WORDS = np.array([(0, 3), (3, 6), (7, 14)])
ATTENTION = np.arange(25.0).reshape(5, 5)


def pool(pooling, words=WORDS):
    units, (part,) = plan_pooling([link_offsets(PIECES, words)], len(words), pooling)
    return units, part.rows @ ATTENTION[part.pieces, part.pieces] @ part.columns.T


def test_mean_shares_a_piece_between_its_words():
    assert pool("mean")[1].tolist() == [[3, 3, 15], [3, 3, 15], [6.75, 6.75, 30]]


def test_merge_sums_and_attaches_further_words_to_the_first():
    units, matrix = pool("merge")
    assert matrix.tolist() == [[6, 15], [27, 60]]
    assert units.word_links(np.array([1, -1])).tolist() == [2, 0, -1]


def test_a_word_without_a_piece_follows_its_neighbour():
    units, matrix = pool("mean", np.array([(0, 6), (6, 7), (7, 14)]))
    assert units.word_links(np.array([1, -1])).tolist() == [2, 0, -1]
    assert units.word_matrix(matrix).tolist() == [[6, 0, 15], [0, 0, 0], [13.5, 0, 30]]


@given(st.integers(1, 200), st.integers(1, 40))
def test_every_piece_attends_in_exactly_one_window(pieces, width):
    spans = np.arange(pieces)[:, None] + [0, 1]
    windows = cut_windows(link_offsets(spans, spans), pieces, width, 1)
    assert np.concatenate([w.words[w.attending] for _, w in windows]).tolist() == [*range(pieces)]
    for part, window in windows:
        assert len(window.pieces) <= width
        assert (window.pieces - 1 + part.start).tolist() == window.words.tolist()


def test_causal_weights_serve_both_directions():
    assert mirror_causal(np.array([[1, 0], [0.3, 0.7]])) == pytest.approx(
        np.array([[1, 0.3], [0.3, 0.7]])
    )
