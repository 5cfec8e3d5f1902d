"""The int8 products of one BERT-base layer in torch, ONNX Runtime and OpenVINO.

The last two are no dependencies: pip install onnx onnxruntime openvino
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from .timing import race

Product = Callable[[np.ndarray], np.ndarray]
_SHAPES = (2304, 768), (768, 768), (3072, 768), (768, 3072)
_PIECES, _LAYERS = 1024, 12


def _as_onnx(weights: np.ndarray, scales: np.ndarray) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    nodes = [
        helper.make_node("MatMulInteger", ["bytes", "weights", "zero"], ["sums"]),
        helper.make_node("Cast", ["sums"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["scales", "one"], ["factors"]),  # the form that it fuses
        helper.make_node("Mul", ["floats", "factors"], ["out"]),
    ]
    fixed = {"weights": weights.T, "scales": scales, "one": np.float32(1), "zero": np.uint8(0)}
    graph = helper.make_graph(
        nodes,
        "product",
        [helper.make_tensor_value_info("bytes", TensorProto.UINT8, ["pieces", weights.shape[1]])],
        [helper.make_tensor_value_info("out", TensorProto.FLOAT, ["pieces", len(weights)])],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in fixed.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return model.SerializeToString()


def _onnxruntime(weights: np.ndarray, scales: np.ndarray, threads: int) -> Product:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Each product has a pool of its own, which must not take cores from the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(_as_onnx(weights, scales), options)
    return lambda inputs: session.run(None, {"bytes": inputs})[0]


def _openvino(weights: np.ndarray, scales: np.ndarray, threads: int) -> Product:
    import openvino
    from openvino import opset13 as ops

    given = ops.parameter([-1, weights.shape[1]], np.uint8)
    bounds = np.array([0, 255, 0, 255], np.float32)
    # This changes no value, and is how OpenVINO finds its int8 kernel.
    left = ops.fake_quantize(ops.convert(given, np.float32), *map(ops.constant, bounds), 256)
    right = ops.multiply(ops.convert(ops.constant(weights), np.float32), scales[:, None])
    model = openvino.Model([ops.matmul(left, right, False, True)], [given])
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda inputs: request.infer([inputs], share_inputs=True, share_outputs=True)[0]


def _run(steps: list[tuple[Product, np.ndarray]]) -> None:
    for product, inputs in steps * _LAYERS:
        product(inputs)


def products(repeats: int) -> Iterator[str]:
    import torch

    from spacy_attn_deps.models.fast.int8 import packed_product

    builders: dict[str, Any] = {"torch": packed_product}
    for name, build in (("onnxruntime", _onnxruntime), ("openvino", _openvino)):
        if find_spec(name) and find_spec("onnx"):
            builders[name] = partial(build, threads=torch.get_num_threads())
        else:
            yield f"{name} is left out. To include it: pip install onnx {name}"
    random, steps = np.random.default_rng(0), {name: list[Any]() for name in builders}
    for outputs, width in _SHAPES:
        weights = random.integers(-64, 64, (outputs, width), np.int8)
        inputs = random.integers(0, 256, (_PIECES, width), np.uint8)
        scales = random.uniform(0.5, 1, outputs).astype(np.float32)
        expected = inputs.astype(np.float64) @ weights.T.astype(np.float64) * scales
        for name, build in builders.items():
            product = build(weights, scales)
            np.testing.assert_allclose(product(inputs), expected, 1e-4, 1, err_msg=name)
            steps[name].append((product, inputs))
    times = race({name: partial(_run, found) for name, found in steps.items()}, 3 * repeats)
    for name, taken in times.items():
        yield f"{name}: {taken:.3f} s, {taken / times['torch']:.2f} times torch's time"
