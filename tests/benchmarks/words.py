"""How soon a new sentence is on screen, against a plain forward pass."""

from statistics import median

from browser.jupyterlab import open_lab

from .report import at_most

SENTENCES = [
    f"The {animal} sat on the {place}"
    for animal in ("cat", "dog", "bird")
    for place in ("warm", "very cold", "old")
]
SETUP = """
import time, torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from graphview import GraphView
name = "distilbert/distilgpt2"
model, tokenizer = AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)

def forward(text):
    ids = tokenizer(text, return_tensors="pt")
    start = time.perf_counter()
    with torch.no_grad():
        model(**ids)
    return 1000 * (time.perf_counter() - start)

GraphView(model, processor=tokenizer, inputs="Once upon a time")
"""
# From the key press until the view is ready again and a frame is painted.
TYPE = """async (view, text) => {
    const field = view.querySelector("textarea");
    const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    field.value = text;
    field.dispatchEvent(new Event("input"));
    await frame();
    const start = performance.now();
    await new Promise((done) => {
        const observer = new MutationObserver(() => {
            if (view.dataset.state === "ready") done(observer.disconnect());
        });
        observer.observe(view, { attributeFilter: ["data-state"] });
        field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    });
    await frame();
    return performance.now() - start;
}"""
PAUSE_MS = 2500
"""A reader looks at the picture before typing again."""


def new_sentence(options):
    rows = []
    with open_lab(options.folder) as lab, lab.notebook() as notebook:
        lab.page.set_default_timeout(300_000)
        view = notebook.show(SETUP)
        for text in SENTENCES:
            lab.page.wait_for_timeout(PAUSE_MS)
            plain = notebook.value(f"min(forward({text!r}) for _ in range(3))")
            # An empty sentence is refused at once, so it times the round trip alone.
            empty, typed = view.evaluate(TYPE, ""), view.evaluate(TYPE, text)
            assert view.locator(".gv-token").last.text_content() == text.split()[-1]
            rows.append((plain, empty, typed))
    plain, empty, typed = map(median, zip(*rows, strict=True))
    detail = f"{typed:.0f} ms; round trip {empty:.0f} ms, forward pass {plain:.0f} ms"
    name = "distilgpt2: a new sentence, over a forward pass"
    yield at_most(name, (typed - empty) / plain, 5, "×", digits=1, detail=detail)
