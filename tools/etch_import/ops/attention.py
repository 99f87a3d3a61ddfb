"""The ops of transformers."""

import math

from etch_import.errors import require
from etch_import.graph.axes import along_axis, pad, take
from etch_import.graph.extents import divide, is_nonnegative, is_static, tidy
from etch_import.graph.layers import attention, matmul
from etch_import.graph.pointwise import add, cast, each, fit_to, multiply, subtract, where
from etch_import.graph.shapes import (
    agree,
    arange,
    concat,
    expand,
    match_axis,
    narrow,
    pick,
    reshape,
    stack,
    transpose,
    unsqueeze,
    with_extent,
)
from etch_import.graph.values import BOOL, Value, constant
from etch_import.ops.registry import Node, op


def _in_heads(x: Value, heads: int | None) -> Value:
    """[batch, heads, length, features], which an input of four axes is already."""
    if x.rank == 4:
        return x
    require(x.rank == 3 and heads, "an input needs 4 axes, or 3 and the number of its heads")
    return transpose(reshape(x, (*x.shape[:2], heads, divide(x.shape[2], heads or 1))), 1, 2)


def _joined_heads(x: Value) -> Value:
    return reshape(transpose(x, 1, 2), (x.shape[0], x.shape[2], x.shape[1] * x.shape[3]))


def _as_bias(mask: Value, like: Value) -> Value:
    if mask.dtype == BOOL:
        return where(mask, constant(0, like.dtype), -math.inf)
    return cast(mask, like.dtype)


def _masks(node: Node, q: Value, k: Value) -> list[Value]:
    """Those that are given, each as bools or as reals to add."""
    masks, keys = [], k.shape[2]
    if mask := node.optional(3):
        missing = tidy(keys - mask.shape[mask.axis(-1)])
        if node.version >= 24 and missing != 0 and is_nonnegative(missing):
            nothing = (0,) * mask.rank
            hidden = False if mask.dtype == BOOL else -math.inf
            mask = pad(mask, nothing, (*nothing[1:], missing), hidden)
        masks.append(mask if mask.dtype == BOOL else cast(mask, q.dtype))
    if lengths := node.optional(6):
        require(not node.get("is_causal"), "is_causal with nonpad_kv_seqlen is not supported")
        masks.append(each("<", arange(keys), reshape(lengths, (lengths.shape[0], 1, 1, 1))))
    return [fit_to(mask, (*q.shape[:3], keys)) for mask in masks]


def _for_each_query_head(x: Value, heads: int) -> Value:
    groups = (*x.shape[:2], heads // x.shape[1], *x.shape[2:])
    return reshape(expand(unsqueeze(x, 2), groups), with_extent(x.shape, 1, heads))


@op("Attention", "is_causal q_num_heads kv_num_heads scale softcap softmax_precision",
    only={"qk_matmul_output_mode": [0, 1, 2, 3]})  # fmt: skip
def attend(node: Node) -> list[Value | None]:
    q = _in_heads(node[0], node.get("q_num_heads"))
    k, v = (_in_heads(node[number], node.get("kv_num_heads")) for number in (1, 2))
    past = node[4].shape[2] if node.optional(4) else 0
    if node.optional(4):
        k, v = concat([node[4], k], 2), concat([node[5], v], 2)
    heads, features = q.shape[1], agree([q.shape[3], k.shape[3]])
    grouped = is_static(heads) and is_static(k.shape[1]) and heads % k.shape[1] == 0
    require(grouped and is_static(features), "the heads must be fixed, and the key's divide them")
    q, k = match_axis(q, 3, features), match_axis(match_axis(k, 3, features), 0, q.shape[0])
    for axis in range(3):
        v = match_axis(v, axis, k.shape[axis])
    masks, causal = _masks(node, q, k), bool(node.get("is_causal"))
    fused = not node.get("softcap") and not node.wants(3)
    if causal and (past != 0 or not fused):
        masks.append(each("<=", arange(k.shape[2]), add(unsqueeze(arange(q.shape[2]), 1), past)))
        causal = False
    while len(masks) > 1:
        a, b = masks.pop(), masks.pop()
        both = a.dtype == b.dtype == BOOL
        masks.append(each("&", a, b) if both else add(_as_bias(a, q), _as_bias(b, q)))
    scale, shown = node.get("scale", features**-0.5), None
    if fused:
        result = attention(q, k, v, masks[0] if masks else None, scale, causal)
    else:
        cap = node.get("softcap")
        reason = "releases of ONNX differ on whether softcap comes before a mask"
        require(not cap or not masks, reason)
        scores = multiply(matmul(q, transpose(_for_each_query_head(k, heads))), scale)
        masked = add(scores, _as_bias(masks[0], q)) if masks else scores
        capped = multiply(each("tanh", each("/", masked, cap)), cap) if cap else masked
        weights = along_axis("softmax", capped, -1)
        result = matmul(weights, _for_each_query_head(v, heads))
        shown = [scores, masked, capped, weights][node.get("qk_matmul_output_mode")]
    return [result if node[0].rank == 4 else _joined_heads(result), k, v, shown]


@op("RotaryEmbedding", "interleaved num_heads rotary_embedding_dim")
def rotary_embedding(node: Node) -> Value:
    x = _in_heads(node[0], node.get("num_heads"))
    turned = node.get("rotary_embedding_dim") or x.shape[3]
    half = divide(turned, 2)
    tables = (take(node[k], node[3], 0) if node.optional(3) else node[k] for k in (1, 2))
    cos, sin = (unsqueeze(narrow(table, 2, 0, half), 1) for table in tables)
    if node.get("interleaved"):
        pairs = reshape(narrow(x, 3, 0, turned), (*x.shape[:3], half, 2))
        first, second = pick(pairs, 4, 0), pick(pairs, 4, 1)
    else:
        first, second = narrow(x, 3, 0, half), narrow(x, 3, half, half)
    parts = [
        subtract(multiply(first, cos), multiply(second, sin)),
        add(multiply(second, cos), multiply(first, sin)),
    ]
    if node.get("interleaved"):
        parts = [reshape(stack(parts, 4), (*parts[0].shape[:3], turned))]
    result = concat([*parts, narrow(x, 3, turned, x.shape[3] - turned)], 3)
    return result if node[0].rank == 4 else _joined_heads(result)
