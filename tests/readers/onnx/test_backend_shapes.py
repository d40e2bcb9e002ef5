"""Inferred shapes against the results of ONNX's node tests. Unknown is allowed, wrong is not."""

import copy
import warnings

import numpy as np
import onnx
import pytest
from support.onnx_text import parse

from graphview.analysis.dims import size_of
from graphview.readers import load

SETTING_LENGTH = 16  # A longer input is data.


@pytest.fixture(scope="module")
def cases():
    """Of each operator, a case for each way to call it."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        everything = collect_testcases(None)
    found = {}
    for case in everything:
        if case.data_sets and "expanded" not in case.name:
            node = case.model.graph.node[0]
            names = tuple(attribute.name for attribute in node.attribute)
            found[node.op_type, names, tuple(map(bool, node.input)), len(node.output)] = case
    return list(found.values())


def prepared(case, *, constants, is_open):
    """The model without its results' types. `constants` picks the inputs to store in it."""
    model, dims = copy.deepcopy(case.model), {}
    graph = model.graph
    for output in graph.output:
        output.ClearField("type")
    for at, (info, array) in enumerate(list(zip(graph.input, case.data_sets[0][0], strict=False))):
        if not isinstance(array, np.ndarray | np.generic):
            continue
        is_setting = array.ndim < 2 and array.size <= SETTING_LENGTH and array.dtype.kind in "ifb"
        if is_setting and at in constants:
            graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), info.name))
            graph.input.remove(info)
        elif is_open:
            for dim, size in zip(info.type.tensor_type.shape.dim, array.shape, strict=False):
                # Two names that are broadcast together are taken to be equal, so a 1 stays.
                if size != 1:
                    dim.dim_param = f"n{size}"
                    dims[dim.dim_param] = size
    return model, dims


@pytest.mark.parametrize(
    ("constants", "is_open"), [((), False), ((), True), (range(1, 9), True), ((1, 2), False)]
)
def test_no_shape_is_wrong(cases, constants, is_open):
    wrong, known, total = [], 0, 0
    for case in cases:
        proto, dims = prepared(case, constants=constants, is_open=is_open)
        model = load(proto)
        for value, array in zip(model.main.outputs, case.data_sets[0][1], strict=False):
            for types in (model.types.fast(), model.types.final()):
                shape = types.of(value).shape
                total += 1
                if shape is None or not isinstance(array, np.ndarray | np.generic):
                    continue
                sizes = [size_of(dim, 1, dims) for dim in shape]
                known += None not in sizes
                pairs = zip(sizes, array.shape, strict=False)
                if len(sizes) != array.ndim or any(a not in (None, b) for a, b in pairs):
                    wrong.append((case.name, shape, array.shape))
    assert wrong == []
    assert known > total / 2


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        ("y, z = Split <axis = 1> (x, fed)", ("n", None)),
        ("s = Shape(fixed) y, z = Split <axis = 1> (x, s)", ("n", 2)),
        ("y = Slice(x, zero, nine)", ("Min(9, n)", 6)),
        ("y = Squeeze(x)", None),
    ],
)
def test_computed_settings_and_open_sizes(body, shape):
    inputs = "float[n,6] x, int64[2] fed, float[2,4] fixed"
    constants = "int64[1] zero = {0}, int64[1] nine = {9}"
    assert (
        load(parse(f"net ({inputs}) => (y) <{constants}> {{ {body} }}")).value("y").shape == shape
    )
