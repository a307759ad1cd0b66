"""The twin is the oracle of other tests, so it is itself held to figures worked out by hand."""

import math

import h5py
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import twin
from twin.losses import code_losses, masked_distance, perceptual_distance
from twin.vqvae import Level, Quantizer, nearest_codes


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def networks(channels, logits=1):
    detector = twin.Detector(channels, 4, logits)
    detector(torch.rand(4, channels, 32, 32))  # Moves the running statistics off their defaults.
    return detector.eval(), twin.VqVae(channels, 8, 6, 5)


@pytest.fixture
def cohort(tmp_path):
    """One case of 5 slices that need padding, with gland in the second and the fourth."""
    gland = np.zeros((5, 20, 27), np.uint8)
    gland[1, 3:9, 20:] = gland[3, 12:, 2:7] = 255
    with h5py.File(tmp_path / "cohort.h5", "w") as file:
        file["a/t2w"], file["a/adc"] = np.random.default_rng(0).random((2, *gland.shape))
        file["a/gland"] = gland
    return tmp_path / "cohort.h5"


def test_the_paper_preset_has_the_stated_number_of_parameters():
    with torch.device("meta"):
        paper = twin.Detector(4, 32), twin.VqVae(4, 128, 512, 256)
    assert [sum(p.numel() for p in n.parameters()) for n in paper] == [8_113_089, 8_622_148]


def test_folding_the_batch_norms_changes_nothing():
    detector, _ = networks(2)
    x = torch.rand(2, 2, 32, 48)
    torch.testing.assert_close(detector.frozen().features(x), detector.features(x))


def test_weights_load_by_name_and_strictly(tmp_path):
    path = tmp_path / "model.safetensors"
    detector, vqvae = networks(2, logits=3)
    twin.save_weights(path, detector=detector, vqvae=vqvae)
    x = torch.rand(1, 2, 16, 16)
    assert torch.equal(twin.load_detector(path)(x), detector(x))
    assert torch.equal(twin.load_vqvae(path)(x).image, vqvae(x).image)

    tensors = load_file(path)
    del tensors["detector.dec.3.norm2.running_var"], tensors["vqvae.enc_top.res.1.conv2.bias"]
    save_file(tensors, path)
    for load in (twin.load_detector, twin.load_vqvae):
        with pytest.raises(RuntimeError, match="Missing key"):
            load(path)


def test_the_search_is_right_for_latents_close_together_far_from_the_origin():
    latents, codebook = 10 + 0.01 * torch.randn(200, 16), 10 + 0.01 * torch.randn(30, 16)
    distances = (latents[:, None] - codebook).double().norm(dim=-1)
    found = distances.gather(1, nearest_codes(latents, codebook, 2))
    torch.testing.assert_close(found, distances.sort().values[:, :2], rtol=1e-3, atol=0)


def test_a_tie_goes_to_the_lowest_index():
    codebook = torch.tensor([[4.0], [1.0], [1.0], [1.0]])
    assert nearest_codes(torch.zeros(1, 1), codebook, 2).tolist() == [[1, 2]]


def test_the_quantizer_takes_given_codes_and_passes_gradients_straight_through():
    quantizer = Quantizer(3, 4, 5)
    quantized, level = quantizer(torch.rand(1, 3, 1, 1), torch.tensor([[[[3, 0]]]]), 2)
    assert torch.equal(quantized.flatten(), quantizer.codebook[3])
    upstream = torch.rand_like(quantized)
    inputs = level.latents, quantizer.codebook
    dlatents, dcodebook = torch.autograd.grad(quantized, inputs, upstream, allow_unused=True)
    assert torch.equal(dlatents.flatten(), upstream.flatten())
    assert dcodebook is None


def test_code_losses_and_where_their_gradients_go():
    latents = torch.zeros(1, 1, 1, 2, requires_grad=True)
    codebook = torch.tensor([[3.0, 4.0], [0.0, 5.25]], requires_grad=True)
    terms = code_losses(Level(latents, torch.tensor([[[[0, 1]]]]), codebook))
    assert terms.tolist() == [5, 0.75, 5]
    terms.backward(torch.tensor([1.0, 10.0, 100.0]))
    torch.testing.assert_close(codebook.grad, torch.tensor([[6.6, 8.8], [0, -10]]))
    torch.testing.assert_close(latents.grad.flatten(), torch.tensor([-60.0, -80.0]))


def test_a_distance_of_zero_has_a_gradient_of_zero():
    x = torch.rand(1, 2, 4, 4, requires_grad=True)
    masked_distance(x, x.detach(), torch.ones(1, 1, 4, 4)).sum().backward()
    assert torch.equal(x.grad, torch.zeros_like(x))


def test_the_region_is_max_pooled_to_each_block():
    region = torch.zeros(1, 1, 4, 4)
    region[0, 0, 0, :3] = 1  # 3 pixels, which touch 2 of the half-size ones.
    features = [torch.ones(1, 3, 4, 4), torch.ones(1, 8, 2, 2)]
    distance = perceptual_distance([0 * f for f in features], features, region)
    assert distance.item() == pytest.approx(math.sqrt(3 * 3) + math.sqrt(2 * 8))


@pytest.mark.parametrize(
    ("logits", "expected"),
    [
        (1, math.log(2) + 1 - (2 * 1 + 1) / (1.5 + 2 + 1)),
        (3, math.log(3) + 1 - ((4 / 3 + 1) / (1 + 2 + 1) + 1 / (1 + 0 + 1)) / 2),
    ],
)
def test_the_detector_loss_pools_the_counted_pixels(logits, expected):
    target = torch.tensor([[[1, 0]], [[1, -1]]])
    loss = twin.detector_loss(torch.zeros(2, logits, 1, 2), target)
    assert loss.item() == pytest.approx(expected)


def test_a_case_is_padded_at_the_far_ends(cohort):
    case = twin.read_case(cohort, "a", "segmentation")
    assert case.x.shape == (5, 2, 32, 32)
    assert case.frame[..., :20, :27].sum() == case.frame.sum() == 5 * 20 * 27
    assert torch.equal(case.target < 0, case.frame[:, 0] == 0)
    assert case.target.max() == 1


@pytest.mark.parametrize("batch", [1, 2, 8])
def test_scores_are_the_loss_terms_of_the_slices_with_gland(cohort, batch):
    detector, vqvae = networks(3)
    case = twin.read_case(cohort, "a", "lesion")
    scores = twin.Scorer(detector, vqvae, batch).score(case)

    x, frame, region = (tensor[[1, 3]] for tensor in case[:3])
    loss = twin.vqvae_loss(detector, x, vqvae(x), region, frame)
    assert scores.perceptual == pytest.approx(loss.perceptual.item(), rel=1e-4)
    assert scores.reconstruction == pytest.approx(loss.reconstruction.item(), rel=1e-4)
    assert scores.prediction == pytest.approx(
        detector(case.x)[..., :20, :27].sigmoid().max().item()
    )


@pytest.mark.parametrize("biases", [[-9.0], [9.0], [9.0, 0.0, 0.0], [0.0, 0.0, 9.0]])
def test_finding_nothing_or_everything_scores_whole_slices(cohort, biases):
    detector, vqvae = networks(2, len(biases))
    detector.head.bias.data = torch.tensor(biases)
    case = twin.read_case(cohort, "a", "segmentation")
    scores = twin.Scorer(detector, vqvae).score(case)

    loss = twin.vqvae_loss(detector, case.x, vqvae(case.x), case.frame, case.frame)
    assert scores.perceptual == pytest.approx(loss.perceptual.item(), rel=1e-4)
    assert scores.prediction == pytest.approx(float(biases[-1] > 0), abs=0.01)


def test_a_case_with_no_gland_gets_no_score(cohort):
    case = twin.read_case(cohort, "a", "lesion")
    with pytest.raises(ValueError, match="gland is empty"):
        twin.Scorer(*networks(3)).score(case._replace(region=0 * case.region))
