"""Reads a live WebDNN graph, or the text of its `dump_dot`. It never imports WebDNN."""
