"""Sentences, images and what-ifs in JupyterLab, and in a page without a kernel."""

import base64
import io

from playwright.sync_api import expect
from support import language

SETUP = "from graphview import GraphView\nfrom support.language import *\n"
DROP = """async (element, data) => {
    const bytes = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([bytes], "large.png", { type: "image/png" }));
    element.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def likeliest(text):
    return language.WORDS[language.gpt2()(language.ids_of(text)).logits[0, -1].argmax()]


def test_a_sentence_is_typed_continued_silenced_and_shared(lab, notebook):
    view = notebook.show(
        f"{SETUP}v = GraphView(gpt2(), processor=tokenizer(), inputs='the dog')\nv"
    )
    tokens, bars = view.locator(".gv-token"), view.locator(".gv-bar")
    expect(tokens).to_have_text(["the", "dog"])
    sentence = view.get_by_label("Sentence")
    sentence.fill("猫 sat on <b>&")
    sentence.press("Enter")
    expect(tokens).to_have_text(["猫", "sat", "on", "<b>&"])
    expect(bars.first).to_contain_text(word := likeliest("猫 sat on <b>&"))
    notebook.ready(view)
    bars.first.click()
    expect(sentence).to_have_value(f"猫 sat on <b>& {word}")

    notebook.ready(view).locator('[data-head="2"]').click()
    inspector = view.get_by_label("Inspector")
    expect(inspector).to_contain_text("Head 2 of")
    notebook.ready(view)
    tokens.first.hover()
    expect(inspector).to_contain_text("“猫” looks at: 猫 100%")
    view.locator('[data-action="next"]').first.click()
    notebook.ready(view)
    inspector.get_by_role("button", name="Silence this head").click()
    expect(view.get_by_label("Input", exact=True)).to_contain_text("Head 2 of transformer.h.1.attn")
    expect(bars.first).to_contain_text("→")
    view.get_by_role("button", name="Restore").click()
    expect(bars.first).not_to_contain_text("→")

    notebook.run("v.selection = []; v.save('words.html', values='transformer.h')")
    with lab.page.context.browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((lab.folder / "words.html").as_uri())
        expect(page.locator(".gv-token").first).to_have_text("猫")
        expect(page.locator(".gv-bar")).to_have_count(5)
        page.locator('[data-action="previous"]').first.click()
        expect(page.locator(".gv-member").first).to_contain_text("0")
        expect(page.locator(".gv-exhibit-heads image")).to_have_count(1)
        page.locator('[data-head="1"]').click()
        page.get_by_label("Inspector").locator(".gvp-queries span").first.hover()
        expect(page.get_by_label("Inspector")).to_contain_text("“猫” looks at")
        expect(page.get_by_role("button", name="Silence this head")).to_have_count(0)


def test_a_large_image_is_dropped_and_a_channel_silenced(notebook):
    view = notebook.show(
        f"{SETUP}v = GraphView(cnn(), processor=to_tensor, classes=ANIMALS, inputs=picture())\nv"
    )
    image = view.locator(".gv-exhibit-image image")
    before = image.get_attribute("href")
    language.picture("blue", (3840, 2160)).save(file := io.BytesIO(), "PNG")
    view.evaluate(DROP, base64.b64encode(file.getvalue()).decode())
    expect(image).not_to_have_attribute("href", before)
    assert notebook.value("v._viewer.prompting._question.inputs.images[0].width") == 1024
    expect(view.locator(".gv-exhibit-prediction")).to_contain_text("<i>bird</i>")
    best = notebook.value("v._viewer.controller.scene.findings.run.top(1)[0][0]")
    expect(view.get_by_label("Input", exact=True)).to_contain_text(f"% {best}")

    notebook.ready(view).locator("[data-channel]").first.click()
    expect(view.get_by_label("Inspector")).to_contain_text("Kernels")
    view.get_by_role("button", name="Silence channel").click()
    expect(view.locator(".gv-bar").first).to_contain_text("→")
    view.evaluate(DROP, base64.b64encode(b"no image").decode())
    expect(view.get_by_label("Input", exact=True)).to_contain_text("cannot be read as an image")
