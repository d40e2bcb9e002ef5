import pytest

from browser.jupyterlab import open_lab


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def notebook(lab):
    """A fresh notebook. The test fails if the page logs an error or calls another host."""
    with lab.notebook() as notebook:
        lab.errors.clear()
        lab.outside_requests.clear()
        yield notebook
        assert lab.errors == []
        assert lab.outside_requests == []
