"""Spells numbers, extents, options and types in C++."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from etch_import.errors import Refusal
from etch_import.graph.extents import Extent, Name, Quotient, is_static, terms, tidy
from etch_import.graph.values import DOUBLE, ELEMENTS, DType, Option, Value

# The most that the numbers of `m * ((k * x + a) / b) + c` may be in one written formula.
LIMIT_OF_M, LIMIT_OF_C, LIMIT_OF_K, LIMIT_OF_B = 2**13, 2**11, 2**7, 2**13


def number_text(number: Any, dtype: DType) -> str:
    if dtype.kind == "b":
        return "true" if number else "false"
    if dtype.kind in "iu":
        lowest = number == np.iinfo(np.int64).min
        return "std::numeric_limits<std::int64_t>::min()" if lowest else str(int(number))
    real = float(number)
    if math.isnan(real):
        return "std::numeric_limits<float>::quiet_NaN()"
    if math.isinf(real):
        return "-infinity" if real < 0 else "infinity"
    if abs(real) == float(np.finfo(np.float32).max):
        return f"std::numeric_limits<float>::{'lowest' if real < 0 else 'max'}()"
    return repr(real if dtype == DOUBLE else float(str(np.float32(real))))


def _shifted(text: str, shift: int) -> str:
    return f"{text} {'+' if shift > 0 else '-'} {abs(shift)}" if shift else text


def _linear(scale: int, text: str, shift: int) -> str:
    """`text` is one operand."""
    scaled = text if abs(scale) == 1 else f"{abs(scale)} * {text}"
    return f"{shift} - {scaled}" if scale < 0 else _shifted(scaled, shift)


@dataclass(frozen=True)
class Spelling:
    names: Mapping[Name, str]

    def _around(self, extent: Extent) -> tuple[int, Extent, int]:
        """As `scale * inner + shift`, where `inner` has a term that is added."""
        scales, shift = terms(extent)
        scale = math.gcd(*map(int, scales.values())) * (1 if max(scales.values()) > 0 else -1)
        return scale, tidy((extent - shift) / scale), int(shift)

    def _as_name(self, extent: Extent) -> str:
        if extent in self.names:
            return self.names[extent]
        is_product = extent.is_Mul and extent.as_coeff_Mul()[0] == 1  # which is a name already
        return self.extent(extent) if is_product else f"named<{self.extent(extent)}>"

    def _quotient(self, dividend: Extent, divisor: int) -> str:
        if divisor >= LIMIT_OF_B:
            part = next((d for d in range(LIMIT_OF_B - 1, 1, -1) if divisor % d == 0), None)
            if part is None or divisor // part >= LIMIT_OF_B:
                raise Refusal(f"etch cannot divide an extent by {divisor}; give --extent")
            return f"named<{self._as_name(dividend)} / {part}> / {divisor // part}"
        scale, inner, shift = self._around(dividend)
        if abs(scale) >= LIMIT_OF_K or (scale, shift) == (1, 0):
            return f"{self._as_name(dividend)} / {divisor}"
        return f"({_linear(scale, self._as_name(inner), shift)}) / {divisor}"

    def _sum(self, extent: Extent) -> str:
        """Of terms without a common factor. Each partial sum must be a name to the compiler."""
        scales = terms(extent)[0]
        first, *others = sorted(scales, key=lambda term: (bool(scales[term] < 0), str(term)))
        text, common = self._as_name(scales[first] * first), int(scales[first])
        for count, term in enumerate(others):
            text = f"named<{text}>" if count > 0 and common != 1 else text
            text += f" {'+' if scales[term] > 0 else '-'} {self._as_name(abs(scales[term]) * term)}"
            common = math.gcd(common, int(scales[term]))
        return text

    def extent(self, extent: Extent) -> str:
        if is_static(extent):
            return str(extent)
        scale, inner, shift = self._around(extent)
        if inner.func == Quotient:
            text = self._quotient(inner.args[0], int(inner.args[1]))
            if abs(scale) >= LIMIT_OF_M or abs(shift) >= LIMIT_OF_C:
                return _linear(scale, f"named<{text}>", shift)
        elif inner.is_Add:
            text = self._sum(inner)
        else:
            factors = (f for factor in sympy.Mul.make_args(inner) for f in [factor.as_base_exp()])
            text = " * ".join(self._as_name(base) for base, power in factors for _ in range(power))
        return _linear(scale, text if scale == 1 or inner.is_Symbol else f"({text})", shift)

    def option(self, option: Any) -> str:
        if isinstance(option, Option):
            return self.template(option.name, option.numbers)
        if isinstance(option, bool):
            return str(option).lower()
        return str(option) if isinstance(option, float | str) else self.extent(option)

    def template(self, name: str, options: Iterable[Any]) -> str:
        listed = ", ".join(map(self.option, options))
        return f"{name}<{listed}>" if listed else name

    def tensor(self, value: Value, element: str = "") -> str:
        name = "Tensor" if value.rank else "Scalar"
        return self.template(name, [element or ELEMENTS[value.dtype], *value.shape])
