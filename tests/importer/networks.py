"""Small networks, spelled as exporters spell them."""

import numpy as np

from importer.graphs import Graph

SENTENCES = [{"batch": 1, "length": 5}, {"batch": 3, "length": 9}]


def linear(g, path, x, inputs, outputs):
    with g.inside(path):
        return g.Add(g.weight(outputs, name=f"{path}.bias"), g.MatMul(x, g.weight(inputs, outputs)))


def layer_norm(g, path, x, features):
    with g.inside(path):
        centred = g.Sub(x, g.ReduceMean(x, axes=[-1]))
        spread = g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, 2.0), axes=[-1]), 1e-5))
        scaled = g.Mul(g.Div(centred, spread), g.weight(features, name=f"{path}.weight"))
        return g.Add(scaled, g.weight(features, name=f"{path}.bias"))


def transformer(layers=3, features=40, named_nodes=True):
    """Its first layer alone makes the mask, and its output layer shares the embedding."""
    g = Graph(14, named_nodes=named_nodes)
    ids = g.input(
        "batch", "length", dtype=np.int64, name="ids", make=lambda s: g.rng.integers(0, 50, s)
    )
    seen = g.input(
        "batch",
        "length",
        dtype=bool,
        name="seen",
        make=lambda s: np.arange(s[0] * s[1]).reshape(s) % 4 != 3,
    )
    table, mask = g.weight(50, features, name="embed.weight"), None
    with g.inside("embed"):
        x = g.Gather(table, ids)
    for path in (f"blocks.{k}" for k in range(layers)):
        with g.inside(path):
            h = layer_norm(g, f"{path}.norm", x, features)
            mask = mask or g.Where(g.Unsqueeze(seen, [1, 2]), 0.0, -np.inf)
            heads = g.Concat(g.extent(h, 0), [-1, 2, features // 2], axis=0)
            q, k, v = (
                g.Transpose(
                    g.Reshape(linear(g, f"{path}.{name}", h, features, features), heads), perm=order
                )
                for name, order in (
                    ("query", [0, 2, 1, 3]),
                    ("key", [0, 2, 3, 1]),
                    ("value", [0, 2, 1, 3]),
                )
            )
            weights = g.Softmax(g.Add(g.Div(g.MatMul(q, k), 100.0), mask), axis=-1)
            h = g.Reshape(g.Transpose(g.MatMul(weights, v), perm=[0, 2, 1, 3]), g.Shape(x))
            h = linear(g, f"{path}.mix", h, features, features)
            x = g.Add(x, g.Mul(g.Mul(h, g.Add(g.Erf(g.Div(h, 2**0.5)), 1.0)), 0.5))
    with g.inside("head"):
        return g.giving(g.MatMul(x, g.Transpose(table, perm=[1, 0])), sizes=SENTENCES)


def conv(g, path, x, inputs, outputs, stride=1):
    with g.inside(path):
        weights = (
            g.weight(outputs, inputs, 3, 3, name=f"{path}.weight"),
            g.weight(outputs, name=f"{path}.bias"),
        )
        return g.Conv(x, *weights, pads=[1] * 4, strides=[stride] * 2)


def convolutional():
    """Two stages of residual blocks, and then a picture of the input's size again."""
    g = Graph(13)
    image = x = g.input("batch", 2, "height", "width", name="image")
    for stage, (before, channels) in enumerate([(2, 4), (4, 6)]):
        for block in range(3):
            with g.inside(path := f"stages.{stage}.{block}"):
                if block == 0:
                    x = g.Relu(conv(g, f"{path}.shrink", x, before, channels, 2))
                else:
                    x = g.Add(x, g.Tanh(conv(g, f"{path}.mix", x, channels, channels)))
    grown = g.Resize(x, None, [1.0, 1.0, 4.0, 4.0])
    sizes = [{"batch": 1, "height": 8, "width": 12}, {"batch": 2, "height": 16, "width": 4}]
    return g.giving(g.Concat(image, grown, axis=1), sizes=sizes)


def flat(count):
    """Layers without any names."""
    g = Graph(9, named_nodes=False)
    x = g.input("", 3)
    for _ in range(count):
        x = g.Tanh(g.Gemm(x, g.weight(3, 3), g.weight(3), transB=1))
    return g.giving(x, sizes=[{"": 2}])
