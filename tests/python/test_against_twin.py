"""Training steps and scores against PyTorch's, with trained weights."""

from typing import NamedTuple

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file

import twin
from products import QUICK, column, edited_model, rewrite_cohort, score

TOLERANCE = 1e-4
SLICES = 2


class Trained(NamedTuple):
    model: object
    cohort: object
    task: str
    target: str


def with_zones(volumes):
    """Three classes: outside, gland and lesion."""
    return {"t2w": volumes["t2w"], "zones": (volumes["gland"] > 0) + volumes["lesion"].clip(0, 1)}


@pytest.fixture(scope="module", params=["lesion", "gland", "zones"])
def trained(request, run, cohort, lesion_model, tmp_path_factory):
    if request.param == "lesion":
        return Trained(lesion_model, cohort, "lesion", "lesion")
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "zones":
        cohort = rewrite_cohort(cohort, folder / "zones.h5", with_zones)
    run("vqood-train", cohort, *QUICK, "--target", request.param, "--out", folder / "model")
    return Trained(folder / "model", cohort, "segmentation", request.param)


def read_case(trained, name):
    return twin.read_case(trained.cohort, name, trained.task, target=trained.target)


def trace_steps(run, trained, path):
    """The slices with most of the target, and our steps on them."""
    cases = {name: read_case(trained, name) for name in twin.case_names(trained.cohort)}
    name = max(cases, key=lambda name: (cases[name].target > 0).sum())
    first = int((cases[name].target > 0).sum(dim=(1, 2))[: 1 - SLICES].argmax())
    flags = ("--first", first, "--slices", SLICES)
    run("trace_step", trained.model, trained.cohort, name, path, *flags)
    batch = (part if part is None else part[first : first + SLICES] for part in cases[name])
    with safe_open(path, "pt") as file:
        commitment_weight = float(file.metadata()["commitment_weight"])
    return twin.Case(*batch), load_file(path), commitment_weight


@pytest.fixture(scope="module")
def trace(run, trained, tmp_path_factory):
    return trace_steps(run, trained, tmp_path_factory.mktemp("trace") / "trace.safetensors")


def assert_close(ours, theirs, name):
    error = (ours - theirs).norm() / theirs.norm()
    assert error < TOLERANCE, f"{name}: {error:.2g}"


def assert_same_gradients(ours, network, prefix):
    for name, parameter in network.named_parameters():
        assert_close(ours[f"gradient0.{prefix}.{name}"], parameter.grad, name)


def test_detector_step(trained, trace):
    batch, ours, _ = trace
    detector = twin.load_detector(trained.model).double().train()
    logits = detector(batch.x.double())
    loss = twin.detector_loss(logits, batch.target)
    loss.backward()
    assert_close(ours["logits"].permute(0, 3, 1, 2), logits, "logits")
    assert_close(ours["detector_loss"].squeeze(), loss, "loss")
    assert_same_gradients(ours, detector, "detector")
    for name, statistic in detector.named_buffers():
        if "running" in name:
            assert_close(ours[f"after0.detector.{name}"], statistic, name)


def test_vqvae_step(trained, trace):
    batch, ours, commitment_weight = trace
    x = batch.x.double()
    detector = twin.load_detector(trained.model).double().requires_grad_(False)
    vqvae = twin.load_vqvae(trained.model).double()
    region = batch.region
    if region is None:
        logits = detector(x)
        region = logits > 0 if logits.shape[1] == 1 else logits.argmax(dim=1, keepdim=True) > 0
    assert region.any()
    indices = ours["top"].long(), ours["bottom"].long()
    assert min(len(level[..., 0].unique()) for level in indices) > 20

    output = vqvae(x, indices)
    loss = twin.vqvae_loss(detector, x, output, region, batch.frame, commitment_weight)
    loss.total.backward()
    assert_close(ours["image"].permute(0, 3, 1, 2), output.image, "image")
    for name, term in loss._asdict().items():
        assert_close(ours["loss" if name == "total" else name].mean(), term, name)
    assert_same_gradients(ours, vqvae, "vqvae")

    for level in (output.top, output.bottom):
        distances = torch.cdist(level.latents.flatten(0, 2), level.codebook)
        chosen = distances.gather(1, level.indices.flatten(0, 2))
        torch.testing.assert_close(chosen, distances.sort().values[:, :2], rtol=1e-4, atol=1e-6)


def test_adam(trained, trace):
    _, ours, _ = trace
    vqvae = twin.load_vqvae(trained.model)
    before = {name: parameter.detach().clone() for name, parameter in vqvae.named_parameters()}
    adam = torch.optim.Adam(vqvae.parameters(), lr=5e-4, weight_decay=3e-4)
    for step in range(3):
        for name, parameter in vqvae.named_parameters():
            parameter.grad = ours[f"gradient{step}.vqvae.{name}"]
        adam.step()
    for name, parameter in vqvae.named_parameters():
        assert_close(ours[f"after2.vqvae.{name}"] - before[name], parameter - before[name], name)


def assert_same_scores(run, trained, folder):
    rows = score(run, trained.model, trained.cohort, folder, "--precision", "fp32")
    scorer = twin.Scorer(twin.load_detector(trained.model), twin.load_vqvae(trained.model))
    theirs = [scorer.score(read_case(trained, row["case"])) for row in rows]
    for name in ("perceptual", "reconstruction", "prediction"):
        expected = np.array([getattr(scores, name) for scores in theirs])
        print(f"{name} differs by at most {abs(column(rows, name) / expected - 1).max():.2g}")
        np.testing.assert_allclose(column(rows, name), expected, rtol=5e-3, err_msg=name)


def test_scores(run, trained, tmp_path):
    assert_same_scores(run, trained, tmp_path)


@pytest.mark.parametrize("bias", [0, 30])
def test_scores_with_blank_slices(run, trained, tmp_path, bias):
    """With the bias, the detector sees something even in them."""

    def with_blanks(case):
        return {key: np.pad(volume, ((3, 2), (0, 0), (0, 0))) for key, volume in case.items()}

    def biased(tensors, _):
        tensors["detector.head.bias"][-1] += bias

    cohort = rewrite_cohort(trained.cohort, tmp_path / "blanks.h5", with_blanks)
    model = edited_model(trained.model, tmp_path / "model", biased)
    assert_same_scores(run, trained._replace(model=model, cohort=cohort), tmp_path)


@pytest.mark.slow
def test_paper_preset_on_real_data(run, real_data, tmp_path):
    trained = Trained(tmp_path / "model", real_data / "prostatex.h5", "lesion", "lesion")
    epochs = ("--detector-epochs", 2, "--epochs", 4, "--batch", 4)
    run("vqood-train", trained.cohort, *epochs, "--out", trained.model)
    assert_same_scores(run, trained, tmp_path)
