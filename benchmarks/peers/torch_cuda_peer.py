"""The workloads of torch_peer.py on a GPU, in full float32: eager, and replayed as a CUDA graph."""

import functools

import torch
import torch_peer
from timing import Step, arguments, median_ms, report

torch.set_default_device("cuda")
torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = False
torch_peer.adam = lambda net: torch.optim.Adam(net.parameters(), 1e-3, fused=True, capturable=True)


def captured(step: Step) -> Step:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def finished(step: Step) -> None:
    step()
    torch.cuda.synchronize()


if __name__ == "__main__":
    args = arguments(list(torch_peer.WORKLOADS), ["eager", "channels_last"])
    for name in args.workloads:
        for mode in args.mode:
            for suffix, prepare in ("", lambda step: step), ("-graph", captured):
                step = torch_peer.WORKLOADS[name](mode)  # it owns what the graph reads
                timed = functools.partial(finished, prepare(step))
                report(name, f"torch-{mode}{suffix}", median_ms(timed, args.seconds))
