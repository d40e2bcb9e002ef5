import os
import tracemalloc

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support.onnx_text import control_flow, parse

from graphview.ir import ModelError
from graphview.readers import load

BIG = np.arange(250_000, dtype=np.float32)


def with_big_tensors():
    proto = control_flow()
    graph = proto.graph
    graph.initializer.append(numpy_helper.from_array(BIG, "raw"))
    graph.initializer.add(name="typed", data_type=1, dims=BIG.shape, float_data=BIG.tolist())
    constant = helper.make_node("Constant", [], ["inline"], value=numpy_helper.from_array(BIG))
    graph.node.append(constant)
    graph.node[2].attribute[0].g.initializer.append(numpy_helper.from_array(BIG, "inner"))
    indices = numpy_helper.from_array(np.arange(1, BIG.size))
    values = numpy_helper.from_array(BIG[1:], "sparse")
    graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, BIG.shape))
    return proto


@pytest.mark.parametrize("kind", ["path", "bytes", "proto"])
def test_large_tensors_are_read_only_on_request(tmp_path, kind):
    proto = with_big_tensors()
    data = proto.SerializeToString()
    (tmp_path / "m.onnx").write_bytes(data)
    load(control_flow())
    tracemalloc.start()
    model = load({"path": tmp_path / "m.onnx", "bytes": data, "proto": proto}[kind])
    model.types.fast()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < BIG.nbytes
    assert model.warnings == ()
    for name in ("raw", "typed", "inline", "inner", "sparse"):
        value = model.value(name)
        assert (value.role, value.data.in_memory, value.shape) == ("weight", False, BIG.shape)
        np.testing.assert_array_equal(value.numpy(), BIG)
    assert proto.SerializeToString() == data


def test_an_overwritten_file_gives_no_wrong_weights(tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(with_big_tensors(), path)
    model = load(path)
    onnx.save(control_flow(), path)
    assert model.value("wide").shape == ("batch", 8)
    with pytest.raises(ModelError, match=r"view\.update"):
        model.value("raw").numpy()


def save_external(path):
    proto = parse("net (float[250000] x) => (float[250000] y) { y = Add(x, w) }")
    proto.graph.initializer.extend(numpy_helper.from_array(BIG * i, n) for i, n in enumerate("vw"))
    onnx.save(proto, path, save_as_external_data=True, location="m.data")
    return proto


def test_external_data(tmp_path):
    save_external(tmp_path / "m.onnx")
    model = load(tmp_path / "m.onnx")
    assert (model.warnings, model.value("w").attrs) == ((), {"external": "m.data"})
    np.testing.assert_array_equal(model.value("w").numpy(), BIG)
    os.truncate(tmp_path / "m.data", 10)
    with pytest.raises(ModelError, match="has changed"):
        model.value("w").numpy()
    assert "truncated" in load(tmp_path / "m.onnx").warnings[0]
    (tmp_path / "m.data").unlink()
    model = load(tmp_path / "m.onnx")
    assert ["missing" in warning for warning in model.warnings] == [True]
    assert model.value("w").shape == BIG.shape


@pytest.mark.parametrize("location", ["../m.data", "link"])
def test_external_data_outside_the_folder_is_not_read(tmp_path, location):
    proto = save_external(tmp_path / "m.onnx")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/link").symlink_to(tmp_path / "m.data")
    proto.graph.initializer[1].external_data[0].value = location
    (tmp_path / "in/m.onnx").write_bytes(proto.SerializeToString())
    with pytest.raises(ModelError, match="outside"):
        load(tmp_path / "in/m.onnx").value("w").numpy()


def test_a_cache_of_links_is_one_folder(tmp_path):
    for folder in ("blobs", "snapshot"):
        (tmp_path / folder).mkdir()
    save_external(tmp_path / "blobs/m.onnx")
    for name in ("m.onnx", "m.data"):
        (tmp_path / "snapshot" / name).symlink_to(tmp_path / "blobs" / name)
    np.testing.assert_array_equal(load(tmp_path / "snapshot/m.onnx").value("w").numpy(), BIG)


@pytest.mark.parametrize("code", sorted(helper.get_all_tensor_dtypes() - {TensorProto.STRING}))
def test_every_element_type_has_its_numpy_name(code):
    array = np.ones(3, helper.tensor_dtype_to_np_dtype(code))
    proto = parse("net () => (float[3] y) { y = Cast <to = 1> (w) }")
    proto.graph.initializer.append(numpy_helper.from_array(array, "w"))
    value = load(proto).value("w")
    assert value.dtype == array.dtype.name
    assert value.numpy().tolist() == array.tolist()


def test_roles():
    graph = """net (float[2] x, float[2] w) => (float[2] y)
        <float[2] w = {1, 2}, float k = {2}, int64[1] size = {2}, int8[2] q = {1, 2},
         float[2] scale = {1, 2}, int8[2] zero = {0, 0}, int32[2] bias = {1, 2}> {
        y = DequantizeLinear <axis = 0> (q, scale, zero)
        b = DequantizeLinear <axis = 0> (bias, scale) }"""
    main = load(parse(graph)).main
    assert [value.name for value in main.inputs] == ["x"]
    assert {n for n, value in main.values.items() if value.role == "weight"} == {"w", "q", "bias"}
