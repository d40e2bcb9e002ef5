"""What the readers share: sources, the form of a declaration, limits, and parsers."""
