from onnx import TensorProto, helper

import graphview
from graphview.scene.text import attribute_rows


def test_an_element_type_is_shown_by_name_and_stays_a_number():
    nodes = [
        helper.make_node("Cast", ["x"], ["y"], to=TensorProto.FLOAT),
        helper.make_node("Softmax", ["y"], ["z"], axis=1),
    ]
    x, z = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 2]) for name in "xz")
    model = graphview.load(helper.make_model(helper.make_graph(nodes, "g", [x], [z])))
    cast, softmax = model.nodes()
    assert cast.attrs["to"] == 1
    assert attribute_rows(cast.attrs) == [("to", "float32 (1)")]
    assert attribute_rows(softmax.attrs) == [("axis", "1")]
