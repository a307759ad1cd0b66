"""The program that writes synthetic cohorts."""

import os
from collections import Counter

import h5py
import pytest

SMALL = ["--size", 32, "--slices", 4]


def test_h5py_reads_what_was_asked_for(run, tmp_path):
    run("vqood-phantom", tmp_path / "out.h5", "--cases", 4, "--shifted", 2, *SMALL)
    with h5py.File(tmp_path / "out.h5") as file:
        assert Counter(case.attrs["collection"] for case in file.values()) == {
            "synthetic": 4,
            "synthetic-endorectal-coil": 2,
            "synthetic-b-values": 2,
            "synthetic-low-resolution-dwi": 2,
        }
        for name, case in file.items():
            assert case.attrs["patient"] == name
            assert case.attrs["label"] == case["lesion"][:].max()
            assert list(case.attrs["spacing"]) == [5, 3.75, 3.75]
            for channel in ["t2w", "adc", "dwi"]:
                assert case[channel].shape == case["gland"].shape == (4, 32, 32)
                assert 0 <= case[channel][:].min() < case[channel][:].max() <= 1


def test_threads_do_not_change_the_file(run, tmp_path):
    for threads in "15":
        environment = os.environ | {"OMP_NUM_THREADS": threads}
        run("vqood-phantom", tmp_path / threads, "--cases", 12, *SMALL, env=environment)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "5").read_bytes()


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--size", 3], 2, "--size"),
        (["--seed", -1], 2, "--seed"),
        (["--cases", 0], 1, "--cases"),
        (["--size", 2048, "--slices", 100], 1, "at most"),
    ],
)
def test_a_refused_run_leaves_the_old_file(run, tmp_path, flags, status, words):
    out = tmp_path / "out.h5"
    out.write_text("old")
    assert words in run("vqood-phantom", out, *flags, status=status).stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
