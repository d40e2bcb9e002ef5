"""Flax NNX, Flax Linen and Equinox modules, against what their own libraries say of them."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen, nnx
from support import jax_models as models

from graphview import GraphView, ModelError, cost, describe, load

KEY = jax.random.key(0)


def size_of(tree):
    return sum(leaf.size for leaf in jax.tree.leaves(tree) if hasattr(leaf, "size"))


def scopes_of(model):
    return {"/".join(node.scope) for node in model.nodes()}


def nnx_decoder():
    module = nnx.eval_shape(lambda: models.NnxDecoder(nnx.Rngs(0)))
    return module, (2, 7), size_of(nnx.state(module, nnx.Param)), "layers.2/up"


def linen_decoder():
    module = models.LinenDecoder()
    variables = jax.eval_shape(module.init, KEY, np.zeros((2, 7), np.int32))
    return module, (2, 7), size_of(variables["params"]), "layers_2/up"


def equinox_decoder():
    module = eqx.filter_eval_shape(models.EquinoxDecoder, KEY)
    return module, (7,), size_of(module), "layers.2/up"


@pytest.mark.parametrize("make", [nnx_decoder, linen_decoder, equinox_decoder])
def test_a_decoder_has_its_names_parameters_and_titles(make):
    module, shape, parameters, scope = make()
    view = GraphView(module, inputs=shape)
    (given,) = view.model.main.inputs
    assert (given.name, given.dtype, given.shape) == ("ids", "int32", shape)
    assert scope in scopes_of(view.model)
    facts = describe(view.model)
    assert (facts.parameters, facts.vocabulary) == (parameters, models.VOCABULARY)
    (tower,) = facts.towers
    assert (tower.layers, tower.width, tower.heads) == (models.LAYERS, models.WIDTH, models.HEADS)
    assert (tower.norm, tower.causal) == ("layer", True)
    titles = [box.title for box in view.boxes(insets=True)]
    assert {"Token embedding", "Decoder layer ×3", "Causal self-attention", "GELU"} < set(titles)
    assert {"Linear 24 → 40", "Linear 40 → 24", "Query", "Key", "Value"} < set(titles)


def test_statistics_are_no_parameters_and_a_layer_that_never_ran_counts():
    module = nnx.eval_shape(lambda: models.NnxConvolutions(nnx.Rngs(0)))
    view = GraphView(module, inputs=(None, 16, 16, 1))
    assert cost(view.model).parameters == 104 + 8 + 296 + 12 + 330
    assert view.model.warnings == ("Never called on these inputs: spare.",)
    titles = {box.title for box in view.boxes()}
    assert {"5×5 conv, 4", "2×2 max pool", "2×2 average pool", "Softmax"} < titles


class Stateful(nnx.Module):
    def __init__(self):
        self.scale, self.calls = nnx.Param(np.float32([1, 2, 3])), nnx.Variable(np.int32(0))
        self.inner = Counting()

    def __call__(self, x, fails=False):
        self.calls.set_value(self.calls.get_value() + 1)
        self.last = "set"
        return self.inner.count(x * self.scale, fails)


class Counting(nnx.Module):
    def count(self, x, fails):
        if fails:
            raise KeyError("no such mode")
        return jnp.cumsum(x)


def test_the_module_and_its_classes_are_unchanged_also_after_a_failure():
    module, method = Stateful(), Counting.count
    model = load(module, inputs=np.ones(3, np.float32))
    assert model.value("scale").numpy().tolist() == [1, 2, 3]
    assert "inner" in scopes_of(model)
    line = method.__code__.co_firstlineno + 2
    with pytest.raises(ModelError, match=rf"in inner \(test_modules.py, line {line}\): KeyError"):
        load(module, inputs={"x": (3,), "fails": True})
    assert module.calls.get_value() == 0
    assert not hasattr(module, "last")
    assert Counting.count is method


def test_a_bound_linen_module_shows_its_own_weights():
    kernel = np.arange(6, dtype=np.float32).reshape(3, 2)
    bound = linen.Dense(2, use_bias=False).bind({"params": {"kernel": kernel}})
    assert (load(bound, inputs=(1, 3)).value("kernel").numpy() == kernel).all()
    with pytest.raises(ModelError, match="no data"):
        load(linen.Dense(2), inputs=(1, 3)).value("kernel").numpy()


class Rematerialised(nnx.Module):
    def __init__(self, rngs):
        self.one, self.two = nnx.Linear(4, 4, rngs=rngs), nnx.Linear(4, 4, rngs=rngs)

    @nnx.remat
    def __call__(self, x):
        return self.two(self.one(self.one(x)))


class Scanned(nnx.Module):
    def __init__(self, rngs):
        self.first = Rematerialised(rngs)
        self.rest = nnx.vmap(lambda key: nnx.Linear(4, 4, rngs=nnx.Rngs(key)))(
            jax.random.split(KEY, 5)
        )

    def __call__(self, x):
        step = nnx.scan(lambda x, layer: layer(x), in_axes=(nnx.Carry, 0), out_axes=nnx.Carry)
        return step(self.first(x), self.rest)


def test_names_survive_transforms_that_copy_a_module():
    model = load(nnx.eval_shape(lambda: Scanned(nnx.Rngs(0))), inputs=(2, 4))
    assert {"first/one", "first/one@1", "first/two", "rest"} < scopes_of(model)
    assert cost(model).parameters == 7 * 20


def test_a_loop_reads_its_weights_from_outside_and_counts_at_each_pass():
    cell, batch, steps = linen.LSTMCell(6), 2, 5
    view = GraphView(linen.RNN(cell), inputs=(batch, steps, 4))
    once = GraphView(cell, inputs=(((batch, 6), (batch, 6)), (batch, 4))).model
    assert cost(view.model).parameters == cost(once).parameters == 4 * (4 + 6 + 1) * 6
    assert cost(view.model).flops == pytest.approx(steps * cost(once).flops, rel=0.05)
    assert not view.model.find(name="*tuple*")
    view.expand_all()
    assert "Linear 4 → 6" in {box.title for box in view.boxes()}


class Function(eqx.Module):
    function: object

    def __call__(self, x):
        return self.function(x)


@pytest.mark.parametrize(
    ("function", "op", "is_found"),
    [
        (lambda x: jax.nn.softmax(x.astype(jnp.bfloat16), axis=0), "softmax", True),
        (lambda x: (e := jnp.exp(x)) / e.sum(1, keepdims=True), "softmax", True),
        (lambda x: (e := jnp.exp(x)) / e.sum(1), "softmax", False),  # It divides the columns.
        (jax.nn.silu, "logistic", True),
        (lambda x: 1 / (2 + jnp.exp(-x)), "logistic", False),
        (lambda x: x.sum(1) / 4, "mean", True),
        (lambda x: x.sum(1) / 3, "mean", False),
        (lambda x: jnp.where(jax.random.bernoulli(KEY, 0.8, (4, 4)), x / 0.8, 0), "dropout", True),
        (lambda x: jnp.where(jax.random.bernoulli(KEY, 0.8, (4, 4)), x / 0.5, 0), "dropout", False),
    ],
)
def test_only_what_computes_the_same_becomes_one_operator(function, op, is_found):
    assert bool(load(Function(function), inputs=(4, 4)).find(op=op)) is is_found


def test_a_list_is_the_arguments_or_else_one_argument():
    model = load(Function(lambda pair: pair[0] @ pair[1]), inputs=[(2, 3), (3, 5)])
    assert [value.name for value in model.main.inputs] == ["x.0", "x.1"]
    assert model.main.outputs[0].shape == (2, 5)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [(None, "Pass an example"), (((2,), (2,)), "does not fit"), ((-1, 3), "negative size")],
)
def test_unfit_inputs_say_what_to_pass(inputs, message):
    with pytest.raises(ModelError, match=message):
        load(Function(jnp.sin), inputs=inputs)
