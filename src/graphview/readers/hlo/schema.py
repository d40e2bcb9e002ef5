"""The fields of XLA's hlo.proto and xla_data.proto that are read, in a private pool."""

from __future__ import annotations

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Each field is `name=number:type`, with `*` before a repeated type. Enums are read as integers.
_MESSAGES = {
    "Wrapper": "module=1:Module",
    "Module": "name=1:string entry=2:string computations=3:*Computation frames=17:Frames",
    "Computation": "name=1:string instructions=2:*Instruction id=5:int64 root_id=6:int64",
    "Frames": "files=1:*string functions=2:*string places=3:*Place frames=4:*Frame",
    "Place": "file=1:int32 function=2:int32 line=3:int32",
    "Frame": "place=1:int32",
    "Metadata": "op_type=1:string op_name=2:string file=3:string line=4:int32 frame=15:int32",
    "Shape": "element=2:int32 dims=3:*int64 members=4:*Shape layout=5:Layout dynamic=6:*bool",
    "Layout": "minor_to_major=1:*int64",
    "Literal": """shape=1:Shape pred=2:*bool u8=3:bytes s32=4:*int32 s64=5:*int64 u32=6:*uint32
        u64=7:*uint64 f32=8:*float f64=9:*double f16=11:bytes c64=12:*float bf16=13:bytes
        s8=15:bytes u16=16:bytes s16=17:bytes c128=18:*double f8e5m2=19:bytes f8e4m3fn=20:bytes
        f8e4m3b11fnuz=23:bytes f8e5m2fnuz=24:bytes f8e4m3fnuz=25:bytes f8e4m3=28:bytes
        f8e3m4=29:bytes f8e8m0fnu=33:bytes""",
    "Instruction": """name=1:string opcode=2:string shape=3:Shape metadata=7:Metadata
        literal=8:Literal parameter_number=9:int64 kind=11:string index=13:int64
        dimensions=14:*int64 window=15:Window convolution=16:Convolution slice=17:*Slice
        exponent_bits=18:int32 mantissa_bits=19:int32 dynamic_slice_sizes=20:*int64
        padding=21:Padding distribution=23:int32 epsilon=24:float feature_index=25:int64
        channel_id=26:int64 custom_call_target=28:string dot=30:Dot fft_type=31:int32
        fft_length=32:*int64 gather=33:Gather slice_sizes=34:*int64 id=35:int64
        operand_ids=36:*int64 after_ids=37:*int64 called_ids=38:*int64 backend_config=43:bytes
        scatter=48:Scatter feature_group_count=50:int64 precision=51:Precision
        batch_group_count=58:int64 is_stable=60:bool replication=61:Replication
        direction=63:string custom_call_has_side_effect=65:bool indices_are_sorted=67:bool
        frontend_attributes=68:Pairs unique_indices=69:bool algorithm=70:int32
        comparison_type=72:string k=81:int64 largest=85:bool""",
    "Window": "dims=1:*WindowDim",
    "WindowDim": """size=1:int64 stride=2:int64 low=3:int64 high=4:int64 rhs_dilate=5:int64
        lhs_dilate=6:int64 rhs_reversal=7:bool""",
    "Convolution": """kernel_in=3:int64 kernel_out=4:int64 kernel_spatial=6:*int64
        input_batch=7:int64 input_feature=8:int64 output_batch=9:int64 output_feature=10:int64
        input_spatial=11:*int64 output_spatial=12:*int64""",
    "Slice": "start=1:int64 limit=2:int64 stride=3:int64",
    "Padding": "dims=1:*PaddingDim",
    "PaddingDim": "low=1:int64 high=2:int64 interior=3:int64",
    "Dot": """lhs_contracting_dims=1:*int64 rhs_contracting_dims=2:*int64
        lhs_batch_dims=3:*int64 rhs_batch_dims=4:*int64""",
    "Gather": """offset_dims=1:*int64 collapsed_slice_dims=2:*int64 start_index_map=3:*int64
        index_vector_dim=4:int64 operand_batching_dims=5:*int64
        start_indices_batching_dims=6:*int64""",
    "Scatter": """update_window_dims=1:*int64 inserted_window_dims=2:*int64
        scatter_dims_to_operand_dims=3:*int64 index_vector_dim=4:int64
        input_batching_dims=5:*int64 scatter_indices_batching_dims=6:*int64""",
    "Precision": "operands=1:*int32",
    "Replication": "leaves=1:*bool",
    "Pairs": "pairs=1:*Pair",
    "Pair": "key=1:string value=2:string",
}

# XLA's PrimitiveType, by number.
_ELEMENTS = """unknown pred s8 s16 s32 s64 u8 u16 u32 u64 f16 f32 f64 tuple opaque c64 bf16 token
    c128 f8e5m2 f8e4m3fn s4 u4 f8e4m3b11fnuz f8e5m2fnuz f8e4m3fnuz s2 u2 f8e4m3 f8e3m4 s1 u1
    f4e2m1fn f8e8m0fnu buffer f6e3m2fn f6e2m3fn"""
ELEMENTS = dict(enumerate(_ELEMENTS.split()))


@cache
def message_class(name: str) -> Any:
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"hlo.{name}"))


@cache
def _pool() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="hlo.proto", package="hlo", syntax="proto3")
    for message_name, declarations in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for declaration in declarations.split():
            name, number, kind = declaration.replace("=", ":").split(":")
            field = message.field.add(name=name, number=int(number))
            field.label = field.LABEL_REPEATED if kind[0] == "*" else field.LABEL_OPTIONAL
            kind = kind.lstrip("*")
            if kind in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".hlo.{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool
