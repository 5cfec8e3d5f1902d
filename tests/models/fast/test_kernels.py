"""The kernels between a layer's matrix products, against torch in double precision."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from spacy_attn_deps.models.fast.kernels.attention import attend
from spacy_attn_deps.models.fast.kernels.quantising import encode_weights, smoothing_for
from spacy_attn_deps.models.fast.kernels.states import NO_CODES, add_and_normalise, encode, gelu

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def same_numbers_in_any_order():
    RANDOM.bit_generator.state = np.random.default_rng(0).bit_generator.state


def normal(*shape, scale=1):
    return (scale * RANDOM.standard_normal(shape)).astype(np.float32)


def sums_of(pieces, width):
    """Sums, and the values that they stand for."""
    raw, ranges, columns = normal(pieces, width), normal(pieces, 2), normal(2, width)
    values = raw * ranges[:, :1] + ranges[:, 1:] * columns[0] + columns[1]
    return (raw, ranges, columns, 0), torch.from_numpy(values).double()


def room(pieces, smoothing):
    codes = np.empty((pieces, smoothing.shape[1]), np.uint8)
    return codes, np.empty((pieces, 2), np.float32), smoothing


@pytest.mark.parametrize("size", [12, 26, 64])
def test_attention_for_any_head_size_and_length(size):
    lengths, slots = np.array([1, 15, 16, 17, 50]), np.array([1, -1, 0])
    projected, values = zip(*(sums_of(lengths.sum(), 3 * size) for _ in range(3)), strict=True)
    kept = np.full(2 * (lengths**2).sum(), np.nan, np.float32)
    mixed = np.full((lengths.sum(), 3 * size), np.nan, np.float32)
    for start, stop in ((0, 7), (7, 15)):  # as two threads would
        attend(start, stop, projected, lengths, 0.1, slots, 2, kept, mixed)
    by_head = (part.view(-1, 3, size).transpose(0, 1).split(list(lengths), 1) for part in values)
    weights, outputs = [], []
    for queries, keys, own in zip(*by_head, strict=True):
        attention = (0.1 * queries @ keys.mT).softmax(-1)
        weights.append(attention[[2, 0]].flatten())
        outputs.append((attention @ own).transpose(0, 1).flatten(1))
    np.testing.assert_allclose(kept, torch.cat(weights), atol=1e-5)
    np.testing.assert_allclose(mixed, torch.cat(outputs), atol=1e-4)


def test_gelu_far_into_both_tails():
    values = np.float32([[*np.linspace(-12, 12, 2001), -3e4, 3e4, np.nan]])
    expected = functional.gelu(torch.from_numpy(values).double())
    gelu(0, 1, (values, np.float32([[1, 0]]), np.zeros((2, values.size), np.float32), 0), NO_CODES)
    np.testing.assert_allclose(values, expected, rtol=2e-7, atol=4e-7)


def test_the_layer_norm_and_its_bytes():
    (sums, values), states, (gains, biases) = sums_of(5, 37), normal(5, 37), normal(2, 37)
    expected = functional.layer_norm(values + torch.from_numpy(states), [37], eps=0.01).numpy()
    codes, ranges, (centres, factors) = found = room(5, np.abs(normal(2, 37)))
    add_and_normalise(0, 5, sums, states, gains, biases, 0.01, found)
    np.testing.assert_allclose(states, expected * gains + biases, atol=1e-5)
    assert (codes.min(1) == 0).all() and (codes.max(1) == 255).all()
    error = codes * ranges[:, :1] + ranges[:, 1:] - (states - centres) * factors
    assert (np.abs(error) <= 0.501 * ranges[:, :1]).all()


def in_bytes(weights, smoothing):
    codes, scales = np.empty(weights.shape, np.int8), np.empty(len(weights), np.float32)
    columns = np.zeros((2, len(weights)), np.float32)
    encode_weights(0, len(weights), weights, smoothing, codes, scales, columns)
    return codes.astype(int), scales, columns


def test_no_two_neighbouring_products_overflow_16_bits():
    weights = np.float32([[1] * 64, [-1] * 64, [1, -1] * 32, [0] * 64, *normal(500, 64)])
    codes, scales, _ = in_bytes(weights, np.float32([[0] * 64, [1] * 64]))
    pairs = codes.reshape(len(codes), -1, 2)
    assert 255 * max(pairs.clip(0).sum(-1).max(), (-pairs).clip(0).sum(-1).max()) < 2**15
    assert (np.abs(codes * scales[:, None] - weights) <= 0.501 * scales[:, None]).all()
    assert codes[2, 0] == 127


def test_smoothing_saves_the_channels_beside_an_outlier():
    typical, inputs, weights = normal(100, 256), normal(20, 256), normal(30, 256)
    for states in (typical, inputs):
        states[:, 7] = 40 * states[:, 7] + 100
    weights[:, 7] /= 20

    def error(smoothing):
        codes, ranges, _ = found = room(len(inputs), smoothing)
        encode(0, len(inputs), inputs, found)
        own, scales, columns = in_bytes(weights, smoothing)
        product = codes @ own.T * scales * ranges[:, :1] + ranges[:, 1:] * columns[0] + columns[1]
        return np.abs(product - inputs @ weights.T).mean()

    plain = np.float32([[0] * 256, [1] * 256])
    assert error(smoothing_for(typical, [weights])) < error(plain) / 5
