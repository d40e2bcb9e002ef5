"""Reads TensorFlow's graphs, from files and from live objects."""
