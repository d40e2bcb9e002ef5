"""The IR dumps of the nncase compiler. `reader` is imported on first use."""
