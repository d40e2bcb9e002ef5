from importlib import import_module

import pytest


@pytest.fixture(params=["keras", "tf_keras"])
def keras(request):
    """Each generation of Keras in turn."""
    return import_module(request.param)
