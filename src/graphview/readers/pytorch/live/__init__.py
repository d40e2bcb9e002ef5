"""Reads live PyTorch objects: modules, exported programs and FX graph modules."""
