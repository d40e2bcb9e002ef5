"""Sends a scene to the front ends: in stages, and as numbered deltas."""
