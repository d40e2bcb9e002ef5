"""A Jupyter widget for exploring machine-learning models."""
