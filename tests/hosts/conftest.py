import shutil

import pytest


@pytest.fixture(scope="module")
def chromium():
    # Imported here because the environment with Colab's pins has no browser.
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """A page that reaches nothing but the test's own server."""
    page = chromium.new_page(viewport={"width": 1200, "height": 1200})
    page.set_default_timeout(60_000)
    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    yield page
    page.close()
