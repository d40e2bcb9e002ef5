import onnx.parser
import pytest

from graphview import GraphView
from graphview.view.features.edit_mode import parse_attribute
from graphview.view.requests import reply_to

MODEL = """
    <ir_version: 9, opset_import: ["" : 18]>
    chain (float[2] x, int64[2] n) => (float[2] y, int64[2] m) {
        [neg] a = Neg(x)
        [add] y = Add(a, x)
        [abs] m = Abs(n)
    }"""


def ask(view, serial, **action):
    request = {"method": "edit", "serial": serial, "action": action}
    return reply_to({"kind": "request", "id": "1", "request": request}, view._viewer)


def test_probing_and_stale_requests():
    view = GraphView(onnx.parser.parse_model(MODEL), depth=9)
    ids = {box.label: box.id for box in view.boxes()}

    def probe(label, name):
        source = {"box": ids[label], "value": view.model.main.values[name].id}
        return ask(view, 0, kind="probe", source=source, targets=[(ids["Add"], 1)])["result"][0]

    assert probe("Neg", "a") == ""
    assert "cycle" in probe("Add", "y")
    assert "would not work" in probe("Abs", "m")

    view.edit.mark_output("a")
    edited = view.model
    assert view._edits == {"serial": 1, "done": ["mark a as an output"], "undone": []}
    assert "changed in the meantime" in ask(view, 0, kind="undo")["error"]
    assert view.model is edited
    assert view._controller.capture().traits["_edits"] == {"serial": 0}
    view.update(onnx.parser.parse_model(MODEL))
    assert view._edits == {"serial": 2}


def test_another_format_says_why_not(tmp_path):
    (tmp_path / "a.hlo").write_text(
        "HloModule m\n\nENTRY e {\n  x = f32[2] parameter(0)\n  ROOT y = f32[2] negate(x)\n}\n"
    )
    view = GraphView(tmp_path / "a.hlo")
    ask(view, 0, kind="begin")
    assert "Only ONNX models can be edited" in view._edits["obstacle"]


@pytest.mark.parametrize(
    ("text", "current", "value"),
    [
        (" [1, -2] ", [0], [1, -2]),
        ("1e-5", 0.1, 1e-5),
        ("SAME_UPPER", None, "SAME_UPPER"),
        ("12", "text", "12"),
        ("print(1)", 1, "print(1)"),
        ("", 1, None),
    ],
)
def test_attributes_are_literals(text, current, value):
    assert parse_attribute(text, current) == value


def chain(op):
    return onnx.parser.parse_model(MODEL.replace("Neg", op))


def test_each_version_keeps_its_own_edits():
    view = GraphView([chain(op) for op in ("Neg", "Relu", "Tanh")])
    view.version = 1
    marks = view.model.changes
    view.edit.remove("neg")
    assert (view.version, view._versions["marksHidden"]) == (1, True)
    view.version = 2
    assert view.model.find(op="Tanh")
    view.edit.mark_output("a")
    view.version = 1
    assert (view._edits["done"], view.model.find(op="Relu")) == (["remove Relu"], [])
    view.edit.undo()
    assert view.model.changes is marks
    assert "marksHidden" not in view._versions
    view.version = 2
    assert len(view.model.main.outputs) == 3
