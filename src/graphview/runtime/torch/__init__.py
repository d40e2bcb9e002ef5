"""Runs, times and trains live PyTorch models."""
