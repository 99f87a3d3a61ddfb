"""The norms."""

from etch_import.errors import require
from etch_import.graph.axes import pad, reduce
from etch_import.graph.extents import is_static, product
from etch_import.graph.folding import make
from etch_import.graph.layers import channel_norm, check_reals, eps_option, trailing_norm
from etch_import.graph.pointwise import add, cast, divide, each, fit_to, multiply, subtract, where
from etch_import.graph.shapes import expand, reshape, unsqueeze, with_extent
from etch_import.graph.values import FLOAT, Option, Value
from etch_import.ops.registry import Node, op


def _vectors(node: Node, *numbers: int) -> list[Value]:
    return [cast(node[k], node[0].dtype) for k in numbers]


@op(
    "BatchNormalization", "epsilon momentum", only={"training_mode": [0], "spatial": [1]}, outputs=1
)
def batch_norm(node: Node) -> Value:
    x = node[0] if node[0].rank > 1 else unsqueeze(node[0], 1)
    result = channel_norm(
        "batch_norm", x, _vectors(node, 3, 4, 1, 2), *eps_option(node.get("epsilon"))
    )
    return reshape(result, (node[0].shape[0], *result.shape[1 : node[0].rank]))


@op("InstanceNormalization", "epsilon")
def instance_norm(node: Node) -> Value:
    require(node[0].rank > 2, "its input needs a spatial axis")
    eps = eps_option(node.get("epsilon"))
    return channel_norm("instance_norm", node[0], _vectors(node, 1, 2), *eps)


@op("GroupNormalization", "epsilon num_groups", only={"stash_type": [1, 11]})
def group_norm(node: Node) -> Value:
    x, groups, vectors = node[0], node.get("num_groups"), _vectors(node, 1, 2)
    channels = vectors[0].shape[0] if node.version >= 21 else x.shape[x.axis(1)]
    require(is_static(channels) and channels % groups == 0, "the groups do not divide the channels")
    if node.version < 21:  # it had a weight for each group
        stretched = (expand(unsqueeze(v, 1), (groups, channels // groups)) for v in vectors)
        vectors = [reshape(vector, [channels]) for vector in stretched]
    return channel_norm("group_norm", x, vectors, groups, *eps_option(node.get("epsilon")))


def _scaled_norm(name: str, node: Node, x: Value, weight: Value, bias: Value | None) -> Value:
    count = x.rank - x.axis(node.get("axis", -1))
    normal = cast(trailing_norm(name, x, count, node.get("epsilon")), weight.dtype)
    return add(multiply(normal, fit_to(weight, x.shape)), fit_to(bias, x.shape) if bias else 0)


@op("LayerNormalization", "axis epsilon", only={"stash_type": [1]})
def layer_norm(node: Node) -> list[Value]:
    x = cast(node[0], FLOAT)
    axes = range(x.axis(node.get("axis")), x.rank)
    mean = reduce("mean", x, axes)
    variance = reduce("mean", each("square", subtract(x, mean)), axes)
    result = _scaled_norm("layer_norm", node, node[0], node[1], node.optional(2))
    return [result, mean, each("rsqrt", add(variance, node.get("epsilon")))]


@op("RMSNormalization", "axis epsilon stash_type")
@op(
    "SimplifiedLayerNormalization",
    private={"axis": -1, "epsilon": 1e-5, "stash_type": 1},
    outputs=1,
)
def rms_norm(node: Node) -> Value:
    return _scaled_norm("rms_norm", node, node[0], node[1], None)


@op(
    "com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization",
    private={"epsilon": 1e-12},
)
def skip_norm(node: Node) -> list[Value | None]:
    simplified = "Simplified" in node.op
    total = add(add(node[0], node.optional(3 if simplified else 4) or 0), node[1])
    name, bias = ("rms_norm", None) if simplified else ("layer_norm", node.optional(3))
    return [_scaled_norm(name, node, total, node[2], bias), None, None, total]


@op("LpNormalization", "axis", only={"p": [1, 2]})
def lp_norm(node: Node) -> Value:
    x, axis = node[0], node[0].axis(node.get("axis"))
    check_reals(x)
    if node.get("p") == 2:  # the bound only keeps a line of zeros from 0 / 0
        return make("normalize", x.dtype, x.shape, [x], axis, Option("Eps", (1e-37,)))
    size = reduce("sum", each("abs", x), [axis])
    return divide(x, where(each("==", size, 0), 1, size))


@op("MeanVarianceNormalization", "axes")
def mean_variance_norm(node: Node) -> Value:
    centred = subtract(node[0], reduce("mean", node[0], node.get("axes")))
    variance = reduce("mean", each("square", centred), node.get("axes"))
    return divide(centred, add(each("sqrt", variance), 1e-9))


@op("LRN", "alpha beta bias size")
def local_response_norm(node: Node) -> Value:
    x, size = node[0], node.get("size")
    check_reals(x)
    require(size > 0 and x.rank > 1, "it needs channels, and a size from 1 up")
    planes = reshape(each("square", x), (x.shape[0], 1, x.shape[1], product(x.shape[2:])))
    nothing = (0,) * 4
    padded = pad(
        planes, with_extent(nothing, 2, (size - 1) // 2), with_extent(nothing, 2, size // 2)
    )
    window = Option("Kernel", (size, 1)), Option("Stride", (1,))
    means = reshape(make("avg_pool2d", x.dtype, planes.shape, [padded], *window), x.shape)
    base = add(multiply(means, node.get("alpha")), node.get("bias"))
    return divide(x, each("pow", base, node.get("beta")))
