"""The typed settings of PyTorch's operators. Their arguments are named as in `signatures`."""

from __future__ import annotations

import math
import re
from dataclasses import replace

from ...ir import Meaning, element_count
from ...ir import settings as s
from ...ir.meanings import BinaryMeaning, NormalizationMeaning, PoolMeaning, ReductionMeaning
from ..common import layers, rules
from ..common.arguments import Arguments, Rule, all_from_front, divided, from_front

STORED_ELEMENTS = "stored elements"
"""The attribute of a sparse tensor's value."""
_GATES = {"lstm": 4, "gru": 3, "rnn": 1}


def rule_of(op: str, meaning: Meaning | None) -> Rule | None:
    return _BY_OP.get(op) or _BY_MEANING.get(meaning)


def _spatial_rank(a: Arguments) -> int | None:
    found = re.search(r"(\d)d", a.op)
    return int(found[1]) if found else None


def _product(a: Arguments) -> s.Contraction:
    found = _dense_product(a)
    for factor in (found.left, found.right):
        value = a.node.input_at(factor[0])
        stored = value.attrs.get(STORED_ELEMENTS) if value else None
        if value and stored is not None and (size := element_count(value.declared.shape)):
            return replace(found, density=stored / size)
    return found


def _dense_product(a: Arguments) -> s.Contraction:
    if a.op == "linear":
        return layers.matrix_product(a, transposed=(False, True), bias=a.find("bias"))
    if a.op == "addbmm":  # It also sums over the batch.
        found = layers.contraction(a, s.Factor(1, (0, 2)), s.Factor(2, (0, 1)), bias=0)
    elif a.op in ("addmm", "baddbmm", "addmv", "sparse_addmm"):
        found = layers.matrix_product(a, 1, 2, bias=0)
    else:
        return layers.matrix_product(a, bias=a.find("bias"))
    return replace(found, scale=a.number("alpha", 1))


def _tensordot(a: Arguments) -> s.Contraction:
    left, right = a.integers("dims_self"), a.integers("dims_other")
    return layers.contraction(a, s.Factor(0, left), s.Factor(1, right))


def _convolution(a: Arguments) -> s.Convolution:
    is_transposed = "transpose" in a.op or bool(a.flag("transposed"))
    return layers.convolution(
        a,
        0,
        1,
        "io*" if is_transposed else "oi*",
        is_last=False,
        stride=a.integers("stride", [1]),
        dilation=a.integers("dilation", [1]),
        groups=a.integer("groups", 1),
        is_transposed=is_transposed,
        bias=a.find("bias"),
    )


def _pool(a: Arguments) -> s.Pool:
    spatial = _spatial_rank(a)
    if a.op.startswith("adaptive"):
        found = layers.global_pool(a, is_last=False, spatial=spatial)
        is_global = set(a.integers("output_size") or ()) == {1}
        return replace(found, is_global=is_global, is_adaptive=not is_global)
    kernel, stride = a.integers("kernel_size"), a.integers("stride", ())
    stride = kernel if stride == () else stride
    return layers.windowed_pool(a, kernel, stride, is_last=False, spatial=spatial)


def _normalization(a: Arguments) -> s.Normalization:
    axes: s.Integers | None = (1,)
    if a.meaning in ("layer_norm", "rms_norm"):
        shape = a.attrs.get("normalized_shape")
        axes = a.axes_from(-len(shape)) if isinstance(shape, list | tuple) else None
    groups = a.integer("num_groups") or a.integer("group")
    return s.Normalization(axes, a.find("weight"), a.find("bias"), groups)


def _attention(a: Arguments) -> s.Attention:
    found = layers.attention_of_heads(a, 0, 1, 2)
    return replace(
        found,
        scale=a.number("scale", found.scale),
        is_causal=a.flag("is_causal"),
        mask=a.find("attn_mask", "attn_bias"),
    )


def _multi_head_attention(a: Arguments) -> s.Attention:
    """The fused kernel, or a call of the `MultiheadAttention` module."""
    heads = a.integer("num_head") or a.integer("num_heads")
    size = divided(a.integer("embed_dim"), heads)
    projections = [s.Projection(a.find("qkv_weight", "in_proj_weight"), ("query", "key", "value"))]
    if a.has("q_proj_weight"):
        projections = [
            s.Projection(a.find("q_proj_weight"), ("query",)),
            s.Projection(a.find("k_proj_weight"), ("key",)),
            s.Projection(a.find("v_proj_weight"), ("value",)),
        ]
    projections.append(s.Projection(a.find("proj_weight", "out_proj.weight"), ("output",)))
    sequence = from_front(-2, a.rank(1)) if a.flag("batch_first", True) else 0
    return s.Attention(
        *(0, 1, 2, sequence, heads, heads, size, size, layers.default_scale(size)),
        is_causal=a.flag("is_causal"),
        mask=a.find("mask", "attn_mask", "key_padding_mask"),
        is_mask_inverted=True,
        projections=tuple(projections),
    )


def _recurrence(a: Arguments) -> s.Recurrence:
    weights = a.matching(lambda port: port.startswith(("params", "w_", "weight")))
    ranks = [a.rank(index) for index in weights]
    matrices = tuple(index for index, rank in zip(weights, ranks, strict=True) if rank == 2)
    is_bidirectional = a.flag("bidirectional")
    return s.Recurrence(
        0,
        divided(a.size(weights[0], 0), _GATES[str(a.meaning)]),
        None if None in ranks else matrices,
        layers=a.integer("num_layers", 1),
        directions=None if is_bidirectional is None else 1 + is_bidirectional,
        is_cell=a.op.endswith("cell"),
    )


def _embedding(a: Arguments) -> s.Lookup:
    table = a.find("weight")
    if table is None:  # `torch.nn.functional` takes the indices first, and ATen the table.
        table = int("int" in (a.types.of(a.node.inputs[0] or a.node.outputs[0]).dtype or "int"))
    return s.Lookup(table, 1 - table, 0)


def _index(a: Arguments) -> s.Lookup | s.Points | None:
    """A subscript of tensors alone, or with one tensor after any number of whole axes."""
    if len(a.node.inputs) != 2:
        return None if "indices" in a.attrs else s.Points(tuple(range(1, len(a.node.inputs))))
    listed = a.attrs.get("indices", [""])
    return s.Lookup(0, 1, next(axis for axis, item in enumerate([*listed, ""]) if item is not None))


def _binary(a: Arguments) -> s.Binary | None:
    if (a.has("alpha") and a.number("alpha") != 1) or a.has("rounding_mode"):
        return None
    left, right = a.operand("input"), a.operand("other")
    return s.Binary(right, left) if a.op == "rsub" else s.Binary(left, right)


def _where(a: Arguments) -> s.Select | None:
    if not a.has("other"):  # With a condition alone, it lists where that holds.
        return None
    return s.Select(a.index("condition"), a.operand("input"), a.operand("other"))


def _clip(a: Arguments) -> s.Clip:
    bound = 1 if a.op == "hardtanh" else math.inf
    return s.Clip(0, a.operand("min", -bound), a.operand("max", bound))


def _scan(a: Arguments) -> s.Loop:
    """It runs over the first axis of the inputs that follow its state."""
    return s.Loop(s.Operand(None, a.size(len(a.node.bindings["body"].carried), 0)))


def _fill(a: Arguments) -> s.Fill:
    usual = 0 if "zeros" in a.op else 1 if "ones" in a.op else None
    return s.Fill(a.operand("fill_value", usual), rules.fixed_sizes(a.result))


def _size(a: Arguments) -> s.ShapeQuery:
    return s.ShapeQuery(a.axes("dim") if a.has("dim") else a.axes_from(0), a.has("dim"))


def _range(a: Arguments) -> s.Range | None:
    if not a.has(
        "end"
    ):  # Python's `arange` has three signatures, which positions do not tell apart.
        return None
    return s.Range(a.operand("start", 0), a.operand("end"), a.operand("step", 1))


def _transposition(a: Arguments) -> s.Transposition:
    if a.op in ("permute", "t", "numpy_T") or a.has("dims"):
        return rules.transposition(a, "dims")
    if (rank := a.rank()) is None:
        return s.Transposition(None)
    if a.has("source"):
        sources, targets = a.integers("source"), a.integers("destination")
    else:
        sources = (a.integers("dim0") or ()) + (a.integers("dim1") or ())
        sources = (-2, -1) if a.op == "mT" else sources
        sources, targets = (sources, sources[::-1]) if len(sources) == 2 else (None, None)
    sources, targets = all_from_front(sources, rank), all_from_front(targets, rank)
    if sources is None or targets is None:
        return s.Transposition(None)
    moved = dict(zip(targets, sources, strict=True))
    rest = [axis for axis in range(rank) if axis not in sources]
    return s.Transposition(tuple(moved[at] if at in moved else rest.pop(0) for at in range(rank)))


def _reshape(a: Arguments) -> s.Reshape:
    if a.result is None and a.op in ("view", "reshape"):  # As when it failed.
        return s.Reshape(a.integers("size") or a.integers("shape"))
    return s.Reshape(rules.fixed_sizes(a.result))


def _concatenation(a: Arguments) -> s.Concatenation:
    axis = a.integer("dim", 0)
    if a.op == "hstack":
        axis = None if a.result is None else min(len(a.result) - 1, 1)
    is_stacked = a.op == "stack" or (a.op == "vstack" and a.rank() == 1)
    return rules.concatenation(a, axis, is_stacked=is_stacked)


def _slice(a: Arguments) -> s.Slice:
    axis, start = a.integer("dim", 0), a.integer("start", 0)
    if axis is None:
        return s.Slice(None)
    if a.op == "select":
        return rules.slicing(a, [rules.single_entry(axis, a.integer("index"))])
    stop = a.integer("end", s.END)
    if a.op == "narrow":
        length = a.integer("length")
        stop = None if start is None or length is None else start + length or s.END
    return rules.slicing(a, [s.Span(axis, start, stop, a.integer("step", 1))])


def _pad(a: Arguments) -> s.Pad:
    flat = a.integers("pad") or a.integers("padding")
    mode = a.attrs.get("mode", "constant") if a.op == "pad" else a.op.partition("_")[0]
    return rules.padding(a, mode, flat, range(-1, -1 - len(flat or ()) // 2, -1))


def _tile(a: Arguments) -> s.Tile:
    counts = a.integers("repeats" if a.op == "repeat" else "dims")
    return s.Tile(counts and (1,) * ((a.rank() or 0) - len(counts)) + counts)


def _reduction(a: Arguments) -> s.Reduction | None:
    return None if a.find("dim") is not None else rules.reduction(a, "dim")


_BY_MEANING: dict[Meaning | None, Rule] = {
    **rules.for_all(BinaryMeaning, _binary),
    **rules.for_all(PoolMeaning, _pool),
    **rules.for_all(NormalizationMeaning, _normalization),
    **rules.for_all(ReductionMeaning, _reduction),
    **dict.fromkeys(("lstm", "gru", "rnn"), _recurrence),
    **dict.fromkeys(("softmax", "log_softmax"), lambda a: s.Softmax(a.axes("dim"))),
    "matmul": _product,
    "conv": _convolution,
    "attention": _attention,
    "clip": _clip,
    "range": _range,
    "fill": _fill,
    "reshape": _reshape,
    "broadcast": lambda a: s.Broadcast(rules.fixed_sizes(a.result)),
    "transpose": _transposition,
    "concat": _concatenation,
    "slice": _slice,
    "pad": _pad,
    "tile": _tile,
    "resize": lambda a: rules.resizing(a, a.attrs.get("mode", a.op)),
    "split": lambda a: s.Split(0, a.axis("dim", 0)),
    "repeat": lambda a: s.Repeat(a.axis("dim"), a.integer("repeats")),
    "top_k": lambda a: s.TopK(a.integer("k"), a.axis("dim", -1), a.flag("largest", True)),
    "triangle": lambda a: s.Triangle(a.op == "triu", a.integer("diagonal", 0)),
    "dropout": lambda a: s.Dropout(a.number("p", 0.5), a.flag("train", True)),
}
_BY_OP: dict[str, Rule] = {
    "einsum": lambda a: layers.einsum(a, a.attrs["equation"]),
    "tensordot": _tensordot,
    "native_multi_head_attention": _multi_head_attention,
    "flex_attention": lambda a: None,  # Its bodies decide which scores it computes.
    "cross_entropy_loss": lambda a: s.ClassLoss(0, 1, 1),
    **dict.fromkeys(("nll_loss_nd", "nll_loss"), lambda a: s.ClassLoss(0, 1, 1, True)),
    "binary_cross_entropy_with_logits": lambda a: s.BinaryLoss(0),
    # A loss over pairs of elements starts with this, so it is where their shapes clash.
    "broadcast_tensors": lambda a: s.Binary(s.Operand(0), s.Operand(1)),
    "embedding": _embedding,
    "index": _index,
    **dict.fromkeys(("scan", "map_impl"), _scan),
    **dict.fromkeys(("size", "sym_size"), _size),
    **dict.fromkeys(("numel", "sym_numel"), lambda a: s.ShapeQuery(a.axes_from(0), is_scalar=True)),
    "index_select": lambda a: s.Lookup(0, a.index("index"), a.axis("dim")),
    "square": rules.square,
    "where": _where,
    "masked_fill": lambda a: s.Select(a.index("mask"), a.operand("value"), a.operand("input")),
}
