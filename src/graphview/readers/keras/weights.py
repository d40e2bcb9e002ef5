"""Finds each layer's weights in an HDF5 file, and leaves their data there until it is asked for."""

from __future__ import annotations

import io
import struct
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from ...ir import Tensor, Type
from ..common.dtypes import numpy_dtype
from ..common.extras import require
from ..common.source import Content
from .network import Layer, Weight, automatic_name, weight_name

ARCHIVE_WEIGHTS = "model.weights.h5"
Members = dict[Layer, list[Layer]]
_NO_PARAMETERS = ("optimizer", "metrics", "_metrics", "_compile_metrics", "_loss_tracker")


def text(attribute: Any) -> str:
    return attribute.decode() if isinstance(attribute, bytes) else str(attribute)


class _Window(io.RawIOBase):
    """An uncompressed member of an archive. `zipfile` would read all that a seek passes."""

    def __init__(self, stream: BinaryIO, member: zipfile.ZipInfo) -> None:
        stream.seek(member.header_offset + 26)  # The lengths of the name and the extra field.
        self._start = member.header_offset + 30 + sum(struct.unpack("<HH", stream.read(4)))
        self._stream, self._size = stream, member.file_size
        self.seek(0)

    def seek(self, offset: int, whence: int = 0) -> int:
        base = (0, self.tell(), self._size)[whence]
        return self._stream.seek(self._start + base + offset) - self._start

    def tell(self) -> int:
        return int(self._stream.tell() - self._start)

    def readinto(self, buffer: Any) -> int:
        return int(self._stream.readinto(buffer))  # type: ignore[attr-defined]


class WeightFile:
    def __init__(self, content: Content, *, in_archive: bool) -> None:
        self._h5py = require("h5py", "tensorflow")
        self._content = content
        self._in_archive = in_archive

    @contextmanager
    def open(self) -> Iterator[Any]:
        with self._content.open() as stream, ExitStack() as stack:
            data: Any = stream
            if self._in_archive:
                archive = stack.enter_context(zipfile.ZipFile(stream))
                member = archive.getinfo(ARCHIVE_WEIGHTS)
                packed = member.compress_type != zipfile.ZIP_STORED
                data = io.BytesIO(archive.read(member)) if packed else _Window(stream, member)
            try:
                file = self._h5py.File(data, "r")
            except OSError as error:
                raise RuntimeError(f"its HDF5 data cannot be read ({error})") from error
            with file:
                yield file

    def attach(self, model: Layer, members: Members) -> None:
        """Replaces the weights that the config implies with those that the file holds."""
        with self.open() as file:
            if self._in_archive:
                self._attach_by_class(model, file, members, set())
            elif (groups := self._child(file, "model_weights")) is not None:
                for layer in members.get(model, ()):
                    if (group := self._child(groups, layer.name)) is not None:
                        self._attach_by_name(layer, self._listed(group), members)

    def outside_reference(self) -> str | None:
        """The name of an entry that is a link, or whose data is stored in another file."""
        with self.open() as file:
            groups, seen = [file], {file.id}
            for group in groups:
                for name in group:
                    child = self._child(group, name)
                    is_data = isinstance(child, self._h5py.Dataset)
                    if child is None or (is_data and (child.external or child.is_virtual)):
                        return f"{group.name}/{name}".lstrip("/")
                    if isinstance(child, self._h5py.Group) and child.id not in seen:
                        seen.add(child.id)
                        groups.append(child)
        return None

    def _child(self, group: Any, path: str) -> Any:
        """Follows no link, since one may lead out of the file."""
        for name in path.split("/"):
            if not isinstance(group.get(name, getlink=True), self._h5py.HardLink):
                return None
            group = group[name]
        return group

    def _attach_by_class(
        self, layer: Layer, group: Any, members: Members, done: set[Layer]
    ) -> None:
        """An archive names a layer's group after its class, and numbers the weights."""
        if layer in done:
            return
        done.add(layer)
        if layer not in members:
            layer.weights = self._numbered(group, layer.weights or [])
            return
        repeats: Counter[str] = Counter()
        for member in members[layer]:
            if member.is_operation and not member.op.endswith("Lambda"):
                continue
            name = automatic_name(member.op, repeats)
            for folder in ("layers", "_layer_checkpoint_dependencies"):
                if (child := self._child(group, f"{folder}/{name}")) is not None:
                    self._attach_by_class(member, child, members, done)

    def _numbered(self, group: Any, implied: list[Weight]) -> list[Weight]:
        paths: list[str] = []
        group.visit(paths.append)
        order = {weight.name: index for index, weight in enumerate(implied)}
        weights = []
        for path in paths:
            *folders, index = path.split("/")
            if folders[-1:] != ["vars"] or any(name in _NO_PARAMETERS for name in folders):
                continue
            dataset = group[path]
            folder = "/".join(name.lstrip("_") for name in folders[:-1])
            peers = [w for w in implied if w.name.rpartition("/")[0] == folder]
            peer = peers[int(index)] if index.isdigit() and int(index) < len(peers) else None
            fits = peer and peer.type.shape == dataset.shape
            name = peer.name if peer and fits else f"{folder}/{index}".lstrip("/")
            weights.append(self._weight(name, dataset))
        return sorted(weights, key=lambda weight: order.get(weight.name, len(order)))

    def _listed(self, group: Any) -> list[tuple[list[str], Any]]:
        """Keras splits a long list of names into several attributes."""
        keys = sorted((key for key in group.attrs if key.startswith("weight_names")), key=len)
        names = [text(name) for key in keys for name in group.attrs[key]]
        found = [(name.removesuffix(":0").split("/"), self._child(group, name)) for name in names]
        return [(path, dataset) for path, dataset in found if dataset is not None]

    def _attach_by_name(
        self, layer: Layer, stored: list[tuple[list[str], Any]], members: Members
    ) -> None:
        """An HDF5 model lists each layer's weights by paths that contain the layer's name."""
        if layer not in members:
            layer.weights = [
                self._weight(weight_name(path, layer.name), data) for path, data in stored
            ]
            return
        owners: dict[str, list[Layer]] = {}
        pending = list(members[layer])
        for member in pending:
            pending += members.get(member, ())
            if member not in members and member not in owners.setdefault(member.name, []):
                owners[member.name].append(member)
        shares: dict[Layer, list[tuple[list[str], Any]]] = {}
        placed = 0
        for path, dataset in stored:
            named = [owner for name in path[:-1] for owner in owners.get(name, ())]
            if len(set(named)) == 1:
                shares.setdefault(named[0], []).append((path, dataset))
                placed += 1
        for member in pending:
            if member not in members and (member in shares or placed == len(stored)):
                self._attach_by_name(member, shares.get(member, []), members)

    def _weight(self, name: str, dataset: Any) -> Weight:
        shape = tuple(dataset.shape)
        dtype = dataset.dtype
        if dtype.kind == "V" and dtype.itemsize == 2:  # HDF5 holds bfloat16 as opaque bytes.
            dtype = numpy_dtype("bfloat16")
        if dtype.kind in "OS" or dataset.external or dataset.is_virtual:
            return Weight(name, Type(None, shape))
        data = Tensor(dtype.name, shape, partial(self._read, dataset.name, dtype))
        return Weight(name, Type(dtype.name, shape), data)

    def _read(self, path: str, dtype: Any) -> Any:
        with self.open() as file:
            return np.asarray(file[path][()]).view(dtype)
