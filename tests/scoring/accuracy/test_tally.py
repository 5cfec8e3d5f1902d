import numpy as np

from spacy_attn_deps.scoring.accuracy import tally
from spacy_attn_deps.scoring.protocols import HELDOUT
from spacy_attn_deps.scoring.runs.matrices import open_matrices


def test_many_threads_give_the_tally_of_one(sample, monkeypatch):
    monkeypatch.setattr(tally, "_CELLS_A_THREAD", 2000)
    generator = np.random.default_rng(0)
    stacks = [generator.random((4, len(s), len(s))) for s in sample.sentences]

    def tally_on(threads):
        grid, _, stream = open_matrices(stacks, sample.sentences, causal=False)
        return tally.tally_stream(stream, sample.sentences, grid, [HELDOUT], threads=threads)

    one, many = tally_on(1), tally_on(8)
    np.testing.assert_array_equal(many.marks[HELDOUT], one.marks[HELDOUT])
    np.testing.assert_array_equal(many.links[HELDOUT], one.links[HELDOUT])
