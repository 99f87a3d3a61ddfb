"""Each op of a case, as C++ against the public API."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

ELEMENTS = {
    "f32": "float",
    "f64": "double",
    "i32": "std::int32_t",
    "i64": "std::int64_t",
    "u8": "std::uint8_t",
    "bool": "bool",
}


@dataclass(frozen=True)
class Call:
    """An op's operands as C++ expressions, with their descriptions and its attributes."""

    names: list[str]
    inputs: list[dict[str, Any]]
    attrs: dict[str, Any]

    def of(self, function: str, *options: object, extra: str = "") -> str:
        brackets = f"<{listed(options)}>" if options else ""
        return f"return {function}{brackets}({', '.join(self.names)}{extra});"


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


def sides(call: Call) -> list[str]:
    if call.attrs["padding"] == "same":
        return ["SamePadding"]
    before, after = ([pair[side] for pair in call.attrs["padding"]] for side in (0, 1))
    return [per_axis("PadBefore", before), per_axis("PadAfter", after)]


def convolution(name: str, call: Call) -> str:
    steps = [per_axis(key.title(), call.attrs[key]) for key in ("stride", "dilation")]
    return call.of(name, *steps, *sides(call), f"Groups<{call.attrs['groups']}>")


def window(call: Call) -> list[str]:
    """The options that have one number for each spatial axis."""
    options = {
        "output_size": "Size",
        "kernel_size": "Kernel",
        "stride": "Stride",
        "padding": "Padding",
        "output_padding": "OutputPadding",
        "dilation": "Dilation",
    }
    return [per_axis(name, call.attrs[key]) for key, name in options.items() if key in call.attrs]


def flag(call: Call, key: str, option: str) -> list[str]:
    return [option] if call.attrs[key] else []


def avg_pool(name: str, call: Call) -> str:
    counts = f"CountIncludePad<{str(call.attrs['count_include_pad']).lower()}>"
    return call.of(name, *window(call), *flag(call, "ceil_mode", "CeilMode"), counts)


def interpolate(name: str, call: Call) -> str:
    modes = {
        "nearest": "NearestMode",
        "nearest-exact": "NearestExactMode",
        "linear": "LinearMode",
        "bilinear": "BilinearMode",
    }
    size, factors = call.attrs["size"], call.attrs["scale_factor"]
    target = [] if size is None else [per_axis("Size", size)]
    target += [] if factors is None else [f"ScaleFactor<{listed(map(real, factors))}>"]
    corners = flag(call, "align_corners", "AlignCorners")
    return call.of(name, *target, modes[call.attrs["mode"]], *corners)


def pad(name: str, call: Call) -> str:
    if call.attrs["mode"] == "constant":
        return call.of(name, *sides(call), extra=f", {real(call.attrs['value'], '0')}")
    modes = {"reflect": "ReflectMode", "replicate": "ReplicateMode", "circular": "CircularMode"}
    return call.of(name, *sides(call), modes[call.attrs["mode"]])


def eps(call: Call) -> str:
    return f"Eps<{real(call.attrs['eps'])}>"


def batch_norm(call: Call, result: str) -> str:
    """`result` is `y`, or one of the running statistics."""
    x, mean, variance, weight, bias = call.names
    options = f"{eps(call)}, Momentum<{real(call.attrs['momentum'])}>"
    mode = "nn::training" if call.attrs["training"] else "nn::inference"
    return f"""Tensor running_mean = {mean};
    Tensor running_var = {variance};
    const Tensor y = batch_norm<{options}>({x}, running_mean, running_var,
        {weight}, {bias}, {mode});
    return {result};"""


def attention(name: str, call: Call) -> str:
    scale = [] if call.attrs["scale"] is None else [f"Scale<{real(call.attrs['scale'])}>"]
    return call.of(name, *flag(call, "is_causal", "IsCausal"), *scale)


def hyperparameter(value: bool | float | list[float]) -> str:
    if isinstance(value, list):
        return f"{{{listed(map(real, value))}}}"
    return str(value).lower() if isinstance(value, bool) else real(value)


def optimizer(name: str, call: Call) -> str:
    kind, keys = {
        "sgd": ("SGD", "lr momentum weight_decay nesterov"),
        "adam": ("Adam", "lr betas eps weight_decay"),
        "adamw": ("AdamW", "lr betas eps weight_decay"),
    }[name]
    start, gradients = call.names
    options = listed(f".{key} = {hyperparameter(call.attrs[key])}" for key in keys.split())
    lines = [f"Tensor p = {start};", f"optim::{kind}<decltype(p)> optimizer{{{{{options}}}}};"]
    steps = range(call.inputs[1]["shape"][0])
    for k in steps:
        lines.append(f"optimizer.step(p, squeeze<0>(slice<0, {k}, {k + 1}>({gradients})));")
        lines.append(f"const Tensor p{k} = p;")
    return "\n    ".join([*lines, f"return stack({listed(f'p{k}' for k in steps)});"])


Emitter = Callable[[str, Call], str]


def each(names: str, emitter: Emitter) -> dict[str, Emitter]:
    return dict.fromkeys(names.split(), emitter)


def ranks(name: str) -> str:
    return " ".join(f"{name}{axes}d" for axes in (1, 2, 3))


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
        "matmul where embedding",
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
    **each(ranks("conv"), convolution),
    **each(
        ranks("conv_transpose"),
        lambda name, call: call.of(name, *window(call), f"Groups<{call.attrs['groups']}>"),
    ),
    **each("unfold fold", lambda name, call: call.of(name, *window(call))),
    **each(
        ranks("max_pool"),
        lambda name, call: call.of(name, *window(call), *flag(call, "ceil_mode", "CeilMode")),
    ),
    **each(ranks("avg_pool"), avg_pool),
    **each(
        f"{ranks('adaptive_avg_pool')} {ranks('adaptive_max_pool')}",
        lambda name, call: call.of(name, *call.attrs["output_size"]),
    ),
    "interpolate": interpolate,
    "pad": pad,
    "batch_norm": lambda _, call: batch_norm(call, "y"),
    "layer_norm": lambda name, call: call.of(
        name, per_axis("Size", call.attrs["normalized_shape"]), eps(call)
    ),
    "group_norm": lambda name, call: call.of(name, call.attrs["num_groups"], eps(call)),
    "scaled_dot_product_attention": attention,
    **each("sgd adam adamw", optimizer),
}
