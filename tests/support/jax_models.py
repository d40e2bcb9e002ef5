"""One decoder in Flax NNX, Flax Linen and Equinox, and a convolutional network."""

import equinox as eqx
import jax
import jax.numpy as jnp
from flax import linen, nnx

LAYERS, WIDTH, HEADS, HIDDEN, VOCABULARY = 3, 24, 4, 40, 50


class NnxLayer(nnx.Module):
    def __init__(self, rngs):
        self.before, self.after = nnx.LayerNorm(WIDTH, rngs=rngs), nnx.LayerNorm(WIDTH, rngs=rngs)
        self.mix = nnx.MultiHeadAttention(HEADS, WIDTH, decode=False, rngs=rngs)
        self.up = nnx.Linear(WIDTH, HIDDEN, rngs=rngs)
        self.down = nnx.Linear(HIDDEN, WIDTH, rngs=rngs)
        self.drop = nnx.Dropout(0.1, rngs=rngs)

    def __call__(self, x, mask):
        x = x + self.drop(self.mix(self.before(x), mask=mask))
        return x + self.drop(self.down(nnx.gelu(self.up(self.after(x)))))


class NnxDecoder(nnx.Module):
    def __init__(self, rngs):
        self.table = nnx.Embed(VOCABULARY, WIDTH, rngs=rngs)
        self.layers = nnx.List([NnxLayer(rngs) for _ in range(LAYERS)])
        self.norm = nnx.LayerNorm(WIDTH, rngs=rngs)

    def __call__(self, ids):
        x, mask = self.table(ids), nnx.make_causal_mask(ids)
        for layer in self.layers:
            x = layer(x, mask)
        return {"logits": self.table.attend(self.norm(x))}


class LinenLayer(linen.Module):
    @linen.compact
    def __call__(self, x, mask):
        mix = linen.MultiHeadDotProductAttention(HEADS, dropout_rate=0.1, deterministic=False)
        x = x + mix(linen.LayerNorm()(x), mask=mask)
        up = linen.Dense(HIDDEN, name="up")(linen.LayerNorm()(x))
        return x + linen.Dense(WIDTH, name="down")(linen.gelu(up))


class LinenDecoder(linen.Module):
    def setup(self):
        self.table = linen.Embed(VOCABULARY, WIDTH)
        self.layers = [LinenLayer() for _ in range(LAYERS)]
        self.norm = linen.LayerNorm()
        self.head = linen.Dense(VOCABULARY)

    def __call__(self, ids):
        x, mask = self.table(ids), linen.make_causal_mask(ids)
        for layer in self.layers:
            x = layer(x, mask)
        return self.head(self.norm(x))


class EquinoxLayer(eqx.Module):
    before: eqx.nn.LayerNorm
    after: eqx.nn.LayerNorm
    mix: eqx.nn.MultiheadAttention
    up: eqx.nn.Linear
    down: eqx.nn.Linear

    def __init__(self, key):
        self.before, self.after = eqx.nn.LayerNorm(WIDTH), eqx.nn.LayerNorm(WIDTH)
        self.mix = eqx.nn.MultiheadAttention(HEADS, WIDTH, key=key)
        self.up = eqx.nn.Linear(WIDTH, HIDDEN, key=key)
        self.down = eqx.nn.Linear(HIDDEN, WIDTH, key=key)

    def __call__(self, x, mask):
        normal = jax.vmap(self.before)(x)
        x = x + self.mix(normal, normal, normal, mask)
        up = eqx.filter_vmap(self.up)(jax.vmap(self.after)(x))
        return x + jax.vmap(self.down)(jax.nn.gelu(up))


class EquinoxDecoder(eqx.Module):
    table: eqx.nn.Embedding
    layers: list
    head: eqx.nn.Linear

    def __init__(self, key):
        self.table = eqx.nn.Embedding(VOCABULARY, WIDTH, key=key)
        self.layers = [EquinoxLayer(key) for _ in range(LAYERS)]
        self.head = eqx.nn.Linear(WIDTH, VOCABULARY, key=key)

    def __call__(self, ids):
        x, mask = jax.vmap(self.table)(ids), jnp.tril(jnp.ones((len(ids), len(ids)), bool))
        for layer in self.layers:
            x = layer(x, mask)
        return jax.vmap(self.head)(x)


class NnxConvolutions(nnx.Module):
    def __init__(self, rngs):
        self.first = nnx.Conv(1, 4, (5, 5), rngs=rngs)
        self.norm = nnx.BatchNorm(4, rngs=rngs)
        self.second = nnx.Conv(4, 8, (3, 3), strides=2, rngs=rngs)
        self.spare = nnx.Linear(3, 3, rngs=rngs)
        self.head = nnx.Linear(32, 10, rngs=rngs)

    def __call__(self, image):
        x = nnx.max_pool(nnx.relu(self.norm(self.first(image))), (2, 2), (2, 2))
        x = nnx.avg_pool(nnx.relu(self.second(x)), (2, 2), (2, 2))
        return nnx.softmax(self.head(x.reshape(len(x), -1)))
