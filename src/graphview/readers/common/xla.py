"""The settings of XLA's general convolution, which HLO and TFLite's StableHLO both have."""

from __future__ import annotations

from ...ir.settings import Convolution, ImageAxes, Integers
from .arguments import Arguments, size_of, times


def general_convolution(
    a: Arguments,
    image: ImageAxes,
    weight: ImageAxes,
    result: ImageAxes,
    *,
    stride: Integers | None,
    input_dilation: Integers | None,
    dilation: Integers | None,
) -> Convolution:
    """`weight.channels` is the axis of the channels in. A dilated input makes it transposed."""
    sizes = [a.size(1, axis) for axis in weight.spatial or ()]
    ones = (1,) * len(sizes)
    is_transposed = (input_dilation or ones) != ones
    groups = a.integer("feature_group_count", 1)
    return Convolution(
        input=0,
        weight=1,
        kernel=None if None in sizes else tuple(filter(None, sizes)),
        stride=input_dilation if is_transposed else stride or ones,
        dilation=dilation or ones,
        groups=groups,
        in_channels=times(a.size(1, weight.channels), groups),
        out_channels=size_of(a.result, [result.channels]),
        input_axes=image,
        output_axes=result,
        is_transposed=is_transposed,
    )
