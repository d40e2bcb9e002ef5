import { explain } from "./explanation";

export const BLOCKS = {
  residual: explain(
    "A branch of layers F is added to a shortcut around it, so it only has to learn a correction. The gradient flows straight back along the shortcut, which makes very deep networks trainable. Where the shape changes, the shortcut is adapted to match.",
    "y = x + F(x)",
  ),
  bottleneck: explain(
    "It is a residual block that does its costly work on few channels. A 1×1 convolution brings them to that number, a larger filter looks at the neighbours, and another 1×1 convolution widens the result.",
    "y = x + widen(filter(narrow(x)))",
  ),
  inverted_residual: explain(
    "A 1×1 convolution usually widens the channels, a cheap depthwise convolution filters them, and a 1×1 convolution without activation narrows them again. It is called inverted because the shortcut joins the narrow ends. A block that changes the shape has no shortcut.",
    "y = x + narrow(depthwise(widen(x)))",
  ),
  squeeze_excitation: explain(
    "It averages each channel over the whole image, and two small layers turn those averages into a gate between 0 and 1 for each channel. So the network can stress the channels that matter for this input.",
    "s = σ(f(mean(x)·W_{1})·W_{2})",
    "y_{c} = s_{c} · x_{c}",
  ),
  inception: explain(
    "Several branches with filters of different sizes read the same input, and their channels are joined. The next layer so sees fine and coarse features at once.",
    "y = [branch_{1}(x), …, branch_{n}(x)]",
  ),
  dense_layer: explain(
    "It reads the block's input and the results of all earlier layers, joined along the channels. It adds only a few new channels, whose number is called the growth rate.",
    "x_{n} = H_{n}([x_{0}, …, x_{n−1}])",
  ),
  dense_block: explain(
    "Each of its layers H reads the results of all those before it, joined along the channels. Features are reused rather than learned again, and every layer has a short path for its gradient.",
    "x_{n} = H_{n}([x_{0}, …, x_{n−1}])",
  ),
  normal_cell: explain(
    "It reads the results of the two cells before it. Pairs of small branches, such as a separable convolution and a pool, are added, and the sums are joined along the channels. The resolution stays the same.",
    "y = [a_{1} + b_{1}, …, a_{n} + b_{n}]",
  ),
  reduction_cell: explain(
    "It is built like a normal cell, from pairs of branches that are added and then joined. Its first branches have a stride, so the resolution falls.",
    "y = [a_{1} + b_{1}, …, a_{n} + b_{n}]",
  ),
  channel_shuffle: explain(
    "A grouped convolution lets each channel see only its own group. This step deals the channels out like cards, so that every group of the next layer gets some from each group before. It has no weights.",
    "y_{i·groups + g} = x_{g·size + i}",
  ),
  first_token: explain(
    "It keeps the vector of the first position and drops the others. Attention has let that position gather from the whole input, so it stands for the sentence or the image.",
    "y = x_{0}",
  ),
  classifier: explain(
    "Its last linear layer turns the features x into one score for each class. A softmax, here or in the loss, makes these probabilities, and the highest is the prediction.",
    "scores = x·W + b",
    "p = softmax(scores)",
  ),
};
