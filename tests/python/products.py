"""What the tests of the programs share."""

import csv

import h5py
import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

# Enough for the codebooks to be in use, and the detectors to find something.
QUICK = ("--preset", "small", "--detector-epochs", 12, "--epochs", 6)
INSTANT = ("--preset", "small", "--detector-epochs", 1, "--epochs", 1)


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def score(run, model, cohort, folder, *flags, status=0):
    run("vqood-infer", model, cohort, "--out", folder, *flags, status=status)
    return read_rows(folder / "scores.csv")


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def rewrite_cohort(source, destination, change):
    """Copies a cohort, passing each case's datasets through `change`."""
    with h5py.File(source) as old, h5py.File(destination, "w") as new:
        for name, case in old.items():
            group = new.create_group(name)
            for key, volume in change({key: case[key][()] for key in case}).items():
                group[key] = volume
    return destination


def edited_model(source, destination, edit):
    tensors = load_file(source)
    with safe_open(source, "np") as file:
        metadata = file.metadata()
    edit(tensors, metadata)
    save_file(tensors, destination, metadata)
    return destination
