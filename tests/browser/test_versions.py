"""The slider in an exported page."""

from playwright.sync_api import expect
from support.sample_models import two_blocks

from graphview import GraphView


def test_an_exported_page_steps_and_plays(lab, tmp_path):
    ops = ["Relu", "Tanh", "Elu"]
    source = GraphView({f"with {op}": two_blocks(op) for op in ops}, depth=3)
    source.version = 1
    source.save(tmp_path / "passes.html")
    with lab.page.context.browser.new_context(offline=True) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto((tmp_path / "passes.html").as_uri())
        bar = page.get_by_role("region", name="Versions")

        def shows(op):
            expect(bar.locator("strong")).to_have_text(f"with {op}")
            expect(page.locator(f'[data-id][aria-label^="{op},"]')).to_have_count(1)

        shows("Tanh")
        bar.get_by_role("button", name="Next version").click()
        shows("Elu")
        page.locator('[data-id][aria-label^="Elu,"]').click()
        expect(page.locator(".graphview")).to_contain_text("alpha * (exp(x) - 1.)")
        bar.get_by_role("slider").press("Home")
        shows("Relu")
        page.keyboard.press(".")
        shows("Tanh")
        page.keyboard.press("ArrowLeft")
        shows("Relu")
        bar.get_by_role("button", name="Play").click()
        shows("Elu")
        expect(bar.get_by_role("button", name="Play")).to_be_visible()
    assert errors == []
