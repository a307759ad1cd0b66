import os
import subprocess
from pathlib import Path

import pytest

from products import QUICK

ROOT = Path(__file__).resolve().parents[2]


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that take minutes")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("slow: ./run test --full runs it")


@pytest.fixture(scope="session")
def build():
    """The build folder."""
    return Path(os.environ.get("VQOOD_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def run(build):
    """Runs a built program by name, and fails the test unless it ends with `status`.

    A `status` of None takes any. Other keywords go to subprocess.run.
    """

    def run_program(name, *arguments, status=0, **options):
        found = [path for path in (build / "bin" / name, build / "tests" / name) if path.is_file()]
        assert found, f"{name} is not built in {build}: use ./run test, or set VQOOD_BUILD"
        command = [found[0], *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert status in (None, result.returncode), f"{name}: {result.returncode}\n{result.stderr}"
        return result

    return run_program


@pytest.fixture(scope="session")
def real_data():
    """The folder of real MRI, which is not distributed with the project."""
    folder = Path(os.environ.get("VQOOD_DATA", ROOT / "../shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip("no real data: set VQOOD_DATA")
    return folder


@pytest.fixture(scope="session")
def cohort(run, tmp_path_factory):
    """Synthetic, and of a size that needs padding."""
    path = tmp_path_factory.mktemp("cohort") / "cohort.h5"
    run("vqood-phantom", path, "--cases", 24, "--size", 44, "--slices", 10, "--seed", 1)
    return path


@pytest.fixture(scope="session")
def lesion_model(run, cohort, tmp_path_factory):
    path = tmp_path_factory.mktemp("lesion") / "model.safetensors"
    run("vqood-train", cohort, *QUICK, "--out", path)
    return path
