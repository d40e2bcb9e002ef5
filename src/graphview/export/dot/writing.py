"""The view as DOT. Names appear only in escaped labels, never as identifiers."""

from __future__ import annotations

import html
from collections import Counter, defaultdict

import graphviz

from ..state import ViewState
from .figure import RANK_DIRECTIONS, DotItem, Edge, faded, figure_of
from .palette import MUTED, NOTE_FILL, NOTE_LINE, TEXT, mix
from .text import printable, shorten, type_text, wrap_note

_LONGEST = 200
_MAX_PORTS = 12
_STYLES = {
    "idle": "rounded,filled,dashed",
    "input": "rounded,filled,dashed",
    "output": "rounded,filled,bold",
    "tensor": "filled",
}


def to_dot(state: ViewState) -> graphviz.Digraph:
    figure = figure_of(state)
    font = {"fontname": "Helvetica", "fontcolor": TEXT}
    graph = graphviz.Digraph(
        "model",
        graph_attr={
            **font,
            "rankdir": RANK_DIRECTIONS[figure.direction],
            "compound": "true",
            "newrank": "true",
            "fontsize": "12",
            "labeljust": "l",
            "ranksep": "0.3",
        },
        node_attr={**font, "shape": "box", "fontsize": "12", "height": "0.3", "margin": "0.1,0.03"},
        edge_attr={**font, "fontsize": "9", "arrowsize": "0.7"},
    )
    stubs: defaultdict[DotItem, dict[str, Edge]] = defaultdict(dict)
    for index, edge in enumerate(figure.edges):
        if edge.stub:
            stubs[edge.target][f"stub{index}"] = edge
    for item in figure.items:
        if item.parent is None:
            _add_item(graph, item, stubs)

    arrivals: Counter[tuple[DotItem, str]] = Counter()
    for index, edge in enumerate(figure.edges):
        tail, head, attributes = edge.ends()
        if ports := _ports_for(edge):
            head += f":p{ports[arrivals[edge.target, edge.port] % len(ports)]}"
            arrivals[edge.target, edge.port] += 1
        if edge.control or edge.back:
            attributes["style"] = "dotted" if edge.control else "dashed"
        if edge.back:
            attributes["constraint"] = "false"
        if result := type_text(edge.value):
            attributes["label"] = f"< {_escape(result)} >"
        tail = f"stub{index}" if edge.stub else tail
        graph.edge(tail, head, color=edge.color, fontcolor=faded(MUTED, edge.dimmed), **attributes)
    return graph


def _escape(text: str) -> str:
    """Graphviz reads backslash sequences in HTML labels too, and refuses an empty element."""
    return html.escape(printable(shorten(text, _LONGEST))).replace("\\", "\\\\") or " "


def _port_names(item: DotItem) -> list[str]:
    pins = item.box["inputs"]
    has_ports = item.box["kind"] == "op" and not item.children and 1 < len(pins) <= _MAX_PORTS
    return [pin["name"] or str(index) for index, pin in enumerate(pins)] if has_ports else []


def _ports_for(edge: Edge) -> list[int]:
    if edge.control or not _port_names(edge.target):
        return []
    pins = edge.target.box["inputs"]
    ports = [index for index, pin in enumerate(pins) if pin.get("value") == edge.port]
    return [index for index in ports if pins[index]["name"] == edge.argument] or ports


def _label(item: DotItem) -> str:
    box, ports = item.box, _port_names(item)
    small = f'<FONT POINT-SIZE="9" COLOR="{faded(MUTED, item.dimmed)}">{{}}</FONT>'.format
    cell = f'<TR><TD COLSPAN="{len(ports) or 1}"{{}}>{{}}</TD></TR>'.format
    third = box.get("note", box.get("shapes"))
    lines = [box.get("title"), box.get("detail"), None if item.children else third, item.amount]
    rows = [cell("", f"<B>{_escape(box['label'])}</B>")]
    rows += [cell("", small(_escape(line))) for line in lines if line]
    rows += [
        cell(f' BGCOLOR="{mix(color, 0.5)}"', small(f"{count} highlighted"))
        for color, count in item.badges
    ]
    rows += [
        cell(f' BGCOLOR="{NOTE_FILL}"', small(_escape(line)).replace(MUTED, NOTE_LINE, 1))
        for note in item.notes
        for line in wrap_note(note, 9, 200)
    ]
    if ports:
        cells = (f'<TD PORT="p{at}">{small(_escape(name))}</TD>' for at, name in enumerate(ports))
        rows.insert(0, f"<TR>{''.join(cells)}</TR>")
    return f'<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="2">{"".join(rows)}</TABLE>>'


def _add_item(
    graph: graphviz.Digraph, item: DotItem, stubs: dict[DotItem, dict[str, Edge]]
) -> None:
    for name, edge in stubs.get(item, {}).items():
        graph.node(name, f"<<I>{_escape(edge.stub_text)}</I>>", shape="plain", fontsize="9")
    look = {
        "label": _label(item),
        "style": _STYLES.get(item.box["kind"], "rounded,filled"),
        "color": item.highlight or item.line,
        "fillcolor": item.fill,
        "fontcolor": faded(TEXT, item.dimmed),
    }
    if item.highlight:
        look["penwidth"] = "3"
    if item.children:
        # A cluster would inherit the pen of a highlighted one around it.
        cluster = graphviz.Digraph(item.name, graph_attr={"penwidth": "1", **look})
        for child in item.children:
            _add_item(cluster, child, stubs)
        graph.subgraph(cluster)
    else:
        graph.node(item.name, **look, peripheries="2" if item.box.get("repeat", 1) > 1 else None)
