"""Measures GraphView against its speed targets. `make bench` runs it; pytest does not."""
