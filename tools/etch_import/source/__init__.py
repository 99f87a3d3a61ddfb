"""Writes a graph as C++ source, and its weights as a file."""
