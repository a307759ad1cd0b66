"""The reconstruction network: a two-level VQ-VAE2."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Level(NamedTuple):
    """What one quantizer saw and chose."""

    latents: Tensor  # [n, h, w, dim]
    indices: Tensor  # [n, h, w, ranks], the nearest code first
    codebook: Tensor


class Reconstruction(NamedTuple):
    image: Tensor
    top: Level
    bottom: Level


@torch.no_grad()
def nearest_codes(latents: Tensor, codebook: Tensor, ranks: int) -> Tensor:
    """The indices of each latent's nearest `ranks` codes, the lowest first on a tie."""
    # Centred, since real latents lie close together far from the origin, where the terms cancel.
    mean = codebook.mean(dim=0)
    centred = codebook - mean
    costs = F.linear(latents, -2 * centred, (centred * (centred + 2 * mean)).sum(dim=1))
    # One min for each rank is much faster than topk.
    found = [costs.min(dim=-1, keepdim=True).indices]
    while len(found) < ranks:
        found.append(costs.scatter_(-1, found[-1], torch.inf).min(dim=-1, keepdim=True).indices)
    return torch.cat(found, dim=-1)


class StraightThrough(torch.autograd.Function):
    """The codes, with their gradient sent to the latents: z + sg(e - z), without the arithmetic."""

    @staticmethod
    def forward(_context: Any, _latents: Tensor, codes: Tensor) -> Tensor:
        return codes

    @staticmethod
    def backward(_context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return gradients[0], None


class Quantizer(nn.Module):
    def __init__(self, inputs: int, dim: int, codes: int) -> None:
        super().__init__()
        self.project = nn.Conv2d(inputs, dim, 1)
        self.codebook = nn.Parameter(torch.randn(codes, dim) / dim**0.5)

    def forward(self, x: Tensor, indices: Tensor | None, ranks: int) -> tuple[Tensor, Level]:
        latents = self.project(x).permute(0, 2, 3, 1)
        if indices is None:
            indices = nearest_codes(latents, self.codebook, ranks)
        codes = F.embedding(indices[..., 0], self.codebook.detach().to(latents.dtype))
        quantized = StraightThrough.apply(latents, codes)  # type: ignore[no-untyped-call]
        return quantized.permute(0, 3, 1, 2), Level(latents, indices, self.codebook)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(width, width // 4, 3, padding=1)
        self.conv2 = nn.Conv2d(width // 4, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        branch: Tensor = self.conv2(F.relu_(self.conv1(F.relu(x))))
        return branch.add_(x)


class Trunk(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, width, 3, padding=1)
        self.res = nn.Sequential(Residual(width), Residual(width))

    def forward(self, x: Tensor) -> Tensor:
        return F.relu_(self.res(self.conv(x)))


def down(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 4, stride=2, padding=1)


def up(inputs: int, outputs: int) -> nn.ConvTranspose2d:
    return nn.ConvTranspose2d(inputs, outputs, 4, stride=2, padding=1)


class VqVae(nn.Module):
    def __init__(self, channels: int, width: int, dim: int, codes: int) -> None:
        super().__init__()
        half = width // 2
        self.down1 = down(channels, half)
        self.down2 = down(half, width)
        self.enc_bottom = Trunk(width, width)
        self.down3 = down(width, half)
        self.enc_top = Trunk(half, width)
        self.vq_top = Quantizer(width, dim, codes)
        self.dec_top = Trunk(dim, width)
        self.dec_top_up = up(width, dim)
        self.vq_bottom = Quantizer(dim + width, dim, codes)
        self.top_up = up(dim, dim)
        self.dec_bottom = Trunk(2 * dim, width)
        self.up1 = up(width, half)
        self.up2 = up(half, channels)

    def forward(
        self, x: Tensor, indices: tuple[Tensor, Tensor] | None = None, ranks: int = 2
    ) -> Reconstruction:
        """`indices`, the top level's and the bottom one's, take the place of the search.

        The losses need two `ranks` of codes; the image needs one.
        """
        top_indices, bottom_indices = indices or (None, None)
        fine = self.enc_bottom(F.relu_(self.down2(F.relu_(self.down1(x)))))
        coarse = self.enc_top(F.relu_(self.down3(fine)))
        top, top_level = self.vq_top(coarse, top_indices, ranks)
        guided = torch.cat([self.dec_top_up(self.dec_top(top)), fine], dim=1)
        bottom, bottom_level = self.vq_bottom(guided, bottom_indices, ranks)
        decoded = self.dec_bottom(torch.cat([self.top_up(top), bottom], dim=1))
        return Reconstruction(self.up2(F.relu_(self.up1(decoded))), top_level, bottom_level)
