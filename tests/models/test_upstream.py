"""A causal model has its start token behind a transformer pipe too."""

import pytest

from ..helpers import own_pipeline, upstream_pipeline


@pytest.mark.filterwarnings("error::spacy_attn_deps.AttnDepsWarning")
def test_a_causal_model_gives_the_same_attention_from_either_source(tiny):
    upstream, own = (
        build(tiny("gpt2"), keep_attention=True)("a dog ran")[:]._.attn_matrix
        for build in (upstream_pipeline, own_pipeline)
    )
    assert upstream == pytest.approx(own, abs=1e-5)
