"""XLA's HLO, as text or a proto. `reader` is imported on first use."""
