"""Where in the author's modules each node came from."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence, Set

from onnx import NodeProto

from ..common.limits import MAX_NESTING
from ..pytorch.origins import module_scope, source_line
from .types import text

Scope = tuple[str, ...]

_NAME_SCOPES = "pkg.torch.onnx.name_scopes"
_CLASSES = "pkg.torch.onnx.class_hierarchy"
_STACK = "pkg.torch.onnx.stack_trace"
_FX_NODE = "pkg.torch.onnx.fx_node"

_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
# ONNX Runtime names a fused node after one that it replaced, then the pass.
_FUSION_SUFFIX = re.compile(r"/[A-Z]\w*Fusion/?(_token_\d+)?$")
_CALL_NUMBER = re.compile(r"(.+)_([1-9]\d*)")


def read_scopes(
    nodes: Sequence[NodeProto], names: Sequence[str], calls: Set[int], classes: dict[Scope, str]
) -> list[Scope]:
    """A scope for each node. `calls` are the positions of function calls. Fills in `classes`."""
    by_path: dict[str, Scope] = {}
    by_record: dict[str, Scope] = {}
    scopes = []
    for node, name in zip(nodes, names, strict=True):
        record = _metadata(node, _NAME_SCOPES) if node.metadata_props else None
        if record is not None:
            modules = record.rpartition(",")[0]  # The last entry is the FX node.
            if modules not in by_record:
                by_record[modules] = _recorded_scope(modules, node, classes)
            scopes.append(by_record[modules])
        else:
            path = _path(name)
            if path not in by_path:
                by_path[path] = tuple(filter(None, path.split("/")))[:MAX_NESTING]
            scopes.append(by_path[path])
    traced = {scope for path, scope in by_path.items() if path.startswith("/")}
    if moved := _regroup_repeated_calls(traced):
        scopes = [moved.get(scope, scope) for scope in scopes]
    _trim_call_scopes(scopes, [index for index in calls if names[index].startswith("/")])
    return scopes


def _path(name: str) -> str:
    if "Fusion" in name:
        for _ in range(3):
            name = _FUSION_SUFFIX.sub("", name)
    # Converters from TFLite join the names of all the operators that were fused.
    return name.partition(";")[0].rstrip("/").rpartition("/")[0]


def _metadata(node: NodeProto, key: str) -> str | None:
    for entry in node.metadata_props:
        if entry.key == key:
            return text(entry.value)
    return None


def _strings(python_list: str) -> list[str]:
    return [single or double for single, double in _QUOTED.findall(python_list)]


def _recorded_scope(modules: str, node: NodeProto, classes: dict[Scope, str]) -> Scope:
    """The dynamo exporter lists whole paths: `'', 'lm', 'lm.h.0'`."""
    names = _strings(_metadata(node, _CLASSES) or "")[:-1]
    return module_scope(_strings(modules), names, classes)


def _regroup_repeated_calls(scopes: Set[Scope]) -> dict[Scope, Scope]:
    """The TorchScript exporter numbers only the innermost module of a repeated call.

    So the second call of `attention` holds `attention_1/Add` and `attention/query_1/MatMul`. The
    number moves to the outermost module that was called just as often.
    """
    numbered: dict[Scope, tuple[Scope, str]] = {}
    for scope in scopes:
        match = _CALL_NUMBER.fullmatch(scope[-1]) if scope else None
        if match and (*scope[:-1], match[1]) in scopes:
            numbered[scope] = (*scope[:-1], match[1]), match[2]
    repeats = Counter(first for first, _ in numbered.values())
    moved = {}
    for scope, (first, number) in numbered.items():
        for length in range(1, len(first)):
            call = (*first[: length - 1], f"{first[length - 1]}_{number}")
            if repeats[first[:length]] == repeats[first] and call in numbered:
                moved[scope] = (*call, *first[length:])
                break
    return moved


def _trim_call_scopes(scopes: list[Scope], calls: Sequence[int]) -> None:
    """The TorchScript exporter names a call after the last operator inside it.

    Only the part of that path which the call shares with another node is surely around it.
    """
    if not calls:
        return
    members = Counter(scope[:n] for scope in scopes for n in range(1, len(scope) + 1))
    for index in calls:
        while members[scopes[index]] == 1:
            scopes[index] = scopes[index][:-1]


def read_metadata(node: NodeProto) -> dict[str, str]:
    entries = {text(entry.key): text(entry.value) for entry in node.metadata_props}
    facts = source_line(entries.pop(_STACK, ""))
    if _NAME_SCOPES in entries:
        modules = _strings(entries.pop(_NAME_SCOPES))[:-1]
        classes = _strings(entries.pop(_CLASSES, ""))
        facts["module"] = modules[-1] if modules else ""
        facts["class"] = classes[-2] if len(classes) > 1 else ""
        facts["PyTorch operator"] = classes[-1] if classes else ""
        for repetition in ("namespace", _FX_NODE):
            entries.pop(repetition, None)
    facts["description"] = text(node.doc_string).strip()
    return {key: value for key, value in (facts | entries).items() if value}
