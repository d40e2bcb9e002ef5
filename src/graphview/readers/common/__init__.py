"""What every reader shares: sources, limits, lazy decoding and the DOT parser."""
