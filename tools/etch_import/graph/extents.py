"""Extents: whole numbers, or formulas of the names of run-time sizes.

Formulas are kept in the form that etch's compiler gives them (dsl/etch/dsl/graph/algebra.hpp):
polynomials, multiplied out, whose factors are names and reduced quotients. So two extents are equal
here exactly where their C++ types are.
"""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeAlias

import sympy

# An int or a sympy expression. Arithmetic on reals may leave fractions among its coefficients.
Extent: TypeAlias = Any
Shape: TypeAlias = tuple[Extent, ...]
Name: TypeAlias = sympy.Symbol

# Quotient(dividend, divisor) rounds down. It is opaque, since sympy's floor has its own identities.
Quotient: Any = sympy.Function("Quotient")


class Undecided(Exception):
    """The answer is no formula of the names."""


def is_static(extent: Extent) -> bool:
    return not isinstance(extent, sympy.Basic)


def is_name(extent: Extent) -> bool:
    return isinstance(extent, sympy.Symbol)


def tidy(extent: Extent) -> Extent:
    """The canonical form of a sum or a product of extents."""
    if is_static(extent):
        return int(extent)
    expanded = extent if extent.is_Atom else sympy.expand(extent)
    return int(expanded) if expanded.is_Integer else expanded


def product(extents: Iterable[Extent]) -> Extent:
    return tidy(math.prod(extents))


def names_in(extents: Iterable[object]) -> set[Name]:
    return {name for e in extents if isinstance(e, sympy.Basic) for name in e.free_symbols}


@cache
def can_be_written(formula: Extent) -> bool:
    """Whether its numbers are small enough for etch's types."""
    divisors = [quotient.args[1] for quotient in formula.atoms(Quotient)]
    return (
        max(map(abs, formula.atoms(sympy.Number)), default=0) < 2**30
        and max(divisors, default=0) < 2**26
    )


def terms(extent: Extent) -> tuple[dict[Extent, Any], Any]:
    """The coefficient of each product of factors, and the constant."""
    found = dict(sympy.expand(extent).as_coefficients_dict())
    constant = found.pop(sympy.S.One, sympy.S.Zero)
    return {term: scale for term, scale in found.items() if scale}, constant


def floor(extent: Extent) -> Extent:
    """Rounds down a formula that has fractions."""
    scales, constant = terms(extent)
    denominator = math.lcm(constant.q, *(scale.q for scale in scales.values()))
    return divide(tidy(extent * denominator), denominator)


def divide(dividend: Extent, divisor: int) -> Extent:
    """Rounds down. The divisor is positive."""
    if is_static(dividend):
        return dividend // divisor
    scales, constant = terms(dividend)
    whole, shift = divmod(int(constant), divisor)
    whole += sum(scale // divisor * term for term, scale in scales.items() if scale % divisor == 0)
    left = {term: int(scale) for term, scale in scales.items() if scale % divisor}
    if not left:
        return tidy(whole)
    common = math.gcd(divisor, *left.values())
    rest: Extent = sum(scale // common * term for term, scale in left.items())
    shift, divisor = shift // common, divisor // common
    if rest.func == Quotient:
        inner, by = rest.args[0], int(rest.args[1])
        return tidy(whole + divide(inner + by * shift, by * divisor))
    return tidy(whole + Quotient(rest + shift, divisor))


def divide_up(dividend: Extent, divisor: int) -> Extent:
    return divide(dividend + divisor - 1, divisor)


def divide_exactly(dividend: Extent, divisor: Extent) -> Extent | None:
    """None if there is a remainder at some sizes."""
    if divisor == 0:
        return None
    if is_static(dividend) and is_static(divisor):
        return None if dividend % divisor else dividend // divisor
    result = sympy.cancel(sympy.S(dividend) / divisor)
    return tidy(result) if sympy.denom(sympy.together(result)) == 1 else None


def without_rounding(extent: Extent) -> Extent:
    """Its value where each name is a multiple of whatever divides it."""
    return sympy.expand(
        sympy.S(extent).replace(Quotient, lambda a, b: (a - a.as_coeff_Add()[0]) / b)
    )


def text(extent: Extent) -> str:
    """For a message."""
    return str(extent).replace("Quotient", "floor_divide").encode("unicode_escape").decode()


def _lower_line(extent: Extent) -> tuple[list[Any], Any] | None:
    """A polynomial in the names that is never above the extent: its coefficients and its constant.

    Quotients become fractions, so that they can cancel, as in `h - 2 * (h / 2)`.
    """
    scales, constant = terms(extent)
    for term, scale in scales.items():
        if term.func == Quotient:
            dividend, divisor = term.args
            bound = (dividend - (divisor - 1 if scale > 0 else 0)) / divisor
            return _lower_line(extent + scale * (bound - term))
        if term.has(Quotient) and (scale < 0 or not _has_no_negative_part(term)):
            return None
    return list(scales.values()), constant


def _has_no_negative_part(extent: Extent) -> bool:
    scales, constant = terms(extent)
    dividends = (quotient.args[0] for term in scales for quotient in term.atoms(Quotient))
    return min([constant, *scales.values()]) >= 0 and all(map(_has_no_negative_part, dividends))


def is_nonnegative(extent: Extent) -> bool:
    """Whether a whole extent is proved to be at least 0 at all sizes."""
    if is_static(extent):
        return bool(extent >= 0)
    if _has_no_negative_part(extent):
        return True
    line = _lower_line(extent)
    return line is not None and min(line[0], default=0) >= 0 and bool(line[1] > -1)


def grows(extent: Extent) -> bool:
    """Whether it rises with the sizes, though it may be negative for inputs that are too small."""
    line = None if is_static(extent) else _lower_line(extent)
    return line is not None and len(line[0]) > 0 and min(line[0]) > 0


def is_less(a: Extent, b: Extent) -> bool:
    if not all(scale.q == 1 for scale in [terms(a - b)[1], *terms(a - b)[0].values()]):
        raise Undecided
    if is_nonnegative(tidy(b - a - 1)):
        return True
    if is_nonnegative(tidy(a - b)):
        return False
    raise Undecided


def is_equal(a: Extent, b: Extent) -> bool:
    if sympy.expand(a - b) == 0:
        return True
    # Exporters compare a tensor's extents with -1, which none has.
    if (grows(a) and b == -1) or (grows(b) and a == -1):
        return False
    for low, high in (a, b), (b, a):
        try:
            if is_less(low, high):
                return False
        except Undecided:
            continue
    raise Undecided
