"""Scores a cohort with a lesion model, into DIR/scores.csv: the twin of vqood-infer."""

import argparse
import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from twin.cohort import case_names, read_case
from twin.compute import parse_with_compute
from twin.model_file import load_detector, load_vqvae
from twin.scoring import Scorer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("cohort", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--batch", type=int, required=True)
    arguments, compute = parse_with_compute(parser)
    torch.backends.cudnn.benchmark = False  # A few cases do not repay its trials.
    detector = compute.place(load_detector(arguments.model).frozen()).to(compute.dtype)
    vqvae = compute.place(load_vqvae(arguments.model)).to(compute.dtype)
    scorer = Scorer(detector, vqvae, arguments.batch)

    names = case_names(arguments.cohort)
    arguments.out.mkdir(exist_ok=True)
    path = arguments.out / "scores.csv"
    with path.open("w", newline="") as file, ThreadPoolExecutor(1) as reader, compute.autocast():
        table = csv.writer(file)
        table.writerow(["case", "perceptual", "reconstruction", "prediction"])
        cases = reader.map(lambda name: read_case(arguments.cohort, name, "lesion"), names)
        for name, case in zip(names, cases, strict=True):
            scores = scorer.score(case)
            table.writerow([name, scores.perceptual, scores.reconstruction, scores.prediction])


if __name__ == "__main__":
    main()
