"""What ONNX Runtime itself computes and rewrites, to check GraphView's answers against."""

import copy
import logging
import os
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidGraph

QUANTISERS = ("dynamic", "QDQ", "QOperator")
SWEEP = int(os.environ.get("GRAPHVIEW_SWEEP", "1"))
"""`make sweep` multiplies the number of seeds by this."""


def seeds(count):
    return range(count * SWEEP)


def quantised(proto, kind, feed, folder, *, is_unsigned=False, per_channel=False):
    path, proto = folder / f"{kind}.onnx", copy.deepcopy(proto)
    unsigned = quantization.QuantType.QUInt8
    logging.disable(logging.WARNING)
    try:
        if kind == "dynamic":
            quantization.quantize_dynamic(proto, path, weight_type=unsigned)
        else:
            quantization.quantize_static(
                proto,
                path,
                SimpleNamespace(get_next=[None, feed].pop),
                quantization.QuantFormat[kind],
                activation_type=unsigned if is_unsigned else quantization.QuantType.QInt8,
                per_channel=per_channel,
                reduce_range=True,  # Some processors saturate on the full range.
            )
    finally:
        logging.disable(logging.NOTSET)
    try:
        onnxruntime.InferenceSession(path)
    except InvalidGraph as error:
        pytest.skip(f"The quantiser made a model that its runtime refuses: {error}")
    return onnx.load(path)


def tensors_of(proto, feed):
    """By name, every input, constant and result of the main graph, without optimisation."""
    probe = copy.deepcopy(proto)
    names = [name for node in probe.graph.node for name in node.output if name]
    known = {output.name for output in probe.graph.output}
    probe.graph.output.extend(onnx.ValueInfoProto(name=n) for n in names if n not in known)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    results = onnxruntime.InferenceSession(probe.SerializeToString(), options).run(names, feed)
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in probe.graph.initializer}
    return stored | feed | dict(zip(names, results, strict=True))


def real_tensors_of(proto, feed):
    """The same, with quantised results dequantised as the operators' documents prescribe."""
    tensors, ranges = tensors_of(proto, feed), {}
    for node in proto.graph.node:
        op, result = node.op_type, node.output[0]
        if tensors[result].dtype not in (np.int8, np.uint8):
            continue
        if op == "DynamicQuantizeLinear":
            ranges[result] = node.output[1:3]
        elif op in ("QuantizeLinear", "QLinearConcat"):
            ranges[result] = node.input[1:3] if op == "QuantizeLinear" else node.input[:2]
        elif op in ("QLinearConv", "QLinearMatMul"):
            ranges[result] = node.input[6:8]
        elif op.startswith("Q"):
            ranges[result] = node.input[-2:]
        elif node.input[0] in ranges:
            ranges[result] = ranges[node.input[0]]
        elif op == "Gather":
            table = node.input[0].removesuffix("_quantized")
            ranges[result] = f"{table}_scale", f"{table}_zero_point"
    return tensors | {
        name: (tensors[name].astype(np.float64) - tensors[zero]) * tensors[scale]
        for name, (scale, zero) in ranges.items()
    }


def relative_error(found, exact):
    found, exact = found.astype(np.float64), exact.astype(np.float64)
    return np.linalg.norm(found - exact) / (np.linalg.norm(exact) or np.linalg.norm(found) or 1)
