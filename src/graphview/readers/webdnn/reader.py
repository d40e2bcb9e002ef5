"""The entry point for both kinds of source."""

from __future__ import annotations

from ...ir import Model, ModelBuilder
from ..common.dot import DotError
from ..common.dot_files import foreign_dot, read_dot
from ..common.source import Source
from .dump import read_dump
from .graphs import add_main
from .live import read_live


def read(source: Source) -> Model:
    if source.content is None:
        model = ModelBuilder("graph", "WebDNN")
        add_main(model, read_live(source.live))
        return model.finish(native=source.live)
    dump = read_dot(source)
    if dump.name != "webdnn_ir":
        raise foreign_dot(source)
    try:
        network = read_dump(dump)
    except DotError as error:
        raise source.damaged("WebDNN", str(error)) from None
    if not network.operators:
        raise source.damaged("WebDNN", "it has no operators")
    name = dump.attrs.get("label") or (source.path.stem if source.path else "graph")
    model = ModelBuilder(name, "WebDNN dump")
    add_main(model, network)
    if any(operator.op == "FusedElementwise" for operator in network.operators):
        model.warn("A dump omits the inside of fused operators. Pass the live graph to open them.")
    return model.finish(native=source.path)
