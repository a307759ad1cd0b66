"""The parts that hold the programs' results on the GPU to those on the CPU in fp32.

With no GPU, one thread of the CPU stands in for it.
"""

import csv
import math
from pathlib import Path

from .host import BUNDLE
from .runner import FailedError, Runner, SkippedError

COHORT = BUNDLE / "cohort.h5"
REFERENCE = ("--device", "cpu", "--precision", "fp32")
# Relative, or absolute for values under 1. Even in fp32 a near tie can fall to another code, and
# training builds on every rounding.
SCORE_TOLERANCES = {"fp32": 5e-3, "bf16": 0.05}
LOSS_TOLERANCES = {"fp32": 0.05, "bf16": 0.1}
SCORES = ("perceptual", "reconstruction", "prediction")


def flags_under_test(runner: Runner, precision: str) -> tuple[str, ...]:
    if runner.host.gpus:
        return ("--device", "cuda", "--precision", precision)
    if precision == "bf16" and "_bf16" not in Path("/proc/cpuinfo").read_text():
        raise SkippedError("no GPU, and the CPU has no bf16")
    return ("--device", "cpu", "--precision", precision, "--threads", "1")


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def require_close(runner: Runner, ours: list[float], expected: list[float], limit: float) -> str:
    if not all(map(math.isfinite, ours + expected)):
        raise FailedError("a value is not finite")
    worst = max(abs(a - b) / max(abs(b), 1) for a, b in zip(ours, expected, strict=True))
    runner.figures.update(values=ours, cpu_values=expected, worst_difference=worst, limit=limit)
    note = f"{len(ours)} values within {worst:.2g} of the CPU's (limit {limit:g})"
    if worst > limit:
        raise FailedError(note)
    return note


def train(runner: Runner, name: str, epochs: int, *flags: str) -> Path:
    """Once in a run of the script, for each name."""
    model = runner.host.scratch / f"{name}.safetensors"
    if not model.exists():
        schedule = ("--preset", "small", "--detector-epochs", epochs, "--epochs", epochs)
        runner.run_program("vqood-train", COHORT, *schedule, *flags, "--out", model)
    return model


def scores(precision: str, runner: Runner) -> str:
    flags = flags_under_test(runner, precision)
    model = train(runner, "scored", 6, "--device", runner.host.device)

    def score(*flags: str) -> list[float]:
        runner.run_program("vqood-infer", model, COHORT, *flags, "--out", runner.host.scratch)
        rows = read_rows(runner.host.scratch / "scores.csv")
        return [float(row[name]) for row in rows for name in SCORES]

    return require_close(runner, score(*flags), score(*REFERENCE), SCORE_TOLERANCES[precision])


def losses(precision: str, runner: Runner) -> str:
    """Both networks' in each epoch. The VQ-VAE2s see through one detector, or they drift apart."""
    flags = flags_under_test(runner, precision)
    reference = train(runner, "reference", 2, *REFERENCE)
    detector = train(runner, f"detector-{precision}", 2, *flags)
    vqvae = train(runner, f"vqvae-{precision}", 2, *flags, "--detector", str(reference))

    def logged(model: Path, stage: str) -> list[float]:
        rows = read_rows(model.with_suffix(".log.csv"))
        return [float(row["loss"]) for row in rows if row["stage"] == stage]

    ours = logged(detector, "detector") + logged(vqvae, "vqvae")
    expected = logged(reference, "detector") + logged(reference, "vqvae")
    return require_close(runner, ours, expected, LOSS_TOLERANCES[precision])
