"""What real TensorFlow and JAX compile."""

import re

import numpy as np
import pytest
from support.hlo_modules import facts

from graphview import GraphView, ModelError, load, xla

X = np.ones((4, 4), np.float32)
TABLE = np.arange(16, dtype=np.float32).reshape(4, 4)


@pytest.fixture(scope="module")
def jax():
    import jax

    return jax


@pytest.fixture(scope="module")
def tf():
    import tensorflow

    return tensorflow


@pytest.fixture(scope="module")
def lowered(jax):
    lax, jnp = jax.lax, jax.numpy

    def program(x, n):
        with jax.named_scope("block"):
            y = lax.fori_loop(0, n, lambda _, v: jnp.tanh(v) @ x, x)
        y = lax.switch(n, [jnp.cos, jnp.exp, jnp.abs], y)
        image = lax.conv(y[None, None], y[None, None, :2, :2], (2, 1), "SAME")
        picked = y[jnp.array([n, 1])], y.at[n].add(1), jnp.sort(y)[1:3, ::2], lax.top_k(y, 2)
        return picked, jnp.argmax(y, 0), jnp.pad(image, 1), jnp.cumsum(y, 0), jnp.fft.fft(y)

    return jax.jit(program).lower(X, 3)


def test_jax_text_and_objects_agree(lowered):
    assert facts(load(lowered)) == facts(load(lowered.as_text("hlo", debug_info=True)))
    compiled = lowered.compile()
    assert facts(load(compiled)) == facts(load(compiled.as_text()))
    fusions = load(compiled).find(op="fusion")
    assert len(fusions) == compiled.as_text().count(" fusion(") > 0


def test_jax_names_shapes_and_lines(jax, lowered):
    model = load(lowered)
    assert [box.label for box in GraphView(model).boxes() if box.kind == "input"] == ["x", "n"]
    results = model.main.outputs[0].producer.inputs
    assert [(value.dtype, value.shape) for value in results] == [
        (str(info.dtype), info.shape) for info in jax.tree.leaves(lowered.out_info)
    ]
    (loop,) = model.find(op="while")
    assert loop.scope == ("block",)
    assert re.search(r"test_live\.py:\d+ in .*program", loop.metadata["source"])
    assert list(model.find(op="conditional")[0].bodies) == ["branch 0", "branch 1", "branch 2"]


def test_jax_default_text_is_explained(lowered):
    for text in (lowered.as_text(), lowered.as_text(debug_info=True)):
        with pytest.raises(ModelError, match=r"StableHLO.*as_text\("):
            load(text)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int8", "complex64", "bool"])
def test_constants_keep_their_values(jax, dtype):
    table = TABLE.astype(dtype)
    model = xla(jax.jit(lambda x: x * table), table, optimized=False)
    (constant,) = (node for node in model.find(op="constant") if node.outputs[0].shape)
    np.testing.assert_array_equal(constant.outputs[0].numpy(), table, strict=True)


def test_xla_of_a_jax_function(jax):
    def scaled(x, *, by):
        return jax.numpy.tanh(x) * by

    assert xla(jax.jit(scaled), X, by=2.0).find(op="fusion")
    assert not xla(scaled, jax.numpy.asarray(X), by=2.0, optimized=False).find(op="fusion")


@pytest.mark.parametrize("jit_compile", [True, None])
def test_xla_of_a_tensorflow_function(tf, jit_compile):
    weight = tf.Variable(np.ones((4, 3), np.float32))

    @tf.function(jit_compile=jit_compile)
    def dense(x, bias):
        return tf.tanh(x @ weight + bias)

    model = xla(dense, X, bias=1.0)
    assert model.name == "dense"
    assert model.main.outputs[0].shape == tuple(dense(X, 1.0).shape)
    assert model.find(op="tanh")[0].graph.kind == "fusion"
    assert not xla(dense, X, bias=1.0, optimized=False).find(op="fusion")


def test_tensorflow_text_and_proto_agree(tf):
    @tf.function(jit_compile=True)
    def pooled(x):
        image = tf.nn.conv2d(x[None, ..., None], tf.ones((2, 2, 1, 3)), 1, "SAME", dilations=2)
        return tf.nn.softmax(tf.nn.max_pool2d(image, 2, 2, "VALID"))

    stages = pooled.experimental_get_compiler_ir(tf.constant(X))
    for stage in ("hlo", "optimized_hlo"):
        assert facts(load(stages(stage=stage))) == facts(load(stages(stage=f"{stage}_serialized")))


def test_what_cannot_compile_is_explained(tf):
    with pytest.raises(ModelError, match=r"(?s)cannot compile.*AsString"):
        xla(lambda x: tf.strings.as_string(x), tf.constant(X))
    with pytest.raises(ModelError, match=r"tf\.function\(f\) or jax\.jit\(f\)"):
        xla(np.tanh, X)
