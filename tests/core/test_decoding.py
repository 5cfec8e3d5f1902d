import numpy as np
import pytest

from spacy_attn_deps.core.argmax import decode_max
from spacy_attn_deps.core.decoding import MAX, WordAttention
from spacy_attn_deps.core.mst import decode_mst
from spacy_attn_deps.core.pooling import Units, mirror_causal
from spacy_attn_deps.core.trees import ATTENDERS, ROOT, orient
from spacy_attn_deps.errors import AttnDepsError


def attention_of(weights, leads, causal=False):
    nothing = np.zeros((0, 0))
    return WordAttention(Units.led_by(np.array(leads, bool)), weights, nothing, nothing, causal)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("leads", [[1], [1] * 7, [1, 0, 1, 1, 0, 1, 1]])
def test_all_decodings_at_once_are_those_of_each_decoder(causal, leads):
    size = sum(leads)
    weights = np.random.default_rng(0).normal(size=(20, size, size)).round(1).astype(np.float32)
    attention = attention_of(weights, leads, causal)
    strongest = decode_max(np.tril(weights) if causal else weights)
    if causal:
        strongest[:, 0] = ROOT
    arcs = mirror_causal(weights) if causal else weights
    for word, unit in [(None, None), (len(leads) - 1, size - 1)]:
        trees = [decode_mst(orient(arcs, attender), root=unit) for attender in ATTENDERS]
        expected = attention.units.word_links(np.stack([strongest, *trees]))
        np.testing.assert_array_equal(attention.links([MAX, *ATTENDERS], word), expected)


@pytest.mark.parametrize("weight, message", [(np.nan, "holds NaN"), (np.inf, "NaN or infinity")])
def test_a_weight_that_is_not_finite_is_refused(weight, message):
    weights = np.ones((2, 3, 3), np.float32)
    weights[1, 2, 0] = weight
    with pytest.raises(AttnDepsError, match=message):
        attention_of(weights, [1, 1, 1]).links([MAX, *ATTENDERS])
