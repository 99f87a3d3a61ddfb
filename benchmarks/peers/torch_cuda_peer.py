"""The workloads of torch_peer.py on a GPU, with ResNet-50 and GPT-2 added.

Each argument is WORKLOAD:MODE:PRECISION, and gives two JSON lines: as it is, and replayed as a CUDA
graph. With --after-input, all are compiled first, and then timed once a line arrives on standard
input. So many of these can compile at once, and still be timed alone.
"""

import argparse
import json
import sys
from collections.abc import Callable

import torch
import torch.nn.functional as F
import torch_peer
from timing import Step, median_ms
from torch import Tensor, nn
from torch_peer import conv_bn


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, middle: int, stride: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            conv_bn(inputs, middle, 1, 1),
            nn.ReLU(),
            conv_bn(middle, middle, 3, stride),
            nn.ReLU(),
            conv_bn(middle, 4 * middle, 1, 1),
        )
        same = inputs == 4 * middle
        self.shortcut = nn.Identity() if same else conv_bn(inputs, 4 * middle, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.layers(x) + self.shortcut(x))


def resnet50_train(mode: str) -> Step:
    layers: list[nn.Module] = [conv_bn(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    for inputs, middle, stride, count in (
        (64, 64, 1, 3),
        (256, 128, 2, 4),
        (512, 256, 2, 6),
        (1024, 512, 2, 3),
    ):
        layers.append(Bottleneck(inputs, middle, stride))
        layers += [Bottleneck(4 * middle, middle, 1) for _ in range(count - 1)]
    net = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(2048, 1000))
    net.to(memory_format=torch_peer.layout(mode))
    x, y = torch_peer.images(mode, 64, 3, 224, 224), torch.randint(1000, (64,))
    sgd = torch.optim.SGD(net.parameters(), 1e-4, momentum=0.9, fused=True)
    return torch_peer.training(torch_peer.compiled(mode, lambda: F.cross_entropy(net(x), y)), sgd)


def gpt2_train(mode: str) -> Step:
    return torch_peer.language_model(mode, 50304, 1024, 768, 12, 12, 8)


WORKLOADS = torch_peer.WORKLOADS | {f.__name__: f for f in (resnet50_train, gpt2_train)}


def make_step(spec: str, device: str) -> Step:
    """Its precision holds whenever it runs, whichever other steps have been made."""
    name, mode, precision = spec.split(":")

    def compiled(mode: str, function: Callable[[], Tensor]) -> Callable[[], Tensor]:
        rounds = precision == "bfloat16"
        cast = torch.autocast(device, torch.bfloat16, rounds, cache_enabled=False)
        return cast(torch.compile(function) if mode == "compile" else function)

    torch_peer.compiled = compiled
    step = WORKLOADS[name](mode)

    def in_precision() -> None:
        torch.backends.cudnn.allow_tf32 = precision != "float"
        torch.backends.cuda.matmul.allow_tf32 = precision != "float"
        step()

    return in_precision


def time_step(spec: str, step: Step, device: str, seconds: float) -> None:
    name, mode, precision = spec.split(":")

    def report(peer: str, call: Step) -> None:
        ms = median_ms(lambda: (call(), getattr(torch, device).synchronize()), seconds)
        line = {"workload": name, "precision": precision, "peer": peer, "ms": round(ms, 4)}
        print(json.dumps(line), flush=True)

    report(f"torch-{mode}", step)
    if device == "cuda":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
            step()
        report(f"torch-{mode}-graph", graph.replay)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="+", metavar="WORKLOAD:MODE:PRECISION")
    parser.add_argument("--seconds", type=float, default=0.5)
    parser.add_argument("--after-input", action="store_true")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses")
    args = parser.parse_args()
    torch.set_default_device(args.device)
    if args.device == "cuda":
        torch.cuda.set_stream(torch.cuda.Stream())  # the default one cannot be captured
        torch_peer.adam = lambda net: torch.optim.Adam(
            net.parameters(), 1e-3, fused=True, capturable=True
        )
    steps: dict[str, Step] = {}

    def attempt(spec: str, work: Callable[[str], object]) -> None:
        try:
            work(spec)
        except Exception as error:
            print(json.dumps({"failed": spec, "error": repr(error)[:300]}), flush=True)
        torch.cuda.empty_cache()

    def step_of(spec: str) -> Step:
        return steps.pop(spec, None) or make_step(spec, args.device)

    def warm_up(spec: str) -> None:
        steps[spec] = step_of(spec)
        steps[spec]()

    if args.after_input:
        # cuDNN keeps its choices apart by this flag. So those that it makes now, on a busy GPU, do
        # not serve the timed runs.
        torch.backends.cudnn.deterministic = True
        for spec in args.specs:
            attempt(spec, warm_up)
        print(json.dumps({"ready": True}), flush=True)
        sys.stdin.readline()
    torch.backends.cudnn.deterministic = False
    torch.backends.cudnn.benchmark = True
    for spec in args.specs:
        attempt(spec, lambda spec: time_step(spec, step_of(spec), args.device, args.seconds))


if __name__ == "__main__":
    main()
