"""Each op of a case, as C++ against the public API."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

ELEMENTS = {"f32": "float", "f64": "double", "i64": "std::int64_t", "bool": "bool"}


@dataclass(frozen=True)
class Call:
    """An op's operands as C++ expressions, with their descriptions and its attributes."""

    names: list[str]
    inputs: list[dict[str, Any]]
    attrs: dict[str, Any]

    def of(self, function: str, *options: object, extra: str = "") -> str:
        brackets = f"<{listed(options)}>" if options else ""
        return f"return {function}{brackets}({', '.join(self.names)}{extra});"

    @property
    def element(self) -> str:
        return ELEMENTS[self.inputs[0]["dtype"]]


def listed(items: Any) -> str:
    return ", ".join(str(item) for item in items)


def real(number: float | None, otherwise: str = "") -> str:
    return otherwise if number is None else repr(float(number))


def tensor_type(description: dict[str, Any]) -> str:
    return f"Tensor<{listed([ELEMENTS[description['dtype']], *description['shape']])}>"


def per_axis(option: str, numbers: list[int]) -> str:
    return f"{option}<{listed(numbers)}>"


def reduction(name: str, call: Call) -> str:
    axes = call.attrs["dim"] if isinstance(call.attrs["dim"], list) else [call.attrs["dim"]]
    keep = ["keep_dims"] if call.attrs["keepdim"] else []
    correction = [f"correction<{call.attrs['correction']}>"] if name == "var" else []
    return call.of(name, *axes, *keep, *correction)


def reduce_option(call: Call) -> str:
    return {"mean": "ReduceMean", "sum": "ReduceSum", "none": "ReduceNone"}[call.attrs["reduction"]]


def cross_entropy(name: str, call: Call) -> str:
    ignored = f"IgnoreIndex<{call.attrs['ignore_index']}>"
    smoothing = f"LabelSmoothing<{real(call.attrs['label_smoothing'])}>"
    return call.of(name, reduce_option(call), ignored, smoothing)


def clamp(name: str, call: Call) -> str:
    infinity = "std::numeric_limits<double>::infinity()"
    bounds = real(call.attrs["min"], "-" + infinity), real(call.attrs["max"], infinity)
    return call.of(name, extra=f", {listed(bounds)}")


def sliced(_: str, call: Call) -> str:
    result = call.names[0]
    ranges = zip(call.attrs["start"], call.attrs["stop"], call.attrs["step"], strict=True)
    for axis, bounds in enumerate(ranges):
        result = f"slice<{axis}, {listed(bounds)}>({result})"
    return f"return {result};"


def convolution(name: str, call: Call) -> str:
    padding = call.attrs["padding"]
    sides = ["SamePadding"]
    if padding != "same":
        before, after = ([pair[side] for pair in padding] for side in (0, 1))
        sides = [per_axis("PadBefore", before), per_axis("PadAfter", after)]
    window = [per_axis(key.title(), call.attrs[key]) for key in ("stride", "dilation")]
    return call.of(name, *window, *sides, f"Groups<{call.attrs['groups']}>")


def max_pool(name: str, call: Call) -> str:
    window = [per_axis(key.title(), call.attrs[key]) for key in ("stride", "padding", "dilation")]
    ceil = ["CeilMode"] if call.attrs["ceil_mode"] else []
    return call.of(name, per_axis("Kernel", call.attrs["kernel_size"]), *window, *ceil)


def batch_norm(call: Call, result: str) -> str:
    """`result` is an expression of the layer `norm` and its output `y`."""
    x, mean, variance, weight, bias = call.names
    options = f"Eps<{real(call.attrs['eps'])}>, Momentum<{real(call.attrs['momentum'])}>"
    mode = "nn::training" if call.attrs["training"] else "nn::inference"
    return f"""nn::BatchNorm<{call.inputs[1]["shape"][0]}, {options}, {call.element}> norm;
    norm.running_mean = {mean};
    norm.running_var = {variance};
    norm.weight = {weight};
    norm.bias = {bias};
    const Tensor y = norm({x}, {mode});
    return {result};"""


def adam(_: str, call: Call) -> str:
    start, gradients = call.names
    shape = call.inputs[0]["shape"]
    options = listed(
        f".{key} = {{{listed(map(real, value))}}}" if key == "betas" else f".{key} = {real(value)}"
        for key, value in ((key, call.attrs[key]) for key in ("lr", "betas", "eps", "weight_decay"))
    )
    lines = [f"Tensor p = {start};", f"optim::Adam<decltype(p)> adam{{{{{options}}}}};"]
    steps = range(call.inputs[1]["shape"][0])
    for k in steps:
        lines.append(
            f"adam.step(p, reshape<{listed(shape)}>(slice<0, {k}, {k + 1}>({gradients})));"
        )
        lines.append(f"const Tensor p{k} = reshape<{listed([1, *shape])}>(p);")
    return "\n    ".join([*lines, f"return concat<0>({listed(f'p{k}' for k in steps)});"])


Emitter = Callable[[str, Call], str]


def each(names: str, emitter: Emitter) -> dict[str, Emitter]:
    return dict.fromkeys(names.split(), emitter)


def operator(symbol: str) -> Emitter:
    return lambda _, call: f"return {call.names[0]} {symbol} {call.names[1]};"


# Each gives the statements of a function that returns the op's result.
OPS: dict[str, Emitter] = {
    "add": operator("+"),
    "sub": operator("-"),
    "mul": operator("*"),
    "div": operator("/"),
    "neg": lambda _, call: call.of("-"),
    **each(
        "pow maximum minimum abs exp log sqrt rsqrt sin cos erf tanh sigmoid relu silu softplus "
        "matmul where",
        lambda name, call: call.of(name),
    ),
    "leaky_relu": lambda name, call: call.of(name, extra=f", {real(call.attrs['negative_slope'])}"),
    "gelu": lambda name, call: call.of(
        name, *{"none": [], "tanh": ["TanhApproximation"]}[call.attrs["approximate"]]
    ),
    "clamp": clamp,
    **each("sum mean amax amin logsumexp var argmax", reduction),
    **each(
        "cumsum softmax log_softmax concat gather",
        lambda name, call: call.of(name, call.attrs["dim"]),
    ),
    "cross_entropy": cross_entropy,
    **each("mse_loss bce_with_logits", lambda name, call: call.of(name, reduce_option(call))),
    "reshape": lambda name, call: call.of(name, *call.attrs["shape"]),
    **each("permute flip", lambda name, call: call.of(name, *call.attrs["dims"])),
    "slice": sliced,
    **each("conv1d conv2d conv3d", convolution),
    **each("max_pool1d max_pool2d max_pool3d", max_pool),
    "batch_norm": lambda _, call: batch_norm(call, "y"),
    "adam": adam,
}
