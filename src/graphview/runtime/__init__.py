"""Runs models on their own runtimes, which are imported on first use."""
