"""Reads and checks ONNX files."""
