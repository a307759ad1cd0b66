"""Writes the test cohort of Cho's experiment: another coil, another organ and another view.

The first two are promise12-test.h5. The views are the sagittal and the coronal T2 series of
ProstateX-0000, from prostatex-raw.tar.xz, as slices of the same size.
"""

import argparse
import os
import shutil
import tarfile
import tempfile
from pathlib import Path

import h5py
import numpy as np
import SimpleITK as sitk
import torch
import torch.nn.functional as F

STUDY = "ProstateX-0000"
VIEWS = {"t2_tse_sag": "sagittal", "t2_tse_cor": "coronal"}
SIDE = 128
DESCRIPTION = "0008|103e"


def read_views(archive: Path, scratch: Path) -> dict[str, sitk.Image]:
    with tarfile.open(archive, "r|xz") as files:
        for member in files:
            if member.isfile() and STUDY in Path(member.name).parts:
                files.extract(member, scratch, filter="data")
    views = {}
    for folder in sorted({path.parent for path in scratch.rglob("*") if path.is_file()}):
        for series in sitk.ImageSeriesReader.GetGDCMSeriesIDs(str(folder)):
            names = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder), series)
            description = sitk.ReadImage(names[0]).GetMetaData(DESCRIPTION).strip()
            if description in VIEWS:
                views[VIEWS[description]] = sitk.ReadImage(names, sitk.sitkFloat32)
    return views


def as_case(image: sitk.Image) -> torch.Tensor:
    """The whole field of view, with its 0.05th and 99.95th percentiles at 0 and 1."""
    slices = torch.from_numpy(sitk.GetArrayFromImage(image))[None]
    resized = F.interpolate(slices, (SIDE, SIDE), mode="bilinear", antialias=True)[0]
    low, high = np.percentile(resized.numpy(), (0.05, 99.95)).tolist()
    case: torch.Tensor = ((resized - low) / (high - low)).clamp(0, 1)
    return case


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    if "VQOOD_DATA" not in os.environ:
        parser.error("set VQOOD_DATA to the folder that has both files.")
    if out.exists():
        parser.error(f"{out} is there already.")
    data = Path(os.environ["VQOOD_DATA"])
    with tempfile.TemporaryDirectory() as scratch:
        views = read_views(data / "prostatex-raw.tar.xz", Path(scratch))
    shutil.copyfile(data / "promise12-test.h5", out)
    with h5py.File(out, "r+") as cohort:
        for view in VIEWS.values():
            case = cohort.create_group(f"{STUDY}-{view}")
            case["t2w"] = as_case(views[view]).numpy()
            case.attrs["collection"] = "other-view"


if __name__ == "__main__":
    main()
