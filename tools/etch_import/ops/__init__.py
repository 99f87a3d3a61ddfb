"""The translation of each ONNX op. Importing a module enters its ops in the table."""

from etch_import.ops import (  # noqa: F401
    activations,
    arithmetic,
    attention,
    indexing,
    norms,
    products,
    recurrent,
    reductions,
    resize,
    sequences,
    shapes,
    windows,
)
