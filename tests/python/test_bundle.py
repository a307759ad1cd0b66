"""The GPU bundle, unpacked elsewhere, on a Python that has PyTorch and little else."""

import json
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ABSENT = ("h5py", "safetensors", "pytest", "_pytest", "pluggy", "iniconfig", "pygments", "faiss")
NO_GPU = pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has a GPU")


class BareHost:
    def __init__(self, home, archive, cuda_libraries):
        self.home = home
        self.bundle = home / "vqood-gpu"
        subprocess.run(["tar", "-xf", archive], cwd=home, check=True)
        venv.create(home / "python", symlinks=True)
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": home / "python"}))
        for package in Path(sysconfig.get_path("purelib")).iterdir():
            if not package.name.startswith(ABSENT):
                (self.packages / package.name).symlink_to(package)
        # As pip lays them out.
        self.cuda = self.packages / "nvidia/cu13/lib"
        self.cuda.mkdir(parents=True)
        for library in cuda_libraries:
            (self.cuda / library.name).symlink_to(library)

    def check(self, *arguments, tools=""):
        """The finished script, and each part's result."""
        path = f"{tools}:{self.home}/python/bin:/usr/bin:/bin"
        finished = subprocess.run(
            [self.bundle / "check", *arguments],
            cwd=self.home,
            env={"PATH": path, "CUDA_HOME": str(self.home / "nowhere")},
            capture_output=True,
            text=True,
        )
        print(finished.stdout, finished.stderr)
        results = json.loads((self.home / "gpu-check/results.json").read_text())
        return finished, {part["part"]: part["status"] for part in results["parts"]}


def libraries_of(program, **environment):
    listing = subprocess.check_output(["/usr/bin/ldd", program], text=True, env=environment)
    assert "not found" not in listing
    return [Path(path) for path in re.findall(r"=> (.+) \(0x", listing)]


@pytest.fixture(scope="module")
def host(build, tmp_path_factory):
    used = libraries_of(build / "bin/bench_codebook")
    cuda = [library for library in used if library.name.startswith(("libcudnn", "libcublas"))]
    if not cuda:
        pytest.skip("this build has no CUDA back end")
    siblings = {file for library in cuda for file in library.parent.glob("libcu[db]*.so.*")}
    home = tmp_path_factory.mktemp("a bare host").resolve() / "my files"
    home.mkdir()
    subprocess.run([ROOT / "scripts/gpu-bundle.sh", build, home / "bundle.tar.xz"], check=True)
    return BareHost(home, home / "bundle.tar.xz", siblings)


def test_the_programs_need_only_glibc_and_cuda_of_the_host(host):
    programs = [*host.bundle.glob("bin/*"), *host.bundle.glob("tests/t*")]
    assert host.bundle / "tests/test_kernels" in programs
    for program in programs:
        libraries = libraries_of(program, LD_LIBRARY_PATH=str(host.cuda))
        outside = [path.name for path in libraries if not path.is_relative_to(host.home)]
        assert all(re.match(r"lib(c|m|dl|rt|pthread|resolv)\.so", name) for name in outside)
    assert not list(host.bundle.glob("lib/libcu[db]*"))


@NO_GPU
def test_parts_run_alone_and_a_skipped_one_does_not_pass(host):
    finished, statuses = host.check("self-test", "engine", "memcheck")
    assert statuses == {"self-test": "skipped", "engine": "passed", "memcheck": "skipped"}
    assert "NO GPU" in finished.stdout
    assert finished.returncode == 0


@NO_GPU
def test_a_gpu_that_does_not_open_fails_every_part(host, tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'Imagined GPU, 580'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    parts = ("self-test", "kernels", "scores-fp32", "twin", "codebook", "eager")
    finished, statuses = host.check(*parts, tools=tmp_path)
    assert statuses == dict.fromkeys(parts, "FAILED")
    assert finished.returncode == 1


def test_a_part_past_its_time_fails(host):
    finished, statuses = host.check("kernels", "--patience=1e-5")
    assert (finished.returncode, statuses) == (1, {"kernels": "TIMEOUT"})


def test_a_whole_run_that_has_no_time_for_a_part_fails(host):
    finished, statuses = host.check("--patience=1e-5")
    assert (finished.returncode, statuses["commands"]) == (1, "NO TIME")


def test_a_cohort_reads_the_same_without_h5py(host):
    program = """if True:
        import hashlib, h5py
        with h5py.File("cohort.h5") as cohort:
            for key, dataset in cohort[list(cohort)[-1]].items():
                values = dataset[()]
                print(key, values.dtype, values.shape, hashlib.sha256(values).hexdigest())"""
    real, stand_in = (
        subprocess.check_output([sys.executable, "-c", program], cwd=host.bundle, env=environment)
        for environment in ({}, {"PYTHONPATH": "without_h5py"})
    )
    assert b"t2w" in real
    assert stand_in == real


@NO_GPU
@pytest.mark.slow
def test_the_whole_script_passes_on_a_cpu(host):
    finished, statuses = host.check("--patience=3")
    passed = {part for part, status in statuses.items() if status == "passed"}
    assert passed >= {"kernels", "passes", "scores-fp32", "losses-fp32", "twin", "eager"}
    assert "paper-fp32" in passed
    assert finished.returncode == 0
