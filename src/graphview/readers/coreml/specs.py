"""What each MIL operation and each NeuralNetwork layer is."""

from __future__ import annotations

from functools import lru_cache
from typing import TypeVar

from ...ir import Category, Meaning, OpSpec

_Key = TypeVar("_Key")


def _by_op(groups: dict[_Key, str]) -> dict[str, _Key]:
    return {op: key for key, ops in groups.items() for op in ops.split()}


# Both families' names, in lower case and without underscores or suffixes such as ND.
_CATEGORY_GROUPS: dict[Category, str] = {
    "linear": "linear matmul einsum innerproduct batchedmatmul dot",
    "conv": "conv convtranspose convquantized convolution convolution3d",
    "attention": "scaleddotproductattention",
    "recurrent": "gru lstm rnn simplerecurrent unidirectionallstm bidirectionallstm",
    "embedding": "embedding",
    "activation": """activation relu relu6 leakyrelu prelu clampedrelu thresholdedrelu elu gelu silu
        sigmoid sigmoidhard tanh scaledtanh softmax softplus softplusparametric parametricsoftplus
        softsign linearactivation""",
    "norm": "batchnorm instancenorm layernorm layernormalization l2norm l2normalize lrn mvn "
    "localresponsenorm",
    "pool": "avgpool maxpool l2pool pooling pooling3d globalpooling3d",
    "reduce": """reduce reducemean reducesum reducemax reducemin reduceprod reduceargmax argmax
        reduceargmin argmin reducel1 reducel2 reducel1norm reducel2norm reducelogsum
        reducelogsumexp reducesumsquare topk cumsum argsort""",
    "math": """add sub subtract mul multiply realdiv divide floordiv mod pow power sqrt rsqrt
        inverse square exp exp2 log erf abs sign floor ceil round clip threshold sin cos tan asin
        acos atan sinh cosh asinh acosh atanh maximum minimum max min average scale bias unary
        equal notequal less lessthan lessequal greater greaterthan greaterequal logicaland
        logicalor logicalxor logicalnot select where""",
    "layout": """reshape reshapelike rankpreservingreshape squeeze expanddims flatten flatten2d
        flattento2d transpose permute concat stack split slice slicebyindex slicebysize sliceupdate
        gather gatheralongaxis scatter scatteralongaxis pad padding constantpad tile broadcastto
        broadcasttolike shape getshape cast identity copy reverse crop cropresize resize upsample
        resizebilinear resizenearestneighbor upsamplebilinear upsamplenearestneighbor depthtospace
        spacetodepth pixelshuffle pixelunshuffle reorganizedata onehot""",
    "quantize": "quantize dequantize",
    "control": "cond whileloop branch loop loopbreak loopcontinue",
    "constant": "const loadconstant fill filllike range range1d",
}
_MEANING_GROUPS: dict[Meaning, str] = {
    "add": "add",
    "sub": "sub subtract",
    "mul": "mul multiply",
    "div": "realdiv divide",
    "pow": "pow",
    "sqrt": "sqrt",
    "rsqrt": "rsqrt",
    "reciprocal": "inverse",
    "exp": "exp",
    "erf": "erf",
    "tanh": "tanh",
    "sigmoid": "sigmoid",
    "relu": "relu",
    "gelu": "gelu",
    "softmax": "softmax",
    "mean": "reducemean",
    "sum": "reducesum",
    "max": "reducemax",
    "matmul": "linear matmul innerproduct batchedmatmul",
    "conv": _CATEGORY_GROUPS["conv"],
    "gather": "gather",
    "concat": "concat stack",
    "reshape": "reshape rankpreservingreshape squeeze expanddims flatten2d flattento2d",
    "transpose": "transpose permute",
    "broadcast": "broadcastto",
    "cast": "cast",
    "identity": "identity copy",
    "layer_norm": "layernorm layernormalization",
    "batch_norm": "batchnorm",
    "attention": "scaleddotproductattention",
    "quantize": "quantize",
    "dequantize": "dequantize",
    "shape": "shape getshape",
}
_COMMUTATIVE = (
    "add mul multiply maximum minimum max min average equal notequal logicaland logicalor"
)
_CATEGORIES = _by_op(_CATEGORY_GROUPS)
_MEANINGS = _by_op(_MEANING_GROUPS)


@lru_cache(maxsize=4096)
def spec_of(op: str, ports: tuple[str, ...] = ()) -> OpSpec:
    for suffix in ("ND", "Broadcastable", "Static", "Dynamic"):
        op = op.removesuffix(suffix)
    plain = op.replace("_", "").lower()
    is_random = plain.startswith("random") or plain == "categoricaldistribution"
    return OpSpec(
        "quantize" if plain.startswith("constexpr") else _CATEGORIES.get(plain, "other"),
        "random" if is_random else _MEANINGS.get(plain),
        ports,
        commutative=plain in _COMMUTATIVE.split(),
    )
