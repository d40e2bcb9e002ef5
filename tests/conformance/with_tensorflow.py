import tensorflow as tf

import graphview

from .networks import weight


def _function(body, shape, dtype=tf.float32):
    return tf.function(body, autograph=False, jit_compile=False), tf.zeros(shape, dtype)


def cnn():
    def body(x):
        x = tf.nn.relu(tf.nn.conv2d(x, weight(3, 2, 3, 8), [2, 1], "VALID"))
        x = tf.nn.max_pool2d(x, 2, 2, "VALID")
        x = tf.nn.conv2d_transpose(x, weight(2, 2, 4, 8), [1, 8, 8, 4], 2, "VALID")
        return tf.matmul(tf.reshape(x, [1, 256]), weight(10, 256), transpose_b=True)

    return _function(body, [1, 17, 9, 3])


def grouped():
    def body(x):
        x = tf.nn.depthwise_conv2d(x, weight(3, 3, 4, 2), [1, 1, 1, 1], "VALID")
        return tf.nn.conv2d(x, weight(3, 3, 4, 6), 1, "VALID", dilations=2)

    return _function(body, [1, 9, 9, 4])


def transformer():
    def body(tokens):
        x = tf.gather(weight(11, 16), tokens)
        q, k, v = (tf.reshape(x @ weight(16, 16), [2, 6, 2, 8]) for _ in range(3))
        shares = tf.nn.softmax(tf.einsum("bqhd,bkhd->bhqk", q, k) * 8**-0.5)
        mixed = tf.transpose(shares @ tf.transpose(v, [0, 2, 1, 3]), [0, 2, 1, 3])
        x += tf.reshape(mixed, [2, 6, 16]) @ weight(16, 16)
        mean, variance = tf.nn.moments(x, [2], keepdims=True)
        x = (x - mean) * tf.math.rsqrt(variance + 1e-5)
        return tf.nn.relu(x @ weight(16, 24)) @ weight(24, 16)

    return _function(body, [2, 6], tf.int32)


def lstm():
    def body(x):
        state, peepholes = tf.zeros([2, 7]), dict.fromkeys(("wci", "wcf", "wco"), tf.zeros([7]))
        return tf.raw_ops.BlockLSTMV2(
            seq_len_max=5,
            x=x,
            cs_prev=state,
            h_prev=state,
            w=weight(13, 28),
            b=tf.zeros([28]),
            **peepholes,
        ).h

    return _function(body, [5, 2, 6])


def unrolled_lstm():
    """For XLA, which has no recurrent operator."""

    def body(x):
        matrix, state, cell = weight(13, 28), tf.zeros([2, 7]), tf.zeros([2, 7])
        for step in tf.unstack(x):
            write, forget, new, read = tf.split(tf.concat([step, state], 1) @ matrix, 4, 1)
            cell = tf.sigmoid(forget) * cell + tf.sigmoid(write) * tf.tanh(new)
            state = tf.sigmoid(read) * tf.tanh(cell)
        return state

    return _function(body, [5, 2, 6])


def fused_lstm():
    """For TFLite, whose converter fuses only the layer of Keras 2."""
    import tf_keras

    layer = tf_keras.layers.LSTM(7, return_sequences=True, input_shape=(5, 6))
    model = tf_keras.Sequential([layer])
    function, example = _function(model, [2, 5, 6])
    function.holder = model
    return function, example


def small_operators():
    def body(x):
        return (
            tf.transpose(x, [0, 2, 3, 1]),
            x[:, 1:],
            tf.concat([x, tf.sin(x)], -2),
            tf.split(x, 2, 2),
            tf.pad(x, [[0, 0], [0, 0], [0, 0], [1, 2]]),
            tf.tile(x, [1, 2, 1, 1]),
            tf.math.top_k(x, 2).values,
            tf.nn.relu6(x),
            tf.where(x > 0.5, x, -1.0),
            x**3,
            tf.nn.softmax(x),
            tf.reduce_sum(x, 1),
        )

    return _function(body, [2, 3, 4, 5])


def _concrete(built):
    function, example = built
    return function.get_concrete_function(example)


def _converted(built):
    holder = getattr(built[0], "holder", tf.Module())
    return tf.lite.TFLiteConverter.from_concrete_functions([_concrete(built)], holder).convert()


def _compiled(built):
    return graphview.xla(*built, optimized=False)


FORMATS = {"TensorFlow": _concrete, "TFLite": _converted, "XLA": _compiled}
INSTEAD = {("TFLite", "lstm"): fused_lstm, ("XLA", "lstm"): unrolled_lstm}
