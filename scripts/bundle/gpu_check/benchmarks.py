"""The parts that time vqood. One passes if it gives its figures, whatever they are."""

import json
import sys

from .host import BUNDLE
from .runner import FailedError, Runner, SkippedError

# With no GPU, this only shows that the benchmarks run.
TOY_SIZE = ("--preset=small", "--size=48", "--batch=2", "--seconds=0.01")


def codebook(runner: Runner) -> str:
    device = runner.host.device
    size = () if runner.host.gpus else ("--vectors", 3600)
    figures = json.loads(runner.run_program("bench_codebook", "--json", "--device", device, *size))
    runner.figures.update(figures)
    share = f"{figures['share_of_limit']:.0%} of the {figures['limit']} limit"
    return f"{figures['vectors']} vectors in {1e6 * figures['seconds']:.0f} us, {share}"


def compare(runner: Runner, *flags: str) -> str:
    size = ("--seconds=1",) if runner.host.gpus else TOY_SIZE
    command = (sys.executable, BUNDLE / "bench/compare.py", "--device", runner.host.device)
    try:
        output = runner.run(*command, *size, *flags, "--rounds=1", "--json")
    except FailedError as error:
        runner.figures.update(json.loads(error.output or "{}"))  # The rows that did not fail.
        raise
    runner.figures.update(json.loads(output))
    ratios = [row["ratio"] for row in runner.figures["rows"]]
    cohort = runner.figures["setting"]["cohort"]
    return f"{min(ratios):.2f}x to {max(ratios):.2f}x PyTorch, on {cohort}"


def eager(runner: Runner) -> str:
    return compare(runner, "--eager")


def commands(runner: Runner) -> str:
    if not runner.host.has_h5py:
        raise SkippedError("it writes a cohort, which needs h5py")
    return compare(runner, "--commands")


def compiled(work: str, runner: Runner) -> str:
    runner.require_gpu()
    return compare(runner, "--work", work)


def variations(runner: Runner) -> str:
    runner.require_gpu()
    return compare(runner, "--variations")
