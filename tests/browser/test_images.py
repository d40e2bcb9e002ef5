"""An exported SVG has the shapes, places, texts and colours that the page shows."""

import pytest

SETUP = """
import graphview
from support.networks import transformer, unet
from support.onnx_text import control_flow, parse
"""

# Every shape and text as the browser renders it, in the picture's own coordinates.
READ_SHAPES = """(picture) => {
  const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const rgba = (color, opacity) => {
    if (color === "none" || opacity === "0") return [0, 0, 0, 0];
    pixel.clearRect(0, 0, 1, 1);
    Object.assign(pixel, { fillStyle: color, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
    return [...pixel.getImageData(0, 0, 1, 1).data];
  };
  const toPicture = picture.getScreenCTM().inverse();
  return [...picture.querySelectorAll("rect, path, circle, text")].flatMap((shape) => {
    const style = getComputedStyle(shape);
    const isText = shape.tagName === "text";
    const fill = rgba(style.fill, style.fillOpacity);
    const stroke = rgba(isText ? "none" : style.stroke, style.strokeOpacity);
    if (!shape.getClientRects().length || shape.closest(".gv-button-close")) return [];
    if (!(fill[3] || stroke[3])) return [];
    let opacity = 1;
    for (let at = shape; at !== picture; at = at.parentElement) {
      opacity *= getComputedStyle(at).opacity;
    }
    const { x, y, width, height } = shape.getBBox();
    const transform = toPicture.multiply(shape.getScreenCTM());
    const middle = new DOMPoint(x + width / 2, y + height / 2).matrixTransform(transform);
    const font = [style.fontSize, style.fontWeight >= 600, style.fontStyle];
    font.push(style.textDecorationLine);
    const pen = [style.strokeWidth, style.strokeDasharray, style.strokeLinecap];
    return {
      what: [shape.closest("[data-id]")?.dataset.id ?? "", shape.tagName, shape.textContent],
      path: shape.getAttribute("d") ?? "",
      origin: [transform.e, transform.f].map((at) => Math.round(at + 0.25)),
      look: [opacity, isText ? font : stroke[3] && pen],
      place: [middle.x, middle.y, width, isText ? 0 : height],
      colors: [...fill, ...stroke],
    };
  });
}"""

VIEWS = {
    "coloured, with a tour and a note": """
v = graphview.GraphView(transformer(2), depth=1, height=1600)
v.color_by("flops")
box = [box for box in v.boxes() if box.nodes][-1]
v.note(box, "A note\\n- with a [link](https://example.org)\\n- and a list")
v.tour([graphview.Step(None, "Look.", {"tomato": v.model.find(op="Softmax"), "#08f": box})])
""",
    "with insets": "v = graphview.GraphView(transformer(3), height=900)\n",
    "with slabs": "v = graphview.GraphView(unet(has_skips=False), height=1400)\n",
    "as a U": "v = graphview.GraphView(unet(), insets=False, height=900)\n",
    "traced through a loop": """
v = graphview.GraphView(control_flow(), depth=0, direction="up", height=1600)
v.expand(next(box for box in v.boxes() if box.kind == "loop"))
v.trace(v.model.main.nodes[0], "upstream")
""",
    "compared": """
graph = "g (float[2] a, float[2] b) => (float[2] y) {{ {} }}".format
before = parse(graph("c = Relu(a) d = Neg(c) e = Softmax<axis=0>(d) y = Sub(e, b)"))
after = parse(graph("c = Relu(a) e = Softmax<axis=-1>(c) f = Tanh(b) y = Sub(e, f)"))
v = graphview.GraphView(graphview.compare(before, after), direction="right")
""",
    "tangled enough for Graphviz, in classes": """
net = graphview.Builder("tangle")
row = [net.input(name, "float16[2]") for name in ("a", "größe", "ШИРИНА", "d")]
for ops in ("Add Sub Mul Div", "Max Min Pow Mod"):
    row = [net.node(op, row[:at] + row[at + 1 :], "int8[2]") for at, op in enumerate(ops.split())]
net.output(net.node("Concat", row, "int8[8]"))
v = graphview.GraphView(net, height=900)
v.color_by(lambda node: node.op[0] + "\\t")
""",
}


@pytest.mark.parametrize("name", VIEWS)
def test_an_svg_is_what_the_page_shows(lab, notebook, name):
    view = notebook.show(f"{SETUP}{VIEWS[name]}v")
    lab.page.mouse.move(0, 0)  # A box under the pointer looks different.
    notebook.run("v.save('view.svg')")
    notebook.ready(view)
    shown = view.locator(".gv-surface > svg > g > g").first.evaluate(READ_SHAPES)
    notes = view.locator(".gv-note text").all_text_contents()
    with lab.page.context.browser.new_context() as context:
        page = context.new_page()
        page.goto((lab.folder / "view.svg").as_uri())
        saved = page.locator("svg > g").first.evaluate(READ_SHAPES)
        assert page.locator("[data-note] text").all_text_contents() == notes

    # The page draws the frames that are nearest to its middle first.
    for shapes in (saved, shown):
        shapes.sort(key=lambda shape: (shape["what"], shape["path"], shape["origin"]))
    assert len(shown) > 20
    assert [shape["what"] for shape in saved] == [shape["what"] for shape in shown]
    for ours, theirs in zip(saved, shown, strict=True):
        assert (ours["path"], ours["look"]) == (theirs["path"], theirs["look"]), ours["what"]
        # Chromium rounds a font's ascent and descent to whole pixels.
        slack = 1 if ours["what"][1] == "text" else 0.02
        assert ours["place"] == pytest.approx(theirs["place"], abs=slack), ours["what"]
        assert ours["colors"] == pytest.approx(theirs["colors"], abs=2), ours["what"]
