"""Writes synthetic MR series as DICOM, in the ways that scanners do."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import SimpleITK
from pydicom import Dataset, FileMetaDataset, uid

AXIAL = (1, 0, 0, 0, 1, 0)
SAGITTAL = (0, 1, 0, 0, 0, -1)
CORONAL = (1, 0, 0, 0, 0, -1)

T2 = {"SeriesDescription": "t2_tse", "ScanningSequence": "SE", "EchoTime": 100}
DIFFUSION = {"SeriesDescription": "ep2d_diff", "ScanningSequence": "EP", "EchoTime": 60}


@dataclass
class Geometry:
    """As in ITK: the first axis runs along a row. `orientation` is DICOM's."""

    spacing: tuple = (1.0, 1.0, 3.0)
    origin: tuple = (0.0, 0.0, 0.0)
    orientation: tuple = AXIAL

    @property
    def axes(self):
        row, column = np.reshape(self.orientation, (2, 3))
        return np.array([row, column, np.cross(row, column)], float)

    def position(self, index):
        return np.add(self.origin, index * self.spacing[2] * self.axes[2])

    def image(self, voxels):
        """The same voxels in the same place, for SimpleITK to write."""
        image = SimpleITK.GetImageFromArray(voxels)
        image.SetSpacing(self.spacing)
        image.SetOrigin(self.origin)
        image.SetDirection(self.axes.T.ravel())
        return image


def decimals(numbers):
    return [f"{number:.9g}" for number in numbers]


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def add_private(dataset, group, creator, element, vr, value):
    dataset.private_block(group, creator, create=True).add_new(element, vr, value)


def standard_b(dataset, b):
    dataset.DiffusionBValue = float(b)


@dataclass
class Study:
    """Its methods make a series as a list of data sets, which may be edited before `save`."""

    patient: str = "P1"
    date: str = "20200101"
    study_uid: str = field(init=False)

    def __post_init__(self):
        self.study_uid = uid.generate_uid(entropy_srcs=[self.patient, self.date])

    def slices(self, number, voxels, geometry=None, **attributes):
        """One data set for each slice of `voxels`, which are rounded to 16 bits."""
        geometry = geometry or Geometry()
        return [
            self._image(
                number,
                pixels,
                index + 1,
                ImagePositionPatient=decimals(geometry.position(index)),
                ImageOrientationPatient=decimals(geometry.orientation),
                PixelSpacing=decimals(geometry.spacing[1::-1]),
                **attributes,
            )
            for index, pixels in enumerate(voxels)
        ]

    def t2(self, voxels, geometry=None, number=3, **attributes):
        return self.slices(number, voxels, geometry, **T2 | attributes)

    def diffusion(self, volumes, geometry=None, number=5, set_b=standard_b, **attributes):
        """`volumes` are pairs of a b-value and its voxels."""
        series = []
        for b, voxels in volumes:
            for dataset in self.slices(number, voxels, geometry, **DIFFUSION | attributes):
                set_b(dataset, b)
                series.append(dataset)
                dataset.InstanceNumber = len(series)
                dataset.SOPInstanceUID = f"{dataset.SeriesInstanceUID}.{len(series)}"
        return series

    def _image(self, number, pixels, instance, **attributes):
        series_uid = f"{self.study_uid[:48].rstrip('.')}.{number}"
        dataset = item(
            SOPClassUID=uid.MRImageStorage,
            SOPInstanceUID=f"{series_uid}.{instance}",
            Modality="MR",
            ImageType=["ORIGINAL", "PRIMARY", "M"],
            PatientName="Secret^Name",
            PatientBirthDate="19510203",
            PatientID=self.patient,
            StudyDate=self.date,
            StudyInstanceUID=self.study_uid,
            SeriesInstanceUID=series_uid,
            SeriesNumber=number,
            InstanceNumber=instance,
            RepetitionTime=4000,
        )
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        stored = np.rint(pixels).astype(np.int16 if pixels.min() < 0 else np.uint16)
        dataset.set_pixel_data(stored, "MONOCHROME2", 16, generate_instance_uid=False)
        dataset.update(attributes)
        return dataset


FUNCTIONAL_GROUPS = {
    "MRImageFrameTypeSequence": ["FrameType"],
    "PlanePositionSequence": ["ImagePositionPatient"],
    "PixelValueTransformationSequence": ["RescaleSlope", "RescaleIntercept"],
    "MRDiffusionSequence": ["DiffusionBValue", "DiffusionDirectionality"],
}
SHARED_GROUPS = {
    "PlaneOrientationSequence": ["ImageOrientationPatient"],
    "PixelMeasuresSequence": ["PixelSpacing"],
    "MRTimingAndRelatedParametersSequence": ["RepetitionTime"],
    "MREchoSequence": ["EffectiveEchoTime"],
}


def take_groups(dataset, groups):
    """Moves attributes out of a classic image, into functional groups."""
    taken = Dataset()
    for sequence, keywords in groups.items():
        if present := {key: dataset.pop(key).value for key in keywords if key in dataset}:
            setattr(taken, sequence, [item(**present)])
    return taken


def enhanced(series):
    """The same series as one multi-frame image."""
    whole = series[0]
    for dataset in series:
        dataset.FrameType = dataset.ImageType
    whole.EffectiveEchoTime = float(whole.pop("EchoTime").value)
    whole.EchoPlanarPulseSequence = "YES" if whole.pop("ScanningSequence").value == "EP" else "NO"
    whole.PerFrameFunctionalGroupsSequence = [take_groups(d, FUNCTIONAL_GROUPS) for d in series]
    whole.SharedFunctionalGroupsSequence = [take_groups(whole, SHARED_GROUPS)]
    whole.PixelData = b"".join(dataset.PixelData for dataset in series)
    whole.NumberOfFrames = len(series)
    whole.SOPClassUID = uid.EnhancedMRImageStorage
    return [whole]


def save(folder, *series):
    """Writes all into one folder, in files with no extension, and returns their paths."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for dataset in (dataset for one in series for dataset in one):
        paths.append(folder / f"IM{dataset.SeriesNumber:03}-{dataset.InstanceNumber:04}")
        dataset.save_as(paths[-1], enforce_file_format=True)
    return paths
