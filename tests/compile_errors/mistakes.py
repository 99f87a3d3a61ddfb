"""Programs with one mistake each, on the line marked `// <-`, and what its error must say."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Mistake:
    name: str
    # A "|" parts two wordings, where the compilers quote different things.
    words: list[str]
    body: str
    before: str = ""
    # Refusals of untraceable code come from the constant evaluator, whose messages are long.
    short: bool = True
    flags: tuple[str, ...] = ()
    # Whether nvcc, whose own messages quote no names, can give the advice.
    nvcc: bool = True
    # Whether the line may appear as a template argument, `SourceLine{6, ...}`.
    line_as_argument: bool = False

    def source(self) -> str:
        head = "#include <etch/etch.hpp>\nusing namespace etch;\n"
        tensors = "Tensor<float, 3, 4> a; Tensor<float, 5, 2> b; Tensor<float, batch, 3, 8, 9> x;"
        return f"{head}{self.before}\nint main() {{\n  {tensors}\n  {self.body}\n}}\n"


def line(name: str, statement: str, *words: str) -> Mistake:
    return Mistake(name, list(words), f"{statement}  // <-")


def untraceable(name: str, statement: str, advice: str, before: str = "") -> Mistake:
    return Mistake(name, [advice], f"{statement}  // <-", before, short=False)


MODEL = """using Images = Tensor<float, batch, 3, 8, 9>;
struct Net {
  ETCH_MODULE(Net, (nn::Conv2d<3, 4, 3>, conv), (nn::BatchNorm<4>, norm),
              (nn::Linear<100, 2>, head));
  constexpr auto operator()(const Images& x, auto mode) {
    Tensor h = relu(norm(conv(x), mode));
    return MISTAKE;  // <-
  }
};
constexpr auto loss = [](Net& net, const Images& x) { return sum(net(x, nn::training)); };"""

TRAINING = """Net net; optim::Adam<Net> adam;
  auto step = jit([](Net& net, optim::Adam<Net>& adam, const Images& x) {
    auto [value, gradients] = value_and_grad(loss)(net, x);
    adam.step(net, gradients);
    return value;
  });
  return step(net, adam, x).item() > 0;"""


def in_model(name: str, expression: str, *words: str) -> Mistake:
    return Mistake(name, list(words), TRAINING, MODEL.replace("MISTAKE", expression))


def reads_extent(mistake: Mistake) -> Mistake:
    return replace(mistake, line_as_argument=True)


STRAY = "struct Net { ETCH_MODULE(Net, (Scalar<float>, w), (nn::ReLU, act)); float rate = 1; };"
A, B = "Tensor<float, 3, 4>", "Tensor<float, 5, 2>"
X = "3, 8, 9>"
ON_A = f"[](const {A}& t)"

MISTAKES = [
    line("broadcast", "eval(a + b);", "operator+", A, B, "do not broadcast"),
    line("one_error_only", f"{A} c = relu(matmul(a, b) + a) * 2; sum<1>(c);", "matmul", A, B),
    line("mixed_types", "eval(a * cast<double>(a));", "operator*", "Tensor<double, 3, 4>", "cast<"),
    line("real_number", "eval(cast<std::int32_t>(a) * 0.5);", "operator*", "3, 4>"),
    line("integer_exp", "eval(exp(cast<std::int32_t>(a)));", "exp", "3, 4>", "float"),
    line("where_condition", "eval(where(a, a, a));", "where", A, "bool"),
    line("assignment", "b = a * 2;", "assign", A, B),
    line("assignment_type", "Tensor<double, 3, 4> c = a;", "assign", A, "Tensor<double, 3, 4>"),
    line("names", "eval(Tensor<float, batch>{} + Tensor<float, length>{});", "Batch", "Length"),
    line("element", "Tensor<short, 3> c; eval(c + c);", "Tensor", "short", "elements are"),
    line("item", "a.item();", "item", A),
    line("axis", "eval(sum<2>(a));", "sum", A, "out of range"),
    line("softmax_axis", "eval(softmax<-3>(a));", "softmax", A, "-3"),
    line("sort_option", "sort<1, Smallest>(a);", "sort", A, "Descending"),
    line("topk", "topk<5>(a * 2);", "topk", A, "k must be"),
    line("reshape", "eval(reshape<5, 2>(a));", "reshape", A, "5, 2"),
    line("permute", "eval(permute<1, 1>(a));", "permute", A, "twice"),
    line("concat", "eval(concat<0>(a, b));", "concat", A, B),
    line("gather", "eval(gather<0>(a, a));", "gather", A, "int64"),
    line(
        "formula",
        "Tensor<float, length + 1> c; eval(c + Tensor<float, length>{});",
        "Plus<",
        "Int<1",
    ),
    line(
        "halved",
        "Tensor<float, 1, 1, length> c; c = max_pool1d<2>(c);",
        "same_extents",
        "DividedBy",
    ),
    line(
        "formula_argument",
        "jit([](const Tensor<float, length + 1>& t) { return t; })(a);",
        "argument",
        "Plus<",
    ),
    line("same_extents", "same_extents<Tensor<float, 3, 5>>(a);", "same_extents", A),
    line("lazy_again", "auto h = relu(a); h = tanh(h) + a;", "write Tensor h = ..."),
    Mistake(
        "assigned_element",
        ["write through mutable_values|ReadOnlySoWriteThroughMutableValues"],
        "a(0, 1) = 3;  // <-",
        nvcc=False,
    ),
    line(
        "jit_extent",
        "jit([](const Tensor<float, batch, 3, 8, 9>& t) { return t / t.extent(0); })(x);",
        "extent_value",
        "sizes_of",
    ),
    reads_extent(
        line(
            "grad_extent", "grad([](auto& t) { return sum(t) / t.extent(0); })(x);", "extent_value"
        )
    ),
    reads_extent(in_model("model_extent", "h / h.extent(0)", "extent_value")),
    line(
        "scan_carry",
        "scan([](auto& c, auto& row) { return std::pair{sum(c), row}; }, a, b);",
        "scan",
        "next carry",
        A,
    ),
    line("scan_result", "scan([](auto& c, auto&) { return c; }, a, b);", "scan", "std::pair"),
    line("vmap_extents", "vmap([](auto& p, auto&) { return p; })(a, b);", "axis 0", A, B),
    line("lstm_features", "nn::LSTM<5, 6> lstm; lstm(Tensor<float, 3, 2, 4>{});", "3, 2, 4>"),
    line("lstm_option", "nn::LSTM<4, 6, Stride<2>> lstm; lstm(a);", "Stride<2>"),
    line("split", "split<1, 1, 2>(a);", "split", A),
    line("expand", "eval(expand<5, 4>(a));", "expand", A),
    line("scatter", "eval(scatter<0>(a, a, a));", "scatter", A, "int64"),
    line("pixel_shuffle", "eval(pixel_shuffle<2>(x));", "pixel_shuffle", X),
    line("grid_sample", "eval(grid_sample(x, a));", "grid_sample", X, A),
    line("multinomial", "Rng rng{1}; multinomial<5>(a, rng);", "multinomial", A),
    line("channels", "eval(conv2d(x, Tensor<float, 4, 2, 3, 3>{}));", "conv2d", X, "4, 2, 3, 3>"),
    line("option", "eval(conv2d<CeilMode>(x, Tensor<float, 4, 3, 3, 3>{}));", "conv2d", "CeilMode"),
    line("option_twice", "eval(max_pool2d<2, Stride<1>, Stride<2>>(x));", "max_pool", "Stride<2>"),
    line("option_length", "eval(max_pool2d<2, Stride<1, 2, 3>>(x));", "Stride<1, 2, 3>"),
    line("loss_option", "eval(mse_loss<Stride<2>>(a, a));", "mse_loss", "Stride<2>"),
    line("reduction_option", "eval(sum<0, correction<1>>(a));", "sum", "Correction<1>"),
    line("labels", "cross_entropy(a, Tensor<std::int64_t, 4>{});", "cross_entropy", A, "4>"),
    line(
        "layer_option", "nn::Linear<4, 2, Stride<2>> layer; eval(layer(a));", "Linear", "Stride<2>"
    ),
    line("norm_channels", "nn::BatchNorm<7> norm; norm(x, nn::training);", "batch_norm", X, "7>"),
    line("norm_mode", "nn::BatchNorm<3> norm; norm(x);", "batch_norm", "nn::training"),
    line(
        "sequential",
        "nn::Sequential<nn::ReLU, nn::Linear<4, 6>, nn::Linear<7, 2>> net; net(a, nn::training);",
        "linear",
        "Tensor<float, 3, 6>",
        "Tensor<float, 2, 7>",
    ),
    in_model("model_shape", "head(flatten<1>(h))", "linear", "168>", "Tensor<float, 2, 100>"),
    in_model("model_type", "h + cast<double>(h)", "operator+", "Tensor<double", "4, 6, 7>"),
    line("in_generic_grad", "grad([](auto& p, auto& q) { return sum(p + q); })(a, b);", A, B),
    line("in_generic_jit", "jit([](auto& p, auto& q) { return matmul(p, q); })(a, b);", A, B),
    line("jit_argument", f"jit({ON_A} {{ return t + 1; }})(b);", "argument", A, B),
    line("jit_const", f"jit([]({A}& t) {{ t += 1; }})(std::as_const(a));", "non-const", A),
    line("jit_capture", f"jit([a](const {A}& t) {{ return t + a; }})(a);", "jit", "captures"),
    line("plain_number", f"jit([]({A}& t, float r) {{ t *= r; }})(a, 1.0F);", "float", "Scalar<T>"),
    Mistake(
        "stray_member", ["Net", "outside ETCH_MODULE"], "jit([](Net&) {})(Net{});  // <-", STRAY
    ),
    line("not_scalar", f"grad({ON_A} {{ return t * t; }})(a);", "grad", A, "scalar"),
    line("tangent", f"jvp({ON_A} {{ return t * t; }}, a, b);", "jvp", A, B),
    line("frozen_write", f"jit([]({A}& t) {{ t += 1; }}).freeze(a)();", "freeze", "State"),
    line("transposed", "conv_transpose2d(x, Tensor<float, 4, 2, 3, 3>{});", "conv_transpose", X),
    line("layer_kernel", "nn::Conv2d<3, 4, Kernel<1, 2, 3>{}> conv; conv(x);", "Kernel<1, 2, 3>"),
    line("avg_pool_option", "avg_pool2d<2, Dilation<2>>(x);", "avg_pool", "Dilation<2>"),
    line("fold", "fold<Size<4, 6>, Kernel<2>>(Tensor<float, 1, 8, 9>{});", "fold", "1, 8, 9>"),
    line("interpolate", "interpolate<Size<4>, AlignCorners>(x);", "interpolate", "AlignCorners"),
    line("reflect", "pad<Padding<8>, ReflectMode>(x);", "pad", X, "Padding<8>"),
    line("layer_norm", "nn::LayerNorm<5> norm; norm(a);", "layer_norm", A, "Tensor<float, 5>"),
    line("group_norm", "group_norm<2>(x);", "group_norm", X, "Groups<2>"),
    line("dropout", "nn::Sequential<nn::Dropout<>> net; net(a, nn::training);", "training(rng)"),
    line("attention", "scaled_dot_product_attention(a, b, b);", "attention", A, B),
    line(
        "attention_heads",
        "Tensor<float, 2, 8, 9> k; scaled_dot_product_attention(x, k, k);",
        "heads do not divide",
        X,
    ),
    line("cache", "nn::KeyValueCache<float, 1, 3, 20, 9> c; c.attend(x, x, x);", "attend", X),
    line("narrow", "narrow<1, 5>(a, 0);", "narrow", A),
    line("update_slice", "update_slice<0>(a, b, 0);", "update_slice", A, B),
    line("mixed_reals", "a + cast<bfloat16>(a);", "element types differ", "bfloat16"),
    line("quantized_op", "transpose(Tensor<Quantized<8>, 3, 4>{});", "use cast<float>(x)"),
    line("quantized_bits", "nn::Linear<4, 2, Quantized<5>> fc;", "Quantized<8> or <4>"),
    line("autocast", f"autocast<float>({ON_A} {{ return t; }});", "bfloat16 or float16"),
    line("stack", "stack(a, b);", "stack", A, B),
    line("embedding", "embedding(a, b);", "embedding", A, "int64"),
    line("step", f"optim::SGD<{A}> sgd; sgd.step(b, a);", "step", A, B),
    line("part", f"grad({ON_A} {{ return sum(t); }}, [](auto& t) {{ return t; }})(a);", "std::tie"),
    line("view", f"double memory[12]; view<{A}>(memory);", "view", A, "double"),
    line(
        "custom_rule",
        f"custom_jvp({ON_A} {{ return t; }}, [](auto&, auto&, auto& d) {{ return sum(d); }})(a);",
        "custom_jvp",
        A,
    ),
    Mistake(
        "too_many_nodes",
        ["raise_the_cmake_variable_ETCH_MAX_NODES"],
        f"jit([]({A}& t) {{ for (int k = 0; k < 300; ++k) t = sin(t); }})(a);",
        short=False,
        flags=("-DETCH_MAX_NODES=200",),
    ),
    Mistake(
        "fast_math", ["etch: -ffast-math"], "eval(a + a);", short=False, flags=("-ffast-math",)
    ),
    Mistake(
        "part_of_fast_math",
        ["etch: -ffast-math"],
        "eval(a + a);",
        short=False,
        flags=("-funsafe-math-optimizations",),
    ),
    untraceable("assigned_slice", "slice<0, 0, 1>(a) = slice<0, 1, 2>(a);", "deleted"),
    untraceable(
        "assigned_capture",
        f"jit([]({A}& t) {{ return vmap([&](auto& row) {{ t += 1; return row; }})(t); }})(a);",
        "put_that_in_the_carry",
    ),
    untraceable(
        "nonlinear_rule",
        f"jit({ON_A} {{ return clipped(t); }})(a);",
        "must_be_linear_in_its_tangents",
        f"constexpr auto clipped = custom_jvp({ON_A} {{ return t; }},"
        "[](auto&, auto&, auto& d) { return clamp(d, -1, 1); });",
    ),
    untraceable(
        "jit_wide_number",
        f"jit({ON_A} {{ return cast<std::uint8_t>(t) + 256; }})(a);",
        "the_number_does_not_fit",
    ),
    untraceable(
        "jit_item", f"jit({ON_A} {{ return t * sum(t).item(); }})(a);", "values_are_unknown"
    ),
    untraceable(
        "jit_branch",
        f"jit({ON_A} {{ return sum(t) > 0 ? t : {A}{{}}; }})(a);",
        "return_the_tensor_or_use_where",
    ),
    untraceable(
        "jit_global",
        f"jit({ON_A} {{ return t + global; }})(a);",
        "pass_it_as_an_argument",
        f"{A} global;",
    ),
    untraceable(
        "capture_outside_jit",
        f"grad([&](const {A}& t) {{ return sum(t * a); }})(a);",
        "Pass what it captures as further arguments",
    ),
]
