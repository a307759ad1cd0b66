"""A training step and a scorer of each method but the default, with random weights."""

import torch
from torch import Tensor

from twin import unet
from twin.baselines import BOTTLENECKS, Baseline, squared_error
from twin.compute import Compute
from twin.detector import Detector
from twin.scoring import Compiler, Scorer
from twin.stages import Preset, Slices, Stage
from twin.unet_scoring import UNetScorer

HEADS = ("fcdd", "prototype")
METHODS = (*BOTTLENECKS, "mc-dropout", "ensemble", *HEADS)
MEMORY_ITEMS = 2000
PREDICTIONS = 10
OUTLIER_PERIOD = 4
LATENT_WEIGHTS = {"entropy": 2e-4, "codebook": 1, "commitment": 0.25}


def make_baseline(method: str, preset: Preset, channels: int, compute: Compute) -> Baseline:
    codes = MEMORY_ITEMS if method == "memae" else preset.codes
    return compute.place(Baseline(method, channels, preset.vqvae_width, preset.dim, codes))


def make_unet(method: str, preset: Preset, channels: int, compute: Compute) -> unet.UNet:
    head = method if method in HEADS else None
    return compute.place(unet.UNet(channels, preset.unet_width, head=head))


def method_stage(
    method: str, preset: Preset, channels: int, compute: Compute, compiler: Compiler
) -> Stage:
    """Of a baseline's autoencoder, or of one U-Net."""
    if method in BOTTLENECKS:
        baseline = make_baseline(method, preset, channels, compute)

        def reconstruction_loss(batch: Slices) -> Tensor:
            image, terms = baseline(batch.x)
            latent = sum(LATENT_WEIGHTS[name] * term for name, term in terms.items())
            loss: Tensor = squared_error(image, batch.x, batch.frame).mean() + latent
            return loss

        return Stage(baseline, compiler(reconstruction_loss), compute)

    network = make_unet(method, preset, channels, compute)
    dropout = unet.random_dropout if method == "mc-dropout" else unet.no_dropout

    def segmentation_loss(batch: Slices) -> Tensor:
        outlier = torch.arange(1, len(batch.x) + 1, device=compute.device) % OUTLIER_PERIOD == 0
        terms = unet.unet_terms(network(batch.x, dropout), batch.target, batch.frame, outlier)
        return torch.stack([*terms.values()]).sum()

    return Stage(network, compiler(segmentation_loss), compute)


def method_scorer(
    method: str, preset: Preset, channels: int, compute: Compute, batch: int, compiler: Compiler
) -> Scorer | UNetScorer:
    if method in BOTTLENECKS:
        detector = compute.place(Detector(channels, preset.detector_width)).frozen()
        baseline = make_baseline(method, preset, channels, compute).eval()
        return Scorer(detector.to(compute.dtype), baseline.to(compute.dtype), batch, compiler)
    members = range(PREDICTIONS if method == "ensemble" else 1)
    networks = [make_unet(method, preset, channels, compute).freeze() for _ in members]
    draws: list[unet.Dropout] = [unet.no_dropout]
    if method == "mc-dropout":
        draws = [unet.random_dropout] * PREDICTIONS
    return UNetScorer([network.to(compute.dtype) for network in networks], draws, batch, compiler)
