"""vqood-infer on studies, with and without a segmenter, and the maps that it writes."""

import shutil

import h5py
import numpy as np
import pytest
import SimpleITK as sitk

from painted_studies import GLAND, load, make_study, points_of, save, without
from products import edited_model, read_rows, score

FLAGS = ("--size", "12,40,44", "--spacing", "4,2,2", "--no-registration", "--dwi-recipe", "high-b")
ON_CPU = ("--device", "cpu")
BRIEF = ("--preset", "small", "--detector-epochs", 6, "--epochs", 1)


@pytest.fixture(scope="module")
def trained(run, tmp_path_factory):
    """A folder with a lesion model and a segmenter, of cases that are prepared unusually."""
    folder = tmp_path_factory.mktemp("trained")
    places = np.random.default_rng(0).uniform(-12, 12, (30, 3)) * (1, 1, 0.3)
    save(folder / "in", **{f"c{i}": make_study(gland=place) for i, place in enumerate(places)})
    run("vqood-prep", folder / "in", *FLAGS, "--out", folder / "train.h5")
    run("vqood-train", folder / "train.h5", *BRIEF, "--out", folder / "lesion")
    run("vqood-train", folder / "train.h5", *BRIEF, "--target", "gland", "--out", folder / "gland")
    return folder


@pytest.fixture(scope="module")
def study():
    return make_study()


def test_a_study_scores_as_it_does_after_prep(run, trained, study, tmp_path):
    first = save(tmp_path / "first", z=study, bare=without(study, "gland"))
    last = save(tmp_path / "last", a=make_study(gland=-GLAND))
    run("vqood-prep", first, last, *FLAGS, "--out", tmp_path / "data.h5", status=1)
    inputs = (first, tmp_path / "data.h5", last)
    result = run("vqood-infer", trained / "lesion", *inputs, *ON_CPU, "--out", tmp_path, status=1)
    assert "z: t2w: the T2 file; diffusion: the diffusion file at b = 50" in result.stderr
    rows = read_rows(tmp_path / "scores.csv")
    assert [row["case"] for row in rows] == ["bare", "z", "a", "z", "a"]
    assert (rows[0]["verdict"], "--segmenter" in rows[0]["reason"]) == ("error", True)
    assert (rows[1], rows[4]) == (rows[3], rows[2])
    assert rows[1]["perceptual"] != rows[2]["perceptual"]
    maps = tmp_path / "maps"
    assert (maps / "z_heatmap.nii.gz").read_bytes() == (maps / "z~2_heatmap.nii.gz").read_bytes()
    assert len(list(maps.iterdir())) == 8


@pytest.mark.parametrize("orientation", ["LPS", "RAS", "PIL"])
def test_maps_land_on_the_t2s_own_voxels(run, trained, study, tmp_path, orientation):
    t2w = sitk.DICOMOrient(study["t2w"], orientation)
    score(run, trained / "lesion", save(tmp_path / "in", a=study | {"t2w": t2w}), tmp_path)
    for name, place in (("uncertainty", GLAND), ("heatmap", GLAND + 6)):
        image = sitk.ReadImage(tmp_path / f"maps/a_{name}.nii.gz")
        assert np.allclose(points_of(image), points_of(t2w), atol=1e-3)
        values = sitk.GetArrayFromImage(image)
        found = values > (0 if name == "uncertainty" else values.max() / 2)
        assert np.linalg.norm(points_of(image)[found].mean(0) - place) < 1.5, name


def test_a_map_of_a_prepared_case_is_its_own_resampled(run, trained, study, tmp_path):
    run("vqood-prep", save(tmp_path / "in", a=study), *FLAGS, "--out", tmp_path / "data.h5")
    with h5py.File(tmp_path / "data.h5", "r+") as file:
        file.copy("a", "plain")
        del file["plain"].attrs["t2w_grid_size"]
        grid = dict(file["a"].attrs)
    rows = score(run, trained / "lesion", tmp_path / "data.h5", tmp_path, *ON_CPU)
    for name in ("uncertainty", "heatmap"):
        own = sitk.ReadImage(tmp_path / f"maps/plain_{name}.nii.gz")
        assert (own.GetSize(), own.GetSpacing()) == ((44, 40, 12), (2, 2, 4))
        own.SetOrigin(grid["grid_origin"].tolist())
        own.SetDirection(grid["grid_direction"].tolist())
        expected = sitk.GetArrayFromImage(sitk.Resample(own, study["t2w"]))
        written = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / f"maps/a_{name}.nii.gz"))
        assert np.mean(np.abs(written - expected) > 1e-4 * expected.max()) < 1e-3
    peak = sitk.GetArrayViewFromImage(own).max()
    assert peak == pytest.approx(float(rows[1]["prediction"]), rel=0.1)


def test_maps_stay_in_their_folder_and_apart_from_earlier_ones(run, trained, tmp_path):
    with h5py.File(trained / "train.h5") as old, h5py.File(tmp_path / "odd.h5", "w") as new:
        for name in ("..", "A", "a", "..\\x", "x" * 300):
            old.copy("c0", new, name)
    out = tmp_path / "out"
    score(run, trained / "lesion", tmp_path / "odd.h5", out)
    names = {path.name for path in (out / "maps").iterdir()}
    assert len({name.lower() for name in names}) == len(list(tmp_path.rglob("*.nii.gz"))) == 10
    score(run, trained / "lesion", trained / "train.h5", out, "--scores-only")
    assert not {"maps", "report.html"} & {path.name for path in out.iterdir()}
    assert {path.name for path in (out / "maps.~1~").iterdir()} == names


def test_a_segmenter_finds_the_gland_and_its_doubt_decides(run, trained, study, tmp_path):
    noise = sitk.AdditiveGaussianNoise(study["t2w"], 80, 0, 1)
    bare = without(study, "gland")
    folder = save(tmp_path / "in", bare=bare, known=study, noisy=bare | {"t2w": noise})
    flags = ("--segmenter", trained / "gland", *ON_CPU)
    run("vqood-prep", folder, *FLAGS, *flags, "--out", tmp_path / "data.h5")
    cases = load(tmp_path / "data.h5")
    found, known = cases["bare"]["gland"], cases["known"]["gland"]
    assert 2 * (found * known).sum() / (found.sum() + known.sum()) > 0.9
    assert np.allclose(cases["bare"]["grid_origin"], cases["known"]["grid_origin"], atol=1.5)
    assert "gland_doubt" not in cases["known"]
    assert "segmenter's distribution" in cases["noisy"]["gland_doubt"]

    rows = score(run, trained / "lesion", folder, tmp_path / "direct", *flags)
    assert rows == score(run, trained / "lesion", tmp_path / "data.h5", tmp_path / "after", *ON_CPU)
    assert rows[2]["verdict"] == "out-of-distribution"
    assert cases["noisy"]["gland_doubt"] in rows[2]["reason"]


def test_a_doubt_outweighs_a_usual_score(run, trained, tmp_path):
    path = shutil.copy(trained / "train.h5", tmp_path / "data.h5")
    rows = score(run, trained / "lesion", path, tmp_path, "--scores-only")
    usual = next(i for i, row in enumerate(rows) if row["verdict"] == "in-distribution")
    with h5py.File(path, "r+") as file:
        file[rows[usual]["case"]].attrs["gland_doubt"] = "Too big."
    row = score(run, trained / "lesion", path, tmp_path, "--scores-only")[usual]
    assert (row["verdict"], row["reason"]) == ("out-of-distribution", "Too big.")


def test_a_model_of_unknown_scale_is_never_trusted_with_a_study(run, trained, study, tmp_path):
    def forgetting(model, *keys):
        path = tmp_path / "-".join((model, *keys))
        return edited_model(trained / model, path, lambda _, m: [m.pop(key) for key in keys])

    def infer(model, *flags, status):
        return run("vqood-infer", model, folder, "--out", tmp_path, *flags, status=status).stderr

    folder = save(tmp_path / "in", a=without(study, "gland"))
    lesion, spacing = trained / "lesion", ("in_plane_spacing", "slice_spacing")
    assert "stated no spacing" in infer(forgetting("lesion", *spacing), status=1)
    blind = forgetting("gland", *spacing, "case_size")
    assert "right scale" in infer(lesion, "--segmenter", blind, status=1)
    assert "--target gland" in infer(lesion, "--segmenter", lesion, status=1)
    (row,) = score(run, lesion, folder, tmp_path, "--segmenter", forgetting("gland", *spacing))
    assert (row["verdict"], "stated no spacing" in row["reason"]) == ("out-of-distribution", True)
    earlier = forgetting("lesion", "slice_spacing", "case_size", "registration")
    assert "30 x 60 x 60 voxels" in infer(earlier, "--segmenter", trained / "gland", status=0)


def test_a_segmenter_with_two_calibration_cases_vouches_for_nothing(run, trained, study, tmp_path):
    def lenient(tensors, _):
        tensors["calibration.scores"] = np.array([1e5, 2e5], "f4")

    flags = ("--segmenter", edited_model(trained / "gland", tmp_path / "gland", lenient))
    folder = save(tmp_path / "in", a=without(study, "gland"))
    (row,) = score(run, trained / "lesion", folder, tmp_path, *flags)
    assert (row["verdict"], "too few cases" in row["reason"]) == ("out-of-distribution", True)


def test_flags_for_studies_are_not_ignored(run, trained, tmp_path):
    flags = ("--gland", tmp_path, "--out", tmp_path)
    result = run("vqood-infer", trained / "lesion", trained / "train.h5", *flags, status=1)
    assert "for studies" in result.stderr
