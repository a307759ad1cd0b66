"""What the host has, and the environment in which the bundle's programs run on it."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

BUNDLE = Path(__file__).resolve().parents[1]
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))


def list_gpus() -> list[str]:
    """Those that the driver knows of, whether or not CUDA can open them."""
    names = []
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        result = subprocess.run(query, capture_output=True, text=True, check=False)
        names = result.stdout.splitlines() if result.returncode == 0 else []
    return names or [str(path) for path in Path("/dev").glob("nvidia[0-9]*")]


def library_path() -> str:
    """PyTorch's own cuDNN and cuBLAS come first, so that both sides use the same."""
    folders = [folder for entry in sys.path for folder in sorted(Path(entry).glob("nvidia/*/lib"))]
    given = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    conda = [library.parent for library in Path(sys.prefix).glob("lib/libcudnn.so.9")]
    return os.pathsep.join(filter(None, map(str, [*folders, *given, *conda, TOOLKIT / "lib64"])))


@dataclass(frozen=True)
class Host:
    gpus: list[str]
    has_h5py: bool
    sanitizer: str | None
    scratch: Path

    @staticmethod
    def survey(scratch: Path) -> "Host":
        tool = "compute-sanitizer"
        sanitizer = shutil.which(tool) or shutil.which(tool, path=TOOLKIT / "bin")
        return Host(list_gpus(), find_spec("h5py") is not None, sanitizer, scratch)

    @property
    def device(self) -> str:
        return "cuda" if self.gpus else "cpu"

    @property
    def environment(self) -> dict[str, str]:
        packages = [str(BUNDLE / "python"), os.environ["PYTHONPATH"]]
        variables = {
            "LD_LIBRARY_PATH": library_path(),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "TMPDIR": str(self.scratch),
            "VQOOD_BUILD": str(BUNDLE),
            # Empty at first, so that no earlier run's self-test or plans are taken on trust.
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
        }
        if not self.has_h5py:
            packages.append(str(BUNDLE / "without_h5py"))
            variables["VQOOD_DATA"] = str(self.scratch)  # Cutting a case out of real data needs it.
        return os.environ | variables | {"PYTHONPATH": os.pathsep.join(packages)}
