"""Shapes and weights derived from a config, against the layers that Keras builds."""

import random

import numpy as np
import pytest
from support.keras_truth import parameters_of, weights_of

from graphview import load

IMAGE, STEPS = (9, 12, 4), (7, 6)


def layer_cases(layers):
    pick = random.Random(0).choice
    for rank in (1, 2, 3):
        shape = (*(9, 12, 7)[:rank], 4)
        for _ in range(4):
            window = {"strides": pick([1, 2, 3]), "padding": pick(["same", "valid"])}
            order = {"data_format": pick(["channels_last", "channels_first"])}
            size, bias = pick([1, 2, 3]), pick([True, False])
            gap = pick([1, 2]) if window["strides"] == 1 else 1
            kinds = {
                f"Conv{rank}D": {"filters": 6, "kernel_size": size, "dilation_rate": gap},
                f"Conv{rank}DTranspose": {"filters": 5, "kernel_size": size, "use_bias": bias},
                f"MaxPooling{rank}D": {"pool_size": size, **order},
            }
            if rank < 3:
                deep = {"kernel_size": size, "depth_multiplier": 2}
                kinds[f"SeparableConv{rank}D"] = {"filters": 3, **deep}
                kinds[f"DepthwiseConv{rank}D"] = deep
            for kind, options in kinds.items():
                yield getattr(layers, kind)(**options, **window), [shape]
        for kind in ("ZeroPadding", "Cropping", "UpSampling"):
            yield getattr(layers, f"{kind}{rank}D")(2), [shape]
        yield getattr(layers, f"GlobalMaxPooling{rank}D")(keepdims=rank == 2), [shape]
    for layer in (
        layers.Conv2D(8, 3, groups=2),
        layers.Dense(3),
        layers.BatchNormalization(scale=False),
        layers.LayerNormalization(axis=[1, 2]),
        layers.GroupNormalization(2),
        layers.Normalization(),
        layers.PReLU(shared_axes=[1]),
        layers.Flatten(),
        layers.Reshape((-1, 6)),
        layers.Permute((3, 1, 2)),
        layers.ZeroPadding2D(((0, 1), (2, 3))),
        layers.Resizing(5, 6),
        layers.CenterCrop(5, 6),
        layers.Rescaling(2.0),
        layers.RandomFlip(),
        layers.TimeDistributed(layers.Conv1D(2, 3)),
    ):
        yield layer, [IMAGE]
    for layer in (
        layers.SimpleRNN(3, use_bias=False),
        layers.GRU(3, return_sequences=True),
        layers.GRU(3, reset_after=False),
        layers.LSTM(3, return_state=True),
        layers.Bidirectional(layers.GRU(2, return_state=True)),
        layers.Bidirectional(layers.SimpleRNN(2), merge_mode=None),
        layers.Embedding(10, 3),
    ):
        yield layer, [STEPS]
    yield layers.RepeatVector(3), [(4,)]
    yield layers.Multiply(), [IMAGE, (1, 1, 4)]
    yield layers.Concatenate(axis=1), [STEPS, (2, 6)]
    yield layers.Dot(axes=2), [STEPS, (2, 6)]
    yield layers.Attention(use_scale=True), [STEPS, (2, 6)]
    yield layers.AdditiveAttention(), [STEPS, (2, 6)]


def assert_derived(keras, inputs, results):
    """A config records no shape for a model's outputs, so these come from the rules."""
    live = keras.Model(inputs, results)
    model = load(live.to_json().encode())
    assert [v.shape for v in model.main.outputs] == [tuple(y.shape) for y in live.outputs]
    assert sorted(v.shape for v in weights_of(model)) == sorted(
        tuple(w.shape) for w in live.weights
    )
    assert parameters_of(model) == live.count_params()


def test_layers(keras):
    for layer, shapes in layer_cases(keras.layers):
        inputs = [keras.Input(shape) for shape in shapes]
        try:
            assert_derived(keras, inputs, layer(inputs if len(inputs) > 1 else inputs[0]))
        except AssertionError as error:
            pytest.fail(f"{type(layer).__name__} {layer.get_config()}: {error}")


def test_attention_with_keywords(keras):
    query, value, key = inputs = [keras.Input(shape) for shape in (STEPS, (2, 5), (2, 3))]
    layer = keras.layers.MultiHeadAttention(2, 4, value_dim=3)
    live = keras.Model(inputs, layer(query, key=key, value=value, return_attention_scores=True))
    model = load(live.to_json().encode())
    # A real run, because Keras 3's symbolic shape of the scores ignores the key's length.
    results = live([np.ones((1, *x.shape[1:]), "float32") for x in inputs])
    assert [v.shape[1:] for v in model.main.outputs] == [tuple(y.shape[1:]) for y in results]
    assert parameters_of(model) == live.count_params()


def test_operations():
    import keras
    from keras import ops

    x = keras.Input((4, 6))
    results = [
        x + 1,
        x * ops.mean(x, axis=1, keepdims=True),
        ops.sum(x, axis=(1, 2)),
        x[:, 0],
        x[..., None, 1:5:2],
        ops.reshape(x, (-1, 24)),
        ops.matmul(x, ops.transpose(x, (0, 2, 1))),
        ops.squeeze(ops.expand_dims(x, 1), 1),
        ops.concatenate([x, x], axis=-1),
        ops.stack([x, x, x], axis=1),
        *ops.split(x, 3, axis=-1),
    ]
    assert_derived(keras, x, results)
