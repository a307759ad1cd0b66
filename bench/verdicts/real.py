"""Another coil, another organ and simulated faults, against PROMISE12's surface-coil cases."""

import math
from pathlib import Path

import h5py
import pandas as pd
from sklearn.metrics import roc_auc_score

from verdicts.programs import score, train
from verdicts.shifts import SHIFTS, Volume

SCORES = ("ood_score", "perceptual")
DICE_COST = 0.05
HALVINGS = 4

Cases = dict[str, tuple[Volume, Volume]]


def by_collection(scores: pd.DataFrame, usual: str) -> pd.DataFrame:
    """Each collection's Dice, share of flagged cases, and AUROCs against the usual one."""

    def figures(name: str, cases: pd.DataFrame) -> dict[str, float]:
        row = {
            "cases": len(cases),
            "flagged": cases["flagged"].mean(),
            "dice": cases["dice"].mean(),
        }
        if name != usual:
            both = scores[scores["collection"].isin([name, usual])]
            row |= {key: roc_auc_score(both["collection"] == name, both[key]) for key in SCORES}
        return row

    groups = scores.groupby("collection", sort=False)
    return pd.DataFrame({name: figures(str(name), cases) for name, cases in groups}).T


def other_coil_and_organ(data: Path, work: Path, seed: int) -> pd.DataFrame:
    model = train(data / "promise12-train.h5", work / f"all-{seed}.safetensors", "--seed", seed)
    return by_collection(score(model, data / "promise12-test.h5"), "surface-coil")


def hold_out_third(source: Path, rest: Path, third: int) -> Cases:
    with h5py.File(source) as whole, h5py.File(rest, "w") as kept:
        held = [name for name in whole if "gland" in whole[name]][third % 3 :: 3]
        for name in whole:
            if name not in held:
                whole.copy(name, kept)
        return {n: (whole[n]["t2w"][()].astype("f4"), whole[n]["gland"][()]) for n in held}


def score_shifted(model: Path, cases: Cases, strengths: dict[str, float]) -> pd.DataFrame:
    """A shift that SHIFTS lacks leaves the cases as they are."""
    path = model.with_name("shifted.h5")
    with h5py.File(path, "w") as file:
        for shift, strength in strengths.items():
            for seed, (name, volumes) in enumerate(cases.items()):
                case = file.create_group(f"{shift}-{name}")
                case.attrs["collection"] = shift
                changed = SHIFTS[shift].apply(*volumes, strength, seed) if strength else volumes
                case["t2w"], case["gland"] = changed[0].astype("f4"), changed[1]
    return score(model, path)


def weakest_harmful(model: Path, cases: Cases, usual_dice: float) -> dict[str, float]:
    """Each shift's least strength that lowers the mean Dice by DICE_COST, by bisection."""
    low = {name: shift.weakest for name, shift in SHIFTS.items()}
    high = {name: shift.strongest for name, shift in SHIFTS.items()}
    for _ in range(HALVINGS):
        middle = {name: math.sqrt(low[name] * high[name]) for name in low if low[name] < high[name]}
        dice = score_shifted(model, cases, middle).groupby("collection")["dice"].mean()
        for name, strength in middle.items():
            (high if dice[name] <= usual_dice - DICE_COST else low)[name] = strength
    return high


def simulated_faults(data: Path, work: Path, seed: int) -> pd.DataFrame:
    rest = work / f"rest-{seed}.h5"
    cases = hold_out_third(data / "promise12-train.h5", rest, seed)
    model = train(rest, rest.with_suffix(".safetensors"), "--seed", seed)
    usual = score_shifted(model, cases, {"unshifted": 0})
    strengths = weakest_harmful(model, cases, usual["dice"].mean())
    shifted = score_shifted(model, cases, strengths)
    table = by_collection(pd.concat([usual, shifted]), "unshifted")
    table["strength"] = pd.Series(strengths)
    table.loc["mean", list(SCORES)] = table[list(SCORES)].mean()

    harmed = pd.concat([shifted, score(model, data / "promise12-test.h5").dropna(subset="dice")])
    means = harmed.groupby("collection")[[*SCORES, "dice"]].mean()
    for title, rows in (("by case", harmed), ("by shift", means)):
        for key in SCORES:
            table.loc[f"correlation {title}", key] = -rows[key].corr(rows["dice"], "spearman")
    return table
