"""Times epochs of both stages, with their validation: the twin of vqood-train on a lesion cohort.

An epoch has as many slices as vqood-train's, by the cases' `split` attributes. But here they lie in
the device's memory, and are not augmented.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import h5py
import torch

from twin.cohort import read_case
from twin.compute import parse_with_compute
from twin.stages import PRESETS, Slices, Stage, make_stage

VALIDATION_BATCHES = {"cpu": 2, "cuda": 32}


def read_split(path: Path, split: str, device: torch.device) -> Slices:
    with h5py.File(path) as cohort:
        names = [name for name in cohort if cohort[name].attrs["split"] == split]
    return Slices.of([read_case(path, name, "lesion") for name in names]).to(device)


def count_without_hardest(slices: Slices) -> int:
    """The VQ-VAE2 drops a tenth of the slices with a lesion, and of those without."""
    with_lesion = int((slices.target > 0).flatten(1).any(dim=1).sum())
    return sum(count - count // 10 for count in (with_lesion, len(slices.x) - with_lesion))


def run_epoch(stage: Stage, training: Slices, steps: int, batch: int, validation: Slices) -> None:
    device = stage.compute.device
    stage.network.train()
    for indices in torch.randint(len(training.x), (steps, batch), device=device):
        stage.step(training.take(indices))
    stage.network.eval()
    with torch.no_grad():
        every = torch.arange(len(validation.x), device=device)
        for indices in every.split(VALIDATION_BATCHES[device.type]):
            stage.loss(validation.take(indices))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohort", type=Path)
    parser.add_argument("--preset", choices=PRESETS, required=True)
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--epochs", type=int, required=True)
    arguments, compute = parse_with_compute(parser)
    preset, batch = PRESETS[arguments.preset], arguments.batch
    training, validation = (
        read_split(arguments.cohort, split, compute.device) for split in ("train", "val")
    )
    most = max(preset.epoch_pixels // training.target[0].numel(), 1)

    seconds = {}
    for name in ("detector", "vqvae"):
        count = len(training.x)
        if name == "vqvae":
            training, validation = training.with_gland(), validation.with_gland()
            count = count_without_hardest(training)
        steps = max((min(count, most) + batch // 2) // batch, 1)
        thinned = validation.take(torch.arange(len(validation.x))[:most])
        stage = make_stage(name, preset, training.x.shape[1], compute)
        epoch = partial(run_epoch, stage, training, steps, batch, thinned)
        seconds[name] = [compute.seconds_per_run(epoch) for _ in range(arguments.epochs)]
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
