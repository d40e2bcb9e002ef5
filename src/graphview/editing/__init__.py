"""Undoable edits of ONNX models, and the extraction of a part as a model of its own."""
