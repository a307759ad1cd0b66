"""Measures how well the verdict tells shifted scans from ordinary ones, beside `perceptual`."""

import argparse
import os
from pathlib import Path

import pandas as pd

from verdicts.real import other_coil_and_organ, simulated_faults
from verdicts.synthetic import false_alarms

REAL = {"coil": other_coil_and_organ, "faults": simulated_faults}


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(na_rep='', float_format='{:.3f}'.format)}", flush=True)


def main() -> None:
    parts = [*REAL, "synthetic"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for cohorts and models, which are reused")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--data", type=Path, default=os.environ.get("VQOOD_DATA", "../shared/data"))
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)

    for name in (name for name in REAL if name in arguments.parts):
        tables = [REAL[name](arguments.data, arguments.work, seed) for seed in arguments.seeds]
        for seed, table in zip(arguments.seeds, tables, strict=True):
            show(f"{name}, seed {seed}", table)
        show(f"{name}, mean", pd.concat(tables).groupby(level=0, sort=False).mean())
    if "synthetic" in arguments.parts:
        rates, shifts = false_alarms(arguments.work)
        show("synthetic, false alarms", rates)
        show("synthetic, shifts", shifts)


if __name__ == "__main__":
    main()
