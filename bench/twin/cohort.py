"""Cases from a cohort file, as the networks take them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import h5py
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

Task = Literal["lesion", "segmentation"]

CHANNELS = ("t2w", "adc", "dwi")
SIZE_MULTIPLE = 16


class Case(NamedTuple):
    """Padded at the far ends to a size that the networks take."""

    x: Tensor
    frame: Tensor
    region: Tensor | None  # The gland. In the segmentation task it is the detector's to find.
    target: Tensor | None  # [n, h, w], and -1 on the padding.


def case_names(path: Path) -> list[str]:
    with h5py.File(path) as cohort:
        return list(cohort)


def padded(volume: Tensor, value: int = 0) -> Tensor:
    height, width = volume.shape[-2:]
    return F.pad(volume, (0, -width % SIZE_MULTIPLE, 0, -height % SIZE_MULTIPLE), value=value)


def read_case(
    path: Path, name: str, task: Task, channels: Sequence[str] = (), target: str = ""
) -> Case:
    """By default with the usual channels that the case has, and with the task's usual target."""
    with h5py.File(path) as cohort:
        volumes = {
            key: torch.from_numpy(dataset[()].astype(np.float32))
            for key, dataset in cohort[name].items()
        }
    for mask in volumes.keys() & {"gland", "lesion"}:
        volumes[mask] = (volumes[mask] > 0).float()

    inputs = list(channels) or [channel for channel in CHANNELS if channel in volumes]
    if task == "lesion":
        inputs.append("gland")
    x = torch.stack([volumes[key] for key in inputs], dim=1)
    classes = volumes.get(target or ("lesion" if task == "lesion" else "gland"))
    return Case(
        x=padded(x),
        frame=padded(torch.ones_like(x[:, :1])),
        region=padded(x[:, -1:]) if task == "lesion" else None,
        target=None if classes is None else padded(classes.long(), value=-1),
    )
