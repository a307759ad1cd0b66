"""The steps of vqood-prep in SimpleITK: the tests' oracle, and what bench/prep_compare.py times."""

from collections import defaultdict
from pathlib import Path

import h5py
import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

Volume = NDArray[np.float32] | NDArray[np.uint8]


def matrix_of(transform: sitk.Transform) -> NDArray[np.float64]:
    """Three rows of four."""
    shift = np.array(transform.TransformPoint((0, 0, 0)))
    columns = [transform.TransformPoint(axis) - shift for axis in np.eye(3).tolist()]
    return np.column_stack([*columns, shift])


def register(fixed: sitk.Image, moving: sitk.Image) -> sitk.Transform:
    centre = fixed.TransformContinuousIndexToPhysicalPoint([(n - 1) / 2 for n in fixed.GetSize()])
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(0.1, 1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(1.0, 0.01, 100)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([4, 2, 1])
    method.SetSmoothingSigmasPerLevel([2, 1, 0])
    method.SetInitialTransform(sitk.Euler3DTransform(centre))
    transform: sitk.Transform = method.Execute(fixed, moving)
    return transform


def case_grid(
    t2w: sitk.Image, gland: sitk.Image, size: tuple[int, ...], spacing: tuple[float, ...]
) -> sitk.Image:
    """For a T2 whose axes are in LPS order already."""
    index = np.argwhere(sitk.GetArrayViewFromImage(gland) > 0).mean(0)[::-1]
    centroid = gland.TransformContinuousIndexToPhysicalPoint(index.tolist())
    half = np.reshape(t2w.GetDirection(), (3, 3)) @ ((np.array(size) - 1) / 2 * spacing)
    grid = sitk.Image(size, sitk.sitkUInt8)
    grid.SetSpacing(spacing)
    grid.SetDirection(t2w.GetDirection())
    grid.SetOrigin((centroid - half).tolist())
    return grid


def prepare(
    t2w: sitk.Image,
    pair: dict[int, sitk.Image],
    masks: dict[str, sitk.Image],
    motion: sitk.Transform | None,
    size: tuple[int, ...] = (240, 240, 30),
    spacing: tuple[float, ...] = (0.5, 0.5, 3),
    recipe: str = "b2000",
) -> dict[str, Volume]:
    grid = case_grid(t2w, masks["gland"], size, spacing)
    still = sitk.Transform()

    def resample(image: sitk.Image, *how: object) -> NDArray[np.float32]:
        return np.asarray(sitk.GetArrayFromImage(sitk.Resample(image, grid, *how)))

    case: dict[str, Volume] = {
        name: (resample(mask, still, sitk.sitkNearestNeighbor) > 0).astype(np.uint8)
        for name, mask in masks.items()
    }
    gland = case["gland"] > 0
    signal = resample(t2w, still, sitk.sitkLinear, np.nan)
    darkest, brightest = np.percentile(signal[~np.isnan(signal)], [0.05, 99.95]).tolist()
    b_low, b_high = sorted(pair)
    low, high = (np.maximum(resample(pair[b], motion or still), 1e-9) for b in (b_low, b_high))
    adc = np.maximum(np.log(low / high) / (b_high - b_low), 0)
    if recipe == "b2000":
        at_b0 = low[gland] * np.exp(b_low * adc[gland])
        dwi = low * np.exp((b_low - 2000) * adc) / np.median(at_b0) / 0.5
    else:
        dwi = low * np.exp((b_low - 1400) * adc)
        dwi /= 4 * np.median(dwi[gland])
    images = {
        "t2w": np.nan_to_num((signal - darkest) / (brightest - darkest)),
        "adc": adc / 3000e-6,
        "dwi": dwi,
    }
    return case | {name: np.clip(image, 0, 1) for name, image in images.items()}


def read_series(files: list[str]) -> sitk.Image:
    return sitk.ReadImage(files, sitk.sitkFloat32)


def read_prostatex(study: Path) -> tuple[sitk.Image, dict[int, sitk.Image]]:
    """The axial T2, and b = 50 and 800, of a study that has a folder for each series."""
    header = sitk.ImageFileReader()
    header.LoadPrivateTagsOn()

    def tag(file: str | Path, key: str) -> str:
        header.SetFileName(str(file))
        header.ReadImageInformation()
        return str(header.GetMetaData(key)).strip()

    folders = {path.parent for path in study.rglob("*") if path.is_file()}
    named = {tag(min(folder.iterdir()), "0008|103e"): folder for folder in sorted(folders)}
    t2w = next(folder for name, folder in named.items() if name.startswith("t2_tse_tra"))
    diffusion = min((name for name in named if "diff" in name), key=len)
    stacks = defaultdict(list)
    for file in named[diffusion].iterdir():
        b = int("".join(filter(str.isdigit, tag(file, "0018|0024").split("_b")[-1])))
        stacks[b].append((header.GetOrigin()[2], str(file)))
    pair = {b: read_series([file for _, file in sorted(stacks[b])]) for b in (50, 800)}
    return read_series(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(t2w))), pair


def prepare_prostatex(study: Path, masks: dict[str, Path], out: Path) -> None:
    t2w, pair = read_prostatex(study)
    images = {name: sitk.ReadImage(path) for name, path in masks.items()}
    case = prepare(t2w, pair, images, register(t2w, pair[50]))
    with h5py.File(out, "w") as file:
        for name, volume in case.items():
            file.create_dataset(
                f"{study.name}/{name}",
                data=volume if name in masks else volume.astype(np.float16),
                chunks=(1, *volume.shape[1:]),
                shuffle=True,
                compression=1,
            )
