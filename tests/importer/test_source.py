"""What the header looks like, and that it still computes the model."""

import re

import numpy as np
import onnx
import safetensors.numpy
from etch_import.source.names import RESERVED, identifier
from etch_import.source.project import formatted
from onnx import helper
from support.toolchain import run

from importer import networks
from importer.building import compile_program
from importer.data_sets import difference, near_the_largest, run_program
from importer.graphs import Graph, ImportTest


def weights_in(folder):
    return safetensors.numpy.load_file(next(folder.glob("*.safetensors")))


class Modules(ImportTest):
    def test_a_transformer_is_one_block_of_layers(self):
        for named_nodes in True, False:
            folder = self.imported(networks.transformer(named_nodes=named_nodes))
            text = next(folder.glob("*.hpp")).read_text()
            for part in [
                "(std::array<Block, 3>, blocks)",
                "for (const auto& block : blocks)",
                "(nn::Linear<40, 40>, query)",
                "(nn::LayerNorm<40>, norm)",
                "scaled_dot_product_attention<Scale<0.01>>(q, k, v, mask)",
                "gelu(",
                "embed.weight)",
            ]:
                self.assertIn(part, text)
            self.assertNotRegex(text, r"erf|softmax|matmul|detail|same_extents")
            self.assertEqual(formatted(text, "net.hpp"), text)
            self.assertLess(text.count("\n"), 60)
            self.assertEqual(len(weights_in(folder)), 1 + 3 * 10)
            self.assertIn("blocks.2.query.weight", weights_in(folder))

    def test_stages_share_templates_and_an_unproved_size_is_checked(self):
        folder = self.imported(networks.convolutional())
        text = next(folder.glob("*.hpp")).read_text()
        self.assertEqual(text.count("struct "), 4)
        self.assertIn("std::array<", text)
        self.assertIn("same_extents<Tensor<float, batch, 6, height, width>>", text)
        (command,) = self.commands([folder])
        with self.assertRaisesRegex(RuntimeError, "same_extents.*height = 7"):
            run_program(command, [np.zeros((1, 2, 7, 8), np.float32)], folder)

    def test_extents_can_be_fixed_and_equal_ones_become_one(self):
        text = self.header(networks.convolutional(), sizes={"height": 8, "width": 4})
        self.assertIn("using Image = Tensor<float, batch, 2, 8, 4>;", text)
        self.assertNotIn("same_extents", text)
        g = Graph()
        y = g.MatMul(g.Add(g.input("rows", "depth"), g.input(None, None)), g.weight(3, 2))
        self.assertEqual(self.header(g.giving(y)).count("= Tensor<float, rows, 3>;"), 2)

    def test_only_a_causal_mask_becomes_an_option(self):
        for form in CAUSAL_MASKS:
            self.assertIn("<IsCausal>(q, k, v)", self.header(masked_attention(form, 0)), form)
        graphs = {f"{form} {k}": masked_attention(form, k) for form in CAUSAL_MASKS for k in (0, 1)}
        self.assert_match(graphs)

    def test_a_table_that_all_blocks_read_leaves_them_an_array(self):
        g = Graph(14)
        x, table = g.input("length", 3), g.weight(20, 3)
        for path in "model.blocks.0", "model.blocks.1":
            with g.inside(path):
                rows = g.Slice(table, [0], g.extent(x, 0))
                x = g.Mul(networks.linear(g, f"{path}.mix", x, 3, 3), rows)
        self.assertIn("for (const auto& block : blocks)", self.header(g.giving(x)))

    def test_a_recurrent_layer_that_is_used_twice_is_one_member(self):
        self.assertEqual(len(weights_in(self.imported(siamese()))), 8)

    def test_the_networks_compute_what_they_did(self):
        self.assert_match(
            {
                "transformer": networks.transformer(),
                "scopes from the weights' names": networks.transformer(named_nodes=False),
                "convolutional": networks.convolutional(),
                "more layers than a struct has members": networks.flat(45),
                "a module that is called twice": called_twice(),
                "two layers of an LSTM, twice": siamese(),
                "modules that take turns": taking_turns(),
                "unsorted nodes": unsorted(),
                "functions": with_functions(),
                "a branch on a shape": with_branch(),
                "private ops": with_private_ops(),
                "sequences": with_sequences(),
                "outputs that need no op": without_ops(),
                "16 bits": in_16_bits(),
                "odd names": with_odd_names(),
            }
        )

    def test_narrow_weights_are_those_that_etch_would_make(self):
        graph, lines = networks.transformer(), []
        exact = self.imported(graph)
        for weights, option, share in ("bf16", "bfloat16", 0.03), ("q8", "Quantized<8>", 0.05):
            folder = self.imported(graph, weights)
            self.assertIn(f"nn::Linear<40, 40, {option}>", next(folder.glob("*.hpp")).read_text())
            files = [next(own.glob("*.safetensors")) for own in (folder, exact)]
            self.assertLess(files[0].stat().st_size, 0.6 * files[1].stat().st_size)
            (command,) = self.commands([folder])
            for inputs, expected in graph.data_sets():
                outputs = run_program(command, inputs, folder)
                self.assertFalse(
                    difference(outputs, expected, lambda x, s=share: near_the_largest(x, s))
                )
                self.assertTrue(difference(outputs, expected))
            net = f"imported::{folder.name}::{folder.name.capitalize()}"
            loads = " != ".join(f'etch::to_bytes(etch::load<{net}>("{file}"))' for file in files)
            lines += [
                f'#include "{next(folder.glob("*.hpp"))}"',
                f"bool {weights}() {{ return {loads}; }}",
            ]
        source = exact / "compare.cpp"
        source.write_text("\n".join([*lines, "int main() { return bf16() + 2 * q8(); }"]))
        compile_program(self.toolchain(), source, exact / "compare")
        self.assertEqual(run([str(exact / "compare")]).returncode, 0)

    def test_text_from_the_file_stays_text(self):
        model = with_odd_names().model()
        model.producer_name = 'x"\n#error\\\n*/ ??/'
        folder = self.imported(model)
        for file in *folder.glob("*.?pp"), folder / "CMakeLists.txt":
            self.assertTrue(file.read_text().isascii())
            self.assertNotRegex(file.read_text(), r"(?m)^\s*#error|\\$")

    def test_no_macro_can_become_a_name(self):
        source = self.folder / "macros.cpp"
        source.write_text("#include <cassert>\n#include <cstdarg>\n#include <cstring>\n")
        listed = self.toolchain().compile(source, "-std=gnu++20", "-dM", "-E").stdout
        macros = set(re.findall(r"^#define (\w+)", listed, re.MULTILINE))
        self.assertGreater(len(macros), 1000)
        self.assertEqual({identifier(name, "x") for name in macros} & (macros - RESERVED), set())


CAUSAL_MASKS = ["added", "numbers", "bools", "positions"]


def masked_attention(form, later):
    """Each query also sees so many later keys."""
    g = Graph(14)
    q, k, v = (g.input(2, rows, 4, name=name) for name, rows in zip("qkv", "mnn", strict=True))
    shape = g.Concat(g.extent(q, 1), g.extent(k, 1), axis=0)

    def filled(value):
        return g.ConstantOfShape(shape, value=onnx.numpy_helper.from_array(np.array([value])))

    rows, columns = (g.Range(0, g.Squeeze(g.extent(x, 1), [0]), 1) for x in (q, k))
    mask = {
        "added": g.Trilu(filled(np.float32(-np.inf)), 1 + later),
        "numbers": g.Where(
            g.Equal(g.Trilu(filled(np.float32(1)), later, upper=0), 0.0), -np.inf, 0.0
        ),
        "bools": g.Where(g.Cast(g.Trilu(filled(1), later, upper=0), to=9), 0.0, -np.inf),
        "positions": g.Where(
            g.LessOrEqual(columns, g.Unsqueeze(g.Add(rows, later), [1])), 0.0, -np.inf
        ),
    }[form]
    scores = g.Div(g.MatMul(q, g.Transpose(k, perm=[0, 2, 1])), 2.0)
    y = g.MatMul(g.Softmax(g.Add(scores, mask), axis=-1), v)
    return g.giving(y, sizes=[{"m": 3, "n": 5}, {"m": 6, "n": 4}])


def called_twice():
    g = Graph(14)
    x, weights = (
        g.input("batch", 3),
        [g.weight(3, 3, name="cell.fc.weight"), g.weight(3, name="cell.fc.bias")],
    )
    for path in "cell.fc", "cell_1.fc", "other.fc":
        with g.inside(path):
            x = g.Gemm(x, *weights, transB=1)
        x = g.Tanh(x)
    return g.giving(x, sizes=[{"batch": 2}])


def siamese():
    g = Graph(14)
    layers, results = (
        [[g.weight(1, 8, 2), g.weight(1, 8, 2), g.weight(1, 16)] for _ in range(2)],
        [],
    )
    for path in "lstm", "lstm_1":
        x = g.input("length", 3, 2)
        with g.inside(path):
            for weights in layers:
                x = g.Squeeze(g.LSTM(x, *weights, hidden_size=2), [1])
        results.append(x)
    return g.giving(g.Sub(*results), sizes=[{"length": 4}])


def taking_turns():
    g = Graph(14)
    x = g.input(2, 3)
    for path in "a.first", "b.first", "a.second", "b.second":
        x = g.Relu(networks.linear(g, path, x, 3, 3))
    return g.giving(x)


def unsorted():
    g = networks.transformer(layers=2)
    g.nodes = [g.nodes[k] for k in g.rng.permutation(len(g.nodes))]
    return g


def with_functions():
    """One calls another, which takes an attribute from its caller, and lacks an optional input."""
    g = Graph(18)
    slope = helper.make_node("LeakyRelu", ["x"], ["t"])
    slope.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    inner = [slope, helper.make_node("Clip", ["t", "low", "high"], ["y"])]
    call = helper.make_node("Inner", ["x", "low"], ["t"], domain="local")
    call.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    outer = [call, helper.make_node("Add", ["t", "x"], ["y"])]
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    g.functions = [
        helper.make_function(
            "local", "Inner", ["x", "low", "high"], ["y"], inner, opsets, ["alpha"]
        ),
        helper.make_function("local", "Outer", ["x", "low"], ["y"], outer, opsets, ["alpha"]),
    ]
    x = g.Outer(g.input("n"), -0.2, domain="local", alpha=0.5)
    return g.giving(g.Outer(x, -1.0, domain="local", alpha=3.0), sizes=[{"n": 20}])


def with_branch():
    g = Graph(14)
    x = g.input("n", 1)
    then, otherwise = (
        helper.make_graph(
            [helper.make_node(op, [x], [op])], op, [], [helper.make_empty_tensor_value_info(op)]
        )
        for op in ("Neg", "Exp")
    )
    return g.giving(
        g.If(g.Equal(g.extent(x, 1), [1]), then_branch=then, else_branch=otherwise),
        sizes=[{"n": 3}],
    )


def with_private_ops():
    g = Graph(14)
    x, microsoft = g.input(2, "n", 8), {"domain": "com.microsoft"}
    h = g.SimplifiedLayerNormalization(x, g.weight(8), epsilon=1e-3, axis=-1)
    h = g.SkipLayerNormalization(
        h, x, g.weight(8), g.weight(8), g.weight(8), epsilon=1e-2, **microsoft
    )
    h = g.SkipSimplifiedLayerNormalization(
        g.BiasGelu(h, g.weight(8), **microsoft), x, g.weight(8), epsilon=1e-2, **microsoft
    )
    return g.giving(
        g.QuickGelu(g.FastGelu(g.Gelu(h, **microsoft), **microsoft), **microsoft), sizes=[{"n": 3}]
    )


def with_sequences():
    g = Graph(14)
    parts = g.SplitToSequence(g.input("n", 3), axis=1, keepdims=0)
    longer = g.SequenceInsert(parts, g.Exp(g.SequenceAt(parts, -1)), 1)
    return g.giving(g.ConcatFromSequence(longer, axis=0, new_axis=1), sizes=[{"n": 2}])


def without_ops():
    g = Graph(14)
    x, _ = g.input("n", 3), g.input(4)
    copies = g.Identity(x), g.Identity(x), g.Identity(g.weight(2, 9))
    return g.giving(*copies, g.Shape(x), g.Size(x), sizes=[{"n": 2}, {"n": 0}])


def in_16_bits():
    g = Graph(17)

    def weight(*shape, name=None):
        return g.constant(g.rng.standard_normal(shape).astype(np.float16), name)

    ids = g.input("n", dtype=np.int32, make=lambda s: g.rng.integers(0, 9, s))
    x = g.LayerNormalization(g.Gather(weight(9, 4, name="embed.weight"), ids), weight(4), weight(4))
    return g.giving(g.Add(g.MatMul(x, weight(4, 6)), weight(6)), sizes=[{"n": 5}])


ODD_NAMES = [
    *(
        "class",
        "EOF",
        "errno",
        "Tensor",
        "relu",
        "sum",
        "nn",
        "init",
        "x",
        "h",
        "Self",
        "batch",
        "Net",
    ),
    *(
        "a b",
        "a_b",
        "a-b",
        "9lives",
        "模型",
        "é",
        "__",
        'q"\n#error\\',
        "*/",
        "etch_members",
        "Block",
    ),
]


def with_odd_names():
    g = Graph(14)
    total = None
    for name in ODD_NAMES:
        x = g.input(name, 2, name=name)
        with g.inside(name):
            x = g.Relu(networks.linear(g, f"{name}.{name}", x, 2, 2))
            x = g.ReduceSum(g.Mul(x, g.weight(2, name=f"{name}.relu")), [0])
        total = g.Add(total, x) if total else x
    g.nodes[-1].output[0] = "../out\n"
    return g.giving("../out\n", sizes=[dict.fromkeys(ODD_NAMES, 2)])
