"""What whole trainings reach."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from products import column, read_rows, score

ROOT = Path(__file__).resolve().parents[2]


def kept_epoch(model, stage):
    rows = read_rows(model.with_suffix(".log.csv"))
    validation = [row for row in rows if (row["stage"], row["split"]) == (stage, "val")]
    return min(validation, key=lambda row: float(row["loss"]))


def assert_bf16_is_close(run, model, cohort, folder, collection):
    if "in bf16" not in run("vqood-infer", model, cohort, "--out", folder).stderr:
        pytest.skip("this machine has no bf16")
    half = read_rows(folder / "scores.csv")
    single = score(run, model, cohort, folder, "--precision", "fp32")
    usual = [row["collection"] == collection for row in single]
    for name in ("perceptual", "reconstruction", "prediction"):
        errors = abs(column(half, name) / column(single, name) - 1)[usual]
        print(f"{name} in bf16: median {np.median(errors):.2%}, worst {errors.max():.2%}")
        assert np.median(errors) < 0.02, name
        assert errors.max() < 0.05, name


def assert_verdicts(rows, usual, least_flagged, most_false_alarms):
    shifted = np.array([row["collection"] != usual for row in rows])
    flagged = np.array([row["verdict"] == "out-of-distribution" for row in rows])
    assert roc_auc_score(shifted, column(rows, "ood_score")) >= 0.98
    assert flagged[shifted].mean() >= least_flagged
    assert flagged[~shifted].mean() <= most_false_alarms


def test_bf16_scores_are_close_to_fp32(run, lesion_model, cohort, tmp_path):
    assert_bf16_is_close(run, lesion_model, cohort, tmp_path, "synthetic")


@pytest.mark.slow
def test_small_preset_on_real_glands(run, real_data, tmp_path):
    model = tmp_path / "model.safetensors"
    run("vqood-train", real_data / "promise12-train.h5", "--preset", "small", "--out", model)
    assert float(kept_epoch(model, "detector")["dice"]) >= 0.8
    kept = kept_epoch(model, "vqvae")
    assert min(float(kept["codes_top"]), float(kept["codes_bottom"])) >= 128
    rows = score(run, model, real_data / "promise12-test.h5", tmp_path / "verdicts")
    assert_verdicts(rows, "surface-coil", least_flagged=0.9, most_false_alarms=1 / 7)
    assert_bf16_is_close(run, model, real_data / "promise12-test.h5", tmp_path, "surface-coil")


@pytest.mark.slow
def test_the_demo_finds_lesions_in_unseen_cases(run, tmp_path):
    subprocess.run([ROOT / "scripts/demo.sh"], check=True)
    demo = ROOT / "demo"
    rows = read_rows(demo / "results/scores.csv")
    assert_verdicts(rows, "synthetic", least_flagged=0.9, most_false_alarms=0.2)
    assert (demo / "results/report.html").is_file()
    assert (demo / "results/evaluation/rejection.svg").is_file()
    rows = [row for row in rows if row["collection"] == "synthetic"]
    auc = roc_auc_score(column(rows, "label"), column(rows, "prediction"))
    print(f"patient-level AUC: {auc:.3f}")
    assert auc >= 0.9
    assert_bf16_is_close(run, demo / "model.safetensors", demo / "test.h5", tmp_path, "synthetic")
