"""vqood-compare refuses test cases that were trained on, however they got in."""

import shutil

import h5py

from products import INSTANT


def test_a_given_detector_must_not_know_them(run, lesion_model, cohort, tmp_path):
    other = tmp_path / "other.h5"
    run("vqood-phantom", other, "--cases", 4, "--size", 44, "--slices", 10, "--seed", 5)
    flags = ("--methods", "ae", "--detector", lesion_model, "--out", tmp_path)
    result = run("vqood-compare", other, cohort, *INSTANT, *flags, status=1)
    assert "was trained on it" in result.stderr


def test_a_patient_must_not_be_in_both_cohorts(run, cohort, tmp_path):
    training, test = shutil.copy(cohort, tmp_path / "training.h5"), tmp_path / "test.h5"
    run("vqood-phantom", test, "--cases", 2, "--size", 44, "--slices", 10, "--seed", 5)
    for path in (training, test):
        with h5py.File(path, "r+") as file:
            next(iter(file.values())).attrs["patient"] = "P1"
    result = run("vqood-compare", training, test, *INSTANT, "--out", tmp_path, status=1)
    assert "same `patient`" in result.stderr
