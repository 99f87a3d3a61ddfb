"""The ops of the sweep, in etch and in PyTorch."""

import random
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Case:
    """Both expressions are of the inputs x, y and z."""

    name: str
    shapes: list[list[int]]
    etch: str
    torch: str
    element: str = "float"


def conv(
    name: str,
    image: list[int],
    filters: int,
    kernel: int,
    stride: int = 1,
    gap: int = 1,
    groups: int = 1,
) -> Case:
    axes, padding = len(image) - 2, gap * (kernel - 1) // 2
    weight = [filters, image[1] // groups]
    if transposed := "transposed" in name:
        weight = [image[1], filters // groups]
    op = f"conv{'_transpose' * transposed}{axes}d"
    return Case(
        name,
        [image, weight + [kernel] * axes, [filters]],
        f"{op}<Stride<{stride}>, Padding<{padding}>, Dilation<{gap}>, Groups<{groups}>>(x, y, z)",
        f"F.{op}(x, y, z, stride={stride}, padding={padding}, dilation={gap}, groups={groups})",
    )


def draw_cases(dice: random.Random) -> list[Case]:
    def near(*sizes: int) -> list[int]:
        return [dice.randint(size - size // 4, size + size // 4) for size in sizes]

    def odd(size: int) -> int:
        return near(size)[0] | 1

    def image(channels: int, side: int = 32, samples: int = 8) -> list[int]:
        return [*near(samples), channels, *near(side, side)]

    def matmul(name: str, rows: int, depth: int, columns: int) -> Case:
        m, k, n = near(rows, depth, columns)
        return Case(name, [[m, k], [k, n]], "matmul(x, y)", "x @ y")

    def unary(name: str, shape: list[int], etch: str, torch: str) -> Case:
        return Case(name, [shape], etch, torch)

    def norm(name: str, shape: list[int], axis: int, etch: str, torch: str) -> Case:
        return Case(name, [shape, [shape[axis]], [shape[axis]]], etch, torch)

    heads, length = near(8, 128)
    batches, m, k, n = near(64, 48, 40, 56)
    singles = [
        conv("conv3x3", image(64), 64, 3),
        conv("conv3x3_odd", image(odd(37)), odd(53), 3),
        conv("conv3x3_first", image(3, 64), odd(32), 3),
        conv("conv3x3_last", image(odd(32), 64), 3, 3),
        conv("conv3x3_one_image", image(128, 28, 1), 128, 3),
        conv("conv1x1", image(96), odd(64), 1),
        conv("conv5x5", image(odd(24)), 48, 5),
        conv("conv7x7_stride2", image(3, 112, 4), 64, 7, 2),
        conv("conv7x7", image(16, 24), odd(24), 7),
        conv("conv3x3_stride2", image(48), 96, 3, 2),
        conv("conv3x3_dilated", image(48), 48, 3, gap=3),
        conv("conv_groups4", image(64), 128, 3, groups=4),
        conv("conv_groups32", image(128, 24), 128, 3, groups=32),
        conv("depthwise3x3", image(96), 96, 3, groups=96),
        conv("depthwise5x5_stride2", image(72), 72, 5, 2, groups=72),
        conv("transposed4x4_stride2", image(64, 16), odd(32), 4, 2),
        conv("transposed3x3", image(32), 32, 3),
        conv("conv1d", [*near(8), odd(48), *near(1000)], 64, 5, gap=2),
        conv("conv1d_stride4", [*near(8), 2, *near(8000)], 32, 16, 4),
        conv("conv3d", [2, 16, *near(12, 16, 16)], odd(24), 3),
        conv("transposed3d", [2, 32, *near(8, 8, 8)], 16, 2, 2),
        matmul("matmul_square", 512, 512, 512),
        matmul("matmul_one_row", 1, 2048, 1024),
        matmul("matmul_few_rows", 8, 1024, 1024),
        matmul("matmul_one_column", 2048, 1024, 1),
        matmul("matmul_few_columns", 8192, 128, 6),
        matmul("matmul_deep", 24, 20000, 24),
        matmul("matmul_shallow", 1024, 4, 1024),
        Case("matmul_batched", [[batches, m, k], [batches, k, n]], "matmul(x, y)", "x @ y"),
        *(
            unary(f"sum_axis{axis}", near(64, 96, 200), f"sum<{axis}>(x)", f"x.sum({axis})")
            for axis in range(3)
        ),
        unary("sum_short_rows", [*near(200000), 5], "sum<1>(x)", "x.sum(1)"),
        unary("mean_all", near(1000, 1000), "mean(x)", "x.mean()"),
        unary("amax_axis0", near(1000, 1000), "amax<0>(x)", "x.amax(0)"),
        unary("var_axis1", near(1000, 1000), "var<1>(x)", "x.var(1)"),
        unary("cumsum_axis1", near(500, 1000), "cumsum<1>(x)", "x.cumsum(1)"),
        unary("transpose", near(1000, 1000), "transpose(x)", "x.t().contiguous()"),
        unary(
            "permute_channels",
            image(odd(48), 48),
            "permute<0, 2, 3, 1>(x)",
            "x.permute(0, 2, 3, 1).contiguous()",
        ),
        unary(
            "permute_heads",
            near(16, 128, 8, 40),
            "permute<0, 2, 1, 3>(x)",
            "x.permute(0, 2, 1, 3).contiguous()",
        ),
        unary("softmax_last", near(1000, 1000), "softmax<1>(x)", "x.softmax(1)"),
        unary("softmax_channels", image(odd(20), 64), "softmax<1>(x)", "x.softmax(1)"),
        unary("log_softmax_short", [*near(40000), 10], "log_softmax<1>(x)", "x.log_softmax(1)"),
        unary("gelu", near(1000, 1000), "gelu(x)", "F.gelu(x)"),
        unary(
            "max_pool",
            image(32, 56),
            "max_pool2d<3, Stride<2>, Padding<1>>(x)",
            "F.max_pool2d(x, 3, 2, 1)",
        ),
        unary("avg_pool", image(32, 56), "avg_pool2d<2>(x)", "F.avg_pool2d(x, 2)"),
        unary(
            "bilinear",
            image(24),
            "interpolate<ScaleFactor<2>, BilinearMode>(x)",
            "F.interpolate(x, scale_factor=2, mode='bilinear')",
        ),
        norm(
            "layer_norm",
            near(2000, 512),
            1,
            "layer_norm(x, y, z)",
            "F.layer_norm(x, y.shape, y, z)",
        ),
        norm("group_norm", image(64), 1, "group_norm<8>(x, y, z)", "F.group_norm(x, 8, y, z)"),
        Case(
            "attention",
            [[4, heads, length, 64]] * 3,
            "scaled_dot_product_attention(x, y, z)",
            "F.scaled_dot_product_attention(x, y, z)",
        ),
    ]
    rows, columns = near(1000, 1000)
    pair = [[rows, columns]] * 2
    singles += [
        *(
            unary(name, near(1000, 1000), f"{name}(x)", f"{torch}(x)")
            for name, torch in (
                ("mish", "F.mish"),
                ("hardswish", "F.hardswish"),
                ("expm1", "torch.expm1"),
            )
        ),
        Case("atan2", pair, "atan2(x, y)", "torch.atan2(x, y)"),
        Case("remainder", pair, "remainder(x, y)", "torch.remainder(x, y)"),
        Case("huber_loss", pair, "huber_loss(x, y)", "F.huber_loss(x, y)"),
        Case("l1_loss", pair, "l1_loss(x, y)", "F.l1_loss(x, y)"),
        Case(
            "kl_div",
            pair,
            "kl_div<LogTarget, ReduceBatchMean>(x, y)",
            "F.kl_div(x, y, reduction='batchmean', log_target=True)",
        ),
        Case("prelu", [image(48), [48]], "prelu(x, y)", "F.prelu(x, y)"),
        Case(
            "rms_norm", [[rows, columns], [columns]], "rms_norm(x, y)", "F.rms_norm(x, y.shape, y)"
        ),
        norm(
            "instance_norm",
            image(48),
            1,
            "instance_norm(x, y, z)",
            "F.instance_norm(x, weight=y, bias=z)",
        ),
        unary("normalize", near(2000, 384), "normalize<1>(x)", "F.normalize(x)"),
        unary("prod_axis1", near(40000, 12), "prod<1>(x)", "x.prod(1)"),
        unary("sort", near(200, 1000), "sort<1>(x).first", "x.sort(dim=1, stable=True)[0]"),
        unary("topk", near(32, 30000), "topk<40, 1>(x).first", "x.topk(40)[0]"),
        unary("roll", near(1000, 1000), "roll<1, 37>(x)", "x.roll(37, 1)"),
        unary("tril", near(1000, 1000), "tril(x)", "x.tril()"),
        unary("repeat", near(300, 500), "repeat<2, 3>(x)", "x.repeat(2, 3)"),
        unary("pixel_shuffle", image(48), "pixel_shuffle<2>(x)", "F.pixel_shuffle(x, 2)"),
        unary(
            "bicubic",
            image(24),
            "interpolate<ScaleFactor<2>, BicubicMode>(x)",
            "F.interpolate(x, scale_factor=2, mode='bicubic')",
        ),
        Case(
            "grid_sample",
            [[8, odd(16), *near(48, 48)], [8, *near(48, 48), 2]],
            "grid_sample(x, y)",
            "F.grid_sample(x, y, align_corners=False)",
        ),
        *(
            Case(
                name,
                [[rows, columns], [rows, columns // 4]],
                f"{name}<1>(x, cast<std::int64_t>(abs(tanh(y)) * {columns - 1}), y)",
                f"x.{name}(1, (y.tanh().abs() * {columns - 1}).long(), y)",
            )
            for name in ("scatter", "scatter_add")
        ),
        Case(
            "index_select",
            [[rows, columns], [rows]],
            f"index_select<0>(x, cast<std::int64_t>(abs(tanh(y)) * {rows - 1})) + unsqueeze<1>(y)",
            f"x.index_select(0, (y.tanh().abs() * {rows - 1}).long()) + y[:, None]",
        ),
        conv("conv4x4_stride2", image(odd(48)), 96, 4, 2),
        conv("depthwise7x7", image(80, 24), 80, 7, groups=80),
    ]
    in_double = "conv3x3_odd", "matmul_square", "sum_axis1", "softmax_last"
    doubles = [
        replace(c, name=c.name + "_double", element="double")
        for c in singles
        if c.name in in_double
    ]
    return singles + doubles
