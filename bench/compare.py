"""Times vqood beside its PyTorch twin, turn about, each in a process of its own.

The first round tries the twin's variants; later rounds keep to the fastest. The figures are medians
over the rounds. Memory is the peak on the host, with the twin's allocator tuned for speed.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

BENCH = Path(__file__).resolve().parent
PROGRAMS = Path(os.environ.get("VQOOD_BUILD", BENCH.parent / "build")) / "bin"
REAL_COHORT = Path(os.environ.get("VQOOD_DATA", BENCH.parent / "../shared/data")) / "prostatex.h5"

WORKS = {"vqvae": "VQ-VAE2 step", "detector": "Detector step", "score": "Scoring"}
SCORING_BATCHES = (1, 2, 8, 32)
# glibc otherwise maps and faults in every large tensor anew at each step.
TUNED_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}


class Measurement(NamedTuple):
    slices_per_second: float
    peak_mib: float


class Comparison(NamedTuple):
    work: str
    ours: Measurement
    twin: Measurement
    twin_variant: str

    @property
    def ratio(self) -> float:
        return self.ours.slices_per_second / self.twin.slices_per_second


def measure(command: list[str], environment: dict[str, str]) -> Measurement:
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"This failed: {shlex.join(command)}")
    return Measurement(json.loads(output)["slices_per_second"], usage.ru_maxrss / 1024)


def median(rounds: list[Measurement]) -> Measurement:
    return Measurement(*(statistics.median(column) for column in zip(*rounds, strict=True)))


def twin_variants(work: str, arguments: argparse.Namespace) -> list[str]:
    batches = SCORING_BATCHES if work == "score" else (arguments.batch,)
    modes = ("",) if arguments.eager else ("", " --compile")
    return [f"--batch {batch}{mode}" for mode in modes for batch in batches]


def compare(work: str, cohort: Path, arguments: argparse.Namespace) -> Comparison:
    shared = [str(cohort), "--work", work]
    for flag in ("preset", "seconds", "device", "precision", "threads"):
        shared += [f"--{flag}", str(getattr(arguments, flag))]
    our_command = [str(PROGRAMS / "bench_step"), *shared, "--batch", str(arguments.batch), "--json"]
    twin_command = [sys.executable, "-m", "twin.speed", *shared]
    twin_environment = TUNED_ALLOCATOR | {"PYTHONPATH": str(BENCH)}

    ours, twin = [], []
    variants = twin_variants(work, arguments)
    for number in range(1, arguments.rounds + 1):
        print(f"{WORKS[work]}: round {number} of {arguments.rounds}", file=sys.stderr)
        ours.append(measure(our_command, {}))
        tried = {v: measure(twin_command + v.split(), twin_environment) for v in variants}
        fastest = max(tried.items(), key=lambda item: item[1].slices_per_second)
        variants = [fastest[0]]
        twin.append(fastest[1])
    return Comparison(work, median(ours), median(twin), variants[0])


def default_cohort(scratch: Path) -> Path:
    if REAL_COHORT.exists():
        return REAL_COHORT
    cohort = scratch / "synthetic.h5"
    size = ["--cases", "4", "--size", "240", "--slices", "30", "--seed", "1"]
    subprocess.run([str(PROGRAMS / "vqood-phantom"), str(cohort), *size], check=True)
    return cohort


def as_table(settings: dict[str, object], comparisons: list[Comparison]) -> str:
    row = "{:<14}{:>16}{:>18}{:>8}{:>11}{:>13}  {}".format
    lines = [
        ", ".join(f"{name} {value}" for name, value in settings.items()),
        row("", "vqood slices/s", "PyTorch slices/s", "Ratio", "vqood MiB", "PyTorch MiB", "Twin"),
    ]
    for c in comparisons:
        rates = (f"{side.slices_per_second:.2f}" for side in (c.ours, c.twin))
        peaks = (f"{side.peak_mib:.0f}" for side in (c.ours, c.twin))
        lines.append(row(WORKS[c.work], *rates, f"{c.ratio:.2f}x", *peaks, c.twin_variant))
    return "\n".join(lines)


def as_json(settings: dict[str, object], comparisons: list[Comparison]) -> str:
    works = {
        c.work: {
            "vqood": c.ours._asdict(),
            "pytorch": {**c.twin._asdict(), "variant": c.twin_variant},
            "ratio": c.ratio,
        }
        for c in comparisons
    }
    return json.dumps({**settings, "works": works}, indent=2)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "cohort",
        nargs="?",
        type=Path,
        help="with glands (default: prostatex.h5 in VQOOD_DATA, else a synthetic one)",
    )
    add("--work", choices=WORKS, action="append", help="may be repeated (default: all)")
    add("--preset", choices=["paper", "small"], default="paper")
    add("--batch", type=positive, default=8, help="of the training steps (default: %(default)s)")
    add("--device", default="cpu", help="cpu, cuda or cuda:N (default: %(default)s)")
    add("--precision", choices=["bf16", "fp32"], default="bf16")
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)))
    add("--eager", action="store_true", help="do not try torch.compile, which takes minutes")
    add("--rounds", type=positive, default=3, help="(default: %(default)s)")
    add("--seconds", type=float, default=4, help="of each timing (default: %(default)s)")
    add("--json", action="store_true", help="print JSON instead of a table")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    if not (PROGRAMS / "bench_step").exists():
        sys.exit(f"{PROGRAMS} has no bench_step. Run ./run build, or set VQOOD_BUILD.")
    with tempfile.TemporaryDirectory() as scratch:
        cohort = arguments.cohort or default_cohort(Path(scratch))
        comparisons = [compare(work, cohort, arguments) for work in arguments.work or WORKS]
    settings: dict[str, object] = {"cohort": cohort.name}
    for name in ("preset", "batch", "device", "precision", "threads"):
        settings[name] = getattr(arguments, name)
    print((as_json if arguments.json else as_table)(settings, comparisons))


if __name__ == "__main__":
    main()
