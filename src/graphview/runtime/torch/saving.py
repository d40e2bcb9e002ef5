"""Measures what a training call saves for its backward pass, without keeping any of it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from ...ir import Model, ModelError
from ...readers.pytorch.live.internals import FusedAttentionOnMeta
from ...readers.pytorch.live.modules import ModuleTree
from ...readers.pytorch.live.program import Call
from ...readers.pytorch.live.recording import Recorder
from ...readers.pytorch.live.tensors import is_plain
from .running import program_of

_ON_META = "Activations are those of the CPU's kernels. With dropout, a GPU's keep less."


def saved_bytes(model: Model) -> tuple[int, str] | None:
    if (drawn := program_of(model).call) is None:
        return None
    tree = ModuleTree(drawn.tree.root)
    modes = {} if tree.root.training else dict.fromkeys(tree.modules, True)
    recorder = Recorder(Call(tree, drawn.arguments, has_gradients=True, modes=modes))
    kernels = FusedAttentionOnMeta() if tree.is_on_meta else nullcontext()
    with _counting_saved() as sizes, kernels, torch.inference_mode(False):
        crash = recorder.record(drawn.arguments.tensors()).crash
    if crash:
        raise ModelError(
            f"{model.name} fails on its example inputs in training mode: "
            f"{str(crash.error).partition(chr(10))[0]}. Pass a batch that it trains on as inputs=."
        )
    for tensor in filter(is_plain, (*tree.parameters.values(), *tree.buffers.values())):
        sizes.pop(StorageWeakRef(tensor.untyped_storage()), None)
    return sum(sizes.values()), _ON_META if tree.is_on_meta else ""


@contextmanager
def _counting_saved() -> Iterator[dict[StorageWeakRef, int]]:
    """Yields the size of each block of memory that autograd would keep. Views share theirs."""
    sizes: dict[StorageWeakRef, int] = {}

    def count(tensor: torch.Tensor) -> None:
        if is_plain(tensor):
            storage = tensor.untyped_storage()
            sizes[StorageWeakRef(storage)] = storage.nbytes()

    with torch.autograd.graph.saved_tensors_hooks(count, lambda nothing: nothing):
        yield sizes
