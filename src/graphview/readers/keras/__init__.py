"""Reads Keras 2 and 3: live models, and `.keras`, HDF5 and JSON files."""
