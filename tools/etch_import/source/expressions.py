"""Writes one step or constant as a C++ expression."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from etch_import.graph.extents import Extent, Name, Quotient, is_static, names_in, terms, tidy
from etch_import.graph.folding import uniform
from etch_import.graph.pointwise import TAKE_NUMBERS
from etch_import.graph.values import BOOL, ELEMENTS, FLOAT, INT64, Option, Value
from etch_import.source.calls import call_of
from etch_import.source.members import is_counting, is_written_in_place
from etch_import.source.spelling import Spelling, number_text

# How loosely each operator binds. Comparisons and logic always get parentheses inside each other.
OPERAND, UNARY, PRODUCT, SUM, TEST = range(5)
INFIX = {"*": PRODUCT, "/": PRODUCT, "+": SUM, "-": SUM}
INFIX |= dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "&", "|"), TEST)
PREFIX = {"negate": "-", "!": "!"}
FIRST_IS_A_TENSOR = {"clamp", "leaky_relu", "elu", "pad", "where", "isnan", "isinf"}


@dataclass(frozen=True)
class Expression:
    text: str
    binding: int = OPERAND
    sized: frozenset[Name] = frozenset()  # the names that its tensors have sizes for
    named: frozenset[Name] = frozenset()  # those that its ops need sizes for

    def within(self, loosest: int) -> str:
        return self.text if self.binding <= loosest else f"({self.text})"


def joined(text: str, binding: int, operands: Sequence[Expression]) -> Expression:
    sized = frozenset(name for x in operands for name in x.sized)
    return Expression(text, binding, sized, frozenset(name for x in operands for name in x.named))


def infix(a: Expression, op: str, b: Expression) -> Expression:
    binding = INFIX[op]
    if op == "+" and re.fullmatch(r"-[\d.]+", b.text) and b.text != "-0.0":
        op, b = "-", Expression(b.text[1:])
    left = a.within(SUM if binding == TEST else binding)
    return joined(f"{left} {op} {b.within(binding - 1)}", binding, [a, b])


def is_filled(value: Value) -> bool:
    return value.op == "expand" and uniform(value) is not None


def names_to_look_up(value: Value | None, inputs: Iterable[Value]) -> set[Name]:
    """Those whose sizes a step takes from another tensor, by `sizes_of` or `extent_value`."""
    formulas = [x.data for x in inputs if x.op == "constant" and x.data is not None]
    found = names_in(e for data in formulas if data.dtype == object for e in data.flat)
    return found | (value.names if value and (value.op == "arange" or is_filled(value)) else set())


class Expressions:
    """Those of one function."""

    def __init__(
        self,
        spelling: Spelling,
        parameters: Sequence[Value],
        hidden: set[str],
        named: Callable[[Value], Expression],
    ) -> None:
        """`hidden` has the names in the function that would hide one of etch's."""
        self._spelling, self._parameters, self._hidden, self._named = (
            spelling,
            parameters,
            hidden,
            named,
        )

    def call(
        self, name: str, options: Iterable[object], operands: Sequence[Expression]
    ) -> Expression:
        function = self._spelling.template(
            f"etch::{name}" if name in self._hidden else name, options
        )
        return joined(f"{function}({', '.join(x.text for x in operands)})", OPERAND, operands)

    def operand(self, value: Value) -> Expression:
        return self._constant(value) if is_written_in_place(value) else self._named(value)

    def of_op(self, value: Value) -> Expression:
        if is_filled(value):
            return self._filled(value, uniform(value))
        if value.op == "arange":
            return self._created("arange", value)
        operands = [
            Expression(number_text(uniform(x), x.dtype), UNARY) if plain else self.operand(x)
            for x, plain in zip(value.args, _plain_numbers(value), strict=True)
        ]
        if value.op in INFIX:
            return infix(operands[0], value.op, operands[1])
        if value.op in PREFIX:
            return joined(PREFIX[value.op] + operands[0].within(OPERAND), UNARY, operands)
        if value.op == "same_extents":
            checked = self.call(value.op, [self._spelling.tensor(value)], operands)
            return Expression(checked.text, OPERAND, frozenset(value.names))
        if value.op == "batch_norm":
            operands.append(Expression("nn::inference"))
        return self.call(*call_of(value), operands)

    def _sizes(self, names: set[Name]) -> list[Expression]:
        sources = []
        while names:
            best = max(self._parameters, key=lambda parameter: len(parameter.names & names))
            assert best.names & names
            sources.append(self._named(best))
            names = names - best.names
        return [self.call("sizes_of", [], sources)] if sources else []

    def _created(self, name: str, value: Value, *operands: Expression) -> Expression:
        made = self.call(
            name, [self._spelling.tensor(value)], [*operands, *self._sizes(value.names)]
        )
        return Expression(made.text, OPERAND, frozenset(value.names))

    def _filled(self, value: Value, number: object) -> Expression:
        text = number_text(number, value.dtype)
        if value.rank == 0:
            return Expression(f"{self._spelling.tensor(value)}({text})")
        if text in ("0", "0.0", "false", "1", "1.0", "true"):
            return self._created("ones" if number else "zeros", value)
        return self._created("full", value, Expression(text))

    def _constant(self, value: Value) -> Expression:
        data = np.asarray(value.data)
        if data.dtype == object:
            entries = [self._formula(entry, value) for entry in data.flat]
            line = self.call("stack", [], entries) if data.size > 1 else entries[0]
            natural = (data.size,) if data.size > 1 else ()
        elif data.size < 2 or uniform(value) is not None:
            return self._filled(value, uniform(value) if data.size else 0)
        elif is_counting(value):
            return self._created("arange", value)
        else:
            numbers = ", ".join(number_text(number, value.dtype) for number in data.flat)
            line = Expression(f"Tensor<{ELEMENTS[value.dtype]}, {data.size}>{{{numbers}}}")
            natural = (data.size,)
        return line if natural == value.shape else self.call("reshape", value.shape, [line])

    def _formula(self, extent: Extent, like: Value) -> Expression:
        """A formula of extents as a scalar."""
        element = ELEMENTS[like.dtype]
        if not names_in([extent]):
            return Expression(f"Scalar<{element}>({number_text(extent, like.dtype)})")
        numerator, denominator = sympy.fraction(sympy.together(extent))
        if like.dtype.itemsize >= 4 and (found := self._extent_of_parameter(extent, element)):
            return found
        whole = self._whole_formula(tidy(numerator))
        converted = whole if like.dtype == INT64 else self.call("cast", [element], [whole])
        return (
            converted if denominator == 1 else infix(converted, "/", Expression(str(denominator)))
        )

    def _extent_of_parameter(self, extent: Extent, element: str) -> Expression | None:
        for parameter in self._parameters:
            if extent in parameter.shape:
                options = [element, parameter.shape.index(extent)]
                return Expression(self.call("extent_value", options, [self._named(parameter)]).text)
        return None

    def _whole_formula(self, extent: Extent) -> Expression:
        if is_static(extent):
            return Expression(str(extent), UNARY)
        if found := self._extent_of_parameter(extent, ELEMENTS[INT64]):
            return found
        if extent.is_Symbol:  # the parameters have it only inside formulas
            line = self._created("zeros", Value("zeros", BOOL, (extent,)))
            return Expression(self.call("extent_value", [ELEMENTS[INT64], 0], [line]).text)
        if extent.func == Quotient:
            return self.call(
                "floor_divide", [], [self._whole_formula(tidy(e)) for e in extent.args]
            )
        if extent.is_Add:
            scales, shift = terms(extent)
            op, parts = "+", [*(scales[term] * term for term in sorted(scales, key=str)), shift]
        elif extent.is_Pow:
            op, parts = "*", [extent.base] * int(extent.exp)
        else:
            op, parts = "*", list(extent.args)
        result, *others = (self._whole_formula(tidy(part)) for part in parts if part != 0)
        for other in others:
            result = infix(result, op, other)
        return result


def _plain_numbers(value: Value) -> list[bool]:
    """For each operand, whether it is written as a number and not as a tensor."""
    plain = [
        value.op in TAKE_NUMBERS and x.rank == 0 and x.dtype != BOOL and uniform(x) is not None
        for x in value.args
    ]
    if value.op == "where":  # between two numbers, etch takes these types
        plain[1] &= not plain[2] or value.dtype in (FLOAT, INT64)
    elif all(plain) or value.op in FIRST_IS_A_TENSOR:
        plain[0] = False
    return plain


def names_in_options(value: Value) -> set[Name]:
    options = (o.numbers if isinstance(o, Option) else [o] for o in value.options)
    return value.names | names_in(number for numbers in options for number in numbers)
