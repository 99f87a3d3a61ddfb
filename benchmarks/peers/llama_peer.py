"""SmolLM2-135M in llama.cpp: one token after 128 tokens of context, or a prompt of 128 tokens."""

import json
import statistics

from llama_tools import THREADS, model_file, run_tool
from timing import arguments, report

# The prompt's tokens, the generated ones, and those already in the cache.
TASKS = {"decode": (0, 48, 128), "prompt": (128, 0, 0)}
WEIGHTS = {"f32": ["F32"], "16": ["F16", "BF16"], "q8": ["Q8_0"], "q4": ["Q4_0"]}
FLASH_ATTENTION = {"flash": "on", "plain": "off"}


def step_ms(task: str, weights: str, mode: str, seconds: float) -> float:
    """The median time of the whole prompt, or of one generated token."""
    prompt, generated, cached = TASKS[task]
    repetitions = max(3, round(2.5 * seconds))  # llama-bench takes a count, and not a duration
    options = f"-p {prompt} -n {generated} -d {cached} -fa {FLASH_ATTENTION[mode]}"
    options += f" -t {THREADS} -r {repetitions} -o json"
    result = run_tool("llama-bench", "-m", model_file(weights), *options.split())
    (record,) = json.loads(result.stdout)
    return statistics.median(record["samples_ns"]) / 1e6 / max(generated, 1)


if __name__ == "__main__":
    names = [f"{task}_{bits}" for task in TASKS for bits in WEIGHTS]
    args = arguments(names, list(FLASH_ATTENTION))
    for name in args.workloads:
        task, bits = name.split("_")
        for weights in WEIGHTS[bits]:
            for mode in args.mode:
                ms = step_ms(task, weights, mode, args.seconds)
                report(name, f"llama.cpp-{weights}-{mode}", ms)
