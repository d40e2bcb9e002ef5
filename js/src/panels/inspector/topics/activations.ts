import { explain } from "./explanation";

export const ACTIVATIONS = {
  relu: explain(
    "It keeps positive values and sets negative ones to zero. Without a bend like this, a stack of linear layers would be no stronger than one.",
    "y = max(0, x)",
  ),
  relu6: explain(
    "It is a ReLU that also stops at 6. The bounded range suits arithmetic with few bits, as on phones.",
    "y = min(max(0, x), 6)",
  ),
  leaky_relu: explain(
    "It keeps positive values, and multiplies negative ones by a small slope α. Unlike with ReLU, some gradient always flows.",
    "y = x if x > 0, else α·x",
  ),
  elu: explain(
    "It keeps positive values, and bends negative ones smoothly towards −α. Its outputs lie closer to a mean of zero than those of ReLU.",
    "y = x if x > 0, else α·(e^{x} − 1)",
  ),
  gelu: explain(
    "It is a smooth ReLU: each value is weighted by the chance Φ(x) that a standard normal number is smaller. Many models approximate Φ with a tanh or a sigmoid.",
    "y = x·Φ(x) = ½·x·(1 + erf(x / √2))",
  ),
  silu: explain(
    "It multiplies each value by its own sigmoid, and is also called swish. It is close to ReLU, but smooth, with a small dip below zero.",
    "y = x·σ(x) = x / (1 + e^{−x})",
  ),
  mish: explain(
    "It is a smooth activation with much the shape of SiLU. Large values pass almost unchanged, and very negative ones fade to zero.",
    "y = x·tanh(ln(1 + e^{x}))",
  ),
  sigmoid: explain(
    "It squeezes each value into the range from 0 to 1. The result can serve as a probability, or as a gate that lets a part of something through.",
    "y = σ(x) = 1 / (1 + e^{−x})",
  ),
  tanh: explain(
    "It squeezes each value into the range from −1 to 1. Near zero it changes almost nothing, and far from zero it flattens out.",
    "y = (e^{x} − e^{−x}) / (e^{x} + e^{−x})",
  ),
  softmax: explain(
    "It turns a list of scores into positive numbers that add up to 1, like probabilities. The highest score gets the largest share.",
    "y_{i} = exp(x_{i}) / Σ_{j} exp(x_{j})",
  ),
  hard_swish: explain(
    "It is SiLU with the sigmoid replaced by a clipped straight line. It needs no exponential, so it is cheap on phones.",
    "y = x · min(max(0, x + 3), 6) / 6",
  ),
  hard_sigmoid: explain(
    "It is a straight line, clipped to the range from 0 to 1, and stands in for a sigmoid at less cost. The slope α is usually 1/6 or 0.2, and β is usually ½.",
    "y = min(max(0, α·x + β), 1)",
  ),
};
