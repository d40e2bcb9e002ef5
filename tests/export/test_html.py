import json
import re

import numpy as np
import pytest
from onnx import numpy_helper
from support.networks import Network, transformer
from support.sample_models import multiplying_functions, two_blocks

from graphview import GraphView
from graphview.scene.packing import unpack
from graphview.scene.wire.traits import Traits


def exported(view, folder, **options):
    view.save(folder / "page.html", **options)
    page = (folder / "page.html").read_text(encoding="ascii")
    parts = dict(re.findall(r'<script id="(\w+)"[^>]*>(.*?)</script>', page))
    traits = json.loads(parts["traits"])
    return traits, unpack(traits["_snapshot"]["data"]), unpack(parts["answers"])


def boxes_of(snapshot):
    return [box for level in snapshot["levels"] for box in level["boxes"]]


def test_a_page_holds_every_trait_and_level_and_each_document_once(tmp_path):
    view = GraphView(transformer(6), direction="right", depth=0)
    traits, snapshot, answers = exported(view, tmp_path)
    assert set(traits) == set(Traits.__annotations__)
    assert (traits["direction"], traits["expanded"]) == ("right", [])
    view.expand_all()
    assert {box["id"] for box in boxes_of(snapshot)} == {box.id for box in view.boxes()}
    assert len(answers["docs"]) == len({box["op"] for box in boxes_of(snapshot) if "op" in box})
    assert not answers["partial"]


@pytest.mark.parametrize("options", [{}, {"plumbing": True}, {"tensors": True}])
def test_weights_travel_only_when_asked(tmp_path, options):
    net = Network()
    x = net.op("/a", "Add", "x", np.full(8, 0.8125, np.float32))
    x = net.op("/a", "Mul", x, np.full(1, 0.8125, np.float32))
    held = numpy_helper.from_array(np.full(8, 0.8125, np.float32))
    x = net.op("/b", "Add", x, net.op("/b", "Constant", value=held))
    x = net.op("/b", "MatMul", x, np.arange(64, dtype=np.float32).reshape(8, 8))
    view = GraphView(net.finish({"x": (1, 8)}, x), **options)

    _, snapshot, answers = exported(view, tmp_path)
    assert "0.8125" not in json.dumps(snapshot)
    assert "tensors" not in answers

    _, snapshot, answers = exported(view, tmp_path, weights=True)
    assert "0.8125" in json.dumps(snapshot)
    (tensor,) = answers["tensors"]
    assert dict(tensor["stats"]["rows"])["mean"] == "31.5"


def test_a_source_line_loses_its_folders(tmp_path):
    model = transformer(1)
    trace = 'File "/home/someone/net.py", line 7, in forward\n    return self.embed(x)'
    model.graph.node[0].metadata_props.add(key="pkg.torch.onnx.stack_trace", value=trace)
    _, snapshot, _ = exported(GraphView(model), tmp_path)
    assert '"net.py:7"' in json.dumps(snapshot)
    assert "someone" not in json.dumps(snapshot)


def test_past_the_limit_a_page_says_what_is_missing(tmp_path):
    _, snapshot, answers = exported(GraphView(multiplying_functions(6)), tmp_path)
    levels = {level["id"] for level in snapshot["levels"]}
    assert all(box["id"] in levels for box in boxes_of(snapshot) if "canOpen" in box)
    assert answers["partial"]
    assert any("too large for one page" in text for text in snapshot["summary"]["warnings"])


def test_values_need_a_run_and_a_page(tmp_path):
    view = GraphView(two_blocks())
    with pytest.raises(ValueError, match=r"view\.run"):
        view.embed(values="/head/Softmax")
    view.run()
    with pytest.raises(ValueError, match=r"\.html"):
        view.save(tmp_path / "a.svg", values="/head/Softmax")
    plain, holding = (view.embed(values=v)._repr_mimebundle_() for v in (None, "/head/Softmax"))
    assert len(holding["text/html"]) > len(plain["text/html"])
