"""int8, and the choice of matrix library."""

import os
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers as hf

from spacy_attn_deps import AttnDepsError, AttnDepsWarning, ModelError
from spacy_attn_deps.core.heads import Head
from spacy_attn_deps.models.encoder import Encoder
from spacy_attn_deps.models.fast import int8, linear
from spacy_attn_deps.models.fast.precision import why_not_int8
from spacy_attn_deps.models.reference import ModelRef
from spacy_attn_deps.models.request import Request, passages_of
from spacy_attn_deps.models.resolve import open_encoder
from spacy_attn_deps.models.running.structure import ModelStructure

from ...helpers import python

needs_int8 = pytest.mark.skipif(bool(int8.why_not_this_cpu()), reason="needs an x86 CPU with AVX2")


@pytest.fixture(scope="module")
def passages(sample):
    return passages_of(sample.sentences[:30])  # some need several windows of a tiny model


def read(encoder, passages, precision="int8", heads=None):
    found = dict(encoder.read(passages, Request(heads or encoder.grid.all(), precision=precision)))
    return [found[index]["mean"].weights for index in range(len(passages))]


def are_equal(first, second):
    return all(np.array_equal(*pair) for pair in zip(first, second, strict=True))


@needs_int8
@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_int8_is_close_and_no_bit_depends_on_the_batch(tiny, passages, family):
    encoder = Encoder.load(tiny(family))
    together, exact = read(encoder, passages), read(encoder, passages, "float32")
    errors = [np.abs(a - b).mean() / b.mean() for a, b in zip(together, exact, strict=True)]
    assert min(errors) > 1e-4 and max(errors) < 0.1
    fresh = Encoder.load(tiny(family))  # which must not learn from the first text that it reads
    alone = [read(fresh, [passage])[0] for passage in reversed(passages)]
    assert are_equal(alone[::-1], together)


@needs_int8
def test_int8_depends_neither_on_the_heads_asked_for_nor_on_earlier_calls(tiny, passages):
    whole, stepwise = read(Encoder.load(tiny()), passages), Encoder.load(tiny())
    for number, head in enumerate(stepwise.grid.all()):
        assert are_equal(read(stepwise, passages, heads=(head,)), [w[[number]] for w in whole])
    assert are_equal(read(pickle.loads(pickle.dumps(stepwise)), passages), whole)


@pytest.mark.parametrize("precision", ["float32", pytest.param("int8", marks=needs_int8)])
def test_threads_share_out_the_kernels(tiny, passages, precision):
    threads, found = torch.get_num_threads(), []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            found.append(read(Encoder.load(tiny()), passages, precision))
    finally:
        torch.set_num_threads(threads)
    for one, three in zip(*found, strict=True):
        np.testing.assert_allclose(one, three, rtol=0, atol=0 if precision == "int8" else 1e-5)


@needs_int8
def test_with_avx2_alone_int8_gives_the_same_bits(tiny, passages, tmp_path):
    encoder = Encoder.load(tiny())
    # Weights of one size and sign give the largest sums of neighbours, which saturate first.
    widen = encoder.module.encoder.layer[0].intermediate.dense.weight.data
    widen[:8] = 0.3 * widen[:8, :1].sign()
    (tmp_path / "given").write_bytes(pickle.dumps((encoder, passages)))
    script = """
import pathlib, pickle
import numpy as np
from spacy_attn_deps.models.fast.int8 import packed_product
from spacy_attn_deps.models.request import Request

encoder, passages = pickle.loads(pathlib.Path("given").read_bytes())
assert encoder.precision_for("int8") == ("int8", [])
found = dict(encoder.read(passages, Request(encoder.grid.all(), precision="int8")))
np.savez("found", *(found[index]["mean"].weights for index in range(len(passages))))
full_range = packed_product(np.full((16, 64), 127, np.int8), np.ones(16, np.float32))
print(full_range(np.full((16, 64), 255, np.uint8)).max())
"""
    done = python("-c", script, cwd=tmp_path, env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"})
    assert float(done.stdout) < 64 * 127 * 255  # so this is the path that can saturate
    assert are_equal(np.load(tmp_path / "found.npz").values(), read(encoder, passages))


@needs_int8
@pytest.mark.parametrize("live", [False, True])
def test_int8_follows_a_change_of_weights(tiny, passages, live):
    encoder = open_encoder(ModelRef(hf.AutoModel.from_pretrained(tiny()) if live else tiny()))
    other, before = Encoder.load(tiny("bert", 1)), read(encoder, passages)
    for own, new in zip(encoder.module.parameters(), other.module.parameters(), strict=True):
        own.data.copy_(new)
    after = read(encoder, passages)
    assert are_equal(after, read(other, passages)) and not are_equal(after, before)


@pytest.mark.parametrize(
    "change",
    [
        lambda output: output.register_forward_hook(lambda _, __, states: 0 * states),
        lambda output: setattr(output, "forward", lambda states, _: 0 * states[..., :24]),
        lambda output: setattr(output, "LayerNorm", torch.nn.Identity()),
        lambda output: setattr(output.dense, "bias", torch.nn.Parameter(torch.arange(24.0))),
        lambda output: setattr(output.dense.weight, "data", torch.zeros(24, 32)),
    ],
)
def test_a_model_is_walked_again_only_after_a_change(tiny, passages, change):
    used, fresh = Encoder.load(tiny()), Encoder.load(tiny())
    before, structure = read(used, passages[:2]), used.engine.structure()
    assert are_equal(read(used, passages[:2]), before) and used.engine.structure() is structure
    for encoder in (used, fresh):
        change(encoder.module.encoder.layer[0].output)
    after = read(used, passages[:2])
    assert are_equal(after, read(fresh, passages[:2])) and not are_equal(after, before)


@needs_int8
@pytest.mark.parametrize("name", ["attention.self.value.weight", "output.LayerNorm.bias"])
def test_bytes_do_not_hide_a_nan(tiny, passages, name):
    encoder = Encoder.load(tiny())
    encoder.module.encoder.layer[0].get_parameter(name).data.view(-1)[3] = torch.nan
    with pytest.raises(ModelError, match="NaN"):
        read(encoder, passages)


def assert_falls_back(encoder, passages, reason):
    with pytest.warns(AttnDepsWarning, match=f"runs in float32, and not in int8.*{reason}") as told:
        found = [read(encoder, passages) for _ in range(2)]
    assert len(told) == 1 and are_equal(found[1], read(encoder, passages, "float32"))


def test_other_architectures_and_hooked_models_say_so_and_use_float32(tiny, passages):
    assert_falls_back(Encoder.load(tiny("gpt2")), passages[:3], "it is for BERT, DistilBERT")
    hooked = Encoder.load(tiny())
    hooked.module.encoder.layer[0].output.register_forward_hook(lambda _, __, output: 2 * output)
    assert_falls_back(hooked, passages[:3], "no hook")


def test_a_cpu_that_cannot_gain_says_so_and_uses_float32(tiny, passages, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    assert_falls_back(Encoder.load(tiny()), passages[:3], "x86 CPU with AVX2")


@needs_int8
def test_wrong_sums_are_found_before_they_reach_a_tree(tiny, passages, monkeypatch):
    right = int8.packed_product
    monkeypatch.setattr(int8, "packed_product", lambda w, scales: right(w // 2, 2 * scales))
    monkeypatch.setattr(int8, "_is_exact", int8._is_exact.__wrapped__)
    assert_falls_back(Encoder.load(tiny()), passages[:3], "wrong sums")


def test_int8_is_for_no_other_device(tiny):
    assert (
        why_not_int8(ModelStructure(Encoder.load(tiny()).module.to("meta")))
        == "it is for a CPU, not a GPU"
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_says_so_and_uses_float32(tiny, passages):
    assert_falls_back(Encoder.load(tiny(), device=torch.device("cuda")), passages, "not a GPU")


@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_the_pass_that_a_gpu_takes_agrees_with_the_kernels(tiny, passages, monkeypatch, family):
    encoder = Encoder.load(tiny(family))
    request = Request((Head(0, 1), Head(2, 1)), hidden_layers=(0, 2))
    requests = request, replace(request, hidden_layers=(3,))
    fused = [dict(encoder.read(passages, request)) for request in requests]
    monkeypatch.setattr("spacy_attn_deps.models.fast.precision.HAS_THREADS", False)
    for request, expected in zip(requests, fused, strict=True):
        for index, pooled in encoder.read(passages, request):
            found, wanted = pooled["mean"], expected[index]["mean"]
            np.testing.assert_allclose(found.weights, wanted.weights, atol=1e-4)
            np.testing.assert_allclose(found.hidden, wanted.hidden, atol=1e-3)


@pytest.mark.parametrize(
    "vendor, capability, limit, library",
    [
        ("GenuineIntel", "AVX512", "DEFAULT", "torch"),
        ("AuthenticAMD", "AVX512", "DEFAULT", "onednn"),
        ("AuthenticAMD", "AVX512", "AVX2", "torch"),
        ("AuthenticAMD", "AVX2", "DEFAULT", "torch"),
        ("arm", "DEFAULT", "DEFAULT", "torch"),
    ],
)
def test_the_library_follows_from_the_cpu(vendor, capability, limit, library):
    assert linear.faster_library(f"vendor_id : {vendor}", capability, limit) == library
    for_a_sentence = linear.faster_library(vendor, capability, limit, few_pieces=True)
    assert for_a_sentence == ("onednn" if vendor == "AuthenticAMD" else "torch")


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_a_user_can_name_the_library(tiny, passages, monkeypatch):
    encoder = Encoder.load(tiny())
    for name in ("oneDNN", "torch"):
        monkeypatch.setenv("ATTN_DEPS_MATRIX_LIBRARY", name)
        assert linear.float32_library() == name.lower()
    monkeypatch.setenv("ATTN_DEPS_MATRIX_LIBRARY", "blas")
    with pytest.raises(AttnDepsError, match="LIBRARY is 'blas'. Use one of: 'torch', 'onednn'"):
        read(encoder, passages, "float32")
