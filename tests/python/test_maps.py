"""The default method's maps, against their definition."""

import pytest
import SimpleITK as sitk
import torch
import torch.nn.functional as F

import twin
from products import score


@pytest.fixture(scope="module")
def folder(run, lesion_model, cohort, tmp_path_factory):
    out = tmp_path_factory.mktemp("maps")
    score(run, lesion_model, cohort, out, "--precision", "fp32")
    return out


def assert_map(path, expected):
    ours = torch.from_numpy(sitk.GetArrayFromImage(sitk.ReadImage(path)))
    expected = expected[:, 0, : ours.shape[1], : ours.shape[2]]
    assert torch.equal(ours == 0, expected == 0)
    assert (ours - expected).norm() < 2e-3 * expected.norm()


@pytest.mark.parametrize("index", [0, -1])
@torch.no_grad()
def test_the_heatmap_and_the_uncertainty_are_the_twins(folder, lesion_model, cohort, index):
    name = twin.case_names(cohort)[index]
    case = twin.read_case(cohort, name, "lesion")
    detector = twin.load_detector(lesion_model)
    assert_map(folder / "maps" / f"{name}_heatmap.nii.gz", detector(case.x).sigmoid())

    reconstruction = twin.load_vqvae(lesion_model)(case.x).image
    pairs = zip(detector.features(case.x), detector.features(reconstruction), strict=True)
    distances = [(a - b).norm(dim=1, keepdim=True) for a, b in pairs]
    resized = [F.interpolate(each, case.x.shape[2:], mode="bilinear") for each in distances]
    assert_map(folder / "maps" / f"{name}_uncertainty.nii.gz", sum(resized) / 9 * case.region)
