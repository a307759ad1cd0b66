"""vqood-prep, against the same steps in SimpleITK."""

import resource
import signal
import subprocess
import tarfile

import numpy as np
import pytest
import SimpleITK as sitk

import dicom_writer
import prep_script
from painted_studies import GLAND, GRID, SMALL, as_scanner_maps, load, make_study, save, without
from products import read_rows


@pytest.fixture(scope="module")
def study():
    return make_study()


@pytest.fixture
def prep(run, tmp_path):
    """Saves studies in a new folder, prepares them, and gives the cohort's cases and the log."""

    def prepare(*flags, status=0, **studies):
        folder = save(tmp_path / f"in{len(list(tmp_path.iterdir()))}", **studies)
        out = tmp_path / "data.h5"
        log = run("vqood-prep", folder, "--out", out, *flags, status=status).stderr
        return (load(out) if out.exists() else {}), log

    return prepare


@pytest.mark.parametrize("recipe", ["b2000", "high-b"])
def test_a_case_matches_simpleitk(prep, study, recipe):
    case = prep(*SMALL, "--no-registration", "--dwi-recipe", recipe, a=study)[0]["a"]
    pair = {50: study["b50"], 800: study["b800"]}
    masks = {name: study[name] for name in ("gland", "lesion")}
    expected = prep_script.prepare(study["t2w"], pair, masks, None, recipe=recipe, **GRID)
    for name, volume in expected.items():
        assert np.mean(np.abs(case[name] - volume) > 1e-3) < 2e-3, name
    assert np.allclose(np.argwhere(case["gland"]).mean(0), (4.5, 23.5, 23.5), atol=0.1)
    assert (case["label"], case["patient"], case["dwi_recipe"]) == (1, "a", recipe)
    assert (list(case["b_values"]), case["registration"]) == ([50, 800], "off")
    assert np.allclose(case["t2w_grid_origin"], study["t2w"].GetOrigin())


@pytest.mark.parametrize("orientation", ["LAS", "RAI", "PSL"])
def test_the_order_of_a_files_axes_does_not_matter(prep, study, orientation):
    turned = {name: sitk.DICOMOrient(image, orientation) for name, image in study.items()}
    cases, _ = prep(*SMALL, a=study, b=turned, c=study | {"gland": turned["gland"]})
    for name in ("t2w", "adc", "dwi", "gland", "lesion"):
        for other in "bc":
            assert np.mean(np.abs(cases["a"][name] - cases[other][name]) > 2e-3) < 1e-3, name


def test_registration_undoes_a_motion_on_any_number_of_threads(run, prep, study, tmp_path):
    motion = sitk.Euler3DTransform(GLAND.tolist(), 0.03, -0.03, 0.03, (3, -3, 2.6))
    cases, _ = prep(*SMALL, moved=make_study(motion), still=study)
    moved, gland = cases["moved"], cases["still"]["gland"] > 0
    error = moved["registration_matrix"].reshape(3, 4) - prep_script.matrix_of(motion)
    for corner in 20 * (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1):
        assert np.linalg.norm(error @ [*(GLAND + corner), 1]) < 0.5
    assert moved["registration_mm"] == pytest.approx(5, abs=0.3)
    assert moved["registration_degrees"] == pytest.approx(3, abs=0.4)
    assert np.abs(moved["adc"] - cases["still"]["adc"])[gland].mean() < 0.002
    run("vqood-prep", tmp_path / "in0", *SMALL, "--out", tmp_path / "one.h5", "--threads", 1)
    assert (tmp_path / "one.h5").read_bytes() == (tmp_path / "data.h5").read_bytes()


def test_a_scanners_maps_give_the_same_case_in_any_unit(prep, study):
    maps = {f"unit{i}": as_scanner_maps(study, unit) for i, unit in enumerate((1e-6, 1e-3, 1))}
    cases, log = prep(*SMALL, status=1, raw=study, odd=as_scanner_maps(study, 1e-5), **maps)
    gland = cases["raw"]["gland"] > 0
    assert {case["dwi_recipe"] for case in cases.values()} == {"high-b"}
    for name in maps:
        for channel in ("adc", "dwi"):
            assert np.abs(cases[name][channel] - cases["raw"][channel])[gland].mean() < 0.003
    assert "odd" not in cases
    assert "Case odd: the ADC map's median" in log


def test_t2_alone_needs_no_mask(prep, study, tmp_path):
    cases, _ = prep(*SMALL, "--pictures", tmp_path / "pictures", a={"t2w": study["t2w"]})
    assert cases["a"]["t2w"].max() == 1
    assert not {"adc", "dwi", "gland", "label"} & set(cases["a"])
    assert sitk.ReadImage(tmp_path / "pictures/a.png").GetSize() == (48, 3 * 48)


def test_a_picture_shows_the_channels_and_the_outlines(prep, study, tmp_path):
    case = prep(*SMALL, "--pictures", tmp_path / "pictures", a=study)[0]["a"]
    middle = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "pictures/a.png"))[48:96]
    channels = np.hstack([case[name][4] for name in ("t2w", "adc", "dwi")])
    grey = middle[..., 0] == middle[..., 1]
    assert np.abs(middle[..., 0] / 255 - channels)[grey].max() < 0.01
    assert (~grey).sum() > 100
    assert np.tile(case["gland"][4], 3)[~grey].all()


def test_bad_studies_are_named_at_the_end_and_the_rest_written(prep, study):
    def elsewhere(name):
        image = sitk.Image(study[name])
        image.SetOrigin((500, 0, 0))
        return {name: image}

    bad = {
        "one": (study | elsewhere("gland"), "one_gland.mha misses the T2"),
        "two": (study | elsewhere("lesion"), "two_lesion.mha misses the T2"),
        "empty": (study | {"gland": study["gland"] * 0}, "is empty"),
        "bare": (without(study, "gland"), "--segmenter"),
        "apart": (study | elsewhere("b50") | elsewhere("b800"), "miss 100% of the gland"),
        "dark": (study | {"b50": study["b50"] * 0}, "no signal"),
        "lone": (without(study, "b50", "b800"), "two b-values"),
    }
    cases, log = prep(*SMALL, status=1, good=study, **{k: images for k, (images, _) in bad.items()})
    assert list(cases) == ["good"]
    listed = log.split("7 of 8 studies failed:")[1].splitlines()
    for name, (_, cause) in bad.items():
        assert any(f"Case {name}:" in line and cause in line for line in listed), name


def test_a_given_mask_is_doubted_if_it_is_no_gland_or_the_images_miss_it(prep, study):
    doubtful = {
        "small": (study | {"gland": study["lesion"]}, "mL, outside 10 to 250"),
        "large": (study | {"gland": study["t2w"]}, "mL, outside 10 to 250"),
        "short": (without(study, "lesion") | {"t2w": study["t2w"][:, :, :11]}, "The T2 misses"),
        "half": (study | {b: study[b][:, :, :9] for b in ("b50", "b800")}, "diffusion images miss"),
    }
    studies = {name: images for name, (images, _) in doubtful.items()}
    cases, _ = prep(*SMALL, "--no-registration", sound=study, **studies)
    assert "gland_doubt" not in cases["sound"]
    for name, (_, doubt) in doubtful.items():
        assert doubt in cases[name]["gland_doubt"], name


@pytest.mark.parametrize("flags", [(), ("--pseudonyms",)])
def test_an_added_study_never_gets_the_label_of_its_patients_other(run, tmp_path, flags):
    voxels = np.random.default_rng(0).uniform(0, 500, (6, 20, 20))
    for date in ("20200102", "20220304"):
        dicom_writer.save(tmp_path / date, dicom_writer.Study("P1", date).t2(voxels))
    (tmp_path / "labels.csv").write_text("case,label\nP1,0\n")
    (tmp_path / "list.csv").write_text("case,dicom,label,patient\nP1_2,20220304,1,P1\n")

    def add(*inputs, status=0):
        arguments = (*inputs, *SMALL, *flags, "--out", "data.h5")
        return run("vqood-prep", *arguments, status=status, cwd=tmp_path).stderr

    add("20200102", "--labels", "labels.csv")
    assert "may be the other's" in add("20220304", "--labels", "labels.csv", status=1)
    add("list.csv")
    assert [case["label"] for case in load(tmp_path / "data.h5").values()] == [0, 1]


def test_pseudonyms_hide_the_order_of_the_true_ids(prep, study, tmp_path):
    cases, _ = prep(*SMALL, "--pseudonyms", **{f"c{i}": {"t2w": study["t2w"]} for i in range(8)})
    contents = (tmp_path / "data.h5").read_bytes()
    assert sorted(cases, key=lambda name: contents.index(f"pseudonym {name}".encode())) == [*cases]


def test_adding_keeps_ids_and_knows_a_study_again(prep, study, tmp_path):
    first, _ = prep(*SMALL, a=study)
    other = make_study(gland=-GLAND)
    cases, _ = prep(a=other, b=study)
    assert list(cases) == ["a", "a_2", "b"]
    assert cases["a_2"]["patient"] == "a"
    assert np.array_equal(cases["a"]["t2w"], first["a"]["t2w"])
    assert np.array_equal(cases["b"]["dwi"], first["a"]["dwi"])

    before = (tmp_path / "data.h5").read_bytes()
    assert "already" in prep(a=other)[1]
    for flags in (("--dwi-recipe", "high-b"), ("--spacing", "3,1,1"), ("--pseudonyms",)):
        assert "another file" in prep(*flags, status=1, c=study)[1]
    assert "recipe" in prep(status=1, c=as_scanner_maps(study))[1]
    assert (tmp_path / "data.h5").read_bytes() == before
    assert [path.name for path in tmp_path.glob("data*")] == ["data.h5"]


def test_an_earlier_study_that_comes_later_takes_no_id_and_leaks_nothing(run, tmp_path):
    out = tmp_path / "data.h5"
    voxels = np.random.default_rng(0).uniform(0, 500, (2, 6, 20, 20))
    studies = [dicom_writer.Study("../P1", date) for date in ("20220304", "20200102")]
    seen = []
    for scan, t2w in zip(studies, voxels, strict=True):
        dicom_writer.save(tmp_path / "in" / scan.date, scan.t2(t2w, SeriesDescription="t2 Secret"))
        run("vqood-prep", tmp_path / "in", *SMALL, "--out", out, "--pictures", tmp_path / "to/see")
        seen.append(load(out))
    (first,) = seen[0]
    assert len(seen[1]) == len(list((tmp_path / "to/see").iterdir())) == 2
    assert np.array_equal(seen[1][first]["t2w"], seen[0][first]["t2w"])
    assert {case["patient"] for case in seen[1].values()} == {first}
    for secret in ("Secret", "19510203", studies[0].date, studies[0].study_uid[:40]):
        assert secret.encode() not in out.read_bytes()


def test_a_full_disk_or_a_kill_leaves_the_cohort_as_it_was(run, build, prep, study, tmp_path):
    prep(*SMALL, a=study)
    out = tmp_path / "data.h5"
    before = out.read_bytes()
    more = save(tmp_path / "more", **{f"b{i}": study for i in range(8)})
    for room in (len(before) // 2, len(before) + 20_000):

        def limit(room=room):
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        result = run("vqood-prep", more, "--out", out, status=1, preexec_fn=limit)
        assert "cannot write" in result.stderr
        assert out.read_bytes() == before

    command = [build / "bin/vqood-prep", more, "--out", out, "--threads", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("b0:"))
        process.kill()
    assert len(load(out)) in (1, 9)
    run("vqood-prep", more, "--out", out)
    assert len(load(out)) == 9
    assert [path.name for path in tmp_path.glob("data*")] == ["data.h5"]


def test_pseudonyms_hide_ids_and_last(prep, study, tmp_path):
    pictures = tmp_path / "pictures"
    (name,) = prep(*SMALL, "--pseudonyms", "--pictures", pictures, Secret1=study)[0]
    assert [path.stem for path in pictures.iterdir()] == [name]
    assert "already" in prep("--pseudonyms", Secret1=study)[1]
    cases, _ = prep("--pseudonyms", Secret1=make_study(gland=-GLAND), Secret2=study)
    key = tmp_path / "data.key.csv"
    rows = read_rows(key)
    assert {row["case"]: row["patient"] for row in rows} == {
        case: fields["patient"] for case, fields in cases.items()
    }
    assert [row["patient"] == name for row in rows] == [True, True, False]
    assert [row["original_patient"] for row in rows] == ["Secret1", "Secret1", "Secret2"]
    contents = (tmp_path / "data.h5").read_bytes()
    for secret in ("Secret", *(row["fingerprint"] for row in rows)):
        assert secret.encode() not in contents
    assert key.stat().st_mode & 0o077 == 0

    assert "Pass --pseudonyms" in prep(status=1, Secret3=study)[1]
    key.rename(tmp_path / "moved.csv")
    assert "--key" in prep("--pseudonyms", status=1, Secret3=study)[1]
    assert len(prep("--pseudonyms", "--key", tmp_path / "moved.csv", Secret3=study)[0]) == 4


@pytest.mark.parametrize(
    "flags", [(), ("--list", "--out", "x"), ("--out", "x", "--size", "3,4"), ("--channels", "pet")]
)
def test_a_wrong_command_line(run, tmp_path, flags):
    run("vqood-prep", tmp_path, *flags, status=2, cwd=tmp_path)


@pytest.mark.slow
def test_prostatex_matches_the_reference(run, real_data, tmp_path):
    with tarfile.open(real_data / "prostatex-raw.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    masks = ("--gland", tmp_path / "gland", "--lesion", tmp_path / "lesion")
    out = ("--out", tmp_path / "data.h5", "--no-registration")
    log = run("vqood-prep", tmp_path / "studies", *masks, *out, status=1).stderr
    assert "Case ProstateX-0218: it has no gland mask" in log
    cases = load(tmp_path / "data.h5")
    for name, expected in load(real_data / "prostatex.h5").items():
        assert cases[name]["label"] == expected["label"]
        for key in ("t2w", "adc", "dwi", "gland", "lesion"):
            assert np.abs(cases[name][key] - expected[key])[expected["gland"] > 0].mean() < 0.005
