"""The model as a graph of etch's own ops, and the functions that build one."""
