import coremltools as ct
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import types

from .networks import weight


def _program(body, shape, dtype=types.fp32):
    """Returns a function that builds it for a given version of iOS."""
    return lambda version: mb.program([mb.TensorSpec(shape, dtype)], version)(body)


def cnn():
    def body(x):
        x = mb.relu(x=mb.conv(x=x, weight=weight(8, 3, 3, 2), strides=[2, 1]))
        x = mb.max_pool(x=x, kernel_sizes=[2, 2], strides=[2, 2], pad_type="valid")
        x = mb.conv_transpose(x=x, weight=weight(8, 4, 2, 2), strides=[2, 2])
        return mb.linear(x=mb.reshape(x=x, shape=[1, 256]), weight=weight(10, 256))

    return _program(body, (1, 3, 17, 9))


def grouped():
    def body(x):
        x = mb.conv(x=x, weight=weight(8, 1, 3, 3), groups=4)
        return mb.conv(x=x, weight=weight(6, 4, 3, 3), groups=2, dilations=[2, 2])

    return _program(body, (1, 4, 9, 9))


def transformer():
    def heads(x):
        apart = mb.reshape(x=mb.linear(x=x, weight=weight(16, 16)), shape=[2, 6, 2, 8])
        return mb.transpose(x=apart, perm=[0, 2, 1, 3])

    def body(tokens):
        x = mb.gather(x=weight(11, 16), indices=tokens)
        mixed = mb.scaled_dot_product_attention(query=heads(x), key=heads(x), value=heads(x))
        mixed = mb.reshape(x=mb.transpose(x=mixed, perm=[0, 2, 1, 3]), shape=[2, 6, 16])
        x = mb.layer_norm(x=mb.add(x=x, y=mb.matmul(x=mixed, y=weight(16, 16))), axes=[-1])
        return mb.linear(x=mb.relu(x=mb.linear(x=x, weight=weight(24, 16))), weight=weight(16, 24))

    return _program(body, (2, 6), types.int32)


def lstm():
    def body(x):
        states = {"initial_h": weight(2, 7), "initial_c": weight(2, 7)}
        return mb.lstm(x=x, weight_ih=weight(28, 6), weight_hh=weight(28, 7), **states)[0]

    return _program(body, (5, 2, 6))


def small_operators():
    def body(x):
        return (
            mb.transpose(x=x, perm=[0, 2, 3, 1]),
            mb.slice_by_index(x=x, begin=[0, 1, 0, 0], end=[0] * 4, end_mask=[True] * 4),
            mb.concat(values=[x, mb.sin(x=x)], axis=-2),
            mb.split(x=x, num_splits=2, axis=2)[1],
            mb.pad(x=x, pad=[1, 2]),
            mb.tile(x=x, reps=[1, 2, 1, 1]),
            mb.topk(x=x, k=2)[0],
            mb.clip(x=x, alpha=0.0, beta=6.0),
            mb.select(cond=mb.greater(x=x, y=0.5), a=x, b=-1.0),
            mb.pow(x=x, y=3.0),
            mb.softmax(x=x),
            mb.reduce_sum(x=x, axes=[1]),
        )

    return _program(body, (2, 3, 4, 5))


def _network(build):
    model = ct.convert(build(ct.target.iOS15), convert_to="neuralnetwork", skip_model_load=True)
    return model.get_spec().SerializeToString()


FORMATS = {"Core ML program": lambda build: build(ct.target.iOS18), "Core ML network": _network}
