"""Every method through the programs, at tiny sizes. test_networks.py checks their arithmetic."""

import json
import re
import shutil
import signal
import subprocess
from functools import partial

import h5py
import numpy as np
import pytest
import SimpleITK as sitk
import torch
import torch.nn.functional as F
from safetensors import safe_open
from safetensors.numpy import load_file

import twin
from products import column, edited_model, read_rows, rewrite_cohort, score
from test_networks import PASSES, random_bits
from twin import baselines, unet
from twin.model_file import tensors_under
from twin.unet_scoring import UNetScorer

BASELINES = ["ae", "memae", "vqvae"]
UNETS = ["mc-dropout", "ensemble", "fcdd", "prototype"]
METHODS = ["vqood", *BASELINES, *UNETS]
FLAGS = ("--preset", "small", "--detector-epochs", 2, "--epochs", 2, "--batch", 4, "--threads", 1)
EXACT = ("--precision", "fp32")
SIDE = 28


@pytest.fixture(scope="module")
def cohorts(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohorts")
    shape = ("--size", SIDE, "--slices", 4)
    run("vqood-phantom", folder / "train.h5", "--cases", 8, *shape)
    run("vqood-phantom", folder / "test.h5", "--cases", 4, "--shifted", 1, "--seed", 1, *shape)
    return folder / "train.h5", folder / "test.h5"


@pytest.fixture(scope="module")
def compared(run, cohorts, tmp_path_factory):
    """A folder with every method, in the lesion task."""
    folder = tmp_path_factory.mktemp("compared")
    run("vqood-compare", *cohorts, *FLAGS, "--out", folder)
    return folder


def model_of(compared, method):
    return compared / method / "model.safetensors"


def assert_same_tensors(first, second):
    np.testing.assert_equal(load_file(first), load_file(second))


def uncertainty_of(folder, case):
    image = sitk.ReadImage(folder / "maps" / f"{case}_uncertainty.nii.gz")
    return torch.from_numpy(sitk.GetArrayFromImage(image))


def assert_map(ours, theirs):
    theirs = F.interpolate(theirs, (32, 32), mode="bilinear")[:, 0, :SIDE, :SIDE]
    assert (ours - theirs).norm() < 1e-3 * theirs.norm()


def same_dropout_for_all(draw, x, place):
    _, c, h, w = x.shape
    kept = random_bits(random_bits(random_bits(0, draw), place), np.arange(h * w * c)) >= 2**31
    return 2 * x * torch.from_numpy(kept).view(h, w, c).permute(2, 0, 1)


def twin_scorer(model, method, channels, logits=1):
    networks = []
    for suffix in ["", *range(2, 11)] if method == "ensemble" else [""]:
        networks.append(unet.UNet(channels, 16, logits, method))
        networks[-1].load_state_dict(tensors_under(f"detector{suffix}.", model))
    draws = [partial(same_dropout_for_all, draw) for draw in range(PASSES)]
    return UNetScorer(
        [network.freeze() for network in networks],
        draws if method == "mc-dropout" else [unet.no_dropout],
    )


@pytest.mark.parametrize("method", UNETS)
def test_a_unets_scores_and_map_are_its_twins(run, compared, cohorts, tmp_path, method):
    model = model_of(compared, method)
    row = score(run, model, cohorts[1], tmp_path, *EXACT)[-1]
    theirs = twin_scorer(model, method, 4).score(twin.read_case(cohorts[1], row["case"], "lesion"))
    assert float(row["ood_score"]) == pytest.approx(theirs.ood_score, rel=1e-3)
    assert float(row["prediction"]) == pytest.approx(theirs.prediction, rel=1e-3)
    assert (row["perceptual"], row["reconstruction"]) == ("", "")
    assert ("disagreement" in row) == (method == "ensemble")
    if method == "ensemble":
        assert 0 < float(row["disagreement"]) == pytest.approx(theirs.disagreement, abs=2e-3)
    assert_map(uncertainty_of(tmp_path, row["case"]), theirs.uncertainty)
    assert f'"{method}"' in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("method", BASELINES)
def test_a_baselines_scores_and_map_are_its_twins(run, compared, cohorts, tmp_path, method):
    model = model_of(compared, method)
    row = score(run, model, cohorts[1], tmp_path, *EXACT)[-1]
    network = baselines.Baseline(method, 4, 64, 64, 2000 if method == "memae" else 256)
    network.load_state_dict(tensors_under("vqvae." if method == "vqvae" else "autoencoder.", model))
    case = twin.read_case(cohorts[1], row["case"], "lesion")
    theirs = twin.Scorer(twin.load_detector(model), network.eval()).score(case)
    assert row["ood_score"] == row["reconstruction"]
    assert float(row["ood_score"]) == pytest.approx(theirs.reconstruction, rel=5e-3)
    assert float(row["perceptual"]) == pytest.approx(theirs.perceptual, rel=5e-3)
    errors = (network(case.x)[0].detach() - case.x).norm(dim=1, keepdim=True)
    has_gland = case.region.amax(dim=(2, 3), keepdim=True)
    assert_map(uncertainty_of(tmp_path, row["case"]), errors * has_gland)


@pytest.mark.parametrize("method", METHODS)
def test_segmentation_ignores_blank_slices_and_other_cases(run, cohorts, tmp_path, method):
    model = tmp_path / "model"
    run("vqood-train", cohorts[0], *FLAGS, "--target", "gland", "--method", method, "--out", model)
    rows = score(run, model, cohorts[1], tmp_path, "--scores-only")
    assert all(row["verdict"].endswith("distribution") and row["dice"] for row in rows)
    with h5py.File(cohorts[1]) as old, h5py.File(tmp_path / "last.h5", "w") as new:
        old.copy(rows[-1]["case"], new)
    assert score(run, model, tmp_path / "last.h5", tmp_path, "--scores-only") == rows[-1:]
    if method in UNETS:

        def with_blanks(case):
            return {key: np.pad(volume, ((3, 2), (0, 0), (0, 0))) for key, volume in case.items()}

        padded = rewrite_cohort(tmp_path / "last.h5", tmp_path / "padded.h5", with_blanks)
        (row,) = score(run, model, padded, tmp_path, "--scores-only")
        assert row["ood_score"] == rows[-1]["ood_score"]


@pytest.mark.parametrize("method", UNETS)
def test_finding_nothing_is_never_trusted(run, compared, cohorts, tmp_path, method):
    def blind(tensors, metadata):
        metadata.update(task="segmentation", channels='["t2w", "adc", "dwi", "gland"]')
        for name, tensor in tensors.items():
            if name.endswith(".head.bias"):
                tensor.fill(-100)

    model = edited_model(model_of(compared, method), tmp_path / "model", blind)
    for row in score(run, model, cohorts[1], tmp_path, "--scores-only"):
        assert (row["verdict"], row.get("disagreement", "1")) == ("out-of-distribution", "1")
        assert "found nothing" in row["reason"]


@pytest.mark.parametrize("method", UNETS)
def test_four_classes_of_the_heart(run, real_data, tmp_path, method):
    cohort, model = tmp_path / "hearts.h5", tmp_path / "model"
    with h5py.File(real_data / "cardiac.h5") as old, h5py.File(cohort, "w") as new:
        for name in list(old)[:5]:
            for key in ("cine", "heart"):
                new[f"{name}/{key}"] = old[name][key][2:6, ::4, ::4]
    task = ("--channels", "cine", "--target", "heart")
    run("vqood-train", cohort, *FLAGS, *task, "--method", method, "--out", model)
    row = score(run, model, cohort, tmp_path, "--scores-only", *EXACT)[0]
    case = twin.read_case(cohort, row["case"], "segmentation", ["cine"], "heart")
    theirs = twin_scorer(model, method, 1, logits=4).score(case)
    assert float(row["ood_score"]) == pytest.approx(theirs.ood_score, rel=1e-3)
    assert float(row.get("disagreement", 0)) == pytest.approx(theirs.disagreement or 0, abs=2e-3)


@pytest.mark.parametrize("method", METHODS[1:])
def test_a_stopped_run_ends_as_the_comparisons_did(run, build, compared, cohorts, tmp_path, method):
    """That also shows that a shared detector is the one that the method would train."""
    flags = (cohorts[0], *FLAGS, "--method", method, "--out", tmp_path / "model", "--resume")
    last = {"ensemble": "detector7", "ae": "autoencoder", "memae": "autoencoder", "vqvae": "vqvae"}
    command = [*map(str, (build / "bin/vqood-train", *flags, "--checkpoint-every", 0))]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        stage = last.get(method, "detector")
        assert any(line.startswith(stage) and "epoch 1/2" in line for line in process.stderr)
        process.send_signal(signal.SIGTERM)
        assert "Stopped" in process.stderr.read()
    assert re.search(f"(Resuming the|finished) {stage} ", run("vqood-train", *flags).stderr)
    assert_same_tensors(tmp_path / "model", model_of(compared, method))


def test_members_differ_and_heads_are_logged(compared):
    tensors = load_file(model_of(compared, "ensemble"))
    heads = {tensor.tobytes() for name, tensor in tensors.items() if name.endswith("head.weight")}
    assert len(heads) == 10
    for row in read_rows(compared / "prototype/model.log.csv"):
        terms = [float(row[name]) for name in ("segmentation", "outlier", "prototype")]
        assert min(terms) > 0
        assert float(row["loss"]) == pytest.approx(sum(terms), rel=1e-4)
    assert "segmentation" not in read_rows(compared / "detector/model.log.csv")[0]


def test_the_vqvae_keeps_its_best_reconstruction(run, compared, cohorts, tmp_path):
    flags = ("--preset", "small", "--epochs", 12, "--batch", 4, "--weight", "codebook=1000")
    given = ("--method", "vqvae", "--detector", model_of(compared, "ae"))
    said = run("vqood-train", cohorts[0], *flags, *given, cwd=tmp_path).stderr
    rows = [row for row in read_rows(tmp_path / "model.log.csv") if row["split"] == "val"]
    best = column(rows, "squared_error").argmin()
    assert best != column(rows, "loss").argmin()
    assert f"Kept epoch {best + 1} " in said


def test_weights_make_the_loss(run, compared, cohorts, tmp_path):
    weights = {"perceptual": 0, "reconstruction": 2, "separateness": 0, "compactness": 0.5}
    flags = [f"--weight={name}={weight}" for name, weight in weights.items()]
    flags += ["--commitment", 3, "--detector", model_of(compared, "fcdd")]
    run("vqood-train", cohorts[0], *FLAGS, *flags, "--out", tmp_path / "model")
    rows = read_rows(tmp_path / "model.log.csv")
    total = 2 * column(rows, "reconstruction") + 0.5 * column(rows, "compactness")
    np.testing.assert_allclose(column(rows, "loss"), total + 3 * column(rows, "commitment"), 1e-4)
    # A U-Net serves as the detector, and predicts as it did.
    ours = score(run, tmp_path / "model", cohorts[1], tmp_path, "--scores-only")
    theirs = read_rows(compared / "fcdd/scores.csv")
    np.testing.assert_allclose(column(ours, "prediction"), column(theirs, "prediction"), 1e-4)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--weight entropy=1", "no term 'entropy'"),
        ("--method ae --commitment 1", "no term 'commitment'"),
        ("--method fcdd --weight prototype=0", "outlier, segmentation"),
        ("--method ae --weight squared_error=0", "every term of the autoencoder"),
        ("--weight commitment=1 --commitment 1", "twice"),
        ("--weight perceptual=nan", "from 0 to 1e6"),
        ("--weight perceptual=", "from 0 to 1e6"),
        ("--weight perceptual", "NAME=X"),
        ("--method ensemble --detector model", "cannot take another"),
    ],
)
def test_flags_that_do_not_fit_the_method_are_refused(run, cohorts, tmp_path, flags, words):
    assert words in run("vqood-train", cohorts[0], *flags.split(), status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("trained", "stated", "words"),
    [
        ("mc-dropout", "fcdd", "not of the kind"),
        ("mc-dropout", "ensemble", "in its detector2"),
        ("vqvae", "vqood", "not of the kind"),
        ("ae", "other", "other, is unknown"),
    ],
)
def test_a_model_must_be_of_its_method(run, compared, cohorts, tmp_path, trained, stated, words):
    source = model_of(compared, trained)
    model = edited_model(source, tmp_path / "model", lambda _, m: m.update(method=stated))
    assert words in run("vqood-infer", model, cohorts[1], status=1, cwd=tmp_path).stderr


def test_calibrating_an_own_score_leaves_training_cases_out(run, compared, cohorts, tmp_path):
    out = tmp_path / "model"
    run("vqood-calibrate", model_of(compared, "prototype"), *cohorts, "--out", out)
    assert len(load_file(out)["calibration.scores"]) == 2 + 7


def test_a_given_detector_gets_the_cohorts_preparation(run, compared, cohorts, tmp_path):
    def forget(_, metadata):
        for key in ("case_size", "slice_spacing", "in_plane_spacing"):
            del metadata[key]

    old = edited_model(model_of(compared, "ensemble"), tmp_path / "old", forget)
    run("vqood-train", cohorts[0], *FLAGS, "--detector", old, "--out", tmp_path / "new")
    with safe_open(tmp_path / "new", "np") as new, safe_open(model_of(compared, "ae"), "np") as ae:
        for key in ("case_size", "slice_spacing", "in_plane_spacing", "trained_on"):
            assert new.metadata()[key] == ae.metadata()[key]


def test_the_comparison_is_vqood_evals(run, compared, tmp_path):
    files = [compared / method / "scores.csv" for method in METHODS]
    run("vqood-eval", *files, "--compare", "--in-distribution", "synthetic", "--out", tmp_path)
    ours, theirs = (
        {m["name"]: m for m in json.loads((folder / "evaluation.json").read_text())["methods"]}
        for folder in (compared, tmp_path)
    )
    assert set(ours) - set(theirs) == {"ensemble by disagreement"}
    for name, figures in theirs.items():
        assert ours[name] | {"extras": {}} == figures
    text = (compared / "comparison.txt").read_text()
    assert re.search(r"memae .* \d+ s \(shared\) \+ \d+ s +\d\.\d+ s", text)


def test_the_comparison_reuses_only_what_still_holds(run, compared, cohorts, tmp_path):
    for name in ("detector", "ae", "fcdd"):
        shutil.copytree(compared / name, tmp_path / name)

    def redone(*flags, test=cohorts[1]):
        """How many models were trained, and how many scored."""
        said = run("vqood-compare", cohorts[0], test, *FLAGS, "--out", tmp_path, *flags).stderr
        return said.count(".log.csv.\n"), said.count("Scored ")

    both = ("--methods", "fcdd,ae")
    assert redone(*both) == (0, 0)
    assert redone("--methods", "ae,ae:perceptual=0.5", "--also-by", "perceptual") == (1, 1)
    assert "ae:perceptual=0.5 by perceptual" in (tmp_path / "comparison.txt").read_text()
    (tmp_path / "ae/scores.csv").write_text("case,ood_score\nother,1\n")
    assert redone(*both) == (0, 1)
    relabelled = shutil.copy(cohorts[1], tmp_path / "test.h5")
    with h5py.File(relabelled, "r+") as file:
        next(iter(file.values())).attrs["collection"] = "elsewhere"
    assert redone(*both, test=relabelled) == (0, 2)
    assert redone(*both, "--detector", model_of(compared, "prototype"), test=relabelled) == (1, 1)
    assert redone(*both, "--seed", 1, test=relabelled) == (3, 2)


def test_the_comparison_refuses_before_it_trains(run, cohorts, tmp_path):
    def refusal(*arguments, status):
        return run("vqood-compare", *arguments, "--out", tmp_path, status=status).stderr

    assert "same voxels" in refusal(cohorts[0], cohorts[0], status=1)
    assert "'site'" in refusal(*cohorts, "--in-distribution", "site", status=1)
    for methods, words in (("ae,gan", "'gan'"), ("ae,ae", "twice"), ("ae:codebook=0", "codebook")):
        assert words in refusal(*cohorts, "--methods", methods, status=2)
    assert not any(tmp_path.iterdir())
