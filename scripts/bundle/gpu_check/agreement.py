"""The parts that hold the programs' results on the GPU to those on the CPU in fp32.

With no GPU, one thread of the CPU stands in for it.
"""

import csv
import math
from pathlib import Path
from typing import NamedTuple

from .host import BUNDLE
from .runner import FailedError, Runner, SkippedError

COHORT = BUNDLE / "cohort.h5"
REFERENCE = ("--device", "cpu", "--precision", "fp32")
# Relative, or absolute for values under 1. Even in fp32 a near tie can fall to another code, and
# training builds on every rounding.
SCORE_TOLERANCES = {"fp32": 5e-3, "bf16": 0.05}
LOSS_TOLERANCES = {"fp32": 0.05, "bf16": 0.15}
SCORES = ("perceptual", "reconstruction", "prediction")


class Training(NamedTuple):
    cohort: Path
    preset: str
    epochs: int
    batch: int


class Values(NamedTuple):
    ours: list[float]
    expected: list[float]


def flags_under_test(runner: Runner, precision: str) -> tuple[str, ...]:
    if runner.host.gpus:
        return ("--device", "cuda", "--precision", precision)
    if precision == "bf16" and "_bf16" not in Path("/proc/cpuinfo").read_text():
        raise SkippedError("no GPU, and the CPU has no bf16")
    return ("--device", "cpu", "--precision", precision, "--threads", "1")


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def require_close(runner: Runner, what: str, values: Values, limit: float) -> str:
    ours, expected = values
    if not all(map(math.isfinite, ours + expected)):
        raise FailedError(f"one of the {what} is not finite")
    worst = max(abs(a - b) / max(abs(b), 1) for a, b in zip(ours, expected, strict=True))
    runner.figures[what] = values._asdict() | {"worst_difference": worst, "limit": limit}
    note = f"{len(ours)} {what} within {worst:.2g} (limit {limit:g})"
    if worst > limit:
        raise FailedError(note)
    return note


def train(runner: Runner, name: str, training: Training, *flags: str) -> Path:
    """Once in a run of the script, for each name and preset."""
    cohort, preset, epochs, batch = training
    model = runner.host.scratch / f"{name}-{preset}.safetensors"
    if not model.exists():
        schedule = ("--detector-epochs", epochs, "--epochs", epochs, "--batch", batch)
        runner.run_program(
            "vqood-train", cohort, "--preset", preset, *schedule, *flags, "--out", model
        )
    return model


def compare_scores(runner: Runner, precision: str, model: Path, cohort: Path) -> str:
    def score(*flags: str) -> list[float]:
        runner.run_program("vqood-infer", model, cohort, *flags, "--out", runner.host.scratch)
        rows = read_rows(runner.host.scratch / "scores.csv")
        return [float(row[name]) for row in rows for name in SCORES]

    values = Values(score(*flags_under_test(runner, precision)), score(*REFERENCE))
    return require_close(runner, "scores", values, SCORE_TOLERANCES[precision])


def compare_losses(runner: Runner, precision: str, training: Training) -> str:
    """Both networks' in each epoch. The VQ-VAE2s see through one detector, or they drift apart."""
    flags = flags_under_test(runner, precision)
    reference = train(runner, "reference", training, *REFERENCE)
    detector = train(runner, f"detector-{precision}", training, *flags)
    vqvae = train(runner, f"vqvae-{precision}", training, *flags, "--detector", str(reference))

    def logged(model: Path, stage: str) -> list[float]:
        rows = read_rows(model.with_suffix(".log.csv"))
        # An epoch's mean. Validation sees a single step's weights, and swings by a tenth or more.
        means = [row for row in rows if (row["stage"], row["split"]) == (stage, "train")]
        return [float(row["loss"]) for row in means]

    ours = logged(detector, "detector") + logged(vqvae, "vqvae")
    expected = logged(reference, "detector") + logged(reference, "vqvae")
    return require_close(runner, "losses", Values(ours, expected), LOSS_TOLERANCES[precision])


def scores(precision: str, runner: Runner) -> str:
    training = Training(COHORT, "small", epochs=6, batch=8)
    model = train(runner, "scored", training, "--device", runner.host.device)
    return compare_scores(runner, precision, model, COHORT)


def losses(precision: str, runner: Runner) -> str:
    return compare_losses(runner, precision, Training(COHORT, "small", epochs=2, batch=8))


def paper(precision: str, runner: Runner) -> str:
    """At the published sizes, which get other kernels and plans than the small preset."""
    size = 240 if runner.host.gpus else 32

    def phantom(cases: int, slices: int) -> Path:
        path = runner.host.scratch / f"paper-{cases}x{slices}.h5"
        shape = ("--cases", cases, "--slices", slices, "--size", size)
        runner.run_program("vqood-phantom", path, *shape, "--seed", 1)
        return path

    training = Training(phantom(cases=4, slices=4), "paper", epochs=1, batch=4)
    of_losses = compare_losses(runner, precision, training)
    model = train(runner, "reference", training, *REFERENCE)
    of_scores = compare_scores(runner, precision, model, phantom(cases=2, slices=12))
    return f"{size}x{size}: {of_losses}, {of_scores}"
