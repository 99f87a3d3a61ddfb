"""Finds etch's larger ops among the small ones that exporters spell them with.

A pattern looks at a new value and those that it is made from, and gives an equal one or None. What
only the old value read is then unused, and is dropped.
"""

from etch_import.graph.values import Value
from etch_import.patterns import activations, attention, layers

PATTERNS = [*activations.PATTERNS, *layers.PATTERNS, *attention.PATTERNS]


def recognised(value: Value) -> Value | None:
    found = (pattern(value) for pattern in PATTERNS)
    return next((v for v in found if v and (v.shape, v.dtype) == (value.shape, value.dtype)), None)
