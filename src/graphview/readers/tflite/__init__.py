"""Reads TFLite from a path or bytes."""
