"""What the twin's timed programs share: where they compute, and a clock."""

import argparse
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import nn

Network = TypeVar("Network", bound=nn.Module)


class Compute(NamedTuple):
    device: torch.device
    dtype: torch.dtype

    def place(self, network: Network) -> Network:
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return network

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def seconds_per_run(self, run: Callable[[], Any], runs: int = 1, seconds: float = 0) -> float:
        """The mean over at least so many runs and seconds."""
        start, done = time.perf_counter(), 0
        # In counted bursts, since a second of launches can queue a minute of a GPU's work.
        while runs > 0:
            for _ in range(runs):
                run()
            torch.get_device_module(self.device).synchronize()
            done += runs
            mean = (time.perf_counter() - start) / done
            runs = math.ceil(seconds / mean) - done
        return mean


def parse_with_compute(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, Compute]:
    """Adds the three flags that vqood's programs take, and sets PyTorch up as they say."""
    parser.add_argument("--device", type=torch.device, required=True)
    parser.add_argument("--precision", choices=["fp32", "bf16"], required=True)
    parser.add_argument("--threads", type=int, required=True)
    arguments = parser.parse_args()
    if arguments.device.type == "cuda":
        if not torch.cuda.is_available():
            parser.error("this PyTorch sees no GPU. Use a CUDA build of PyTorch.")
        torch.cuda.set_device(arguments.device.index or 0)
    torch.manual_seed(0)
    torch.set_num_threads(arguments.threads)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # fp32 means the same on both sides.
    dtype = torch.bfloat16 if arguments.precision == "bf16" else torch.float32
    return arguments, Compute(arguments.device, dtype)
