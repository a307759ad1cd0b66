"""From NIfTI, MHA and NRRD files to a study."""

import gzip
import json
import struct

import numpy as np
import pytest
import SimpleITK

from dicom_writer import Study, save
from tiny_study import (
    ADC,
    GEOMETRY,
    GLAND,
    T2,
    assert_t2,
    assert_t2_and_adc,
    image_of,
    prep_fixture,
    scan_fixture,
    signal,
    weighted,
    write,
)

__all__ = ["prep_fixture", "scan_fixture"]

FORMATS = [".nii", ".nii.gz", ".mha", ".mhd", ".nrrd"]


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("compressed", [False, True])
def test_formats(prep, scan, extension, compressed):
    write(scan / f"c_t2w{extension}", T2, compressed)
    write(scan / f"c_dwi{extension}", np.array([signal(0), signal(900)]), compressed)
    (scan / "c_dwi.bval").write_text("0 900\n")
    assert_t2_and_adc(prep.case(scan))


@pytest.mark.parametrize("extension", [".nii", ".mha", ".nrrd"])
def test_diffusion_as_an_image_of_vectors(prep, scan, extension):
    write(scan / "c_t2w.nii", T2)
    write(scan / f"c_dwi{extension}", SimpleITK.Compose([image_of(signal(b)) for b in (0, 900)]))
    (scan / "c_dwi.bval").write_text("0\r\n900\r\n")
    assert_t2_and_adc(prep.case(scan))


@pytest.mark.parametrize(
    ("name", "little", "big"),
    [("c.mha", b"MSB = False", b"MSB = True"), ("c.nrrd", b"endian: little", b"endian: big")],
)
def test_big_endian_voxels(prep, scan, name, little, big):
    path = write(scan / name, T2)
    path.write_bytes(
        path.read_bytes().replace(little, big).replace(T2.tobytes(), T2.byteswap().tobytes())
    )
    assert_t2(prep.case(path))


def test_nifti_scaling_skew_and_several_gzip_members(prep, scan):
    data = bytearray(write(scan / "plain.nii", -T2).read_bytes())
    struct.pack_into("<2f", data, 112, -2, 5)
    struct.pack_into("<h", data, 252, 0)  # No qform to fall back on.
    struct.pack_into("<f", data, 284, 2e-4)
    (scan / "c.nii.gz").write_bytes(gzip.compress(data[:600]) + gzip.compress(data[600:]))
    assert_t2(prep.case(scan / "c.nii.gz"))


@pytest.mark.parametrize(
    "names",
    [
        "c1_t2w.mha c1_adc.mha c1_hbv.mha c1_gland.mha",
        "c1/T2.nii c1/ADC.nii c1/DWI.nii c1/prostate.nii",
        "t2w/c1.nii adc/c1.nii hbv/c1.nii glands/c1.nii",
        "t2_c1.nrrd adc_c1.nrrd hbv_c1.nrrd gland_c1.nrrd",
        "c1-T2-tra.nii c1-ADC.nii c1_b1400.nii c1_prostate_mask.nii",
        "anat/c1_T2w.nii dwi/c1_ADC.nii dwi/c1_dwi.nii c1_whole_gland.nii",
    ],
)
def test_the_usual_names(prep, scan, names):
    for name, voxels in zip(names.split(), [T2, ADC, signal(1400), GLAND], strict=True):
        write(scan / name, voxels)
    cases = prep.cases(scan)
    assert list(cases) == ["c1"]
    assert_t2_and_adc(cases["c1"])
    np.testing.assert_array_equal(cases["c1"]["gland"], GLAND)


def test_a_file_for_each_b_value(prep, scan):
    paths = [write(scan / f"c_dwi_b{b}.nii", voxels) for b, voxels in weighted(0, 1000)]
    assert_t2_and_adc(prep.case(write(scan / "c_t2.nii", T2), *paths))


def test_picai(prep, scan, tmp_path):
    for case in ("10000_1000000", "10000_1000001"):
        for name, voxels in {"t2w": T2, "adc": ADC, "hbv": T2, "sag": ADC, "cor": ADC}.items():
            write(scan / f"10000/{case}_{name}.mha", voxels)
        write(tmp_path / f"masks/{case}.nii.gz", GLAND)
    sheet = tmp_path / "marksheet.csv"
    sheet.write_text(
        "patient_id,study_id,psa,case_csPCa,center\n"
        '10000,1000001,"1,2",YES,RUMC\n10000,1000000,,NO,ZGT\n10001,1000002,7,YES,PCNN\n'
    )
    cases = prep.cases(scan, "--gland", tmp_path / "masks", "--labels", sheet)
    assert {name: (c["patient"], c["label"], c["collection"]) for name, c in cases.items()} == {
        "10000_1000000": ("10000", 0, "ZGT"),
        "10000_1000001": ("10000", 1, "RUMC"),
    }
    assert_t2_and_adc(cases["10000_1000001"])
    assert prep.roles(scan, "--t2w", "sag")["10000_1000000_sag.mha"] == "t2w"


def test_nnunet(prep, scan):
    for channel, voxels in enumerate([ADC, T2, signal(1400)]):
        write(scan / f"imagesTr/case_0007_{channel:04}.nii.gz", voxels)
    write(scan / "labelsTr/case_0007.nii.gz", GLAND)
    assert "no dataset.json names its channels" in prep.refusal(scan)
    channels = {"0": "ADC", "1": "T2W", "2": "HBV"}
    fields = {"channel_names": channels, "labels": {"background": 0, "lesion": 1}}
    (scan / "dataset.json").write_text(json.dumps(fields))
    case = prep.cases(scan / "imagesTr", "--gland", prep.gland)["case_0007"]
    assert_t2_and_adc(case)
    np.testing.assert_array_equal(case["lesion"], GLAND)


def test_decathlon(prep, scan):
    write(scan / "imagesTr/prostate_00.nii.gz", np.array([T2, ADC]))
    write(scan / "labelsTr/prostate_00.nii.gz", GLAND * (1 + T2 % 2).astype(np.uint8))
    (scan / "imagesTr/._prostate_00.nii.gz").write_bytes(b"left by macOS")
    fields = {"modality": {"0": "T2", "1": "ADC"}, "labels": {"1": "PZ", "2": "TZ"}}
    (scan / "dataset.json").write_text(json.dumps(fields))
    case = prep.cases(scan)["prostate_00"]
    assert_t2_and_adc(case)
    np.testing.assert_array_equal(case["gland"], GLAND)


def test_dcm2niix_output_gives_the_same_case_as_dicom(prep, scan):
    def convert(number, protocol, description, *volumes):
        stem = scan / f"nifti/P1_{protocol.replace(' ', '_')}_20200101120000_{number}"
        flipped = [image_of(np.rint(voxels))[:, ::-1, :] for voxels in volumes]
        write(stem.with_suffix(".nii"), SimpleITK.JoinSeries(flipped))
        fields = {"ProtocolName": protocol, "SeriesDescription": description}
        stem.with_suffix(".json").write_text(json.dumps(fields | {"SeriesNumber": number}))
        return stem

    study = Study()
    save(scan / "dicom", study.t2(T2, GEOMETRY), study.diffusion(weighted(50, 800), GEOMETRY))
    convert(1, "tfl dyn", "tfl dyn", ADC)
    convert(3, "Obl T2", "Obl T2", T2)
    convert(6, "resolve", "resolve_ADC", T2)
    stem = convert(5, "resolve", "resolve_TRACEW", signal(800), signal(50))
    stem.with_suffix(".bval").write_text("800 50")
    direct, converted = (prep.cases(path, "--gland", prep.gland) for path in sorted(scan.iterdir()))
    for name in ("t2w", "adc", "dwi", "gland"):
        np.testing.assert_allclose(converted["P1"][name], direct["P1"][name], atol=1e-3)

    stem.with_suffix(".bval").write_text("800 50 0")
    assert "holds 2 volumes, but has 3 b-values" in prep.refusal(scan / "nifti")


def test_masks_in_another_orientation_or_elsewhere(prep, scan):
    t2 = write(scan / "c.nii", T2)
    lesion = GLAND * (T2 > 500).astype(np.uint8)
    mask = SimpleITK.DICOMOrient(image_of(lesion), "SAR")
    case = prep.case(t2, "--lesion", write(scan / "turned.mha", mask))
    np.testing.assert_array_equal(case["lesion"], lesion)
    mask.SetOrigin((500, 0, 0))
    assert "far.mha" in prep.refusal(t2, "--lesion", write(scan / "far.mha", mask))


def test_a_mask_is_never_taken_for_an_image_nor_the_reverse(prep, scan):
    for name, voxels in {"Case00": T2, "Case00_segmentation": GLAND, "Case01": T2}.items():
        write(scan / f"{name}.mhd", voxels)
    cases = prep.cases(scan, "--gland", scan)
    np.testing.assert_array_equal(cases["Case00"]["gland"], GLAND)
    assert "gland" not in cases["Case01"]

    save(scan / "more/dicom", Study().t2(T2, GEOMETRY))
    mask = write(scan / "more/drawn/P1.nii", GLAND)
    assert [row["series"] for row in prep.listed(scan / "more")] == ["3"]
    assert "it is a mask and no T2" in prep.refusal(mask)


@pytest.mark.parametrize("extension", [".nii.gz", ".mha", ".nrrd"])
def test_damaged_files_are_refused(prep, scan, extension):
    path = write(scan / f"c{extension}", T2, compressed=True)
    data = path.read_bytes()
    plain = write(scan / f"plain{extension.removesuffix('.gz')}", T2)
    plain.write_bytes(plain.read_bytes()[:-2])
    assert "cut short" in prep.refusal(plain)
    for damaged in (data[:-100], data[:-100] + bytes(9) + data[-91:], b"", b"no image " * 99):
        path.write_bytes(damaged)
        assert "Case c: the T2 file" in prep.refusal(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"DimSize = 16 12 4", b"DimSize = 2000 2000 2000", "The limits are"),
        (b"LOCAL", b"../gland.nii.gz", "keeps its voxels elsewhere"),
        (b"TransformMatrix = 1 0 0", b"TransformMatrix = 1 1 0", "not at right angles"),
    ],
)
def test_headers_that_ask_too_much(prep, scan, old, new, message):
    path = write(scan / "c.mha", T2)
    path.write_bytes(path.read_bytes().replace(old, new))
    assert message in prep.refusal(path)
