"""Times vqood-prep beside a SimpleITK script, and checks its registration, on PROSTATEx studies.

FOLDER holds studies/CASE/ (DICOM), gland/CASE.nii.gz and lesion/CASE.nii.gz.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import SimpleITK as sitk

import prep_script


def run_prep(program: Path, *arguments: str | Path) -> None:
    subprocess.run([program, *arguments], check=True, capture_output=True)


def time_study(program: Path, study: Path, masks: dict[str, Path], repeats: int) -> list[float]:
    """The median seconds of the program, from its start, and of the script, without Python's."""
    flags = [f"--{name}={path}" for name, path in masks.items()]
    rivals: list[Callable[[Path], None]] = [
        lambda out: run_prep(program, study, *flags, "--out", out),
        lambda out: prep_script.prepare_prostatex(study, masks, out),
    ]
    seconds: list[list[float]] = [[], []]
    for _ in range(repeats):
        for rival, times in zip(rivals, seconds, strict=True):
            with tempfile.TemporaryDirectory() as scratch:
                start = time.perf_counter()
                rival(Path(scratch) / "data.h5")
                times.append(time.perf_counter() - start)
    return [statistics.median(times) for times in seconds]


def registration_errors(program: Path, study: Path, gland_path: Path, count: int) -> list[float]:
    """Resamples the diffusion images 5 mm and 3 degrees away, in random directions. Gives, for each
    motion, the furthest that a voxel of the gland then lands from its place in the unmoved study.
    """
    t2w, pair = prep_script.read_prostatex(study)
    gland = sitk.ReadImage(gland_path)
    voxels = np.argwhere(sitk.GetArrayViewFromImage(gland))[::20, ::-1].tolist()
    points = np.array([(*gland.TransformIndexToPhysicalPoint(voxel), 1) for voxel in voxels]).T
    directions = np.random.default_rng(0).normal(size=(count, 2, 3))
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    centre = points.mean(1)[:3].tolist()
    motions = [sitk.VersorRigid3DTransform()] + [
        sitk.VersorRigid3DTransform(axis, np.radians(3), [5 * x for x in shift], centre)
        for axis, shift in directions.tolist()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        for i, motion in enumerate(motions):
            moved = {f"b{b}": sitk.Resample(image, motion) for b, image in pair.items()}
            for name, image in (moved | {"t2w": t2w, "gland": gland}).items():
                sitk.WriteImage(image, Path(scratch) / f"case{i}_{name}.nii")
        run_prep(program, scratch, "--out", Path(scratch) / "data.h5")
        with h5py.File(Path(scratch) / "data.h5") as file:
            found = [file[f"case{i}"].attrs["registration_matrix"] for i in range(count + 1)]
    places = [
        prep_script.matrix_of(motion) @ np.vstack([matrix.reshape(3, 4), (0, 0, 0, 1)]) @ points
        for motion, matrix in zip(motions, found, strict=True)
    ]
    return [float(np.linalg.norm(place - places[0], axis=0).max()) for place in places[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--program", type=Path, default=Path("build/bin/vqood-prep"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--motions", type=int, default=12)
    options = parser.parse_args()
    print("| Study | vqood-prep | SimpleITK | Ratio | Registration error, median | worst |")
    print("|---|---|---|---|---|---|")
    for gland in sorted((options.folder / "gland").glob("*.nii.gz")):
        study = options.folder / "studies" / gland.name.removesuffix(".nii.gz")
        masks = {"gland": gland, "lesion": options.folder / "lesion" / gland.name}
        ours, theirs = time_study(options.program, study, masks, options.repeats)
        errors = registration_errors(options.program, study, gland, options.motions)
        print(
            f"| {study.name} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} "
            f"| {statistics.median(errors):.2f} mm | {max(errors):.2f} mm |"
        )


if __name__ == "__main__":
    main()
