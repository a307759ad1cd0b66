"""From DICOM files to a study: finding, choosing and decoding."""

import re
import shutil
import struct
import tarfile

import numpy as np
import pydicom
import pytest
import SimpleITK
from pydicom import uid
from pydicom.data import get_testdata_file

from dicom_writer import CORONAL, SAGITTAL, Geometry, Study, enhanced, item, save
from tiny_study import (
    GEOMETRY,
    T2,
    assert_t2,
    assert_t2_and_adc,
    prep_fixture,
    scan_fixture,
    weighted,
)

__all__ = ["prep_fixture", "scan_fixture"]


def usual(study):
    return study.t2(T2, GEOMETRY), study.diffusion(weighted(50, 800), GEOMETRY)


def test_any_layout_is_found_and_the_rest_passed_over(prep, scan):
    paths = save(scan / "a b", *usual(Study()))
    shutil.copytree(scan / "a b", scan / "copy")
    (scan / "x/y z").mkdir(parents=True)
    for index, path in enumerate(paths[::2]):
        path.rename(scan / f"x/y z/{-index}.ima")
    (scan / "x/loop").symlink_to(scan)
    (scan / "notes.txt").write_text("no image\n" * 50)
    (scan / "empty").touch()
    shutil.copy(get_testdata_file("DICOMDIR"), scan)
    for name in ("rtplan.dcm", "test-SR.dcm", "CT_small.dcm"):
        shutil.copy(get_testdata_file(name), scan)
    assert prep.roles(scan) == {"3": "t2w", "5": "diffusion"}
    assert prep.messages == ""
    assert_t2_and_adc(prep.case(scan))


def test_a_study_may_be_spread_over_several_inputs(prep, scan):
    t2, diffusion = usual(Study())
    save(scan / "t2", t2)
    assert_t2_and_adc(prep.case(scan / "t2", *save(scan / "dwi", diffusion)))


def test_ids_follow_the_patient_and_the_date(prep, scan):
    people = [("P", "20210101"), ("P", "20190101"), ("P_2", "20200101"), ("a/b", ""), ("", "")]
    for number, (patient, date) in enumerate(people):
        save(scan / str(number), Study(patient, date).t2(T2, GEOMETRY, number))
    ids = {int(row["series"]): row["case"] for row in prep.listed(scan)}
    assert [ids[number] for number in range(4)] == ["P_3", "P", "P_2", "a%2Fb"]
    cases = prep.cases(scan)
    patients = [cases[ids[number]]["patient"] for number in range(5)]
    assert patients == ["P", "P", "P_2", "a%2Fb", ids[4]]


def test_the_t2_is_chosen_by_the_rule_or_the_flag(prep, scan):
    study = Study()
    fine = Geometry((0.3, 0.3, 3))
    planes = [study.t2(T2, Geometry(orientation=plane), 12) for plane in (SAGITTAL, CORONAL)]
    planes.append(study.t2(T2, fine, 12))
    for index, dataset in enumerate(dataset for plane in planes for dataset in plane):
        dataset.InstanceNumber = index
    save(
        scan,
        *planes,
        study.t2(T2[::-1], GEOMETRY, 2),
        study.t2(T2, GEOMETRY, 3, SeriesDescription="repeat"),
        study.t2(T2, Geometry((2, 2, 6)), 4, SeriesDescription="pelvis"),
        study.t2(T2, Geometry(fine.spacing, orientation=SAGITTAL), 5),
        study.t2(T2, Geometry(fine.spacing, orientation=CORONAL), 6),
        study.t2(T2, fine, 7, ScanOptions="FS"),
        study.t2(T2, fine, 8, SeriesDescription="t1", EchoTime=10, RepetitionTime=600),
        study.t2(T2, fine, 9, SeriesDescription="scout"),
        study.t2(T2, fine, 10, ImageType=["DERIVED", "SECONDARY", "MPR"]),
        study.t2(T2, fine, 11, MRAcquisitionType="3D"),
        study.t2(T2, GEOMETRY, 13, SeriesDescription="t2_tse_ND"),
        study.t2(T2, GEOMETRY, 40003, SeriesDescription="ORIG: Ax T2"),
    )
    assert prep.roles(scan) == {"3": "t2w"}
    assert_t2(prep.case(scan))
    assert prep.roles(scan, "--t2w", "PELV") == {"4": "t2w"}
    assert prep.roles(scan, "--t2w", 5) == {"5": "t2w"}
    prep.cases(scan, "--t2w", 5)
    assert "not axial" in prep.messages
    assert 'no series fits "99"' in prep.refusal(scan, "--t2w", 99)


def test_a_repeat_that_was_broken_off_is_not_chosen(prep, scan):
    study = Study()
    save(scan, study.t2(np.tile(T2, (5, 1, 1)), GEOMETRY), study.t2(T2, GEOMETRY, 9))
    assert prep.roles(scan) == {"3": "t2w"}


@pytest.mark.parametrize(
    ("lost", "message"),
    [(1, "series 3 has a slice missing after slice 1"), (-1, "missing at b = 800: slice 4")],
)
def test_a_missing_slice_is_named_and_the_patient_is_not(prep, tmp_path, lost, message):
    study = Study()
    scan = tmp_path / "Secret Name"
    save(scan, *usual(study))[lost].unlink()
    said = prep.refusal(scan)
    assert "Case P1: " in said
    assert message in said
    assert not any(secret in said for secret in ("Secret", "1951", study.study_uid[:30]))


def test_enhanced_images_with_a_scale_for_each_frame(prep, scan):
    series = usual(Study())
    for index, dataset in enumerate(dataset for one in series for dataset in one):
        dataset.RescaleSlope, dataset.RescaleIntercept = 0.5 ** (index % 2), -index
        stored = (dataset.pixel_array + index) * 2 ** (index % 2)
        dataset.PixelData = stored.astype(np.uint16).tobytes()
    save(scan / "classic", *series)
    save(scan / "enhanced", *(enhanced(one[::-1]) for one in series))
    assert_t2_and_adc(prep.case(scan / "classic"))
    assert_t2_and_adc(prep.case(scan / "enhanced"))


def test_signed_pixels_of_twelve_bits(prep, scan):
    series = Study().t2(T2 - 500, GEOMETRY, BitsStored=12, HighBit=11)
    for dataset in series:
        dataset.PixelData = (np.frombuffer(dataset.PixelData, np.uint16) & 0xFFF).tobytes()
    save(scan, series)
    assert_t2(prep.case(scan))


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.RLELossless])
def test_transfer_syntaxes(prep, scan, syntax):
    t2, diffusion = usual(Study())
    series = t2 + enhanced(diffusion)
    for dataset in series:
        if syntax.is_compressed:
            dataset.compress(syntax)
        dataset.file_meta.TransferSyntaxUID = syntax
    save(scan, series)
    assert_t2_and_adc(prep.case(scan))


def coded_sample(codec, folder):
    """pydicom's own sample in each codec, but for JPEG, which it lacks."""
    if codec != "jpeg":
        return get_testdata_file(f"MR_small_{codec}.dcm")
    image = SimpleITK.ReadImage(get_testdata_file("MR_small.dcm"))
    SimpleITK.WriteImage(image, folder / "jpeg.dcm", True, compressor="JPEG")
    return folder / "jpeg.dcm"


@pytest.mark.parametrize("codec", ["jpeg", "jpeg_ls_lossless", "jp2klossless", "bigendian"])
def test_codecs_give_the_plain_pixels(prep, scan, tmp_path, codec):
    def case_of(sample):
        folder = scan / str(prep.runs)
        folder.mkdir(parents=True)
        for index in range(4):
            dataset = pydicom.dcmread(sample)
            dataset.update(item(Modality="MR", EchoTime=100, RepetitionTime=4000))
            dataset.ImagePositionPatient = [0, 0, 3 * index]
            dataset.save_as(folder / str(index))
        (case,) = prep.cases(folder).values()
        return case["t2w"], dataset.file_meta.TransferSyntaxUID

    plain, plain_syntax = case_of(get_testdata_file("MR_small.dcm"))
    coded, syntax = case_of(coded_sample(codec, tmp_path))
    assert syntax != plain_syntax
    assert codec != "jpeg" or syntax == uid.JPEGLosslessSV1
    assert plain.std() > 0.05
    np.testing.assert_array_equal(coded, plain)


def test_damage_is_an_error_of_its_case_alone(prep, scan):
    save(scan / "good", Study("good").t2(T2, GEOMETRY))
    path = save(scan / "cut", Study("cut").t2(T2, GEOMETRY))[2]
    path.write_bytes(path.read_bytes()[:-50])
    save(scan / "huge", Study("huge").t2(T2, GEOMETRY, Rows=60_000, Columns=60_000))
    whole = save(scan / "end", Study("end").t2(T2, GEOMETRY))[3]
    start = whole.read_bytes().partition(b"\x10\x00\x10\x00PN")[0]
    nested = struct.pack("<HH4sIHHI", 9, 0x1001, b"SQ", 2**32 - 1, 0xFFFE, 0xE000, 2**32 - 1)
    whole.write_bytes(start + nested * 200_000)

    assert set(prep.cases(scan, status=1)) == {"good", "end"}
    assert "Case cut: series 3 has a file that is damaged" in prep.messages
    assert "Case huge: series 3 declares 1 volume(s) of 4 x 60000 x 60000" in prep.messages
    assert "Damaged files were left out" in prep.messages


@pytest.mark.parametrize("codec", ["jpeg", "jpeg_ls_lossless", "jp2klossless", "RLE"])
def test_damaged_compressed_files_neither_end_the_run_nor_litter(prep, scan, tmp_path, codec):
    dataset = pydicom.dcmread(coded_sample(codec, tmp_path))
    dataset.update(item(Modality="MR", EchoTime=100, RepetitionTime=4000))
    whole = dataset.PixelData
    scan.mkdir()
    for place in range(12, 36):
        dataset.PatientID = str(place)
        dataset.PixelData = whole[:place] + b"\x0f" + whole[place + 1 :]
        for index in range(2):
            dataset.ImagePositionPatient = [0, 0, 3 * index]
            dataset.save_as(scan / f"{place}-{index}")
    prep.cases(scan, status=1)
    assert "of 24 studies failed" in prep.messages
    assert not re.search("marker|JPEG|Stream", prep.messages)


def test_an_input_without_images_is_an_error(prep, scan):
    scan.mkdir()
    assert "holds no DICOM MR image" in prep.refusal(scan)
    assert "no such file or folder" in prep.refusal(scan / "absent")


def unpack(archive, folder, *prefixes):
    with tarfile.open(archive, "r|xz") as tar:
        for member in tar:
            if member.name.removeprefix("./").startswith(prefixes):
                tar.extract(member, folder, filter="data")


@pytest.mark.slow
def test_real_vendors(prep, real_data, scan):
    expected = {"ge": "0 1000", "philips": "0 1000", "canon-enhanced": "0 1500"}
    unpack(real_data / "vendor-dwi.tar.xz", scan, *expected)
    for vendor, b_values in expected.items():
        assert [row["b_values"] for row in prep.listed(scan / vendor)] == [b_values]
        assert prep.messages == ""


@pytest.mark.slow
def test_a_real_t2_is_what_picai_prep_makes_of_it(prep, real_data, scan):
    unpack(real_data / "prostatex-raw.tar.xz", scan, "studies/ProstateX-0000", "mha")
    assert prep.roles(scan / "studies") == {"4": "t2w", "6": "diffusion"}
    ours, theirs = (
        prep.cases(scan / name, "--channels", "t2w").popitem()[1] for name in ("studies", "mha")
    )
    np.testing.assert_allclose(ours["t2w"], theirs["t2w"], atol=1e-3)
