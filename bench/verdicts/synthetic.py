"""False alarms, and the three synthetic shifts, on a large synthetic cohort."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from verdicts.programs import run, score, train
from verdicts.real import by_collection

SIZE = ("--size", 48, "--slices", 10)
RATES = (0.01, 0.05, 0.1, 0.2)


def phantom(path: Path, *flags: object) -> Path:
    if not path.exists():
        run("vqood-phantom", path, *SIZE, *flags)
    return path


def false_alarms(work: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Their rates among some groups of cases; and the figures of the shifts."""
    training = phantom(work / "synthetic-train.h5", "--cases", 2000, "--seed", 1)
    test = phantom(work / "synthetic-test.h5", "--cases", 2000, "--seed", 2, "--shifted", 50)
    model = train(training, work / "synthetic.safetensors", "--detector-epochs", 6, "--epochs", 6)
    scores = score(model, test)
    with h5py.File(test) as file:
        for mask in ("gland", "lesion"):
            scores[mask] = [np.count_nonzero(file[case][mask][()]) for case in scores["case"]]

    usual = scores[scores["collection"] == "synthetic"]
    cancer = usual[usual["label"] == 1]
    groups = {"all": usual, "no lesion": usual[usual["label"] == 0], "lesion": cancer}
    groups["largest third of lesions"] = cancer.nlargest(len(cancer) // 3, "lesion")
    thirds = pd.qcut(usual["gland"], 3, ["small glands", "middling glands", "large glands"])
    groups |= {str(name): cases for name, cases in usual.groupby(thirds)}
    rates = {
        name: {"cases": len(cases)}
        | {f"at {rate}": (cases["p_value"] <= rate).mean() for rate in RATES}
        | {
            "top 5% of perceptual": (
                cases["perceptual"] > usual["perceptual"].quantile(0.95)
            ).mean()
        }
        for name, cases in groups.items()
    }
    return pd.DataFrame(rates).T, by_collection(scores, "synthetic")
