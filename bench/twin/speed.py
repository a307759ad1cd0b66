"""Times one kind of work in PyTorch, with random weights: the twin of bench_step.

bench/compare.py runs this as `python -m twin.speed`, with the allocator tuned.
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
import torch._inductor.config
from torch import Tensor, nn

from twin.cohort import case_names, read_case
from twin.detector import Detector
from twin.losses import detector_loss, vqvae_loss
from twin.scoring import Compiler, Scorer, as_is, channels_last
from twin.vqvae import VqVae

# The first step plans and compiles. In the next two the heap settles and CUDA graphs are recorded.
WARM_UP_STEPS = 3


class Preset(NamedTuple):
    detector_width: int
    vqvae_width: int
    dim: int
    codes: int


PRESETS = {"paper": Preset(32, 128, 512, 256), "small": Preset(16, 64, 64, 256)}


class Work(NamedTuple):
    step: Callable[[], object]
    slices: int


class Setup(NamedTuple):
    cohort: Path
    preset: Preset
    batch: int
    device: torch.device
    dtype: torch.dtype
    compiler: Compiler

    def networks(self, channels: int) -> tuple[Detector, VqVae]:
        detector = Detector(channels, self.preset.detector_width)
        vqvae = VqVae(channels, self.preset.vqvae_width, self.preset.dim, self.preset.codes)
        for network in (detector, vqvae):
            network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return detector, vqvae

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def training_batch(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The input, frame, region and target of the cohort's first slices with gland."""
        slices: list[tuple[Tensor, ...]] = []
        for name in case_names(self.cohort):
            x, frame, region, target = read_case(self.cohort, name, "lesion")
            assert region is not None
            if target is None:
                target = frame[:, 0].long() - 1
            slices += [row for row in zip(x, frame, region, target, strict=True) if row[2].any()]
            if len(slices) >= self.batch:
                columns = zip(*slices[: self.batch], strict=True)
                x, frame, region, target = (torch.stack(c).to(self.device) for c in columns)
                return channels_last(x), frame, region, target
        raise ValueError(f"{self.cohort} has {len(slices)} slices with gland. Use a smaller batch.")


def training(setup: Setup, network: nn.Module, objective: Callable[[], Tensor]) -> Work:
    optimizer = torch.optim.Adam(network.parameters(), lr=5e-4, weight_decay=3e-4, fused=True)
    forward = setup.compiler(objective)

    def step() -> None:
        optimizer.zero_grad()
        with setup.autocast():
            loss = forward()
        loss.backward()
        optimizer.step()

    return Work(step, setup.batch)


def vqvae_work(setup: Setup) -> Work:
    x, frame, region, _ = setup.training_batch()
    detector, vqvae = setup.networks(x.shape[1])
    detector = detector.frozen().to(setup.dtype)
    return training(setup, vqvae, lambda: vqvae_loss(detector, x, vqvae(x), region, frame).total)


def detector_work(setup: Setup) -> Work:
    x, _, _, target = setup.training_batch()
    detector, _ = setup.networks(x.shape[1])
    return training(setup, detector, lambda: detector_loss(detector(x), target))


def score_work(setup: Setup) -> Work:
    case = read_case(setup.cohort, case_names(setup.cohort)[0], "lesion")
    detector, vqvae = setup.networks(case.x.shape[1])
    # Lets the compiler pack the weights once, and fuse what follows a convolution into it.
    torch._inductor.config.freezing = True
    scorer = Scorer(
        detector.frozen().to(setup.dtype), vqvae.to(setup.dtype), setup.batch, setup.compiler
    )

    def step() -> None:
        with setup.autocast():
            scorer.score(case)

    return Work(step, len(case.x))


WORKS = {"vqvae": vqvae_work, "detector": detector_work, "score": score_work}


def slices_per_second(work: Work, device: torch.device, seconds: float) -> float:
    def run(at_least_steps: int, at_least_seconds: float) -> float:
        start, steps = time.perf_counter(), 0
        while steps < at_least_steps or time.perf_counter() - start < at_least_seconds:
            torch.compiler.cudagraph_mark_step_begin()
            work.step()
            steps += 1
        torch.get_device_module(device).synchronize()
        return steps * work.slices / (time.perf_counter() - start)

    run(WARM_UP_STEPS, 0)
    return run(1, seconds)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohort", type=Path)
    parser.add_argument("--work", choices=WORKS, required=True)
    parser.add_argument("--preset", choices=PRESETS, required=True)
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--device", type=torch.device, required=True)
    parser.add_argument("--precision", choices=["fp32", "bf16"], required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--compile", action="store_true", help="with CUDA graphs on a GPU")
    arguments = parser.parse_args()
    if arguments.device.type == "cuda" and not torch.cuda.is_available():
        parser.error("this PyTorch sees no GPU. Run the benchmark with a CUDA build of PyTorch.")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    device = arguments.device
    torch.manual_seed(0)
    torch.set_num_threads(arguments.threads)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # fp32 means the same on both sides.
    if device.type == "cuda":
        torch.cuda.set_device(device.index or 0)

    mode = "reduce-overhead" if device.type == "cuda" else "default"
    compiler: Compiler = partial(torch.compile, mode=mode, dynamic=False)
    setup = Setup(
        arguments.cohort,
        PRESETS[arguments.preset],
        arguments.batch,
        device,
        torch.bfloat16 if arguments.precision == "bf16" else torch.float32,
        compiler if arguments.compile else as_is,
    )
    rate = slices_per_second(WORKS[arguments.work](setup), device, arguments.seconds)
    print(json.dumps({"slices_per_second": rate}))


if __name__ == "__main__":
    main()
