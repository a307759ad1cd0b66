"""The presets, and a training step of either network."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from twin.cohort import Case
from twin.compute import Compute
from twin.detector import Detector
from twin.losses import detector_loss, vqvae_loss
from twin.scoring import Compiler, as_is, channels_last
from twin.vqvae import VqVae


class Preset(NamedTuple):
    detector_width: int
    vqvae_width: int
    dim: int
    codes: int
    unet_width: int
    epoch_pixels: int = 1 << 62

    def networks(self, channels: int, compute: Compute) -> tuple[Detector, VqVae]:
        vqvae = VqVae(channels, self.vqvae_width, self.dim, self.codes)
        return compute.place(Detector(channels, self.detector_width)), compute.place(vqvae)


PRESETS = {
    "paper": Preset(32, 128, 512, 256, 64),
    "small": Preset(16, 64, 64, 256, 16, 512 * 128 * 128),
}


class Slices(NamedTuple):
    """Of the lesion task, from any cases."""

    x: Tensor
    frame: Tensor
    region: Tensor
    target: Tensor

    @staticmethod
    def of(cases: list[Case]) -> "Slices":
        """A case without a target gets an empty one."""
        rows = []
        for x, frame, region, target in cases:
            assert region is not None
            rows.append((x, frame, region, frame[:, 0].long() - 1 if target is None else target))
        x, *rest = (torch.cat(column) for column in zip(*rows, strict=True))
        return Slices(channels_last(x), *rest)

    def take(self, indices: Tensor) -> "Slices":
        x, *rest = (part[indices] for part in self)
        return Slices(channels_last(x), *rest)

    def to(self, device: torch.device) -> "Slices":
        return Slices(*(part.to(device) for part in self))

    def with_gland(self) -> "Slices":
        return self.take(self.region.flatten(1).any(dim=1))


class Stage:
    def __init__(
        self, network: nn.Module, objective: Callable[[Slices], Tensor], compute: Compute
    ) -> None:
        self.network = network
        self.objective = objective
        self.compute = compute
        on_gpu = compute.device.type == "cuda"
        self.adam = torch.optim.Adam(
            network.parameters(), lr=5e-4, weight_decay=3e-4, fused=True, capturable=on_gpu
        )

    def loss(self, batch: Slices) -> Tensor:
        with self.compute.autocast():
            return self.objective(batch)

    def step(self, batch: Slices) -> None:
        torch.compiler.cudagraph_mark_step_begin()
        self.adam.zero_grad()
        self.loss(batch).backward()
        self.adam.step()


class GraphedStep:
    """A whole step as one CUDA graph, by PyTorch's recipe for whole-network capture."""

    def __init__(self, stage: Stage, batch: Slices) -> None:
        self.kept_alive = (stage, batch)  # The graph has only their addresses.
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(3):
                stage.step(batch)
        torch.cuda.current_stream().wait_stream(side)

        self.graph = torch.cuda.CUDAGraph()
        stage.adam.zero_grad(set_to_none=True)  # So that the gradients come from the graph's pool.
        with torch.cuda.graph(self.graph):
            stage.loss(batch).backward()
            stage.adam.step()

    def __call__(self) -> None:
        self.graph.replay()


def make_stage(
    name: str, preset: Preset, channels: int, compute: Compute, compiler: Compiler = as_is
) -> Stage:
    """Of the "detector" or the "vqvae", with random weights."""
    detector, vqvae = preset.networks(channels, compute)
    if name == "detector":
        return Stage(detector, compiler(lambda b: detector_loss(detector(b.x), b.target)), compute)
    frozen = detector.frozen().to(compute.dtype)

    def objective(batch: Slices) -> Tensor:
        return vqvae_loss(frozen, batch.x, vqvae(batch.x), batch.region, batch.frame).total

    return Stage(vqvae, compiler(objective), compute)
