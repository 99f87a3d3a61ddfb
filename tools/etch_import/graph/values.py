"""The nodes of the graph. Each is a call of one of etch's functions, or a leaf."""

import math
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from etch_import.errors import Unsupported, require
from etch_import.graph.extents import (
    Extent,
    Name,
    Shape,
    can_be_written,
    is_static,
    names_in,
    text,
    tidy,
)

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
# A module's place in the model, such as ("encoder", "layer", "0").
Scope: TypeAlias = tuple[str, ...]

BOOL, INT64 = np.dtype(np.bool_), np.dtype(np.int64)
FLOAT, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
REALS: dict[DType, str] = {
    FLOAT: "float",
    DOUBLE: "double",
    BFLOAT16: "bfloat16",
    np.dtype(np.float16): "float16",
}
ELEMENTS: dict[DType, str] = REALS | {
    BOOL: "bool",
    INT64: "std::int64_t",
    np.dtype(np.int32): "std::int32_t",
    np.dtype(np.int8): "std::int8_t",
    np.dtype(np.uint8): "std::uint8_t",
}
MAX_RANK = 8
MAX_EXTENT = 2**31 - 1


@dataclass(frozen=True)
class Option:
    """A template argument such as `Stride<2, 1>`, or without numbers `CeilMode`."""

    name: str
    numbers: tuple[Any, ...] = ()


def per_axis(
    name: str, numbers: list[Extent], usual: list[int] | int | None = None
) -> list[Option]:
    """An option with a number for each spatial axis, or none if it is what etch assumes."""
    if numbers == usual or set(numbers) == {usual if isinstance(usual, int) else None}:
        return []
    return [Option(name, tuple(numbers[:1] if len(set(numbers)) == 1 else numbers))]


@dataclass(eq=False, repr=False)
class Value:
    """`op<options...>(args...)`, or one of these.

    "input": an argument of the model.
    "weight": a tensor from the file, which becomes a member.
    "constant": numbers, or formulas of extents in an array of objects.
    "sequence": a list of tensors, its `args`, which only ONNX's ops on sequences read.
    "part": result number `options[0]` of an op with several.
    """

    op: str
    dtype: DType
    shape: Shape
    args: tuple["Value", ...] = ()
    options: tuple[Any, ...] = ()
    data: Array | None = None  # the elements, where they are known
    name: str = ""  # in the file, of an input or a weight
    trainable: bool = False
    scope: Scope = ()
    needs_input: bool = field(init=False)

    def __post_init__(self) -> None:
        self.shape = tuple(map(tidy, self.shape))
        static = list(filter(is_static, self.shape))
        require(self.dtype in ELEMENTS, f"etch has no element type {self.dtype}")
        require(self.rank <= MAX_RANK, f"it needs {self.rank} axes, and etch has {MAX_RANK}")
        formulas = (e for e in self.shape if not is_static(e))
        if not all(0 <= e <= MAX_EXTENT for e in static) or not all(map(can_be_written, formulas)):
            raise Unsupported(f"{self.shape_text} is no valid shape")
        if math.prod(static) > 2**48:
            raise Unsupported(f"{self.shape_text} has more than 2^48 elements")
        self.needs_input = self.data is None and (
            self.op == "input" or any(arg.needs_input for arg in self.args)
        )

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_real(self) -> bool:
        return self.dtype in REALS

    @property
    def names(self) -> set[Name]:
        return names_in(self.shape)

    @property
    def shape_text(self) -> str:
        return text(list(self.shape))

    def axis(self, axis: int) -> int:
        """Counts a negative axis from the end."""
        if not -self.rank <= axis < self.rank:
            raise Unsupported(f"{self.shape_text} has no axis {axis}")
        return axis % self.rank

    def option(self, name: str) -> Option | None:
        return next((o for o in self.options if isinstance(o, Option) and o.name == name), None)


@dataclass(eq=False)
class LoopBody:
    """An option of "scan". Its parameters are the state, one step's input, and the captures."""

    parameters: list[Value]
    next_state: Value


def constant(data: Any, dtype: DType = INT64) -> Value:
    """From numbers or formulas, alone or in lists or an array."""
    array = np.asarray(data)
    if array.dtype == object and names_in(array.flat):
        entries = [e if isinstance(e, float) else tidy(e) for e in array.flat]
        array = np.array(entries, object).reshape(array.shape)
    else:
        with np.errstate(over="ignore"):
            array = array.astype(
                DOUBLE if array.dtype == object and dtype in REALS else array.dtype
            )
            array = array.astype(dtype)
    return Value("constant", dtype, array.shape, data=array)


def weight(data: Array, name: str = "", trainable: bool = True) -> Value:
    return Value("weight", data.dtype, data.shape, data=data, name=name, trainable=trainable)


def common_scope(first: Scope, *others: Scope) -> Scope:
    for other in others:
        while other[: len(first)] != first:
            first = first[:-1]
    return first


def reachable(results: list[Value]) -> set[Value]:
    found, waiting = set(results), list(results)
    while waiting:
        fresh = set(waiting.pop().args) - found
        found |= fresh
        waiting += fresh
    return found
