"""The outlier operations against TorchIO's and NumPy's, given the same random parameters."""

import json

import numpy as np
import pytest
import torch
import torchio as tio

HEIGHT, WIDTH = 43, 58
PADDED = (48, 64, 3)
# Makes the array's axes those of ITK's physical space, along which TorchIO's shifts run.
AFFINE = np.diag([-1, -1, 1, 1])


def through_torchio(transform, image):
    volume = torch.from_numpy(image).permute(2, 0, 1)[..., None]
    subject = tio.Subject(
        image=tio.ScalarImage(tensor=volume[:2], affine=AFFINE),
        gland=tio.LabelMap(tensor=volume[2:], affine=AFFINE),
    )
    changed = transform(subject)
    return torch.cat([changed.image.data, changed.gland.data])[..., 0].permute(1, 2, 0).numpy()


def half_turn(image, _):
    return np.rot90(image, 2)


def vertical_flip(image, _):
    return through_torchio(tio.Flip(axes=0), image)


def tiles(image, drawn):
    side, sources = drawn["side"], drawn["sources"]
    assert sources != sorted(sources) == list(range(side * side))
    height, width = HEIGHT // side, WIDTH // side
    cut = np.s_[: side * height, : side * width]
    pieces = [tile for row in np.vsplit(image[cut], side) for tile in np.hsplit(row, side)]
    result = image.copy()
    rows = np.reshape(sources, (side, side))
    result[cut] = np.vstack([np.hstack([pieces[i] for i in row]) for row in rows])
    return result


def swap(image, drawn):
    locations = [((*a, 0), (*b, 0)) for a, b in drawn["corners"]]
    return through_torchio(tio.Swap((*drawn["patch"], 1), locations), image)


def gamma(image, drawn):
    assert np.abs(np.log(drawn["exponents"])).max() <= 1.6
    return through_torchio(tio.Gamma(drawn["exponents"]), image)


def elastic(image, drawn):
    shifts = np.reshape(drawn["shifts"], (drawn["side"], drawn["side"], 1, 2))
    assert np.count_nonzero(shifts) == shifts[2:-2, 2:-2].size
    points = np.pad(shifts, [(0, 0)] * 3 + [(0, 1)]).repeat(4, axis=2)
    # TorchIO reads the greatest displacement only to warn of folding.
    return through_torchio(tio.ElasticDeformation(points, (1e-3, 1e-3, 0)), image)


@pytest.fixture(scope="module")
def made(run):
    random = np.random.default_rng(0)
    padded = np.zeros(PADDED, np.float32)
    image = padded[:HEIGHT, :WIDTH]
    image[...] = random.uniform([0.1, -0.2, 0], 1, image.shape)
    image[..., 2] = image[..., 2] > 0.5
    printed = run("outlier_dump", HEIGHT, WIDTH, 60, input=json.dumps(padded.ravel().tolist()))
    return image.copy(), [json.loads(line) for line in printed.stdout.splitlines()]


@pytest.mark.parametrize("oracle", [half_turn, vertical_flip, tiles, swap, gamma, elastic])
def test_operation(made, oracle):
    image, outliers = made
    outliers = [drawn for drawn in outliers if drawn["kind"] == oracle.__name__]
    assert len(outliers) >= 3
    for drawn in outliers:
        expected = np.zeros(PADDED)
        expected[:HEIGHT, :WIDTH] = oracle(image, drawn)
        np.testing.assert_allclose(np.reshape(drawn["input"], PADDED), expected, atol=2e-5)
        np.testing.assert_array_equal(drawn["gland"], expected[..., 2].ravel())
