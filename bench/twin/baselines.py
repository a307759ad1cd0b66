"""Liu's baselines, on the VQ-VAE2's layers. Each gives an image, and in training its terms."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twin.losses import widened
from twin.vqvae import StraightThrough, Trunk, down, nearest_codes, up

THRESHOLD = 0.0025
EPSILON = 1e-12

Terms = dict[str, Tensor]


class Projection(nn.Module):
    def __init__(self, inputs: int, dim: int, _codes: int) -> None:
        super().__init__()
        self.project = nn.Conv2d(inputs, dim, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Terms]:
        return self.project(x), {}


class Memory(Projection):
    def __init__(self, inputs: int, dim: int, codes: int) -> None:
        super().__init__(inputs, dim, codes)
        self.memory = nn.Parameter(torch.empty(codes, dim).uniform_(-24, 24) / dim**0.5)

    def forward(self, x: Tensor) -> tuple[Tensor, Terms]:
        weights = widened(F.linear(self.project(x).permute(0, 2, 3, 1), self.memory)).softmax(-1)
        # The gate is a step, whose slope is only an artefact of the epsilon.
        excess = weights.detach() - THRESHOLD
        weights = F.normalize(weights * (F.relu(excess) / (excess.abs() + EPSILON)), p=1, dim=-1)
        recalled = (weights @ self.memory).permute(0, 3, 1, 2)
        if not self.training:
            return recalled, {}
        return recalled, {"entropy": -(weights * (weights + EPSILON).log()).sum(dim=-1).mean()}


class StandardQuantizer(nn.Module):
    def __init__(self, inputs: int, dim: int, codes: int) -> None:
        super().__init__()
        self.project = nn.Conv2d(inputs, dim, 1)
        self.codebook = nn.Parameter(torch.randn(codes, dim) / dim**0.5)

    def forward(self, x: Tensor) -> tuple[Tensor, Terms]:
        z = self.project(x).permute(0, 2, 3, 1)
        nearest = F.embedding(nearest_codes(z, self.codebook, 1)[..., 0], self.codebook)
        if not self.training:
            return nearest.to(z.dtype).permute(0, 3, 1, 2), {}
        terms = {
            "codebook": F.mse_loss(nearest, widened(z.detach())),
            "commitment": F.mse_loss(widened(z), nearest.detach()),
        }
        quantized = StraightThrough.apply(z, nearest.detach().to(z.dtype))  # type: ignore[no-untyped-call]
        return quantized.permute(0, 3, 1, 2), terms


BOTTLENECKS = {"ae": Projection, "memae": Memory, "vqvae": StandardQuantizer}


class Baseline(nn.Module):
    def __init__(self, method: str, channels: int, width: int, dim: int, codes: int) -> None:
        """The `method` is "ae", "memae" or "vqvae"."""
        super().__init__()
        half, bottleneck = width // 2, BOTTLENECKS[method]
        self.has_top = method != "vqvae"
        self.down1, self.down2 = down(channels, half), down(half, width)
        self.enc_bottom = Trunk(width, width)
        if self.has_top:
            self.down3, self.enc_top = down(width, half), Trunk(half, width)
            self.vq_top = bottleneck(width, dim, codes)
            self.dec_top, self.dec_top_up = Trunk(dim, width), up(width, dim)
            self.top_up = up(dim, dim)
        from_top = dim if self.has_top else 0
        self.vq_bottom = bottleneck(from_top + width, dim, codes)
        self.dec_bottom = Trunk(from_top + dim, width)
        self.up1, self.up2 = up(width, half), up(half, channels)

    def two_levels(self, fine: Tensor) -> tuple[Tensor, Terms]:
        top, upper = self.vq_top(self.enc_top(F.relu_(self.down3(fine))))
        bottom, lower = self.vq_bottom(torch.cat([self.dec_top_up(self.dec_top(top)), fine], dim=1))
        terms = {name: upper[name] + lower[name] for name in upper}
        return torch.cat([self.top_up(top), bottom], dim=1), terms

    def forward(self, x: Tensor) -> tuple[Tensor, Terms]:
        fine = self.enc_bottom(F.relu_(self.down2(F.relu_(self.down1(x)))))
        latents, terms = self.two_levels(fine) if self.has_top else self.vq_bottom(fine)
        return self.up2(F.relu_(self.up1(self.dec_bottom(latents)))), terms


def squared_error(image: Tensor, x: Tensor, frame: Tensor) -> Tensor:
    """Each slice's mean over its channels and the pixels of its frame."""
    squares = (widened(image) - x).square().mean(dim=1, keepdim=True)
    return (squares * frame).sum((1, 2, 3)) / frame.sum((1, 2, 3)).clamp(min=1)
