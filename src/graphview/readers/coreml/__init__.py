"""Core ML's programs, neural networks and pipelines. `reader` is imported on first use."""
