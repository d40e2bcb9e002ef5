"""Finds the arguments of a PyTorch operator by name, even where the graph gives only positions.

An exported graph names them after ATen's schemas. One from `torch.fx` calls plain functions and
modules, and so numbers them or names them as Python does.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...ir import CallTypes, Node
from ..common.arguments import Arguments, by_operator

_CONVOLUTION = "input weight bias stride padding"
_RECURRENT = "has_biases num_layers dropout train bidirectional batch_first"
_SIGNATURES = by_operator(
    {
        f"{_CONVOLUTION} dilation groups": "conv1d conv2d conv3d",
        f"{_CONVOLUTION} output_padding groups dilation": """conv_transpose1d conv_transpose2d
            conv_transpose3d""",
        f"{_CONVOLUTION} dilation transposed output_padding groups": "convolution",
        "input weight bias": "linear",
        "input mat1 mat2": "addmm",
        "input batch1 batch2": "baddbmm addbmm",
        "input mat vec": "addmv",
        "equation": "einsum",
        "query key value attn_mask dropout_p is_causal scale": "scaled_dot_product_attention",
        "input normalized_shape weight bias": "layer_norm native_layer_norm rms_norm",
        "input num_groups weight bias": "group_norm",
        "input running_mean running_var weight bias": "batch_norm instance_norm",
        "input kernel_size stride": """max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d
            avg_pool3d""",
        "input output_size": """adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d
            adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d""",
        f"input hx params {_RECURRENT}": "lstm gru rnn_tanh rnn_relu",
        "input hx w_ih w_hh": "lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell",
        "input dim": """softmax log_softmax mean sum prod max min amax amin argmax argmin any all
            var std cumsum unbind size sym_size""",
        "tensors dim": "cat concat concatenate stack",
        "input sections dim": "split chunk tensor_split split_with_sizes",
        "input dim index": "select index_select",
        "input dim start end step": "slice",
        "input dim start length": "narrow",
        "input dim0 dim1": "transpose swapaxes swapdims",
        "input source destination": "movedim moveaxis",
        "input dims": "permute tile",
        "input repeats dim": "repeat repeat_interleave",
        "input k dim largest": "topk",
        "input p train": "dropout",
        "input min max": "clamp clip clamp_min hardtanh",
        "input max": "clamp_max",
        "condition input other": "where",
        "input mask value": "masked_fill",
        "size fill_value": "full",
        "input fill_value": "full_like",
        "input size fill_value": "new_full",
        "fill_value": "scalar_tensor",
        "input diagonal": "tril triu",
        "input pad mode": "pad",
    }
)
_BINARY = "input other"
_SYNONYMS = {
    **{"self": "input", "exponent": "other", "axis": "dim", "training": "train"},
    **{"min_val": "min", "max_val": "max", "axis0": "dim0", "axis1": "dim1", "s": "fill_value"},
}
# These take the rest of their arguments as one list: `x.permute(0, 2, 1)`.
_VARIADIC = {"permute": "dims", "tile": "dims", "repeat": "repeats"}


class AtenArguments(Arguments):
    """`op` is the operator's plain name, and `held` the attributes of a module that is called."""

    def __init__(self, op: str, held: Mapping[str, Any], node: Node, types: CallTypes) -> None:
        super().__init__(node, types)
        self.op = op
        self.signature = _SIGNATURES.get(op, _BINARY).split()
        ports = self.ports or list(map(str, range(len(node.inputs))))
        self.ports = list(map(self._name, ports))
        stated = {**held, **types.attrs(node)}
        attrs = {self._name(key): value for key, value in stated.items()}
        if op in _VARIADIC and isinstance(stated.get("1"), int):
            count = len(stated) + len(ports) - 1
            attrs[_VARIADIC[op]] = [stated.get(str(at + 1), "unknown") for at in range(count)]
        self.attrs = attrs

    def _name(self, key: str) -> str:
        name, bracket, item = key.partition("[")
        if name.isdigit() and int(name) < len(self.signature):
            name = self.signature[int(name)]
        return _SYNONYMS.get(name, name) + bracket + item

    def has(self, name: str) -> bool:
        return super().has(name) or self.find(f"{name}[0]") is not None

    def numbers(self, name: str, default: Any = None) -> tuple[Any, ...] | None:
        is_computed = self.find(f"{name}[0]") is not None  # A list that holds a symbolic size.
        return None if is_computed else super().numbers(name, default)
