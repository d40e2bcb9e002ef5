import { explain } from "./explanation";

const ATTENTION = "y = softmax(Q·Kᵀ / √d) · V";
const HEAD_SIZE = "d is the size of a head";
const ATTEND = "x ← x + attention(x)";
const FEED = "x ← x + feed-forward(x)";
const NORMS = "with a norm before or after each";
const GATED = "y = (f(x·W_{gate}) ⊙ x·W_{up}) · W_{down}";

export const TRANSFORMER = {
  token_embedding: explain(
    "Text arrives as token ids. This table has a learned vector for each token of the vocabulary, and each id is replaced by its vector.",
    "y_{t} = E[id_{t}]",
  ),
  position_embedding: explain(
    "Attention alone does not know the order of its inputs. So each position t has a vector, learned or made of sines, which is added to the vector of the token or patch there.",
    "y_{t} = x_{t} + P[t]",
  ),
  patch_embedding: explain(
    "It cuts an image into patches and projects each to one vector, with a convolution whose stride equals its size. A transformer then treats the patches as it would treat words.",
    "y_{t} = flatten(patch_{t})·W + b",
  ),
  class_token: explain(
    "One learned vector c is joined to the sequence, the same for every input. Through attention it gathers from all other positions, so its final value can sum up the whole input.",
    "y = [c, x_{1}, …, x_{n}]",
  ),
  attention: explain(
    "Each query is compared with every key, and the scores become weights for averaging the values. So each position fetches what it needs from others. Several heads do this side by side.",
    ATTENTION,
    HEAD_SIZE,
  ),
  self_attention: explain(
    "Each position compares its query with the keys of the same sequence, and takes a weighted average of their values. This is where positions exchange information. Several heads do it side by side, and each can look for something else.",
    "Q, K, V = x·W_{Q}, x·W_{K}, x·W_{V}",
    ATTENTION,
    HEAD_SIZE,
  ),
  causal_attention: explain(
    "Each position takes a weighted average of the values of itself and earlier positions. A mask M hides the later ones, so the model can learn to predict the next token without seeing it. Earlier keys and values never change, so they can be cached.",
    "y = softmax(Q·Kᵀ / √d + M) · V",
    "M_{ij} = 0 if j ≤ i, else −∞",
    HEAD_SIZE,
  ),
  cross_attention: explain(
    "The queries come from one sequence x, and the keys and values from another, m. This is how a decoder consults its encoder, or an image model reads a prompt.",
    "Q, K, V = x·W_{Q}, m·W_{K}, m·W_{V}",
    ATTENTION,
    HEAD_SIZE,
  ),
  attention_core: explain(
    "The product Q·Kᵀ scores every query against every key, and a softmax turns each query's scores into weights for the values. The scale is usually 1/√d for heads of size d, which keeps the softmax from saturating. M is any mask or bias.",
    "y = softmax(scale · Q·Kᵀ + M) · V",
  ),
  query: explain(
    "It projects each position to a query, which says what that position is looking for. The result is split among the heads.",
    "Q = x·W_{Q}",
  ),
  key: explain(
    "It projects each position to a key, which queries are compared with. Several query heads may share one key head, which makes a decoder's cache smaller.",
    "K = x·W_{K}",
  ),
  value: explain(
    "It projects each position to a value, which is what that position hands to those that attend to it. Attention returns a weighted average of these.",
    "V = x·W_{V}",
  ),
  query_key_value: explain(
    "One matrix holds several of the query, key and value projections, and its result is split afterwards. That computes the same as separate projections, in one larger product.",
    "[Q, K, V] = x·[W_{Q}, W_{K}, W_{V}]",
  ),
  attention_output: explain(
    "The results of all heads are set side by side and projected once more. That mixes what the heads found, and brings it to the width of the model.",
    "y = [head_{1}, …, head_{h}]·W_{O}",
  ),
  rotary: explain(
    "It turns pairs of features (a, b) of a query or a key by an angle that grows with the position t. Each pair has its own frequency θ. Positions then affect a score only through their distance.",
    "a′ = a·cos(t·θ) − b·sin(t·θ)",
    "b′ = a·sin(t·θ) + b·cos(t·θ)",
  ),
  mask: explain(
    "It says which keys each query may see, and hides padding or later positions. A hidden score becomes hugely negative, so the softmax gives it no weight.",
    "weights = softmax(scores + M)",
    "M_{ij} = 0 if i may see j, else −∞",
  ),
  position_bias: explain(
    "A learned number is added to each attention score, chosen by the offset between the query i and the key j. So a head can prefer near positions, or distant ones.",
    "score_{ij} ← score_{ij} + B[j − i]",
  ),
  feed_forward: explain(
    "It projects each position's vector, usually to a greater width, applies an activation f, and projects it back. Attention mixes positions, while this works on each position alone.",
    "y = f(x·W_{1} + b_{1})·W_{2} + b_{2}",
  ),
  gated_feed_forward: explain(
    "Two projections widen each position's vector, and one of them, after an activation f, multiplies the other. A third projects the product back. With SiLU this is called SwiGLU, and with GELU it is called GeGLU.",
    GATED,
  ),
  gate: explain(
    "After an activation f, the gate multiplies the up projection element by element. So it decides how much of each hidden feature passes. One matrix may hold both projections.",
    "h = f(x·W_{gate}) ⊙ x·W_{up}",
  ),
  up: explain(
    "It projects each position's vector to the hidden features of the feed-forward part. The gate then decides how much of each passes.",
    "u = x·W_{up}",
  ),
  down: explain(
    "It projects the gated hidden features h back to the width of the model. The result can then be added to the stream that runs through all layers.",
    "y = h·W_{down}",
  ),
  mixture: explain(
    "In place of one feed-forward part there are many, the experts, and a router sends each token to a few of them. Their results are added with the router's weights g. The model can so hold many parameters, and use only a share for each token.",
    "y = Σ_{i ∈ chosen} g_{i} · expert_{i}(x)",
  ),
  router: explain(
    "It gives every expert a score for each token, and picks the k best. The scores, usually after a softmax or a sigmoid, also weight the chosen experts' results.",
    "chosen = top-k(x·W_{router})",
  ),
  experts: explain(
    "Each expert is a feed-forward network with its own weights. A token's result comes only from those that the router chose for it, with the router's weights g.",
    "y = Σ_{i ∈ chosen} g_{i} · expert_{i}(x)",
  ),
  encoder_layer: explain(
    "Attention lets each position gather from both earlier and later ones, and a feed-forward part then works on each position alone. Each adds its result to the stream x, which runs through all layers.",
    ATTEND,
    FEED,
    NORMS,
  ),
  decoder_layer: explain(
    "Self-attention, usually limited to earlier positions, and a feed-forward part each add their result to the stream x. With an encoder, a cross-attention between them reads its result m. Some models run their parts in parallel rather than in turn.",
    ATTEND,
    "x ← x + cross-attention(x, m), if any",
    FEED,
    NORMS,
  ),
  transformer_layer: explain(
    "Attention lets positions exchange information, and a feed-forward part works on each position alone. Each adds its result to the stream x, which runs through all layers.",
    ATTEND,
    FEED,
    NORMS,
  ),
  output_head: explain(
    "It turns each position's vector into a score, or logit, for every token of the vocabulary. A softmax makes these probabilities. Its matrix is often the token embedding's table, used again.",
    "logits = x·W",
    "p = softmax(logits)",
  ),
};
