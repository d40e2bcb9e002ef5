"""The networks that every format builds. Their sizes differ, so that a wrong axis shows.

- `cnn`: a 3×2 convolution of 3 → 8 channels with stride 2×1 on a 17×9 image, ReLU, a 2×2 max pool,
  a transposed 2×2 convolution of 8 → 4 with stride 2, and a dense layer of 256 → 10.
- `grouped`: on a 9×9 image, a depthwise 3×3 convolution of 4 → 8 channels, then a 3×3 one of
  8 → 6 in 2 groups with dilation 2.
- `transformer`: for 2 sequences of 6 tokens, an embedding of 11 × 16, self-attention with 2 heads
  and four projections, a residual sum, layer norm, and a feed-forward part of 16 → 24 → 16.
- `lstm`: 2 sequences of 5 steps with 6 features, and a state of 7.
- `small_operators`: one of each small operator, on a tensor of [2, 3, 4, 5].

None has a bias, which some formats fuse and others add apart. A format's module has a function for
each network that it can hold, and `FORMATS`, which turns what they return into a model's source.
"""

import numpy as np

_RANDOM = np.random.default_rng(0)


def weight(*shape):
    """Random numbers, which no converter can fold away or share."""
    return _RANDOM.standard_normal(shape).astype("float32")


def as_it_is(built):
    return built
