"""As much of h5py as the twin needs to read a cohort, by way of HDF5's own h5dump."""

import re
import subprocess
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest import SkipTest

import numpy as np

H5DUMP = Path(__file__).resolve().parents[1] / "bin/h5dump"


def dump(*arguments: str | Path) -> str:
    return subprocess.check_output([H5DUMP, *arguments], text=True)


class Dataset:
    def __init__(self, path: Path, name: str) -> None:
        self.path = path
        self.name = name

    def __getitem__(self, index: Any) -> Any:
        with tempfile.NamedTemporaryFile() as values:
            header = dump("-d", self.name, "-b", "LE", "-o", values.name, self.path)
            form = re.search(r"H5T_\w+_([FIU])(\d+)[LB]E\s+DATASPACE +SIMPLE { \((.*?)\)", header)
            if form is None:
                raise ValueError(f"{self.path}: {self.name} is no array of numbers.")
            kind, bits, shape = form.groups()
            array = np.fromfile(values.name, f"<{kind.lower()}{int(bits) // 8}")
        return array.reshape([int(extent) for extent in shape.split(",")])[index]


def File(path: Path, mode: str = "r") -> nullcontext[dict[str, dict[str, Dataset]]]:  # noqa: N802
    """For reading, in a `with` statement. A test that would write is skipped."""
    if mode != "r":
        raise SkipTest("writing a cohort needs h5py")
    cases: dict[str, dict[str, Dataset]] = {}
    for case, key in re.findall(r"^ dataset +/([^/\n]+)/(.+)$", dump("--contents", path), re.M):
        cases.setdefault(case, {})[key] = Dataset(path, f"/{case}/{key}")
    return nullcontext(cases)
