"""What each MIL operation and each NeuralNetwork layer is."""

from __future__ import annotations

from functools import lru_cache

from ...ir import Category, Meaning, OpSpec
from ..common.arguments import by_operator, describer, same_names
from . import describing_networks, describing_programs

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
    "pow": "pow square unary.power",
    "floor_div": "floordiv",
    "minimum": "minimum min",
    "maximum": "maximum max",
    "not_equal": "notequal",
    "less": "less lessthan",
    "less_equal": "lessequal",
    "greater": "greater greaterthan",
    "greater_equal": "greaterequal",
    "and": "logicaland",
    "or": "logicalor",
    "xor": "logicalxor",
    "not": "logicalnot",
    "abs": "abs unary.abs",
    "sqrt": "sqrt unary.sqrt",
    "rsqrt": "rsqrt unary.rsqrt",
    "reciprocal": "inverse unary.inverse",
    "exp": "exp unary.exp",
    "log": "log unary.log",
    "relu": "relu activation.relu",
    "leaky_relu": "leakyrelu activation.leakyrelu",
    "prelu": "prelu activation.prelu",
    "elu": "elu activation.elu",
    "sigmoid": "sigmoid activation.sigmoid",
    "tanh": "tanh activation.tanh",
    "softplus": "softplus activation.softplus",
    "softsign": "softsign activation.softsign",
    "hard_sigmoid": "sigmoidhard activation.sigmoidhard",
    "sum": "reducesum reduce.sum",
    "mean": "reducemean reduce.avg",
    "max": "reducemax reduce.max",
    "min": "reducemin reduce.min",
    "prod": "reduceprod reduce.prod",
    "argmax": "argmax reduceargmax reduce.argmax",
    "argmin": "argmin reduceargmin",
    "vector_norm": "reducel1 reducel2 reducel1norm reducel2norm reduce.l1 reduce.l2",
    "max_pool": "maxpool pooling.max pooling3d.max globalpooling3d.max",
    "average_pool": "avgpool pooling.average pooling3d.average globalpooling3d.average",
    "lp_pool": "l2pool pooling.l2",
    "layer_norm": "layernorm layernormalization",
    "batch_norm": "batchnorm",
    "instance_norm": "instancenorm batchnorm.instance",
    "lp_norm": "l2norm l2normalize",
    "local_response_norm": "lrn localresponsenorm",
    "matmul": "linear matmul einsum innerproduct batchedmatmul",
    "conv": _CATEGORY_GROUPS["conv"],
    "attention": "scaleddotproductattention",
    "lstm": "lstm unidirectionallstm bidirectionallstm",
    "rnn": "rnn simplerecurrent",
    "gather": "gather embedding",
    "concat": "concat stack",
    "slice": "slice slicebyindex slicebysize",
    "reshape": "reshape rankpreservingreshape squeeze expanddims flatten2d flattento2d",
    "transpose": "transpose permute",
    "broadcast": "broadcastto",
    "pad": "pad padding constantpad",
    "resize": """upsample resizebilinear resizenearestneighbor upsamplebilinear
        upsamplenearestneighbor""",
    "triangle": "bandpart matrixbandpart lowertriangular uppertriangular",
    "one_hot": "onehot",
    "select": "select where",
    "top_k": "topk",
    "sort": "argsort",
    "range": "range range1d",
    "identity": "identity copy",
    "shape": "shape getshape",
}
_NAMED_AS_THEIR_MEANING = """mod equal sign floor ceil round erf sin cos relu6 gelu silu clip
    softmax cumsum gru split tile cast quantize dequantize"""
_COMMUTATIVE = (
    "add mul multiply maximum minimum max min average equal notequal logicaland logicalor"
)
_CATEGORIES = by_operator(_CATEGORY_GROUPS)
_MEANINGS = same_names(_NAMED_AS_THEIR_MEANING) | by_operator(_MEANING_GROUPS)


@lru_cache(maxsize=4096)
def spec_of(op: str, ports: tuple[str, ...], variant: str | None = None) -> OpSpec:
    """A layer has a `variant`, which names its kind of activation or pooling or is empty."""
    plain = op
    for suffix in ("ND", "Broadcastable", "Static", "Dynamic"):
        plain = plain.removesuffix(suffix)
    plain = plain.replace("_", "").lower()
    is_random = plain.startswith("random") or plain == "categoricaldistribution"
    meaning = _MEANINGS.get(f"{plain}.{variant.lower()}" if variant else plain)
    family = describing_programs if variant is None else describing_networks
    return OpSpec(
        "quantize" if plain.startswith("constexpr") else _CATEGORIES.get(plain, "other"),
        "random" if is_random else meaning,
        ports,
        commutative=plain in _COMMUTATIVE.split(),
        describe=describer(family.rule_of(op, meaning)),
    )
