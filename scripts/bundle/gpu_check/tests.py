"""The parts that run the project's own tests. Each gives a note for the table."""

import re
import sys

from .host import BUNDLE
from .runner import FailedError, Runner, SkippedError

SELF_TEST = (BUNDLE / "bin/vqood-train", "--self-test", "--device", "cuda")


def prove_gpu_opens(runner: Runner) -> None:
    """The tests take a GPU if CUDA finds one, and would pass on the CPU alone if it found none."""
    if runner.host.gpus:
        timing = ("--preset", "small", "--work", "detector", "--batch", 1, "--seconds", 1e-3)
        runner.run_program("bench_step", BUNDLE / "cohort.h5", *timing, "--device", "cuda")


def self_test(runner: Runner) -> str:
    runner.require_gpu()
    report = runner.run(*SELF_TEST)
    runner.figures["report"] = report
    # The programs go on with a plainer form, but a wrong kernel is what this is here to find.
    if "failed the self-test" in runner.logged():
        raise FailedError("a tuned kernel disagreed with the CPU, and gave way to a plain one")
    return report.strip().rpartition("\n")[2]


def doctest(name: str, runner: Runner) -> str:
    prove_gpu_opens(runner)
    counted = re.search(r"assertions: +([1-9]\d*)", runner.run(BUNDLE / "tests" / name))
    if counted is None:
        raise FailedError("it asserted nothing")
    return f"{counted[1]} assertions"


def twin_parity(runner: Runner) -> str:
    prove_gpu_opens(runner)
    flags = ("-q", "-p", "no:cacheprovider", "-m", "not slow")
    output = runner.run(sys.executable, "-m", "pytest", *flags)
    return output.splitlines()[-1]


def sanitize(tool: str, runner: Runner) -> str:
    """Our own kernels, on the self-test's small problems. cuDNN's would take many minutes."""
    runner.require_gpu()
    if runner.host.sanitizer is None:
        raise SkippedError("no compute-sanitizer on the PATH or in CUDA_HOME")
    flags = ["--tool", tool, "--kernel-name", "kns=vqood", "--error-exitcode", "1"]
    if tool == "memcheck":
        flags += ["--report-api-errors", "no"]  # vqood checks each of its calls itself.
    try:
        output = runner.run(runner.host.sanitizer, *flags, *SELF_TEST)
    except FailedError:
        if "Device not supported" in runner.logged():
            raise SkippedError("compute-sanitizer does not support this device") from None
        raise
    return output.splitlines()[-1].lstrip("= ")
