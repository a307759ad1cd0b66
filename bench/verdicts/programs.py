"""Runs vqood's programs, as a user would."""

import os
import subprocess
from pathlib import Path

import pandas as pd

PROGRAMS = Path(os.environ.get("VQOOD_BUILD", Path(__file__).parents[2] / "build")) / "bin"


def run(program: str, *arguments: object) -> None:
    subprocess.run([PROGRAMS / program, *map(str, arguments)], check=True)


def train(cohort: Path, model: Path, *flags: object) -> Path:
    """Unless the model is there."""
    if not model.exists():
        run("vqood-train", cohort, "--preset", "small", "--out", model, "--resume", *flags)
    return model


def score(model: Path, cohort: Path) -> pd.DataFrame:
    table = model.with_suffix("") / cohort.stem / "scores.csv"
    table.unlink(missing_ok=True)
    run("vqood-infer", model, cohort, "--out", table.parent, "--scores-only")
    scores = pd.read_csv(table)
    return scores.assign(flagged=scores["verdict"] == "out-of-distribution")
