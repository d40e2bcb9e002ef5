"""What the kernel marks for the layout: side inputs, skips and slabs."""

import numpy as np
import onnxruntime
from onnx import helper
from support.networks import Network, ones, resnet, transformer, translator, unet

from graphview import load
from graphview.scene.levels import LevelWriter
from graphview.scene.scene import Options, Scene


def top_level(model):
    scene = Scene(load(model), Options())
    return LevelWriter(scene, final=True).level(scene.root)


def marked(level, key):
    boxes = {box["id"]: box for box in level["boxes"]}
    return [(link[key], boxes[link["target"]]) for link in level["links"] if key in link]


def test_a_mask_and_an_encoders_result_are_side_inputs():
    ((side, target),) = marked(top_level(transformer(3)), "side")
    assert (side, target["repeat"]) == ("mask", 3)
    ((side, target),) = marked(top_level(translator()), "side")
    assert (side, target["title"]) == ("encoder", "Decoder layer ×3")


def test_only_mirrored_links_are_skips():
    assert [box["glyph"] for _, box in marked(top_level(unet()), "skip")] == ["concat"] * 3
    assert marked(top_level(unet(has_skips=False)), "skip") == []
    assert marked(top_level(resnet([1, 1])), "skip") == []


def test_slabs_have_the_sizes_of_a_real_run():
    model = unet(has_skips=False)
    slabs = {
        box["outputs"][-1]["value"]: box["slab"]
        for box in top_level(model)["boxes"]
        if "slab" in box
    }
    del model.graph.output[:]
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, slabs))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    results = session.run(None, {"x": np.zeros((1, 3, 32, 48), np.float32)})
    assert len(slabs) > 6
    sizes = [(slab["channels"], slab["height"], slab["width"]) for slab in slabs.values()]
    assert sizes == [result.shape[1:] for result in results]


def test_a_slab_follows_the_channels_through_a_transpose():
    net = Network(named=False)
    x = net.op("", "Conv", "x", ones(5, 3, 1, 1))
    x = net.op("", "Conv", x, ones(7, 5, 2, 2), strides=[2, 2])
    x = net.op("", "Softplus", net.op("", "Transpose", x, perm=[0, 2, 3, 1]))
    level = top_level(net.finish({"x": (1, 3, 8, 12)}, x))
    last = [box["slab"] for box in level["boxes"] if "slab" in box][-1]
    assert last == {"channels": 7, "height": 4, "width": 6, "text": "4×6×7"}
