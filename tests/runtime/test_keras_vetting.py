"""A Keras file that can reach other files or code is never handed to Keras."""

import json
import zipfile

import h5py
import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

from graphview import ModelError, load
from graphview.runtime.executing import run_model
from graphview.runtime.keras.vetting import is_safe_version

X = np.ones((2, 4), "float32")
layers = keras.layers


def nested():
    inner = keras.Sequential([keras.Input((4,)), layers.Dense(4, name="deep")])
    return keras.Sequential([keras.Input((4,)), inner])


def custom_loss(truth, guess):
    return truth - guess


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_archive(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def plant(path, entry):
    """Puts an entry among the settings of the innermost layer."""

    def changed(text):
        config = json.loads(text)
        config["config"]["layers"][-1]["config"]["layers"][-1]["config"]["extra"] = [{"a": entry}]
        return json.dumps(config)

    if path.suffix == ".h5":
        with h5py.File(path, "r+") as file:
            file.attrs["model_config"] = changed(file.attrs["model_config"])
    else:
        members = members_of(path)
        write_archive(path, members | {"config.json": changed(members["config.json"])})


@pytest.fixture
def assert_refused(monkeypatch):
    monkeypatch.setattr(keras.saving, "load_model", lambda *_, **__: pytest.fail("It was loaded"))

    def check(path, reason):
        with pytest.raises(ModelError, match=f"not loaded.*{reason}"):
            run_model(load(path), X)

    return check


def entry(name, module="keras.layers", **config):
    return {"module": module, "class_name": name, "config": config}


@pytest.mark.parametrize("suffix", ["keras", "h5"])
@pytest.mark.parametrize(
    ("planted", "reason"),
    [
        *(
            (entry(name), name)
            for name in ("TFSMLayer", "TorchModuleWrapper", "Lambda", "JaxLayer", "__lambda__")
        ),
        (entry("StringLookup", vocabulary="words.txt"), "words.txt"),
        (entry("Dense", "keras_hub.src.layers"), "keras_hub"),
        (entry("Dense") | {"registered_name": "Mine>Dense"}, "Mine>Dense"),
        (entry("function", "keras.utils") | {"config": "get_file"}, "get_file"),
        (entry("function", "keras.models") | {"config": "load_model"}, "load_model"),
    ],
)
def test_a_hazard_at_any_depth_is_refused(tmp_path, assert_refused, suffix, planted, reason):
    nested().save(path := tmp_path / f"model.{suffix}")
    plant(path, planted)
    assert_refused(path, reason)


@pytest.mark.parametrize("suffix", ["keras", "h5"])
@pytest.mark.parametrize("kind", ["link", "storage", "virtual"])
def test_weights_in_other_files_are_refused(tmp_path, assert_refused, suffix, kind):
    nested().save(path := tmp_path / f"model.{suffix}")
    weights, other = path, str(tmp_path / "other")
    if suffix == "keras":
        members, weights = members_of(path), tmp_path / "weights.h5"
        weights.write_bytes(members["model.weights.h5"])
    with h5py.File(weights, "r+") as file:
        group = file.create_group("a/b")
        if kind == "link":
            group["c"] = h5py.ExternalLink(other, "/")
        elif kind == "storage":
            group.create_dataset("c", (4,), "u1", external=[(other, 0, 4)])
        else:
            layout = h5py.VirtualLayout((4,), "u1")
            layout[:] = h5py.VirtualSource(other, "data", (4,))
            group.create_virtual_dataset("c", layout)
    if suffix == "keras":
        write_archive(path, members | {"model.weights.h5": weights.read_bytes()})
    assert_refused(path, "a/b/c")


def test_an_archive_may_not_unpack_outside_its_folder(tmp_path, assert_refused):
    nested().save(path := tmp_path / "model.keras")
    write_archive(path, members_of(path) | {"assets/../../note": b""})
    assert_refused(path, "outside its folder")


@pytest.mark.filterwarnings("ignore:Skipping variable loading")
def test_ordinary_layers_operations_and_vocabularies_load(tmp_path):
    x = keras.Input((4,))
    lookup = layers.IntegerLookup(vocabulary=[1, 2])(keras.ops.cast(x, "int64"))
    y = layers.Embedding(3, 4, embeddings_regularizer="l2", embeddings_constraint="unit_norm")(
        lookup
    )
    y = layers.Bidirectional(layers.LSTM(2, return_sequences=True))(y)
    y = layers.MultiHeadAttention(2, 2)(y, y)[:, 0, ...] * 2 + keras.activations.gelu(x)
    head = nested()
    head.compile(keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.1, 9)), "mse")
    live = keras.Model(x, layers.Dense(2, keras.ops.tanh)(head(y)))
    live.compile("sgd", custom_loss)
    live.save(tmp_path / "model.keras")
    model = load(tmp_path / "model.keras")
    assert_allclose(run_model(model, X)[model.main.outputs[0].name], live(X), atol=1e-6)


def test_the_versions_that_advisories_name_are_refused():
    safe = ["3.12.1", "3.12.2", "3.13.2", "3.14.0", "4.0.0"]
    unsafe = ["2.15.0", "3.11.3", "3.12.0", "3.13.0", "3.13.1"]
    assert list(filter(is_safe_version, safe + unsafe)) == safe
