import json
import random
import subprocess
import sys

import numpy as np
import pytest
from support.keras_truth import links_of, parameters_of, weights_of

from graphview import GraphView, ModelError, load


def nested(keras):
    layers = keras.layers
    tied = layers.Dense(4, name="tied")
    free = keras.Input((None, 4), name="free")
    stack = keras.Sequential([layers.Dense(4), layers.BatchNormalization()], name="stack")
    inner = keras.Model(free, [stack(free), layers.Dense(2, name="narrow")(free)], name="inner")
    short, long = keras.Input((3, 4), name="short"), keras.Input((5, 4), name="long")
    first, _ = inner(tied(tied(short)))
    second, narrow = inner(long)
    mixed = layers.MultiHeadAttention(2, 2, name="mix")(first, value=second)
    last = layers.Bidirectional(layers.GRU(2), name="read")(mixed + first)
    return keras.Model([short, long], [last, narrow])


def saved(live, path):
    if path.suffix == ".json":
        path.write_text(live.to_json())
    else:
        live.save(path)
    return path


@pytest.mark.parametrize("suffix", ["", ".keras", ".h5", ".json"])
def test_nested_and_shared_layers(keras, tmp_path, suffix):
    live = nested(keras)
    model = load(saved(live, tmp_path / f"my model{suffix}") if suffix else live)
    assert parameters_of(model) == live.count_params()
    assert [value.shape for value in model.main.outputs] == [(None, 4), (None, 5, 2)]
    once, again = model.find(name="tied")
    assert once.inputs[1:] == again.inputs[1:]
    assert once.spec.input_names == ("inputs", "kernel", "bias")
    assert "densely-connected" in once.spec.doc()
    assert {("short", "tied"), ("tied", "tied"), ("inner", "mix")} <= links_of(model.main)
    narrow, types = model.value("narrow"), model.types.final()
    at_calls = {types.enter(call, "body").of(narrow).shape for call in model.find(name="inner")}
    assert (at_calls, narrow.shape) == ({(None, 3, 2), (None, 5, 2)}, (None, None, 2))
    if suffix != ".json":
        stored = sorted(value.numpy().tobytes() for value in weights_of(model))
        assert stored == sorted(array.tobytes() for array in live.get_weights())
        np.testing.assert_array_equal(once.inputs[1].numpy(), live.get_layer("tied").kernel)
    view = GraphView(model)
    view.expand_all()
    assert [box.label for box in view.boxes()].count("narrow") == 2


def test_layer_shared_between_models_counts_once(keras, tmp_path):
    tied, x = keras.layers.Dense(4), keras.Input((4,))
    live = keras.Model(x, keras.Sequential([keras.Input((4,)), tied])(tied(x)))
    assert parameters_of(load(live)) == parameters_of(load(saved(live, tmp_path / "m.keras"))) == 20


@pytest.mark.parametrize("suffix", [".keras", ".h5", ".json"])
def test_custom_layers_draw_without_their_code(keras, tmp_path, suffix):
    class Scale(keras.layers.Layer):
        def build(self, shape):
            self.gain = self.add_weight(name="gain", shape=shape[-1:])

        def call(self, x):
            return x * self.gain

    layers = [keras.Input((3,)), keras.layers.Lambda(lambda x: x * 2), Scale(name="scale")]
    model = load(saved(keras.Sequential(layers), tmp_path / f"m{suffix}"))
    assert [node.op for node in model.nodes()] == ["Lambda", "Scale"]
    assert model.nodes()[0].attrs["function"] == "<lambda>"
    assert model.value("scale").shape is None
    assert parameters_of(model) == (None if suffix == ".json" else 3)


def test_files_open_without_a_framework(tmp_path):
    import keras

    live = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
    paths = [saved(live, tmp_path / f"m{suffix}") for suffix in (".keras", ".h5", ".json")]
    script = (
        "import sys, graphview; [graphview.load(path) for path in sys.argv[1:]];"
        "assert not {'keras', 'tf_keras', 'tensorflow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *paths], check=True)


def test_refusals(keras, tmp_path):
    live = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
    live.save_weights(tmp_path / "m.weights.h5")
    with pytest.raises(ModelError, match=r"only weights.*model\.save"):
        load(tmp_path / "m.weights.h5")
    for suffix in (".keras", ".h5", ".json"):
        path = saved(live, tmp_path / f"m{suffix}")
        path.write_bytes(path.read_bytes()[:600])
        with pytest.raises(ModelError, match="truncated"):
            load(path)
    with pytest.raises(ModelError, match="no Keras model"):
        load(b'{"layers": 3}', format="keras")


def test_damaged_configs_load_or_are_refused(keras):
    text, rng = nested(keras).to_json(), random.Random(0)
    windows = json.dumps(json.loads(text), indent=1).replace("\n", "\r\n").encode("utf-8-sig")
    assert links_of(load(windows).main) == links_of(load(text.encode()).main)
    refused = 0
    for _ in range(150):
        config = json.loads(text)
        slots = [(config, key) for key in config]
        for holder, key in slots:
            if isinstance(item := holder[key], dict | list):
                slots += [(item, k) for k in (item if isinstance(item, dict) else range(len(item)))]
        for holder, key in rng.sample(slots, 3):
            holder[key] = rng.choice([None, -1, 0, 10**12, "tied", [], {}, [[1]], 0.5])
        try:
            GraphView(load(json.dumps(config).encode(), format="keras")).expand_all()
        except ModelError:
            refused += 1
    assert 0 < refused < 150


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_bfloat16_weights(tmp_path, suffix):
    import keras

    layer = keras.layers.Dense(2, name="dense", dtype="bfloat16")
    path = saved(keras.Sequential([keras.Input((3,)), layer]), tmp_path / f"m{suffix}")
    np.testing.assert_array_equal(load(path).value("dense/kernel").numpy(), layer.kernel.numpy())
