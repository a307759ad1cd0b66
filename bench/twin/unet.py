"""Cho's U-Net, with dropout or with either anomaly head, and their losses and scores."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from twin.detector import LEVELS
from twin.losses import detector_loss, widened

HEAD_LEVEL = 3
SHARED_LEVELS = 3  # Those before the first dropout.

Dropout = Callable[[Tensor, int], Tensor]
"""Takes a map, and the number of its place among the six."""


def no_dropout(x: Tensor, _place: int) -> Tensor:
    return x


def random_dropout(x: Tensor, _place: int) -> Tensor:
    return F.dropout(x, 0.5)


class Detection(NamedTuple):
    logits: Tensor
    squares: Tensor | None  # Of a head: e squared, or the squared distances from the prototypes.


class PlainBlock(nn.Sequential):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        for i, channels in enumerate((inputs, outputs), start=1):
            self.add_module(f"conv{i}", nn.Conv2d(channels, outputs, 3, padding=1, bias=False))
            self.add_module(f"norm{i}", nn.BatchNorm2d(outputs))
            self.add_module(f"relu{i}", nn.ReLU(inplace=True))

    def fold_norms(self) -> None:
        for first in (0, 3):
            conv, norm = self[first], self[first + 1]
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                self[first], self[first + 1] = fuse_conv_bn_eval(conv, norm), nn.Identity()


class Prototypes(nn.Module):
    def __init__(self, inputs: int, dim: int, classes: int) -> None:
        super().__init__()
        self.project = nn.Conv2d(inputs, dim, 1)
        self.prototypes = nn.Parameter(torch.randn(classes, dim) / dim**0.5)

    def forward(self, x: Tensor) -> Tensor:
        differences = widened(self.project(x))[:, None] - self.prototypes[..., None, None]
        return differences.square().sum(dim=2)


class UNet(nn.Module):
    def __init__(self, channels: int, width: int, logits: int = 1, head: str | None = None) -> None:
        """The `head` is "fcdd", "prototype" or none."""
        super().__init__()
        widths = [width << level for level in range(LEVELS)]
        rising = list(pairwise(reversed(widths)))
        self.enc = nn.ModuleList(PlainBlock(a, b) for a, b in pairwise([channels, *widths]))
        self.up = nn.ModuleList(nn.ConvTranspose2d(a, b, 2, stride=2) for a, b in rising)
        self.dec = nn.ModuleList(PlainBlock(a, b) for a, b in rising)
        self.head = nn.Conv2d(width, logits, 1)
        inner = widths[HEAD_LEVEL]
        self.fcdd = nn.Conv2d(inner, 1, 1) if head == "fcdd" else None
        self.prototype = Prototypes(inner, width, max(logits, 2)) if head == "prototype" else None

    def stem(self, x: Tensor) -> list[Tensor]:
        """The outputs of the blocks before the first dropout."""
        outputs: list[Tensor] = []
        for block in self.enc[:SHARED_LEVELS]:
            outputs.append(block(F.max_pool2d(outputs[-1], 2) if outputs else x))
        return outputs

    def rest(self, stem: list[Tensor], dropout: Dropout) -> Detection:
        outputs = list(stem)
        for place, block in enumerate(self.enc[SHARED_LEVELS:]):
            outputs.append(block(dropout(F.max_pool2d(outputs[-1], 2), place)))
        x = outputs[-1]
        levels = zip(self.up, self.dec, outputs[-2::-1], strict=True)
        for place, (up, block, across) in enumerate(levels, start=LEVELS - SHARED_LEVELS):
            x = block(torch.cat([up(dropout(x, place)), across], dim=1))
        inner = outputs[HEAD_LEVEL]
        if self.fcdd is not None:
            return Detection(self.head(x), widened(self.fcdd(inner)).square())
        return Detection(self.head(x), None if self.prototype is None else self.prototype(inner))

    def forward(self, x: Tensor, dropout: Dropout = no_dropout) -> Detection:
        return self.rest(self.stem(x), dropout)

    def freeze(self) -> "UNet":
        """Puts it in evaluation mode for good, with its batch norms folded away."""
        for block in [module for module in self.eval().modules() if isinstance(module, PlainBlock)]:
            block.fold_norms()
        return self.requires_grad_(False)


def anomaly_map(squares: Tensor) -> Tensor:
    return (squares.amin(dim=1, keepdim=True) + 1).sqrt() - 1


def anomaly_scores(squares: Tensor, frame: Tensor) -> Tensor:
    mask = F.max_pool2d(frame, 1 << HEAD_LEVEL)
    return (anomaly_map(squares) * mask).sum((1, 2, 3)) / mask.sum((1, 2, 3)).clamp(min=1)


def unet_terms(
    found: Detection, target: Tensor, frame: Tensor, outlier: Tensor
) -> dict[str, Tensor]:
    """The loss terms, unweighted. `target` is [n, h, w], and `outlier` is a flag for each slice."""
    terms = {"segmentation": detector_loss(found.logits, target)}
    if found.squares is None:
        return terms
    scores = anomaly_scores(found.squares, frame)
    terms["outlier"] = torch.where(outlier, -(-(-scores - 1e-6).expm1()).log(), scores).mean()
    if found.squares.shape[1] > 1:
        side = 1 << HEAD_LEVEL
        middles = target[:, side // 2 :: side, side // 2 :: side]
        terms["prototype"] = F.cross_entropy(-found.squares, middles, ignore_index=-1)
    return terms


def mean_probabilities(predictions: Iterable[Tensor]) -> Tensor:
    """Of every class, over the logits of passes or of members."""
    padded = (F.pad(x, (0, 0, 0, 0, 1, 0)) if x.shape[1] == 1 else x for x in predictions)
    return torch.stack([widened(logits).softmax(dim=1) for logits in padded]).mean(dim=0)


def entropy(probabilities: Tensor) -> Tensor:
    return -torch.xlogy(probabilities, probabilities).sum(dim=1, keepdim=True)
