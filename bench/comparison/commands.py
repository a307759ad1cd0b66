"""vqood-train and vqood-infer themselves, beside the twin's eager forms of the same jobs."""

import csv
import sys
from functools import partial
from pathlib import Path
from statistics import median

import h5py

from comparison.processes import cohort_of, run_ours, run_twin, synthetic_cohort
from comparison.setting import REAL_COHORT, Setting
from comparison.table import Job, Row, Trial, contest

STAGES = {"vqvae": "vqood-train, a VQ-VAE2 epoch", "detector": "vqood-train, a detector epoch"}
# A GPU is through a few cases sooner than the log's hundredths of a second can tell.
COPIES_ON_A_GPU = 8
MODEL = "model.safetensors"
SPLIT_COHORT = "split.h5"


def compare_inference(work: str, setting: Setting, model: Path, cohort: Path) -> Row:
    """From the start of the process to its end."""
    arguments = [model, cohort, "--out", setting.scratch / "results", *setting.flags()]

    def ours() -> float:
        return run_ours(setting, "vqood-infer", *arguments, "--scores-only").seconds

    def twin(batch: int) -> float:
        return run_twin(setting, "infer", *arguments, f"--batch={batch}").seconds

    baselines: dict[str, Trial] = {
        f"PyTorch eager, batch {batch}": partial(twin, batch) for batch in setting.scoring_batches
    }
    if setting.on_gpu:
        ours()  # Its first run on a GPU tunes the plans, and keeps them for all later ones.
    return contest(work, "s", setting.rounds, ours, baselines)


def train(setting: Setting, cohort: Path, epochs: int, batch: int) -> Path:
    model = setting.scratch / MODEL
    schedule = ("--detector-epochs", epochs, "--epochs", epochs, "--batch", batch)
    run_ours(setting, "vqood-train", cohort, "--out", model, *schedule, *setting.flags("preset"))
    return model


def compare_one_case(setting: Setting) -> Row:
    """The weights make no difference to the time, so the model is barely trained."""
    model = train(setting, synthetic_cohort(setting, cases=4, slices=3), epochs=1, batch=1)
    if setting.cohort == REAL_COHORT:
        case = setting.scratch / "one-case.h5"
        with h5py.File(REAL_COHORT) as cohort, h5py.File(case, "w") as copy:
            cohort.copy(next(iter(cohort)), copy)
        return compare_inference("One case, start to scores.csv", setting, model, case)
    case = synthetic_cohort(setting, cases=1)
    return compare_inference("One synthetic case, start to scores.csv", setting, model, case)


def with_stated_split(setting: Setting) -> Path:
    """A copy of the cohort that has both sides validate on the same fifth of the cases."""
    path = setting.scratch / SPLIT_COHORT
    with h5py.File(cohort_of(setting)) as cohort, h5py.File(path, "w") as copy:
        for index, name in enumerate(cohort):
            for number in range(COPIES_ON_A_GPU if setting.on_gpu else 1):
                new = f"{name}-{number}"
                cohort.copy(name, copy, new)
                copy[new].attrs.update(split="train" if index % 5 else "val", patient=new)
    return path


def compare_epochs(setting: Setting) -> list[Row]:
    """An epoch includes its validation. The first one, which plans and tunes, is left out."""
    cohort = with_stated_split(setting)
    epochs = 1 + setting.rounds
    print("Training with vqood-train, then with the twin", file=sys.stderr)
    model = train(setting, cohort, epochs, setting.batch)
    with model.with_suffix(".log.csv").open(newline="") as file:
        log = [row for row in csv.DictReader(file) if row["split"] == "train"]
    flags = [f"--epochs={epochs}", *setting.flags("preset", "batch")]
    twin_log = run_twin(setting, "train", cohort, *flags).json

    rows = []
    for stage, work in STAGES.items():
        ours = [float(row["seconds"]) for row in log if row["stage"] == stage]
        form = "PyTorch eager, from device memory, with no augmentation"
        rows.append(Row(work, "s", median(ours[1:]), median(twin_log[stage][1:]), form))
    return rows


def command_jobs(setting: Setting) -> dict[str, Job]:
    """The second scores with the first one's model."""
    work = "vqood-infer, the whole cohort"
    files = (setting.scratch / MODEL, setting.scratch / SPLIT_COHORT)
    return {
        "vqood-train": partial(compare_epochs, setting),
        work: lambda: [compare_inference(work, setting, *files)],
    }
