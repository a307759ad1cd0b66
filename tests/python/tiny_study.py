"""A study of a few voxels, on whose own grid vqood-prep is made to prepare it.

Nothing is then interpolated, so NumPy can say what the case must hold.
"""

import csv
import io

import h5py
import numpy as np
import pytest
import SimpleITK

from dicom_writer import Geometry

SHAPE = (4, 12, 16)
TILT = np.radians(10)
GEOMETRY = Geometry((1.0, 1.5, 3.0), (-8.0, 5.0, 20.0), (1, 0, 0, 0, np.cos(TILT), np.sin(TILT)))
ON_ITS_GRID = ("--size", "4,12,16", "--spacing", "3,1.5,1", "--no-registration")

_random = np.random.default_rng(0)
T2 = _random.integers(10, 1000, SHAPE).astype(np.int16)
S0 = _random.uniform(15_000, 20_000, SHAPE)
ADC = _random.uniform(600, 1500, SHAPE)  # In 1e-6 mm2/s.
GLAND = np.pad(np.ones((2, 4, 6), np.uint8), [(1, 1), (4, 4), (5, 5)])


def signal(b):
    return S0 * np.exp(-b * ADC * 1e-6)


def weighted(*b_values):
    return [(b, signal(b)) for b in b_values]


def image_of(voxels):
    if voxels.ndim == 3:
        return GEOMETRY.image(voxels)
    return SimpleITK.JoinSeries([GEOMETRY.image(volume) for volume in voxels])


def write(path, voxels, compressed=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = image_of(voxels) if isinstance(voxels, np.ndarray) else voxels
    SimpleITK.WriteImage(image, path, compressed)
    return path


def assert_t2(case):
    low, high = np.percentile(T2, [0.05, 99.95])
    np.testing.assert_allclose(case["t2w"], np.clip((T2 - low) / (high - low), 0, 1), atol=2e-3)


def assert_t2_and_adc(case):
    assert_t2(case)
    np.testing.assert_allclose(case["adc"], ADC / 3000, atol=1e-3)


class Prep:
    """Runs vqood-prep, and keeps what it last said in `messages`."""

    def __init__(self, run, folder):
        self.run = run
        self.folder = folder
        self.gland = write(folder / "gland.nii.gz", GLAND)
        self.runs = 0
        self.messages = ""

    def listed(self, *arguments, status=0):
        result = self.run("vqood-prep", *arguments, "--list", status=status)
        self.messages = result.stderr
        return list(csv.DictReader(io.StringIO(result.stdout)))

    def roles(self, *arguments):
        return {row["series"]: row["role"] for row in self.listed(*arguments) if row["role"]}

    def cases(self, *arguments, status=0):
        """The datasets and attributes of each case."""
        self.runs += 1
        out = self.folder / f"cohort{self.runs}.h5"
        result = self.run("vqood-prep", *arguments, *ON_ITS_GRID, "--out", out, status=status)
        self.messages = result.stderr
        if not out.exists():
            return {}
        with h5py.File(out) as file:
            return {
                name: {key: case[key][()] for key in case} | dict(case.attrs)
                for name, case in file.items()
            }

    def case(self, *arguments):
        (case,) = self.cases(*arguments, "--gland", self.gland).values()
        return case

    def refusal(self, *arguments):
        assert self.cases(*arguments, "--gland", self.gland, status=1) == {}
        return self.messages


@pytest.fixture(name="prep")
def prep_fixture(run, tmp_path):
    return Prep(run, tmp_path)


@pytest.fixture(name="scan")
def scan_fixture(tmp_path):
    """A folder, not yet made, for the input."""
    return tmp_path / "scan"
