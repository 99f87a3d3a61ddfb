"""Activations, and softmax."""

import math

from etch_import.errors import require
from etch_import.graph.axes import along_axis, reduce
from etch_import.graph.extents import is_static, product
from etch_import.graph.folding import make
from etch_import.graph.layers import check_reals, is_stored
from etch_import.graph.pointwise import add, cast, divide, each, fit_to, multiply, subtract, where
from etch_import.graph.shapes import along, arange, reshape
from etch_import.graph.values import Option, Value
from etch_import.ops.registry import Node, declare, op

declare("Relu Sigmoid Softplus Mish HardSwish", lambda node: each(node.op.lower(), node[0]))
declare("Softsign", lambda node: divide(node[0], add(1, each("abs", node[0]))))
declare("LeakyRelu", lambda node: each("leaky_relu", node[0], node.get("alpha")), "alpha")
declare("Elu", lambda node: each("elu", node[0], node.get("alpha")), "alpha")


def gelu(x: Value, approximate: bool) -> Value:
    return each("gelu", x, options=(Option("TanhApproximation"),) if approximate else ())


declare(
    "Gelu",
    lambda node: gelu(node[0], node.get("approximate") == "tanh"),
    only={"approximate": ["none", "tanh"]},
)


@op("com.microsoft.Gelu com.microsoft.BiasGelu com.microsoft.FastGelu", private={})
def biased_gelu(node: Node) -> Value:
    return gelu(add(node[0], node.optional(1) or 0), node.op.endswith("FastGelu"))


@op("Swish", "alpha")
@op("com.microsoft.QuickGelu", private={"alpha": 1.702})
def swish(node: Node) -> Value:
    return multiply(node[0], each("sigmoid", multiply(node[0], node.get("alpha"))))


@op("Selu", "alpha gamma")
def selu(node: Node) -> Value:
    return multiply(each("elu", node[0], node.get("alpha")), node.get("gamma"))


@op("Celu", "alpha")
def celu(node: Node) -> Value:
    x, alpha = node[0], node.get("alpha")
    below = multiply(each("expm1", divide(each("minimum", x, 0), alpha)), alpha)
    return where(each(">", x, 0), x, below)


@op("HardSigmoid", "alpha beta")
def hard_sigmoid(node: Node) -> Value:
    alpha, beta = node.get("alpha"), node.get("beta")
    if math.isclose(alpha, 1 / 6, rel_tol=1e-7) and beta == 0.5:
        return each("hardsigmoid", node[0])
    return each("clamp", add(multiply(node[0], alpha), beta), 0, 1)


@op("ThresholdedRelu", "alpha")
def thresholded_relu(node: Node) -> Value:
    return where(each(">", node[0], node.get("alpha")), node[0], 0)


@op("Shrink", "bias lambd")
def shrink(node: Node) -> Value:
    x, bias, bound = node[0], node.get("bias"), node.get("lambd")
    check_reals(x)
    above = where(each(">", x, bound), subtract(x, bias), 0)
    return where(each("<", x, -bound), add(x, bias), above)


@op("PRelu")
def prelu(node: Node) -> Value:
    x, slope = node[0], fit_to(node[1], node[0].shape)
    count = product(slope.shape)
    by_channel = x.rank > 1 and slope.shape[1 - x.rank :] == (x.shape[1], *[1] * (x.rank - 2))
    if (
        is_stored(slope)
        and is_static(count)
        and (count == 1 or (by_channel and count == x.shape[1]))
    ):
        check_reals(x, slope)
        return make("prelu", x.dtype, x.shape, [x, reshape(slope, [count])])
    return where(each("<", x, 0), multiply(x, slope), x)


@op("Softmax LogSoftmax Hardmax", "axis")
def softmax(node: Node) -> Value:
    x = node[0]
    require(x.rank > 0, "its input has no axes")
    axis = x.axis(node.get("axis"))
    if node.version < 13:  # it took all the axes from that one on
        x = reshape(x, (*x.shape[:axis], product(x.shape[axis:])))
    if node.op == "Hardmax":
        positions = along(arange(x.shape[axis]), axis, x.rank)
        result = cast(each("==", positions, reduce("argmax", x, [axis])), x.dtype)
    else:
        result = along_axis("softmax" if node.op == "Softmax" else "log_softmax", x, axis)
    return reshape(result, node[0].shape)
