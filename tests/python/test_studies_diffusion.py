"""The b-values of every maker, and which diffusion images enter the fit."""

import struct

import numpy as np
import pytest
from pydicom import uid

from dicom_writer import Study, add_private, enhanced, item, save, standard_b
from tiny_study import (
    ADC,
    GEOMETRY,
    GLAND,
    T2,
    assert_t2_and_adc,
    prep_fixture,
    scan_fixture,
    signal,
    weighted,
)

__all__ = ["prep_fixture", "scan_fixture"]

TRACE = ["DERIVED", "PRIMARY", "DIFFUSION", "TRACEW"]
PHILIPS = "Philips Imaging DD 001"


def private(group, creator, element, vr, value):
    return lambda dataset, b: add_private(dataset, group, creator, element, vr, value(b))


def csa(b, version):
    tags = {"EchoLinePosition": ["64"], "Empty": [], "B_value": [f"{b}    ", ""]}
    header = b"SV10\4\3\2\1" * (version == 2) + struct.pack("<II", len(tags), 77)
    for name, values in tags.items():
        header += struct.pack("<64si4siii", name.encode(), 1, b"IS", 6, len(values), 77)
        for value in values:
            size = len(value) + bool(value)
            header += struct.pack("<4i", size + (version == 1), size, 77, size)
            header += value.encode().ljust(-(-size // 4) * 4, b"\0")
    return header


def siemens_in_another_block(dataset, b):
    add_private(dataset, 0x19, "OTHER", 0x0C, "IS", 7)
    add_private(dataset, 0x19, "SIEMENS MR HEADER", 0x0C, "IS", b)


def siemens_without_creator(dataset, b):
    dataset.add_new(0x0019100C, "IS", b)


def canon(dataset, b):
    dataset.Manufacturer = "CANON_MEC"
    if b:
        dataset.ImageComments = f"b={b}(0.445,0.000,0.895)"


MAKERS = {
    "standard": standard_b,
    "nested": lambda d, b: d.update(item(MRDiffusionSequence=[item(DiffusionBValue=float(b))])),
    "siemens": private(0x19, "SIEMENS MR HEADER", 0x0C, "IS", str),
    "siemens-raw": private(0x19, "SIEMENS MR HEADER", 0x0C, "OB", lambda b: b"%-4d" % b),
    "siemens-block": siemens_in_another_block,
    "siemens-no-creator": siemens_without_creator,
    "csa1": private(0x29, "SIEMENS CSA HEADER", 0x10, "OB", lambda b: csa(b, 1)),
    "csa2": private(0x29, "SIEMENS CSA HEADER", 0x10, "OB", lambda b: csa(b, 2)),
    "siemens-name": lambda dataset, b: setattr(dataset, "SequenceName", f"*ep_b{b}t"),
    "ge": private(0x43, "GEMS_PARM_01", 0x39, "IS", lambda b: [b, 8, 0, 0]),
    "ge-offset": private(0x43, "GEMS_PARM_01", 0x39, "IS", lambda b: [10**9 + b, 8, 0, 0]),
    "philips": private(0x2001, PHILIPS, 0x03, "FL", lambda b: b + 0.004),
    "uih": private(0x65, "Image Private Header", 0x09, "FD", float),
    "canon": canon,
}


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_b_values_of_every_maker(prep, scan, syntax):
    for maker, set_b in MAKERS.items():
        series = Study(maker).diffusion(weighted(800, 0, 50), set_b=set_b)
        for dataset in series:
            dataset.file_meta.TransferSyntaxUID = syntax
        save(scan / maker, series)
    found = {row["case"]: row["b_values"] for row in prep.listed(scan)}
    assert found == dict.fromkeys(MAKERS, "0 50 800")


def test_a_t2_with_a_makers_b_value_is_still_a_t2(prep, scan):
    for maker, b in {"philips": 0, "ge": 700}.items():
        series = Study(maker).t2(T2)
        for dataset in series:
            MAKERS[maker](dataset, b)
        save(scan / maker, series)
    assert [(row["role"], row["b_values"]) for row in prep.listed(scan)] == [("t2w", "")] * 2


@pytest.mark.parametrize(
    "computed",
    [
        {"SeriesDescription": "diffCALC_BVAL", "ImageType": TRACE},
        {"SequenceName": "*ep_b50_600", "ImageType": TRACE},
        {"ImageType": [*TRACE[:3], "CALC_BVALUE"]},
        {"ImageType": [*TRACE[:3], "ADC"]},
        {"SeriesDescription": "Apparent Diffusion Coefficient (mm2/s)"},
        {"SeriesDescription": "ADC800"},
        {"SeriesDescription": "Synthetic DWI", "ImageType": ["DERIVED", "SECONDARY", "PROCESSED"]},
    ],
)
@pytest.mark.parametrize("b", [800, 1000])
def test_only_acquired_images_enter_the_fit(prep, scan, computed, b):
    study = Study()
    save(
        scan,
        study.t2(T2, GEOMETRY),
        study.diffusion(weighted(50, 600), GEOMETRY, ImageType=TRACE, SeriesDescription="calc1000"),
        study.diffusion([(b, T2)], GEOMETRY, 6, **computed),
    )
    assert_t2_and_adc(prep.case(scan))
    assert "fitted through b = 50 and 600" in prep.messages


@pytest.mark.parametrize("form", [list, enhanced])
def test_philips_appended_volumes_are_left_out(prep, scan, form):
    study = Study()
    series = study.diffusion([*weighted(0, 1000), (1000, T2), (1000, T2)], GEOMETRY)
    for dataset in series[8:12]:
        if form is enhanced:
            dataset.DiffusionDirectionality = "ISOTROPIC"
        else:
            add_private(dataset, 0x2001, PHILIPS, 0x04, "CS", "I")
    for dataset in series[12:]:
        dataset.ImageType = ["ORIGINAL", "PRIMARY", "ADC_UNSPECIFIED", "ADC"]
    save(scan, study.t2(T2, GEOMETRY), form(series))
    assert_t2_and_adc(prep.case(scan))


def test_a_trace_beside_a_single_direction_is_kept(prep, scan):
    study = Study()
    series = study.diffusion(weighted(50, 800), GEOMETRY)
    for dataset in series[4:]:
        dataset.ImageType = TRACE
    save(scan, study.t2(T2, GEOMETRY), series)
    assert_t2_and_adc(prep.case(scan))


def test_philips_scale_slope_is_undone(prep, scan):
    study = Study()
    series = [study.t2(T2, GEOMETRY)]
    for number, b, scale in [(5, 0, 0.5), (6, 1000, 3.0)]:
        series.append(study.diffusion([(b, signal(b) * scale)], GEOMETRY, number, RescaleSlope=1.7))
        for dataset in series[-1]:
            add_private(dataset, 0x2005, "Philips MR Imaging DD 001", 0x0E, "FL", scale)
    save(scan, *series)
    assert_t2_and_adc(prep.case(scan))


def test_series_are_joined_and_directions_averaged(prep, scan):
    study = Study()
    directions = [(795, signal(800) * 2), (800, signal(800)), (805, signal(800) / 2)]
    save(
        scan,
        study.t2(T2, GEOMETRY),
        study.diffusion([(0, T2)], GEOMETRY, 5),
        study.diffusion(weighted(100), GEOMETRY, 6),
        study.diffusion(directions, GEOMETRY, 7),
        study.diffusion([(1000, T2)], GEOMETRY, 8, EchoTime=80),
    )
    assert prep.roles(scan) == {"3": "t2w", "6": "diffusion", "7": "diffusion"}
    assert_t2_and_adc(prep.case(scan))
    assert "fitted through" not in prep.messages
    prep.case(scan, "--diffusion", "6,8")
    assert "differ in echo time" in prep.messages
    assert 'no series fits "9"' in prep.refusal(scan, "--diffusion", 9)


def test_a_philips_series_at_b_0_is_no_t2(prep, scan):
    study = Study()
    split = [
        study.diffusion(weighted(b), GEOMETRY, n, SeriesDescription=f"sB{b}", ScanningSequence="SE")
        for n, b in [(5, 0), (6, 800)]
    ]
    save(scan, study.t2(T2, GEOMETRY), *split)
    assert_t2_and_adc(prep.case(scan))


def test_the_nearest_pair_serves_and_is_named(prep, scan):
    study = Study()
    save(scan, study.t2(T2, GEOMETRY), study.diffusion(weighted(200, 2000), GEOMETRY))
    assert_t2_and_adc(prep.case(scan))
    assert "fitted through b = 200 and 2000" in prep.messages


@pytest.mark.parametrize("unit", ["1e-6", "1e-3", "1"])
def test_an_adc_map_and_a_high_b_image_alone(prep, scan, unit):
    study = Study()
    save(
        scan,
        study.t2(T2, GEOMETRY),
        study.diffusion([(800, ADC)], GEOMETRY, ImageType=[*TRACE[:3], "ADC"], RescaleSlope=unit),
        study.slices(6, T2, GEOMETRY, SeriesDescription="diff_HBV"),
    )
    assert prep.roles(scan) == {"3": "t2w", "5": "adc", "6": "high-b"}
    case = prep.case(scan)
    assert_t2_and_adc(case)
    expected = np.clip(T2 / 4 / np.median(T2[GLAND > 0]), 0, 1)
    np.testing.assert_allclose(case["dwi"], expected, atol=0.01)


def test_diffusion_stripped_of_its_b_values_is_refused(prep, scan):
    study = Study()
    stripped = study.diffusion(weighted(0, 800), GEOMETRY, set_b=lambda *_: None)
    save(scan, study.t2(T2, GEOMETRY), stripped)
    assert "series 5 has 2 images of one slice, and no b-values" in prep.refusal(scan)
