"""Matrix products and Einsum."""

from collections import Counter
from dataclasses import dataclass

from etch_import.errors import require
from etch_import.graph.axes import reduce
from etch_import.graph.extents import product
from etch_import.graph.layers import matmul
from etch_import.graph.pointwise import add, broadcast_shape, each, fit_to, multiply, where
from etch_import.graph.shapes import (
    along,
    arange,
    expand,
    match_axis,
    permute,
    reshape,
    transpose,
)
from etch_import.graph.values import Value
from etch_import.ops.registry import Node, declare, op

declare("MatMul", lambda node: matmul(node[0], node[1]), note="of reals")


@op("Gemm", "alpha beta transA transB", note="of reals")
def gemm(node: Node) -> Value:
    require(node[0].rank == node[1].rank == 2, "it needs two matrices")
    a, b = (transpose(node[k]) if node.get(f"trans{'AB'[k]}") else node[k] for k in range(2))
    result = multiply(matmul(a, b), node.get("alpha"))
    if not node.optional(2) or node.get("beta") == 0:
        return result
    return add(result, multiply(fit_to(node[2], result.shape), node.get("beta")))


@dataclass(frozen=True)
class Labelled:
    """An operand of Einsum, with a letter for each axis."""

    value: Value
    labels: str

    def in_order(self, labels: str) -> Value:
        """With an axis of 1 for each label that it lacks."""
        x = permute(self.value, [self.labels.index(k) for k in labels if k in self.labels])
        extents = iter(x.shape)
        return reshape(x, [next(extents) if k in self.labels else 1 for k in labels])

    def summed_except(self, kept: str) -> "Labelled":
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        labels = "".join(label for label in self.labels if label in kept)
        return Labelled(reduce("sum", self.value, axes, keep=False), labels)

    def diagonal(self) -> "Labelled":
        """Without repeated labels."""
        x, labels = self.value, self.labels
        for second in reversed(range(x.rank)):
            if (first := labels.index(labels[second])) != second:
                x = match_axis(x, second, x.shape[first])
                rows, columns = (along(arange(x.shape[a]), a, x.rank) for a in (first, second))
                x = reduce("sum", where(each("==", rows, columns), x, 0), [second], keep=False)
                labels = labels[:second] + labels[second + 1 :]
        return Labelled(x, labels)


def _contract(a: Labelled, b: Labelled, kept: str) -> Labelled:
    a, b = a.summed_except(kept + b.labels), b.summed_except(kept + a.labels)
    shared = "".join(k for k in a.labels if k in b.labels and k in kept)
    inner = "".join(k for k in a.labels if k not in kept)
    rows = "".join(k for k in a.labels if k not in b.labels)
    columns = "".join(k for k in b.labels if k not in a.labels)
    labels = shared + rows + columns
    if not inner or not a.value.is_real:
        terms = multiply(a.in_order(labels + inner), b.in_order(labels + inner))
        return Labelled(terms, labels + inner).summed_except(kept)
    left, right = a.in_order(shared + rows + inner), b.in_order(shared + columns + inner)
    depth = broadcast_shape([left.shape[-len(inner) :], right.shape[-len(inner) :]])
    outer = [x.shape[len(shared) : -len(inner)] for x in (left, right)]
    left, right = (
        reshape(
            expand(x, (*x.shape[: -len(inner)], *depth)),
            (*x.shape[: len(shared)], product(own), product(depth)),
        )
        for x, own in zip((left, right), outer, strict=True)
    )
    result = matmul(left, transpose(right))
    return Labelled(reshape(result, (*result.shape[:-2], *outer[0], *outer[1])), labels)


@op("Einsum", "equation")
def einsum(node: Node) -> Value:
    given, arrow, wanted = node.get("equation").replace(" ", "").partition("->")
    terms = given.split(",")
    require(len(terms) == len(node.given), "the equation needs a term for each input")
    # Digits stand for the axes of an ellipsis, which line up at their ends.
    counts = [
        x.rank - len(term) + 3 if "..." in term else 0
        for x, term in zip(node.given, terms, strict=True)
    ]
    dots = "01234567"[: max(0, *counts)]
    terms = [t.replace("...", dots[len(dots) - n :]) for t, n in zip(terms, counts, strict=True)]
    uses = Counter("".join(terms))
    once = "".join(sorted(k for k, count in uses.items() if count == 1 and k not in dots))
    wanted = wanted.replace("...", dots) if arrow else dots + once
    fits = [len(term) for term in terms] == [x.rank for x in node.given] and set(wanted) <= set(
        uses
    )
    require(fits and "".join(uses).isalnum() | (not uses), "the equation does not fit the inputs")
    result, *others = (
        Labelled(x, term).diagonal() for x, term in zip(node.given, terms, strict=True)
    )
    for k, other in enumerate(others):
        result = _contract(result, other, wanted + "".join(terms[k + 2 :]))
    return result.summed_except(wanted).in_order(wanted)
