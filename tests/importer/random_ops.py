"""Graphs of one op with random attributes, on static and on run-time extents."""

import numpy as np

from importer.graphs import Graph

END = 2**63 - 1


def image(dice, opset, channels, axes, least=9, **options):
    """A graph and its input [batch, channels, spatial...]. Some of its extents are named."""
    g = Graph(opset, dice.randrange(1000))
    names = ["batch", *(f"side{axis}" for axis in range(axes))]
    g.sizes = [
        {name: dice.randint(least, least + 7) for name in names} | {"batch": n} for n in (1, 2)
    ]
    batch, *sides = (name if dice.random() < 0.6 else g.sizes[1][name] for name in names)
    return g, g.input(batch, channels, *sides, **options)


def numbers(dice, count, low, high):
    return [dice.randint(low, high) for _ in range(count)]


def conv(dice):
    axes, groups = dice.randint(1, 3), dice.choice([1, 1, 2])
    g, x = image(dice, dice.choice([9, 11, 22]), 2 * groups, axes)
    kernel, mode = (
        numbers(dice, axes, 1, 4),
        dice.choice([None, None, "VALID", "SAME_UPPER", "SAME_LOWER"]),
    )
    strides = [dice.randint(1, max(k, 3 if k == 1 or not mode else 1)) for k in kernel]
    window = {"pads": numbers(dice, 2 * axes, 0, 3), "dilations": numbers(dice, axes, 1, 2)}
    bias = [g.weight(3 * groups)] if dice.random() < 0.5 else []
    weight = g.weight(3 * groups, 2, *kernel)
    y = g.Conv(
        x, weight, *bias, group=groups, strides=strides, auto_pad=mode, **({} if mode else window)
    )
    return g.giving(y)


def conv_transpose(dice):
    axes, groups = dice.randint(1, 2), dice.choice([1, 2])
    g, x = image(dice, dice.choice([11, 22]), 2 * groups, axes)
    strides, mode = numbers(dice, axes, 1, 3), dice.choice([None, None, "SAME_UPPER", "SAME_LOWER"])
    kernel = [dice.randint(stride, 4) for stride in strides]
    window = {
        "pads": numbers(dice, 2 * axes, 0, 2),
        "output_padding": [dice.randrange(stride) for stride in strides],
    }
    weight, bias = g.weight(2 * groups, 3, *kernel), g.weight(3 * groups)
    shared = {"group": groups, "strides": strides, "dilations": numbers(dice, axes, 1, 2)}
    return g.giving(
        g.ConvTranspose(x, weight, bias, auto_pad=mode, **shared, **({} if mode else window))
    )


def pool(dice):
    axes, op = dice.randint(1, 3), dice.choice(["MaxPool", "AveragePool", "AveragePool", "LpPool"])
    counts = dice.randint(0, 1) if op == "AveragePool" else None
    # ONNX Runtime 1.24 counts the padding otherwise than ONNX does in opset 19, and with ceil_mode.
    g, x = image(dice, 18 if counts else 19, 2, axes)
    kernel, mode = (
        numbers(dice, axes, 1, 4),
        dice.choice([None, None, None, "SAME_UPPER", "SAME_LOWER"]),
    )
    before = [dice.randrange(k) for k in kernel]
    window = {
        "pads": before + (before if dice.random() < 0.6 else [dice.randrange(k) for k in kernel]),
        "ceil_mode": 0 if counts else dice.randint(0, 1),
        "dilations": numbers(dice, axes, 1, dice.choice([1, 1, 2])) if g.opset == 19 else None,
    }
    strides = [dice.randint(1, k if mode else 3) for k in kernel]
    shared = {"kernel_shape": kernel, "strides": strides, "count_include_pad": counts}
    return g.giving(g.node(op, x, auto_pad=mode, **shared, **({} if mode else window)))


def resize(dice):
    g, x = image(dice, 19, 2, 2)
    mode = dice.choice(["nearest", "nearest", "linear", "cubic"])
    coordinates = dice.choice(
        ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric"]
    )
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": coordinates,
        "nearest_mode": dice.choice(
            ["floor", "floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]
        ),
        "cubic_coeff_a": dice.choice([-0.75, -0.5]),
        "exclude_outside": dice.randint(0, 1) if mode == "cubic" else None,
    }
    if dice.random() < 0.5:
        choices = [1.0, 2.0, 3.0] + ([] if coordinates == "align_corners" else [0.5, 1.5, 0.75])
        return g.giving(g.Resize(x, None, [1.0, 1.0, *dice.choices(choices, k=2)], **attributes))
    sides = [
        g.Add(g.Mul(g.extent(x, a), [dice.randint(0, 2)]), [dice.randint(2, 9)]) for a in (2, 3)
    ]
    return g.giving(
        g.Resize(x, None, None, g.Concat(g.extent(x, 0), [2], *sides, axis=0), **attributes)
    )


def slices(dice):
    g, x = image(dice, dice.choice([10, 13]), 9, 2)
    axes, bounds = dice.sample([1, -2, 3], dice.randint(1, 3)), []
    for axis in axes:
        middle = g.Div(g.extent(x, axis % 4), [2])
        low = dice.choice([[0], [2], [-7], [-END], g.Sub(middle, [3])])
        high = dice.choice([[END], [10**9], [-1], [8], g.extent(x, axis % 4), g.Add(middle, [3])])
        step = dice.choice([1, 1, 2, 3, -1, -2])
        high = [-1] if step < 0 and high == [END] and dice.random() < 0.5 else high
        bounds.append((low, high, [step]) if step > 0 else (high, low, [step]))
    starts, ends, steps = (g.Concat(*column, axis=0) for column in zip(*bounds, strict=True))
    return g.giving(g.Slice(x, starts, ends, [axis % 4 for axis in axes], steps))


def pad(dice):
    g, x = image(dice, 19, 5, dice.randint(0, 3))
    mode, rank = (
        dice.choice(["constant", "constant", "reflect", "edge", "wrap"]),
        len(g.sizes[0]) + 1,
    )
    least = -2 if mode == "constant" else 0
    sides = [
        [0, *(dice.choice([0, dice.randint(least, 3)]) for _ in range(rank - 1))] for _ in range(2)
    ]
    margins = sides[0] + sides[1]
    if dice.random() < 0.4:  # up to a multiple of 4
        rest = g.Mod(g.Sub([4], g.Mod(g.extent(x, rank - 1), [4])), [4])
        margins = g.Concat(margins[:-1], rest, axis=0)
    return g.giving(
        g.Pad(x, margins, dice.choice([None, 1.5]) if mode == "constant" else None, mode=mode)
    )


def recurrent(dice):
    op, g = dice.choice(["LSTM", "GRU", "RNN"]), Graph(dice.choice([9, 14]), dice.randrange(1000))
    direction = dice.choice(["forward", "reverse", "bidirectional"])
    count, gates = 1 + (direction == "bidirectional"), {"LSTM": 4, "GRU": 3, "RNN": 1}[op]

    def sometimes(make, chance=0.5):
        return make() if dice.random() < chance else None

    x = g.input("length", "batch", 3)
    operands = [
        *(g.weight(count, 5 * gates, depth) for depth in (3, 5)),
        sometimes(lambda: g.weight(count, 10 * gates), 0.8),
        sometimes(
            lambda: g.input("batch", dtype=np.int32, make=lambda s: g.rng.integers(1, 5, s)), 0.25
        ),
        *(sometimes(lambda: g.input(count, "batch", 5)) for _ in range(1 + (op == "LSTM"))),
        *([sometimes(lambda: g.weight(count, 15), 0.2)] if op == "LSTM" else []),
    ]
    attributes = {
        "clip": sometimes(lambda: 0.8, 0.15),
        "linear_before_reset": dice.randint(0, 1) if op == "GRU" else None,
        "activations": sometimes(lambda: ["Relu"] * count) if op == "RNN" else None,
    }
    results = g.node(
        op,
        x,
        *operands,
        outputs=2 + (op == "LSTM"),
        hidden_size=5,
        direction=direction,
        **attributes,
    )
    return g.giving(*results, sizes=[{"length": 4, "batch": 1}, {"length": 6, "batch": 3}])


def reduction(dice):
    op = dice.choice(["Sum", "Mean", "Max", "Min", "L1", "L2", "LogSumExp", "SumSquare"])
    whole = op in ("Sum", "Max", "Min", "L1", "SumSquare") and dice.random() < 0.4
    g, x = image(dice, dice.choice([11, 18]), 3, 2, dtype=np.int32 if whole else np.float32)
    axes, keep = dice.sample([0, -3, 2, -1], dice.randint(0, 3)) or None, dice.randint(0, 1)
    given = {"axes": axes} if g.opset == 11 else {}
    return g.giving(g.node(f"Reduce{op}", x, *([] if given else [axes]), keepdims=keep, **given))


def softmax(dice):
    g, x = image(dice, dice.choice([11, 13]), 3, 2)
    return g.giving(
        g.node(dice.choice(["Softmax", "LogSoftmax"]), x, axis=dice.choice([None, 1, -2, 3]))
    )


def einsum(dice):
    g = Graph(12, dice.randrange(1000))
    extents = {"a": 2, "b": "batch", "c": 3, "d": "length", "e": 1}
    terms = ["".join(dice.sample("abcde", dice.randint(1, 4))) for _ in range(dice.randint(1, 3))]
    letters = sorted(set("".join(terms)))
    wanted = "".join(dice.sample(letters, dice.randint(0, len(letters))))
    inputs = [g.input(*(extents[letter] for letter in term)) for term in terms]
    y = g.Einsum(*inputs, equation=f"{','.join(terms)}->{wanted}")
    return g.giving(y, sizes=[{"batch": 1, "length": 4}, {"batch": 3, "length": 2}])


def movements(dice):
    """A chain of the ops that the importer shortens, on distinct numbers."""
    g = Graph(13)
    g.sizes = [{"batch": 2, "length": 3}, {"batch": 5, "length": 7}]
    x, rank = g.input("batch", 1, "length", 4), 4
    for _ in range(dice.randint(2, 7)):
        axis, choice = dice.randrange(rank), dice.randrange(7)
        shape = g.Shape(x)
        front, back = g.Slice(shape, [0], [axis]), g.Slice(shape, [axis + 2], [END])
        if choice == 0:
            x = g.Transpose(x, perm=dice.sample(range(rank), rank))
        elif choice == 1 and rank < 6:
            x, rank = g.Unsqueeze(x, [axis]), rank + 1
            if dice.random() < 0.6:
                x = g.Expand(x, [dice.randint(2, 3)] + [1] * (rank - 1 - axis))
        elif choice == 2 and axis + 1 < rank:
            x, rank = g.Reshape(x, g.Concat(front, [-1], back, axis=0)), rank - 1
        elif choice == 3:
            x = g.Split(g.Concat(x, g.Neg(x), axis=axis), axis=axis, outputs=2)[dice.randrange(2)]
        elif choice == 4:
            x = g.Gather(
                x,
                dice.choice([[0, -1], [-1], g.Range(0, g.Squeeze(g.extent(x, axis), [0]), 1)]),
                axis=axis,
            )
        elif choice == 5:
            x = g.Tile(x, [1 + (k == axis) for k in range(rank)])
        else:
            x = g.Mul(x, g.Cast(g.extent(x, axis), to=1))
    return g.giving(g.Identity(x))


def integers(dice):
    g = Graph(14, dice.randrange(1000))
    dtype = dice.choice([np.int32, np.int64])
    a, b = (
        g.input("n", dtype=dtype),
        g.input("n", dtype=dtype, make=lambda s: g.rng.choice([-3, -2, 2, 5], s)),
    )
    size = g.Cast(g.Sub(g.extent(a, 0), [dice.randint(0, 30)]), to=7 if dtype == np.int64 else 6)
    a, b = dice.choice(
        [(a, b), (size, np.array([dice.choice([2, 7, -3])], dtype)), (g.Add(a, size), b)]
    )
    op, fmod = dice.choice([("Div", None), ("Mod", 0), ("Mod", 1), ("Max", None), ("Less", None)])
    return g.giving(g.node(op, a, b, fmod=fmod), sizes=[{"n": 9}, {"n": 24}])


def attention(dice):
    """As exporters spell it."""
    g = Graph(14, dice.randrange(1000))
    q, k, v = (g.input("batch", 2, rows, 4) for rows in ("queries", "keys", "keys"))
    keys = g.Transpose(k, perm=[0, 1, 3, 2])
    scores = dice.choice([
        lambda: g.Div(g.MatMul(q, keys), 2.0),
        lambda: g.MatMul(g.Mul(q, 0.6), g.Mul(0.7, keys)),
        lambda: g.MatMul(q, keys),
    ])()  # fmt: skip
    for _ in range(dice.randint(0, 2)):
        shape = dice.choice(
            [("batch", 1, 1, "keys"), ("queries", "keys"), ("batch", 2, "queries", "keys")]
        )
        seen = g.input(*shape, dtype=bool, make=lambda s: g.rng.random(s) < 0.6)
        low = dice.choice([float(np.finfo(np.float32).min), -1e4, -30.0])
        scores = dice.choice([
            lambda x, seen=seen, low=low: g.Add(x, g.Where(seen, 0.0, max(low, -1e30) / 100)),
            lambda x, seen=seen, low=low: g.Where(seen, x, low),
            lambda x, seen=seen, low=low: g.Where(g.Not(seen), low, x),
            lambda x, shape=shape: g.Add(g.input(*shape), x),
        ])(scores)  # fmt: skip
    sizes = [{"batch": 2, "queries": 3, "keys": 2}, {"batch": 1, "queries": 70, "keys": 101}]
    return g.giving(g.MatMul(g.Softmax(scores, axis=-1), v), sizes=sizes)


FAMILIES = [
    *(conv, conv_transpose, pool, resize, slices, pad, recurrent),
    *(reduction, softmax, einsum, movements, integers, attention),
]
