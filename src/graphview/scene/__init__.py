"""One level at a time: boxes and links, overlays, and the delta between two scenes."""
