"""Turns an ONNX model into typed C++ source for etch. docs/architecture.md describes the stages."""
