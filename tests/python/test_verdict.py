"""ood_score, p_value, verdict and reason, and vqood-calibrate."""

import h5py
import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy.ndimage import gaussian_filter

from products import INSTANT, column, edited_model, rewrite_cohort, score

FLAGGED = "out-of-distribution"


def phantom(run, path, cases, seed):
    run("vqood-phantom", path, "--cases", cases, "--size", 44, "--slices", 10, "--seed", seed)
    return path


@pytest.fixture(scope="module")
def unseen(run, tmp_path_factory):
    return phantom(run, tmp_path_factory.mktemp("unseen") / "unseen.h5", 40, 2)


def scores_only(run, model, cohort, folder, *flags):
    return score(run, model, cohort, folder, "--scores-only", *flags)


def calibration_scores(model):
    return load_file(model)["calibration.scores"]


def without_calibration(tensors, metadata):
    for name in [name for name in tensors if name.startswith("calibration.")]:
        del tensors[name]
    del metadata["trained_on"]


def test_the_verdict_follows_the_p_value_at_the_rate_asked_for(run, lesion_model, unseen, tmp_path):
    for rate in (0.05, 0.5):
        rows = scores_only(run, lesion_model, unseen, tmp_path, "--false-alarm-rate", rate)
        flagged = np.array([row["verdict"] == FLAGGED for row in rows])
        assert list(flagged) == list(column(rows, "p_value") <= rate)
        assert list(flagged) == [row["reason"] != "" for row in rows]
        assert flagged.any() if rate == 0.5 else flagged.mean() < 0.25
    by_score = column(rows, "p_value")[np.argsort(column(rows, "ood_score"))]
    assert np.all(np.diff(by_score) <= 0)


@pytest.mark.parametrize(
    ("channel", "change"),
    [
        ("t2w", lambda image: gaussian_filter(image, (0, 1.5, 1.5))),
        ("adc", lambda image: image / 3),
        ("dwi", np.zeros_like),
    ],
)
def test_the_reason_names_the_channel(run, lesion_model, unseen, tmp_path, channel, change):
    shifted = rewrite_cohort(
        unseen, tmp_path / "x.h5", lambda case: case | {channel: change(case[channel].astype("f4"))}
    )
    rows = scores_only(run, lesion_model, shifted, tmp_path)
    named = [row["verdict"] == FLAGGED and f"of {channel})" in row["reason"] for row in rows]
    assert np.mean(named) >= 0.9


def test_maps_change_no_score(run, lesion_model, unseen, tmp_path):
    flags = ("--device", "cpu")
    alone = scores_only(run, lesion_model, unseen, tmp_path / "alone", *flags)
    assert [path.name for path in (tmp_path / "alone").iterdir()] == ["scores.csv"]
    assert alone == score(run, lesion_model, unseen, tmp_path, *flags)


def test_a_site_calibrates_on_its_own_cases(run, lesion_model, unseen, tmp_path):
    ours = tmp_path / "ours.safetensors"
    result = run("vqood-calibrate", lesion_model, unseen, unseen, "--out", ours)
    assert "40 calibration cases" in result.stderr
    before = scores_only(run, lesion_model, unseen, tmp_path)
    assert f"flagged {sum(row['verdict'] == FLAGGED for row in before)} of these" in result.stderr
    after = scores_only(run, ours, unseen, tmp_path)
    assert list(column(before, "ood_score")) == list(column(after, "ood_score"))
    assert sorted(column(after, "p_value")) == pytest.approx(np.arange(1, 41) / 41, rel=1e-3)


@pytest.mark.parametrize("stray", ["gland_doubt", "split", "no ADC"])
def test_a_stray_case_does_not_calibrate(run, lesion_model, tmp_path, stray):
    site = phantom(run, tmp_path / "site.h5", 9, 4)
    with h5py.File(site, "r+") as file:
        case = next(iter(file.values()))
        if stray == "no ADC":
            case["adc"][...] = 0
        else:
            case.attrs[stray] = "train"
    run("vqood-calibrate", lesion_model, site, "--out", tmp_path / "ours")
    assert len(calibration_scores(tmp_path / "ours")) == 8


def test_a_blank_slice_in_the_gland_is_named(run, lesion_model, unseen, tmp_path):
    def with_gap(case):
        widest = case["gland"].sum(axis=(1, 2)).argmax()
        for channel in ("t2w", "adc", "dwi"):
            case[channel][widest] = 0
        return case

    gapped = rewrite_cohort(unseen, tmp_path / "gapped.h5", with_gap)
    for row in scores_only(run, lesion_model, gapped, tmp_path):
        assert (row["verdict"], "is blank" in row["reason"]) == (FLAGGED, True)


def test_no_method_trusts_a_blank_channel(run, lesion_model, cohort, unseen, tmp_path):
    model = tmp_path / "model"
    run("vqood-train", cohort, *INSTANT, "--method=ae", "--detector", lesion_model, "--out", model)
    dark = rewrite_cohort(unseen, tmp_path / "x.h5", lambda case: case | {"dwi": 0 * case["dwi"]})
    for row in scores_only(run, model, dark, tmp_path):
        assert (row["verdict"], "is blank" in row["reason"]) == (FLAGGED, True)


def test_cases_that_were_trained_on_never_calibrate(run, lesion_model, cohort, tmp_path):
    renamed = tmp_path / "renamed.h5"
    with h5py.File(cohort) as old, h5py.File(renamed, "w") as new:
        for index, name in enumerate(old):
            old.copy(name, new, f"other-{index}")
    run("vqood-calibrate", lesion_model, renamed, "--out", tmp_path / "again")
    assert len(calibration_scores(lesion_model)) == 5
    assert calibration_scores(tmp_path / "again") == pytest.approx(calibration_scores(lesion_model))

    redrawn = rewrite_cohort(
        cohort, tmp_path / "redrawn.h5", lambda case: case | {"gland": np.roll(case["gland"], 1)}
    )
    result = run("vqood-calibrate", lesion_model, redrawn, "--out", tmp_path / "redrawn")
    assert "Left out 19 of 24" in result.stderr

    # Another seed would draw other validation cases, but the detector has learned from those.
    flags = ("--detector", lesion_model, "--seed", 7, "--out", tmp_path / "second")
    run("vqood-train", cohort, *INSTANT, *flags)
    assert len(calibration_scores(tmp_path / "second")) == 5


def test_an_uncalibrated_model_trusts_nothing_until_it_is_calibrated(
    run, lesion_model, cohort, unseen, tmp_path
):
    bare = edited_model(lesion_model, tmp_path / "bare", without_calibration)
    rows = scores_only(run, bare, unseen, tmp_path)
    assert {(row["verdict"], row["p_value"]) for row in rows} == {("", "")}
    assert "vqood-calibrate" in rows[0]["reason"]

    new = tmp_path / "new"
    assert "--training" in run("vqood-calibrate", bare, unseen, "--out", new, status=1).stderr
    result = run("vqood-calibrate", bare, cohort, "--training", cohort, "--out", new, status=1)
    assert "not trained on" in result.stderr
    assert not new.exists()
    run("vqood-calibrate", bare, unseen, "--training", cohort, "--out", new)
    assert sum(row["verdict"] == FLAGGED for row in scores_only(run, new, unseen, tmp_path)) == 2


def test_a_case_in_which_nothing_is_found_is_never_trusted(run, cohort, tmp_path):
    run("vqood-train", cohort, *INSTANT, "--target", "gland", "--out", tmp_path / "model")
    blind = edited_model(
        tmp_path / "model",
        tmp_path / "blind",
        lambda tensors, _: tensors["detector.head.bias"].fill(-1e4),
    )
    # Even where finding nothing is what its calibration knows.
    other = phantom(run, tmp_path / "other.h5", 6, 3)
    run("vqood-calibrate", blind, other, "--training", cohort, "--out", blind)
    rows = scores_only(run, blind, other, tmp_path)
    assert {row["verdict"] for row in rows} == {FLAGGED}
    assert column(rows, "p_value").min() > 0.05


@pytest.mark.parametrize(
    "damage",
    [
        lambda tensors, _: tensors["calibration.scores"].fill(np.nan),
        lambda tensors, _: tensors.pop("calibration.scale.harm.factor"),
        lambda tensors, _: tensors.pop("calibration.scale.harm.mean"),
        lambda tensors, _: tensors["calibration.scale.harm.factor"].fill(0),
        lambda tensors, _: tensors.pop("calibration.context"),
    ],
    ids=["not finite", "no factor", "no mean", "singular", "no context"],
)
def test_a_damaged_calibration_gives_no_verdict(run, lesion_model, unseen, tmp_path, damage):
    model = edited_model(lesion_model, tmp_path / "model", damage)
    result = run("vqood-infer", model, unseen, "--out", tmp_path, "--scores-only", status=1)
    assert "alibrat" in result.stderr
    table = tmp_path / "scores.csv"
    assert not table.exists() or "in-distribution" not in table.read_text()


@pytest.mark.parametrize("rate", ["5", "0", "nan", "5%"])
def test_a_rate_that_is_no_share_is_refused(run, lesion_model, unseen, rate):
    result = run("vqood-infer", lesion_model, unseen, "--false-alarm-rate", rate, status=2)
    assert "5% is 0.05" in result.stderr
