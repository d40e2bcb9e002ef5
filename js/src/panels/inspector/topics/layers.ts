import { explain } from "./explanation";

const STANDARDISED = "y = γ · (x − μ) / √(σ² + ε) + β";

export const LAYERS = {
  linear: explain(
    "Each output is a weighted sum of all the inputs, usually plus a bias. The weights are learned, and the same ones serve every example and every position.",
    "y = x·W + b",
  ),
  conv: explain(
    "A small learned filter slides over the input and takes a weighted sum at each place. Each output channel k has its own filter, which reads the input channels c. The stride s is how far the filter moves at each step.",
    "y_{k}[p] = b_{k} + Σ_{c,u} w_{k,c}[u] · x_{c}[s·p + u]",
    "u runs over the filter's taps",
  ),
  depthwise_conv: explain(
    "Each channel c is filtered on its own, and channels are not mixed. That takes far fewer weights than a full convolution. A 1×1 convolution usually follows to mix them.",
    "y_{c}[p] = b_{c} + Σ_{u} w_{c}[u] · x_{c}[s·p + u]",
    "u runs over the filter's taps, s is the stride",
  ),
  transposed_conv: explain(
    "Each input value stamps a scaled copy of a learned filter onto the output, and stamps that overlap are added. With a stride s above 1 the output is larger than the input, so this is a learned way to upsample.",
    "y_{k}[s·p + u] += Σ_{c} w_{c,k}[u] · x_{c}[p]",
    "for each position p and each tap u",
  ),
  max_pool: explain(
    "It keeps the largest value of each window, in each channel on its own. That usually shrinks the image, and makes small shifts matter less. It has no weights.",
    "y[p] = max_{u ∈ window(p)} x[u]",
  ),
  average_pool: explain(
    "It replaces each window of n values by their mean, in each channel on its own. That smooths the image and usually shrinks it. It has no weights.",
    "y[p] = (1/n) · Σ_{u ∈ window(p)} x[u]",
  ),
  global_pool: explain(
    "It reduces each channel to one number over all n positions. The result says how strongly a feature is present, but no longer where.",
    "average: y_{c} = (1/n) · Σ_{p} x_{c}[p]",
    "max: y_{c} = max_{p} x_{c}[p]",
  ),
  resize: explain(
    "It changes the size of an image by a factor s, without learned weights. Each new pixel copies the nearest old one, or blends the old ones around it.",
    "y[p] ≈ x[p / s]",
  ),
  flatten: explain(
    "It lays all the numbers of each example out in one vector, so that a linear layer can read them. No number changes.",
    "N × A × B × C → N × (A·B·C)",
  ),
  dropout: explain(
    "In training it sets each value to zero with probability p, and scales the others up to keep the average. The network then cannot rely on any single feature. At inference it normally passes its input on unchanged.",
    "y = m ⊙ x / (1 − p)",
    "m is 0 with probability p, and else 1",
  ),
  sum: explain(
    "It adds tensors element by element. Where one of them is a shortcut, the other only has to learn a correction to it, and the gradient flows back along both.",
    "y = a + b",
  ),
  product: explain(
    "It multiplies tensors element by element. One of them often acts as a gate, which decides how much of the other passes.",
    "y = a ⊙ b",
  ),
  concat: explain(
    "It sets tensors next to each other along one axis, often that of the channels. Unlike a sum it keeps every value apart, so the sizes along that axis add up.",
    "y = [a, b, …]",
  ),
  layer_norm: explain(
    "It shifts and scales the features of each position to mean 0 and variance 1. A learned scale γ and shift β usually follow. Values then stay in a steady range from layer to layer, whatever else is in the batch.",
    STANDARDISED,
    "μ and σ² are over the features",
  ),
  rms_norm: explain(
    "It divides the features of each position by their root mean square, and usually applies a learned scale γ. It is a layer norm that does not subtract the mean, and so is a little cheaper.",
    "y = γ · x / √(mean(x²) + ε)",
  ),
  batch_norm: explain(
    "In training it brings each channel to mean 0 and variance 1 over the batch, then applies a learned scale γ and shift β. At inference it uses averages kept from training, so it is a fixed scale and shift.",
    STANDARDISED,
    "μ and σ² are over the batch and all positions",
  ),
  group_norm: explain(
    "It splits the channels into groups, and brings each group of each example to mean 0 and variance 1. Unlike batch norm, it works the same with a batch of any size.",
    STANDARDISED,
    "μ and σ² are over a group's channels and all positions",
  ),
  instance_norm: explain(
    "It brings each channel of each example to mean 0 and variance 1. That removes an image's own brightness and contrast, and does not depend on the batch.",
    STANDARDISED,
    "μ and σ² are over one channel's positions",
  ),
  embedding: explain(
    "It is a table of learned vectors, with a row for each id. Looking an id up turns it into numbers that the network can compute with.",
    "y = E[id]",
  ),
  lstm: explain(
    "It reads a sequence step by step, and carries a memory c and a state h. Three gates decide what to forget (f), what to write (i) and what to show (o). The memory changes by addition, so gradients survive many steps.",
    "i, f, o = σ(W·x_{t} + U·h_{t−1} + b)",
    "g = tanh(W·x_{t} + U·h_{t−1} + b)",
    "c_{t} = f ⊙ c_{t−1} + i ⊙ g",
    "h_{t} = o ⊙ tanh(c_{t})",
    "i, f, o and g each have their own W, U and b",
  ),
  gru: explain(
    "It reads a sequence step by step, and carries a state h. The reset gate r decides how much of the old state goes into a candidate n, and the update gate z blends the two. Some formats apply r before U rather than after it.",
    "r, z = σ(W·x_{t} + U·h_{t−1} + b)",
    "n = tanh(W·x_{t} + r ⊙ (U·h_{t−1}) + b)",
    "h_{t} = (1 − z) ⊙ n + z ⊙ h_{t−1}",
    "r, z and n each have their own W, U and b",
  ),
  rnn: explain(
    "It reads a sequence step by step, and computes a new state h from the input and the old state. Every step uses the same weights. The activation f is usually tanh.",
    "h_{t} = f(W·x_{t} + U·h_{t−1} + b)",
  ),
};
