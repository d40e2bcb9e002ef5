import tempfile
from pathlib import Path

import keras
from keras import layers, ops

from .networks import as_it_is


def _chain(shape, *steps):
    return keras.Sequential([keras.Input(batch_shape=shape), *steps])


def cnn():
    return _chain(
        (1, 17, 9, 3),
        layers.Conv2D(8, (3, 2), (2, 1), activation="relu", use_bias=False),
        layers.MaxPooling2D(2),
        layers.Conv2DTranspose(4, 2, 2, use_bias=False),
        layers.Flatten(),
        layers.Dense(10, use_bias=False),
    )


def grouped():
    return _chain(
        (1, 9, 9, 4),
        layers.DepthwiseConv2D(3, depth_multiplier=2, use_bias=False),
        layers.Conv2D(6, 3, dilation_rate=2, groups=2, use_bias=False),
    )


def transformer():
    tokens = keras.Input(batch_shape=(2, 6), dtype="int32")
    x = layers.Embedding(11, 16)(tokens)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 8, use_bias=False)(x, x))
    x = layers.Activation("relu")(layers.EinsumDense("abc,cd->abd", (6, 24))(x))
    return keras.Model(tokens, layers.Dense(16, use_bias=False)(x))


def lstm():
    return _chain((2, 5, 6), layers.LSTM(7))


def small_operators():
    x = keras.Input(batch_shape=(2, 3, 4, 5))
    results = [
        layers.Permute((2, 3, 1))(x),
        x[:, 1:],
        layers.Concatenate(-2)([x, ops.sin(x)]),
        ops.split(x, 2, 2)[1],
        layers.ZeroPadding2D((0, (1, 2)), data_format="channels_first")(x),
        ops.tile(x, [1, 2, 1, 1]),
        ops.top_k(x, 2)[0],
        layers.ReLU(6)(x),
        ops.where(x > 0.5, x, -1.0),
        x**3,
        layers.Activation("softmax")(x),
        ops.sum(x, 1),
    ]
    return keras.Model(x, results)


def _saved(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.keras"))
        return path.read_bytes()


FORMATS = {"Keras": as_it_is, "Keras file": _saved}
