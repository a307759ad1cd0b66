"""Oblique studies whose every point is known, as SimpleITK images."""

import h5py
import numpy as np
import SimpleITK as sitk

import prep_script

SMALL = ("--size", "10,48,48", "--spacing", "5,2,2")
GRID = {"size": (48, 48, 10), "spacing": (2, 2, 5)}
OBLIQUE = sitk.Euler3DTransform((0, 0, 0), 0.3, -0.1, 0.15).GetMatrix()
GLAND = np.array([9.0, -6.0, 2.0])


def points_of(image):
    return sitk.GetArrayFromImage(
        sitk.PhysicalPointSource(
            sitk.sitkVectorFloat64,
            image.GetSize(),
            image.GetOrigin(),
            image.GetSpacing(),
            image.GetDirection(),
        )
    )


def paint(size, spacing, shade, direction=OBLIQUE):
    blank = sitk.Image(size, sitk.sitkFloat32)
    blank.SetSpacing(spacing)
    blank.SetDirection(direction)
    centre = blank.TransformContinuousIndexToPhysicalPoint([(n - 1) / 2 for n in size])
    blank.SetOrigin([-x for x in centre])
    image = sitk.GetImageFromArray(shade(points_of(blank)).astype(np.float32))
    image.CopyInformation(blank)
    return image


def ball(centre, radius):
    return lambda points: np.linalg.norm(points - centre, axis=-1) < radius


def tissue(points):
    x, y, z = np.moveaxis(points, -1, 0)
    waves = np.sin(x / 9 + np.cos(z / 11)) + np.cos(y / 12 + x * x / 900) + np.sin(z / 8 + y / 23)
    return 0.5 + waves / 8


def adc(points):
    return 600e-6 + 1500e-6 * tissue(points)


def make_study(motion=None, gland=GLAND):
    """`motion` takes a point of the T2 into the diffusion images."""
    back = prep_script.matrix_of((motion or sitk.Euler3DTransform()).GetInverse())

    def weighted(b):
        def shade(points):
            points = points @ back[:, :3].T + back[:, 3]
            return (900 - 700 * tissue(points)) * np.exp(-b * adc(points))

        return paint((48, 56, 15), (2.4, 2.4, 4), shade)

    def on_t2w(shade):
        return paint((90, 80, 18), (1.4, 1.4, 3.3), shade)

    organ, lesion = ball(gland, 20), ball(gland + 6, 8)
    return {
        "t2w": on_t2w(lambda at: 500 * tissue(at) + 250 * organ(at) - 300 * lesion(at)),
        "b50": weighted(50),
        "b800": weighted(800),
        "gland": on_t2w(organ),
        "lesion": on_t2w(lesion),
    }


def as_scanner_maps(study, unit=1e-6):
    low, high = (sitk.Cast(study[name], sitk.sitkFloat64) for name in ("b50", "b800"))
    fitted = sitk.Log(low / high) / 750
    kept = {name: study[name] for name in ("t2w", "gland", "lesion")}
    return kept | {"adc": fitted / unit, "hbv": high * sitk.Exp(-600 * fitted)}


def save(folder, **studies):
    folder.mkdir(parents=True, exist_ok=True)
    for case, images in studies.items():
        for name, image in images.items():
            sitk.WriteImage(image, folder / f"{case}_{name}.mha")
    return folder


def without(study, *names):
    return {name: image for name, image in study.items() if name not in names}


def load(path):
    with h5py.File(path) as file:
        return {
            name: {key: case[key][()].astype(np.float32) for key in case} | dict(case.attrs)
            for name, case in file.items()
        }
