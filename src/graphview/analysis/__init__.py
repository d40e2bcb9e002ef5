"""Functions of the IR."""
